"""Element types, and how they correspond to NumPy's and Python's."""

from enum import StrEnum
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from feedline._abi.errors import InvalidArgumentError, WrongTypeError

Array: TypeAlias = NDArray[Any]


class DataType(StrEnum):
    """The type of a batch's elements. Each member equals its NumPy name."""

    __module__ = "feedline.types"

    # In the order of fdl_dtype.
    BOOL = "bool"
    UINT8 = "uint8"
    UINT16 = "uint16"
    UINT32 = "uint32"
    UINT64 = "uint64"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    INT64 = "int64"
    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"
    FLOAT = "float32"
    FLOAT32 = "float32"
    FLOAT64 = "float64"


BY_CODE = dict(enumerate(DataType, start=1))
_CODES = {str(dtype): code for code, dtype in BY_CODE.items()}


@cache
def name_of(dtype: Any) -> str:
    """NumPy's name for a DataType, a name, or a dtype of NumPy, JAX, CuPy or PyTorch."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if dtype in _CODES:
        return str(dtype)
    return str(np.dtype(dtype).name)


@cache
def code_of(dtype: Any) -> int:
    name = name_of(dtype)
    if name not in _CODES:
        raise WrongTypeError(f"the elements are {name}, expected one of {', '.join(_CODES)}")
    return _CODES[name]


def to_numpy(dtype: str) -> np.dtype[Any]:
    try:
        return np.dtype(str(dtype))
    except TypeError:
        raise WrongTypeError(
            f"NumPy has no {dtype}: use DLPack or fn.cast, or import ml_dtypes, which adds it"
        ) from None


def to_array(value: Any) -> Array:
    """Converts as NumPy does, except that Python's own numbers take 32 bits where they fit."""
    if type(value) is np.ndarray and value.dtype.isnative:
        return value
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, np.uint8)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InvalidArgumentError(f"a {type(value).__name__} is no array: {error}") from None
    if not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder("="))
    first = value
    while type(first) in (list, tuple, range) and len(first) > 0:
        first = first[0]
    if isinstance(first, StrEnum) and hasattr(first, "__int__"):  # Such as INTERP_CUBIC.
        return np.asarray(np.frompyfunc(int, 1, 1)(np.array(value, object)), np.int32)
    if type(first) not in (int, float):
        return array
    if array.dtype == np.float64:
        return array.astype(np.float32)
    if array.dtype == np.int64 and np.array_equal(narrow := array.astype(np.int32), array):
        return narrow
    return array
