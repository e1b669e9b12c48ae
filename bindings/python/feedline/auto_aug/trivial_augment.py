"""TrivialAugment (Müller and Hutter, 2021), with DALI's operations and magnitudes."""

import itertools
from collections.abc import Sequence
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline.auto_aug import augmentations as a
from feedline.auto_aug._suites import options_for, translations, without
from feedline.auto_aug.core._augmentation import Augmentation, check_count
from feedline.auto_aug.core._stages import Entry, Stage, apply_stages, check_augmentations
from feedline.auto_aug.core._tables import below, fractions, item


def trivial_augment_wide(
    data: Any,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: Any = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
    excluded: Sequence[str] | None = None,
) -> Any:
    """Applies one augmentation at one magnitude, both drawn for each sample.

    The arguments are those of `rand_augment`. By default a shift reaches 32 pixels, or with `shape`
    the whole image.
    """
    wide = get_trivial_augment_wide_suite(shape is not None, max_translate_abs, max_translate_rel)
    suite = without(wide, excluded)
    options = options_for(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_trivial_augment(suite, data, num_magnitude_bins, seed, **options)


def apply_trivial_augment(
    augmentations: Sequence[Augmentation],
    data: Any,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> Any:
    """TrivialAugment with these augmentations. Each gets those of `kwargs` that it names."""
    check_count(num_magnitude_bins, "num_magnitude_bins")
    if not augmentations:
        raise InvalidArgumentError("TrivialAugment has no augmentation to choose from")
    check_augmentations(augmentations, kwargs)
    cases = itertools.product(augmentations, range(num_magnitude_bins), (0, 1))
    entries = list(itertools.starmap(Entry, cases))
    chosen = below(len(entries), item(fractions(1, seed, data), 0))
    return apply_stages(data, [Stage(entries, chosen)], num_magnitude_bins, kwargs)


def get_trivial_augment_wide_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """RandAugment's 14 augmentations, with wider ranges."""
    shifts = translations(use_shape, max_translate_abs, max_translate_rel, 32, 1)
    shears = [each.augmentation((0, 0.99)) for each in (a.shear_x, a.shear_y)]
    factors = [
        each.augmentation((0.01, 0.99)) for each in (a.brightness, a.contrast, a.color, a.sharpness)
    ]
    levels = [a.posterize.augmentation((8, 2)), a.solarize, a.equalize, a.auto_contrast]
    return [*shifts, *shears, a.rotate.augmentation((0, 135)), *factors, *levels, a.identity]
