"""AutoAugment (Cubuk and others, 2019), with DALI's policies and magnitudes."""

from typing import Any

import numpy as np

from feedline._abi.errors import InvalidArgumentError
from feedline.auto_aug import _policies
from feedline.auto_aug import augmentations as a
from feedline.auto_aug._suites import as_in_auto_augment, options_for, translations
from feedline.auto_aug.core._stages import Entry, Stage, apply_stages, check_augmentations
from feedline.auto_aug.core._tables import below, fractions, item, look_up
from feedline.auto_aug.core.policy import Policy


def auto_augment(
    data: Any,
    policy_name: str = "image_net",
    shape: Any = None,
    fill_value: Any = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
) -> Any:
    """Applies the policy "image_net", "reduced_image_net", "reduced_cifar10" or "svhn".

    The other arguments are those of `rand_augment`. By default a shift reaches 250 pixels, or with
    `shape` the whole image.
    """
    with_shifts = {
        "image_net": get_image_net_policy,
        "reduced_cifar10": get_reduced_cifar10_policy,
        "svhn": get_svhn_policy,
    }
    if policy_name in with_shifts:
        policy = with_shifts[policy_name](shape is not None, max_translate_abs, max_translate_rel)
    elif policy_name != "reduced_image_net":
        raise InvalidArgumentError(
            f"'policy_name' is {policy_name!r}, expected {', '.join(with_shifts)} or "
            "reduced_image_net"
        )
    elif any(given is not None for given in (shape, max_translate_abs, max_translate_rel)):
        raise InvalidArgumentError(
            "reduced_image_net has no shifts, so it takes no 'shape' or 'max_translate_*'"
        )
    else:
        policy = get_reduced_image_net_policy()
    used = policy.augmentations.values()
    options = options_for(used, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_auto_augment(policy, data, seed, **options)


def auto_augment_image_net(
    data: Any,
    shape: Any = None,
    fill_value: Any = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
) -> Any:
    """`auto_augment` with the policy "image_net"."""
    limits = (max_translate_abs, max_translate_rel)
    return auto_augment(data, "image_net", shape, fill_value, interp_type, *limits, seed)


def apply_auto_augment(policy: Policy, data: Any, seed: int | None = None, **kwargs: Any) -> Any:
    """AutoAugment with this policy. Each augmentation gets those of `kwargs` that it names."""
    if not policy.sub_policies:
        raise InvalidArgumentError(f"policy '{policy.name}': it has no sub-policies")
    check_augmentations(policy.augmentations.values(), kwargs)
    length = max(map(len, policy.sub_policies))
    drawn = fractions(1 + length, seed, data)
    sub_policy = below(len(policy.sub_policies), item(drawn, 0))
    stages = []
    for number in range(length):
        steps = [s[number] if number < len(s) else (None, 0, None) for s in policy.sub_policies]
        # Each step has three entries: negated, as it is, and not applied.
        entries = [
            entry
            for each, _, level in steps
            for entry in (Entry(each, level or 0, 1), Entry(each, level or 0, 0), Entry(None))
        ]
        probability = look_up(np.array([step[1] for step in steps], np.float64), sub_policy)
        fraction = item(drawn, 1 + number)
        chosen = 3 * sub_policy + (2 * fraction >= probability) + (fraction >= probability)
        stages.append(Stage(entries, chosen))
    return apply_stages(data, stages, policy.num_magnitude_bins, kwargs)


def _policy(name: str, table: str, use_shape: bool, pixels: Any, share: Any) -> Policy:
    shifts = translations(use_shape, pixels, share, 250, 1)
    suite = [*shifts, *as_in_auto_augment(), a.invert, a.solarize_add]
    named = {each.name: each for each in suite}

    def step_of(text: str) -> Any:
        each, probability, *level = text.split()
        return named[each], float(probability), int(level[0]) if level else None

    return Policy(name, 11, [list(map(step_of, row.split(","))) for row in table.split(";")])


def get_image_net_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    """The policy that is also known as v0."""
    shifts = (use_shape, max_translate_abs, max_translate_rel)
    return _policy("ImageNetPolicy", _policies.IMAGE_NET, *shifts)


def get_reduced_image_net_policy() -> Policy:
    """The paper's policy for ImageNet."""
    return _policy("ReducedImageNetPolicy", _policies.REDUCED_IMAGE_NET, False, None, None)


def get_reduced_cifar10_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    shifts = (use_shape, max_translate_abs, max_translate_rel)
    return _policy("ReducedCifar10Policy", _policies.REDUCED_CIFAR10, *shifts)


def get_svhn_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    return _policy("SvhnPolicy", _policies.SVHN, use_shape, max_translate_abs, max_translate_rel)
