"""Python's values as the named arguments of the C ABI."""

import os
import sys
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from feedline import _native
from feedline._abi.dtypes import Array, code_of
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._abi.streams import NONE

# Each value is a number, a string, a flat tuple of either or a Table, so that it can be a cache's
# key.
Frozen: TypeAlias = tuple[tuple[str, Any], ...]


@dataclass(frozen=True, slots=True)
class Table:
    """Many numbers in their own dtype. As Python's objects, each would take 32 bytes."""

    dtype: str
    data: bytes = field(repr=False)

    def __hash__(self) -> int:
        return hash((self.dtype, len(self.data), self.data[:256]))

    def as_array(self) -> Array:
        return np.frombuffer(self.data, self.dtype)


class TableKey(str):
    """Stands for a table that has been handed over to `readers.table`, and keeps it alive."""

    owner: object
    table: Any


def _encoded(text: str | bytes) -> bytes:
    """What the locale cannot spell is no file's name, but text such as a class's."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError as error:
        return error.object.encode(errors="surrogateescape")


def _set(args: object, name: str, values: tuple[Any, ...]) -> None:
    kinds = set(map(type, values))
    texts = [issubclass(kind, str | bytes) for kind in kinds]
    if any(texts) and not all(texts):
        raise WrongTypeError(f"argument '{name}' mixes strings and numbers")
    try:
        if any(texts):
            if sys.getfilesystemencoding() != "utf-8":
                values = tuple(map(_encoded, values))
            _native.fdl_args_set_strings(args, name, values)
        elif float in kinds:
            _native.fdl_args_set_floats(args, name, values)
        else:
            _native.fdl_args_set_ints(args, name, values)
    except (OverflowError, ValueError) as error:
        raise InvalidArgumentError(f"argument '{name}': {error}") from None


def set_array(args: object, name: str, array: Array) -> None:
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
    kind = (code_of(array.dtype), array.ndim, _native.FDL_DEVICE_CPU, None)
    desc = (1, *kind, array.shape, 1, array.ctypes.data, None, 0)
    _native.fdl_args_set_batch(args, name, _native.fdl_batch_wrap(desc, NONE, array))


def make_args(frozen: Frozen) -> object:
    args = _native.fdl_args_create()
    for name, value in frozen:
        if type(value) is Table:
            set_array(args, name, value.as_array())
        elif type(value) is TableKey:
            _set(args, name, (value,))
            _native.keep_with(args, value)
        else:
            _set(args, name, value if type(value) is tuple else (value,))
    return args
