"""What augmentations and policies are made of."""

from feedline.auto_aug.core._augmentation import Augmentation, augmentation, signed_bin
from feedline.auto_aug.core._stages import select
from feedline.auto_aug.core.policy import Policy

__all__ = ["Augmentation", "Policy", "_Augmentation", "augmentation", "select", "signed_bin"]

_Augmentation = Augmentation  # DALI's name.
