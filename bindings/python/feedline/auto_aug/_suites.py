"""What the ready-made recipes share: their shifts, their ranges and leaving augmentations out."""

from collections.abc import Iterable
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline.auto_aug import augmentations as a
from feedline.auto_aug.core import Augmentation


def translations(
    use_shape: bool, pixels: Any, share: Any, usual_pixels: float, usual_share: float
) -> list[Augmentation]:
    """The shifts in x and in y. `pixels` and `share` are one number, or one each for y and x."""
    if use_shape and pixels is not None:
        raise InvalidArgumentError("with the images' 'shape', give 'max_translate_rel', not '_abs'")
    if not use_shape and share is not None:
        raise InvalidArgumentError("'max_translate_rel' needs the images' 'shape'")
    most, usual = (share, usual_share) if use_shape else (pixels, usual_pixels)
    most = usual if most is None else most
    down, across = most if isinstance(most, tuple | list) else (most, most)
    x = a.translate_x if use_shape else a.translate_x_no_shape
    y = a.translate_y if use_shape else a.translate_y_no_shape
    return [x.augmentation((0, across)), y.augmentation((0, down))]


def as_in_auto_augment() -> list[Augmentation]:
    """All but the shifts, with the ranges of the AutoAugment paper. Not all grow with the bin."""
    factors = [x.augmentation((0.1, 1.9), False, None) for x in (a.brightness, a.contrast, a.color)]
    factors.append(a.sharpness.augmentation((0.1, 1.9), False, a.sharpness_kernel_shifted))
    levels = [a.posterize, a.solarize.augmentation((0, 256)), a.equalize, a.auto_contrast]
    return [a.shear_x, a.shear_y, a.rotate, *factors, *levels, a.identity]


def without(suite: list[Augmentation], excluded: Iterable[str] | None) -> list[Augmentation]:
    names, unwanted = [each.name for each in suite], set(excluded or ())
    if unknown := unwanted - set(names):
        raise InvalidArgumentError(
            f"'excluded' has {min(unknown)!r}, expected some of {', '.join(names)}"
        )
    return [each for each in suite if each.name not in unwanted]


def options_for(suite: Iterable[Augmentation], **options: Any) -> dict[str, Any]:
    """The options that some augmentation takes. A suite without geometry takes fewer."""
    taken = {name for each in suite for name in each._options}
    return {name: value for name, value in options.items() if name in taken}
