"""Turns an argument's value, which may be any library's array, into numbers and strings."""

import os
from typing import Any

import numpy as np

from feedline._abi.args import Frozen, Table
from feedline._abi.dtypes import Array, name_of
from feedline._abi.errors import WrongTypeError
from feedline._arrays.exports import host_array_of
from feedline._arrays.tables import hand_over, is_table

PLAIN = frozenset((int, float, bool, str, bytes))
_MOST_IN_A_TUPLE = 1024


def freeze_table(array: Array) -> Any:
    """The elements of a constant, which may be millions."""
    if array.size <= _MOST_IN_A_TUPLE:
        return tuple(array.ravel().tolist())
    return Table(array.dtype.name, array.tobytes())


def freeze(name: str, value: Any) -> Any:
    if type(value) in PLAIN or type(value) is Table:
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
    if name.endswith(".table") and is_table(value):  # A pipeline's option for a stored graph.
        return hand_over(value)
    array = host_array_of(value)
    if array.dtype.kind not in "biufUS":
        raise WrongTypeError(
            f"argument '{name}' is a {type(value).__name__}, expected numbers or strings"
        )
    return tuple(array.ravel().tolist()) if array.ndim > 0 else array.item()


def freeze_all(values: dict[str, Any]) -> Frozen:
    return tuple((name, freeze(name, value)) for name, value in values.items() if value is not None)
