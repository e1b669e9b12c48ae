"""The table of the transforms that we know, by their exact class."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The longest prefix comes first.
_FAMILIES = {
    "torchvision.transforms.v2.": "v2",
    "torchvision.transforms.": "v1",
    "timm.data.": "timm",
    "torch.nn.modules.": "nn",
    "feedline.": "feedline",
}
_OF_EVERY_MODULE = frozenset(vars(torch.nn.Module()))


class Untranslatable(Exception):
    """A transform has no operators. The message is a reason that goes after "as"."""


class Rule(NamedTuple):
    translate: Callable[..., Any]
    attributes: frozenset[str]


RULES: dict[str, Rule] = {}


def class_name(transform: object) -> str:
    """Such as "v2.Resize". It is empty for the program's own classes, subclasses included."""
    kind = type(transform)
    for prefix, family in _FAMILIES.items():
        if kind.__module__.startswith(prefix):
            return f"{family}.{kind.__qualname__}"
    return ""


def full_names(names: str) -> list[str]:
    """A name without a family stands for both of torchvision's."""
    return [
        full
        for name in names.split()
        for full in ([name] if "." in name else [f"v1.{name}", f"v2.{name}"])
    ]


def rule(
    names: str, attributes: str = "", table: dict[str, Rule] = RULES
) -> Callable[[_Function], _Function]:
    """Registers a function of a transform and a picture, with the attributes that it knows."""

    def register(translate: _Function) -> _Function:
        for name in full_names(names):
            table[name] = Rule(translate, frozenset(attributes.split()))
        return translate

    return register


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Untranslatable(reason)


def check_has_no_hooks(transform: object) -> None:
    if isinstance(transform, torch.nn.Module):
        require(not (transform._forward_hooks or transform._forward_pre_hooks), "it has hooks")


def check_attributes(transform: object, known: frozenset[str]) -> None:
    """Another release of its library may have added one that changes what it does."""
    check_has_no_hooks(transform)
    unknown = sorted(vars(transform).keys() - known - _OF_EVERY_MODULE)
    require(not unknown, f"Feedline does not know its attribute '{', '.join(unknown)}'")


def title_of(transform: object) -> str:
    """What a warning calls it."""
    if class_name(transform) in ("v1.Lambda", "v2.Lambda"):
        return f"Lambda({title_of(vars(transform)['lambd'])})"
    if (code := getattr(transform, "__code__", None)) is not None:
        return f"{code.co_name} ({code.co_filename.rpartition('/')[2]}:{code.co_firstlineno})"
    return str(getattr(transform, "__name__", type(transform).__name__))
