"""Python's values as the named arguments of the C ABI."""

import os
from typing import Any, TypeAlias

import numpy as np

from feedline import _native
from feedline._dtypes import name_of
from feedline._errors import InvalidArgumentError, WrongTypeError
from feedline._exports import host_array_of

# Each value is a number, a string or a flat tuple of either, so that it can be a cache's key.
Frozen: TypeAlias = tuple[tuple[str, Any], ...]

PLAIN = frozenset((int, float, bool, str, bytes))


def freeze(name: str, value: Any) -> Any:
    if type(value) in PLAIN:
        return value
    if isinstance(value, str):
        return str.__str__(value)  # An enum's member would take microseconds to make a key of.
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, type | np.dtype) or type(value).__name__ == "dtype":
        return name_of(value)
    if isinstance(value, list | tuple | range):
        if PLAIN.issuperset(map(type, value)):
            return tuple(value)
        items = (freeze(name, item) for item in value)
        return tuple(x for item in items for x in (item if type(item) is tuple else (item,)))
    if hasattr(value, "_operand_kind"):
        raise WrongTypeError(
            f"argument '{name}' has a {type(value).__name__} among its values; to let it vary per "
            "sample, give one for all of it, which fn.stack can make"
        )
    array = host_array_of(value)
    if array.dtype.kind not in "biufUS":
        raise WrongTypeError(
            f"argument '{name}' is a {type(value).__name__}, expected numbers or strings"
        )
    return tuple(array.ravel().tolist()) if array.ndim > 0 else array.item()


def freeze_all(values: dict[str, Any]) -> Frozen:
    return tuple((name, freeze(name, value)) for name, value in values.items() if value is not None)


def _set(args: object, name: str, values: tuple[Any, ...]) -> None:
    kinds = set(map(type, values))
    texts = [issubclass(kind, str | bytes) for kind in kinds]
    if any(texts) and not all(texts):
        raise WrongTypeError(f"argument '{name}' mixes strings and numbers")
    try:
        if any(texts):
            _native.fdl_args_set_strings(args, name, values)
        elif float in kinds:
            _native.fdl_args_set_floats(args, name, values)
        else:
            _native.fdl_args_set_ints(args, name, values)
    except (OverflowError, ValueError) as error:
        raise InvalidArgumentError(f"argument '{name}': {error}") from None


def make_args(frozen: Frozen) -> object:
    args = _native.fdl_args_create()
    for name, value in frozen:
        _set(args, name, value if type(value) is tuple else (value,))
    return args
