"""RandAugment and its kin, of torchvision and of timm."""

import math
import sys
from collections.abc import Iterable
from typing import Any

from feedline import fn
from feedline.plugin.pytorch._loader.translate.arguments import fill_of, fill_values, filter_of
from feedline.plugin.pytorch._loader.translate.colour import on_levels
from feedline.plugin.pytorch._loader.translate.picture import Picture
from feedline.plugin.pytorch._loader.translate.rules import (
    Untranslatable,
    check_attributes,
    class_name,
    require,
    rule,
)

_SAMPLING = "interpolation fill _fill"
_OF_TIMM_OPERATIONS = (
    "name aug_fn level_fn prob magnitude hparams kwargs magnitude_std magnitude_max"
)
_TIMM_POLICIES = {name: name for name in ("v0", "v0r", "original", "originalr")}
_TIMM_POLICIES["3a"] = "three_augment"


def _of_torchvision(transform: Any, picture: Picture, *names: str) -> dict[str, Any]:
    args = {name: getattr(transform, name) for name in names}
    sampling, fill = filter_of(transform.interpolation), fill_of(transform, picture.kind)
    return args | {"interp_type": sampling, "fill_value": fill}


@rule("RandAugment", f"num_ops magnitude num_magnitude_bins {_SAMPLING}")
def rand_augment(transform: Any, picture: Picture) -> Picture:
    args = _of_torchvision(transform, picture, "num_ops", "magnitude", "num_magnitude_bins")
    return on_levels(fn.rand_augment, **args)(picture)


@rule("TrivialAugmentWide", f"num_magnitude_bins {_SAMPLING}")
def trivial_augment(transform: Any, picture: Picture) -> Picture:
    args = _of_torchvision(transform, picture, "num_magnitude_bins")
    return on_levels(fn.trivial_augment, **args)(picture)


@rule("AutoAugment", f"policy policies _policies {_SAMPLING}")
def auto_augment(transform: Any, picture: Picture) -> Picture:
    pairs = transform._policies if hasattr(transform, "_policies") else transform.policies
    require(pairs == transform._get_policies(transform.policy), "its policy has been changed")
    args = _of_torchvision(transform, picture)
    return on_levels(fn.auto_augment, policy=transform.policy.value, **args)(picture)


@rule("AugMix", f"_PARAMETER_MAX severity mixture_width chain_depth alpha all_ops {_SAMPLING}")
def augmix(transform: Any, picture: Picture) -> Picture:
    require(transform._PARAMETER_MAX == 10, "its scale of severities has been changed")
    names = ("severity", "mixture_width", "chain_depth", "alpha", "all_ops")
    return on_levels(fn.augmix, **_of_torchvision(transform, picture, *names))(picture)


def _the_one(values: Iterable[Any], what: str) -> Any:
    first, *others = values
    require(all(other == first for other in others), f"its operations differ in their {what}")
    return first


def _settings_of(operation: Any, picture: Picture) -> dict[str, Any]:
    require(class_name(operation) == "timm.AugmentOp", "it has an operation of the program's own")
    check_attributes(operation, frozenset(_OF_TIMM_OPERATIONS.split()))
    timm, name = sys.modules[type(operation).__module__], operation.name
    functions = (timm.NAME_TO_OP[name], timm.LEVEL_TO_ARG[name])
    is_original = all(
        f is None or getattr(f, "func", f).__module__ == timm.__name__ for f in functions
    )
    require(
        is_original and functions == (operation.aug_fn, operation.level_fn), f"{name} is changed"
    )
    require(operation.kwargs.keys() == {"fillcolor", "resample"}, f"{name} has unknown arguments")
    sampling, deviation = operation.kwargs["resample"], operation.magnitude_std
    require(deviation <= 100 or math.isinf(deviation), f"its deviation is {deviation}")
    return {
        "style": "timm",
        "interp_type": None if sampling == timm._RANDOM_INTERPOLATION else filter_of(sampling),
        "fill_value": fill_values(operation.kwargs["fillcolor"], picture.kind),
        "translate_pct": operation.hparams.get("translate_pct"),
        "translate_const": operation.hparams.get("translate_const"),
        "magnitude_std": min(deviation, 101),
        "magnitude_max": operation.magnitude_max or None,
    }


def _of_timm(operations: list[Any], picture: Picture) -> dict[str, Any]:
    require(picture.is_pillow, "it is given a tensor")
    args: dict[str, Any] = _the_one(
        (_settings_of(each, picture) for each in operations), "settings"
    )
    names = {each.name for each in operations}
    if names.isdisjoint({"TranslateX", "TranslateY"}):
        args["translate_const"] = None
    if names.isdisjoint({"TranslateXRel", "TranslateYRel"}):
        args["translate_pct"] = None
    return args


@rule("timm.RandAugment", "ops num_layers choice_weights")
def timm_rand_augment(transform: Any, picture: Picture) -> Picture:
    operations, weights = transform.ops, transform.choice_weights
    return on_levels(
        fn.rand_augment,
        **_of_timm(operations, picture),
        operations=[each.name for each in operations],
        weights=None if weights is None else list(map(float, weights)),
        num_ops=transform.num_layers,
        magnitude=_the_one((each.magnitude for each in operations), "magnitudes"),
        probability=_the_one((each.prob for each in operations), "probabilities"),
    )(picture)


@rule("timm.AutoAugment", "policy")
def timm_auto_augment(transform: Any, picture: Picture) -> Picture:
    def described(policy: Any) -> list[list[tuple[str, float, float]]]:
        return [[(each.name, each.prob, each.magnitude) for each in pair] for pair in policy]

    args = _of_timm([each for pair in transform.policy for each in pair], picture)
    timm = sys.modules[type(transform).__module__]
    for name, ours in _TIMM_POLICIES.items():
        if described(timm.auto_augment_policy(name)) == described(transform.policy):
            return on_levels(fn.auto_augment, policy=ours, **args)(picture)
    raise Untranslatable("its policy is none of timm's own")


@rule("timm.AugMixAugment", "ops alpha width depth blended")
def timm_augmix(transform: Any, picture: Picture) -> Picture:
    operations = transform.ops
    args = _of_timm(operations, picture)
    require(all(each.prob >= 1 for each in operations), "its operations have probabilities")
    return on_levels(
        fn.augmix,
        **args,
        operations=[each.name for each in operations],
        severity=_the_one((each.magnitude for each in operations), "magnitudes"),
        mixture_width=transform.width,
        chain_depth=transform.depth,
        alpha=transform.alpha,
        blended=transform.blended,
    )(picture)
