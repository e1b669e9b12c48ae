"""Walks the tuples, lists, dicts and dataclasses that samples and batches are made of."""

import copy
import dataclasses
from collections.abc import Callable, MutableMapping
from typing import Any

_PLAIN = frozenset({int, float, str, bytes, bool, type(None)})


class Leaf:
    """The base of our placeholders, which a walk through a sample never looks into."""

    __slots__ = ()


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """A like structure with changed leaves. Numbers and text stay as they are."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is tuple or kind is list:
        return kind([map_leaves(change, item) for item in value])
    if isinstance(value, Leaf):
        return change(value)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return kind(*[map_leaves(change, item) for item in value])
    if isinstance(value, MutableMapping):
        changed = copy.copy(value)
        changed.update({key: map_leaves(change, item) for key, item in value.items()})
        return changed
    if dataclasses.is_dataclass(kind):
        changed = copy.copy(value)
        for field in dataclasses.fields(value):
            object.__setattr__(changed, field.name, map_leaves(change, getattr(value, field.name)))
        return changed
    return change(value)


def leaves_of(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value)
    return found
