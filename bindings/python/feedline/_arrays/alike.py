"""Finds where a list of CuPy's or PyTorch's arrays lies, if they differ in nothing else.

Examining a batch's samples one by one would take longer than a whole step on the GPU does.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple


class Places(NamedTuple):
    addresses: int | tuple[int, ...]  # The first sample's, if they are evenly spaced; else all.
    sample_stride: int = 0


def _all_equal(values: list[Any]) -> bool:
    return values.count(values[0]) == len(values)


def _places_of(addresses: list[int], ends_share_memory: bool) -> Places:
    """The library asks CUDA about each address that it is given, so one block is quicker."""
    first, last = addresses[0], addresses[-1]
    step = addresses[1] - first if len(addresses) > 1 else 0
    if ends_share_memory and step > 0 and addresses == list(range(first, last + 1, step)):
        return Places(first, step)
    return Places(tuple(addresses))


def _of_cupy(arrays: Sequence[Any]) -> Places | None:
    if not _all_equal([x.strides for x in arrays]):
        return None
    return _places_of([x.data.ptr for x in arrays], arrays[0].data.mem is arrays[-1].data.mem)


def _of_torch(tensors: Sequence[Any]) -> Places | None:
    kind = type(tensors[0])
    if not all(map(kind.is_contiguous, tensors)) or any(map(kind.is_neg, tensors)):
        return None
    first, last = (x.untyped_storage().data_ptr() for x in (tensors[0], tensors[-1]))
    return _places_of(list(map(kind.data_ptr, tensors)), first == last)


def places_if_alike(samples: Sequence[Any]) -> Places | None:
    kind = type(samples[0])
    is_cupy = kind is getattr(sys.modules.get("cupy"), "ndarray", None)
    is_torch = kind is getattr(sys.modules.get("torch"), "Tensor", None)
    if not (is_cupy or is_torch) or set(map(type, samples)) != {kind} or 0 in samples[0].shape:
        return None
    if not _all_equal([x.shape for x in samples]) or not _all_equal([x.dtype for x in samples]):
        return None
    return _of_cupy(samples) if is_cupy else _of_torch(samples)
