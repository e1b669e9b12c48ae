"""Puts a source's arrays into shared memory, and makes batches over that memory."""

from collections.abc import Sequence
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from feedline import _native
from feedline._abi.dtypes import BY_CODE
from feedline._abi.errors import InvalidArgumentError
from feedline._abi.streams import NONE
from feedline._arrays.imports import Examined, View, view_of, view_of_sample
from feedline._run.workers.memory import Slot, Writer
from feedline._values.batch import Batch

# An array is packed as a plain tuple, which is the quickest to unpickle: its offset in the slot,
# its shape and its dtype. Python's numbers stay as they are, as their batch decides their dtype.
_Array = tuple[int, tuple[int, ...], int]
_Sample = _Array | int | float


class GpuDataError(InvalidArgumentError):
    def __init__(self, message: str = "it gives GPU data, and workers give only host data") -> None:
        super().__init__(message)


class _PackedBatch(NamedTuple):
    data: _Array | list[_Sample]  # The array's first axis counts the samples.
    layout: str = ""


def _pack_view(view: View, writer: Writer) -> _Array:
    if view.device == _native.FDL_DEVICE_GPU:
        raise GpuDataError
    if not all(view.shape):
        return 0, view.shape, view.dtype
    interface = {
        "version": 3,
        "data": (view.address, True),
        "shape": view.shape,
        "strides": view.strides,
        "typestr": f"u{_size_of(view.dtype)}",
    }
    dense = np.ascontiguousarray(SimpleNamespace(__array_interface__=interface))
    return writer.append(dense.reshape(-1).view(np.uint8)), view.shape, view.dtype


def _view_on_host(data: Any) -> View:
    if getattr(data, "is_cuda", False):  # A forked worker could not even look at such a tensor.
        raise GpuDataError
    return view_of(data, None)[0]


def _size_of(dtype: int) -> int:
    name = BY_CODE[dtype].value
    return 2 if name == "bfloat16" else np.dtype(name).itemsize


def pack_sample(sample: Any, writer: Writer) -> _Sample:
    if type(sample) in (int, float):
        number: float = sample
        return number
    return _pack_view(_view_on_host(sample), writer)


def pack_batch(data: Any, writer: Writer) -> _PackedBatch:
    if isinstance(data, Batch) and len(data) > 0:
        if data.device == "gpu":
            raise GpuDataError
        data.wait()
        views = (view_of_sample(data._handle, i) for i in range(len(data)))
        return _PackedBatch([_pack_view(view, writer) for view in views], data.layout())
    if isinstance(data, list | tuple):
        return _PackedBatch([pack_sample(sample, writer) for sample in data])
    return _PackedBatch(_pack_view(_view_on_host(data), writer))


def _in_place(slot: Slot, sample: _Sample) -> Any:
    if not isinstance(sample, tuple):
        return sample
    offset, shape, dtype = sample
    start, owner = slot.borrow()
    view = View(start + offset, shape, None, dtype, _native.FDL_DEVICE_CPU, owner)
    return Examined(view, None)


def unpack_samples(parts: Sequence[tuple[Slot, list[Any]]], layout: str = "") -> Any:
    """What `Feed` takes, over the samples of several tasks. It keeps their slots."""
    samples = list(chain.from_iterable(column for _, column in parts))
    kinds = {(s[2], len(s[1])) if type(s) is tuple else None for s in samples}
    if kinds == {None}:
        return samples
    if len(kinds) != 1 or (kind := kinds.pop()) is None:  # The feed judges such a mixture.
        return [_in_place(slot, sample) for slot, column in parts for sample in column]
    shapes = tuple(chain.from_iterable(sample[1] for sample in samples))
    addresses: list[int] = []
    owners = []
    for slot, column in parts:
        start, owner = slot.borrow()
        owners.append(owner)
        addresses += [start + sample[0] for sample in column]
    host = _native.FDL_DEVICE_CPU
    desc = (len(samples), *kind, host, layout or None, shapes, 0, tuple(addresses), None, 0, True)
    return Batch(_native.fdl_batch_wrap(desc, NONE, owners), True)


def unpack_batch(parts: Sequence[tuple[Slot, _PackedBatch]]) -> Any:
    ((slot, (data, layout)),) = parts
    if isinstance(data, list):
        return unpack_samples([(slot, data)], layout)
    return _in_place(slot, data)
