"""RandAugment (Cubuk and others, 2019), with DALI's operations and magnitudes."""

from collections.abc import Sequence
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.warnings import warn
from feedline.auto_aug import augmentations as a
from feedline.auto_aug._suites import as_in_auto_augment, options_for, translations, without
from feedline.auto_aug.core._augmentation import Augmentation, check_bin, check_count
from feedline.auto_aug.core._stages import Entry, Stage, apply_stages, check_augmentations
from feedline.auto_aug.core._tables import below, fractions, item


def rand_augment(
    data: Any,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: Any = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
    monotonic_mag: bool = True,
    excluded: Sequence[str] | None = None,
) -> Any:
    """Applies `n` augmentations, drawn for each sample, at the magnitude bin `m`.

    Args:
        data: Images of uint8, or sequences of frames.
        shape: Each image's height and width. With it, shifts are shares of those.
        fill_value: What lies outside the image. None repeats the border.
        interp_type: How pixels are sampled when they move. By default linearly.
        max_translate_abs: Without `shape`, the shift at the last bin in pixels, by default 100.
        max_translate_rel: With `shape`, the same as a share, by default 100 / 224.
        monotonic_mag: Every augmentation grows stronger with the bin. Otherwise they have the
            ranges of AutoAugment.
        excluded: The names of augmentations to leave out.
    """
    make = get_rand_augment_suite if monotonic_mag else get_rand_augment_non_monotonic_suite
    suite = without(make(shape is not None, max_translate_abs, max_translate_rel), excluded)
    options = options_for(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_rand_augment(suite, data, n, m, num_magnitude_bins, seed, **options)


def apply_rand_augment(
    augmentations: Sequence[Augmentation],
    data: Any,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> Any:
    """RandAugment with these augmentations. Each gets those of `kwargs` that it names."""
    check_count(n, "n", least=0)
    check_count(num_magnitude_bins, "num_magnitude_bins")
    check_bin(m, num_magnitude_bins, "'m'")
    if n == 0:
        warn("RandAugment with n=0 changes nothing")
        return data
    if not augmentations:
        raise InvalidArgumentError("RandAugment has no augmentation to choose from")
    check_augmentations(augmentations, kwargs)
    entries = [Entry(each, m, sign) for each in augmentations for sign in (0, 1)]
    chosen = below(len(entries), fractions(n, seed, data))
    stages = [Stage(entries, item(chosen, number)) for number in range(n)]
    return apply_stages(data, stages, num_magnitude_bins, kwargs)


def get_rand_augment_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """The 14 augmentations, each of which grows stronger with the bin."""
    shifts = translations(use_shape, max_translate_abs, max_translate_rel, 100, 100 / 224)
    factors = [a.brightness, a.contrast, a.color, a.sharpness]
    levels = [a.posterize.augmentation((8, 4)), a.solarize, a.equalize, a.auto_contrast]
    return [*shifts, a.shear_x, a.shear_y, a.rotate, *factors, *levels, a.identity]


def get_rand_augment_non_monotonic_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """RandAugment's 14 augmentations, with the ranges of AutoAugment."""
    shifts = translations(use_shape, max_translate_abs, max_translate_rel, 100, 100 / 224)
    return shifts + as_in_auto_augment()
