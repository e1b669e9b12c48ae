"""Tells whether a branch has written to an array of NumPy's, CuPy's or PyTorch's."""

import ctypes
import sys
from typing import Any

import numpy as np


def _is_of(thing: object, module: str, name: str) -> bool:
    return issubclass(type(thing), getattr(sys.modules.get(module), name, ()))


def _is_tensor(thing: object) -> bool:
    return _is_of(thing, "torch", "Tensor")


def is_array(thing: object) -> bool:
    return (
        _is_of(thing, "numpy", "ndarray") or _is_of(thing, "cupy", "ndarray") or _is_tensor(thing)
    )


def owner_of(thing: Any) -> Any:
    """The array that this one is a view of, and otherwise itself."""
    while is_array(thing) and is_array(base := thing._base if _is_tensor(thing) else thing.base):
        thing = base
    return thing


def contents_of(array: Any) -> bytes | None:
    """None if its elements are Python's objects."""
    if not _is_tensor(array):
        return None if array.dtype.hasobject else array.tobytes()
    dense = array.detach().to_dense().cpu().contiguous()
    return ctypes.string_at(dense.data_ptr(), dense.nbytes)


def restore(array: Any, contents: bytes) -> None:
    """Another library's array stays changed. The branches then differ in it, which is refused."""
    if isinstance(array, np.ndarray):
        array[...] = np.frombuffer(contents, array.dtype).reshape(array.shape)
