"""AutoAugment's lists of augmentations, each with its probability and magnitude."""

from collections.abc import Sequence

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.warnings import warn
from feedline.auto_aug.core._augmentation import Augmentation, check_bin, check_count
from feedline.auto_aug.core._stages import check_augmentations


class Policy:
    """Each sample gets one of `sub_policies`, all equally often.

    A sub-policy lists `(augmentation, probability, magnitude bin)`, which are applied in turn. The
    bin is None for an augmentation that has no magnitudes.
    """

    def __init__(
        self,
        name: str,
        num_magnitude_bins: int,
        sub_policies: Sequence[Sequence[tuple[Augmentation, float, int | None]]],
    ) -> None:
        check_count(num_magnitude_bins, "num_magnitude_bins")
        self.name = name
        self.num_magnitude_bins = num_magnitude_bins
        self.sub_policies = tuple(map(tuple, sub_policies))
        for steps in self.sub_policies:
            for step in steps:
                self._check(step)

    def _check(self, step: tuple[Augmentation, float, int | None]) -> None:
        if not isinstance(step, tuple | list) or len(step) != 3:
            raise InvalidArgumentError(
                f"policy '{self.name}': a sub-policy has {step!r}, expected (augmentation, "
                "probability, magnitude bin)"
            )
        augmentation, probability, magnitude = step
        check_augmentations([augmentation], {})
        place = f"policy '{self.name}': augmentation '{augmentation.name}'"
        if not 0 <= probability <= 1:
            raise InvalidArgumentError(
                f"{place}: the probability is {probability}, expected 0 to 1"
            )
        if augmentation.mag_range is not None:
            check_bin(magnitude, self.num_magnitude_bins, f"{place}: the magnitude")
        elif magnitude is not None:
            warn(f"{place}: it has no magnitudes, so the bin {magnitude} is ignored")

    @property
    def augmentations(self) -> dict[str, Augmentation]:
        """The augmentations by name.

        If some share a name, all names begin with a number, as in "0__rotate".
        """
        found = list(dict.fromkeys(step[0] for steps in self.sub_policies for step in steps))
        names = [augmentation.name for augmentation in found]
        if len(set(names)) < len(names):
            digits = len(str(len(names) - 1))
            names = [f"{number:0{digits}}__{name}" for number, name in enumerate(names)]
        return dict(sorted(zip(names, found, strict=True)))

    def __repr__(self) -> str:
        lines = [str([(step[0].name, *step[1:]) for step in steps]) for steps in self.sub_policies]
        listed = "".join(f"\n    {line}," for line in lines)
        return f"Policy({self.name!r}, {self.num_magnitude_bins}, [{listed}\n])"
