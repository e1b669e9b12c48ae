"""CUDA streams as other libraries hand them over."""

import ctypes
import operator
import sys
from typing import Any, TypeAlias

from feedline._abi.errors import WrongTypeError

# A cudaStream_t as an integer, or an object with `__cuda_stream__`, `cuda_stream` or `ptr`.
Stream: TypeAlias = Any

NONE = -1
LEGACY = 1
_PER_THREAD = 2

# Stands for a producer's stream that may have been destroyed. An event says when the data is
# ready, and the host has to wait for each read, as the producer's later work cannot.
GONE = object()


def raw_stream(stream: Stream) -> int:
    if type(stream) is int:
        return stream
    if stream is None:
        return NONE
    for name in ("cuda_stream", "ptr"):
        if isinstance(raw := getattr(stream, name, None), int):
            return raw
    if (protocol := getattr(stream, "__cuda_stream__", None)) is not None:
        return int((protocol() if callable(protocol) else protocol)[1])
    # Numba's streams have a `handle`.
    handle: Any = getattr(stream, "handle", stream)
    if isinstance(handle, ctypes.c_void_p):
        return handle.value or 0
    try:
        return int(handle) if hasattr(stream, "handle") else operator.index(handle)
    except TypeError:
        raise WrongTypeError(
            f"the stream is a {type(stream).__name__}, expected an integer or an object with "
            "__cuda_stream__, cuda_stream or ptr"
        ) from None


def torch_uses_cuda() -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and bool(torch.cuda.is_initialized())


def _is_torchs_own(stream: int) -> bool:
    """Whether it is PyTorch's current stream, and one of those that it never destroys."""
    if not torch_uses_cuda():
        return False
    current = sys.modules["torch"].cuda.current_stream()
    # The id of an ExternalStream is its address.
    return bool(current.cuda_stream == stream and current.stream_id != stream)


def lives_while_held(stream: Stream) -> bool:
    """Whether holding this object is known to keep the stream from being destroyed."""
    raw = raw_stream(stream)
    if raw <= _PER_THREAD:
        return True
    library = type(stream).__module__.partition(".")[0]
    if library == "torch":
        return bool(stream.stream_id != raw)
    if library == "cupy":
        is_wrapper = getattr(stream, "_foreign_stream_ref", None) is not None
        return type(stream).__name__ == "Stream" and not is_wrapper
    return _is_torchs_own(raw)
