"""Copies any library's array, so that its owner may fill it again."""

from typing import Any

import numpy as np

from feedline import _native
from feedline._abi.ops import copy_aside
from feedline._abi.streams import NONE, Stream, raw_stream
from feedline._arrays.imports import Examined, Unknown, view_of, view_of_sample, wrap_views


def snapshot(data: Any, stream: Stream) -> Any:
    """What `data` holds after the work now queued on `stream`, or else on its producer's."""
    if isinstance(data, int | float | bytes | np.generic):
        return data
    if isinstance(data, np.ndarray):
        return data.copy()
    view, stream = view_of(data, stream)
    raw, on_gpu = raw_stream(stream), view.device == _native.FDL_DEVICE_GPU
    # The producer's next write waits for a copy on its own stream. Otherwise the host has to.
    ordered = on_gpu and raw != NONE and not isinstance(stream, Unknown)
    original = wrap_views([view], None, NONE if ordered else raw)
    copy = copy_aside(original, "gpu" if on_gpu else "cpu", raw if ordered else NONE)
    if not ordered:
        _native.fdl_batch_wait(copy, NONE)
    return Examined(view_of_sample(copy, 0), stream if ordered else None)
