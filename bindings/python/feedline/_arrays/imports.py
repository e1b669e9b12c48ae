"""Other libraries' arrays as batch handles, with no copy, and the stream that produces them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from feedline import _native
from feedline._abi.dtypes import BY_CODE, Array, code_of, to_array
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._abi.messages import reword
from feedline._abi.streams import LEGACY, NONE, Stream, raw_stream
from feedline._abi.warnings import warn
from feedline._arrays.alike import places_if_alike
from feedline._native import FDL_DEVICE_AUTO, FDL_DEVICE_CPU, FDL_DEVICE_GPU

_DLPACK_HOST_DEVICES = (1, 3)  # kDLCPU and kDLCUDAHost
_NUMPY_TYPES = (np.ndarray, np.generic)
DLPACK_READ_ONLY, DLPACK_IS_COPIED = 1, 2


class View(NamedTuple):
    """Strided memory, which `owner` keeps alive."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    dtype: int
    device: int
    owner: object
    read_only: bool = False
    may_overlap: bool = True  # An array library means its strides; by hand, overlap is a slip.


class Unknown(int):
    """A stream behind the producer's work so far, though not the one that its later work is on."""


@dataclass(frozen=True, slots=True)
class Examined:
    """Stands for an array whose memory and stream are already known."""

    view: View
    stream: Stream


def _view_of_array(array: Array) -> View:
    address, read_only = array.__array_interface__["data"]
    dtype = code_of(array.dtype)
    return View(address, array.shape, array.strides, dtype, FDL_DEVICE_CPU, array, read_only)


def _is_described_by_hand(data: Any) -> bool:
    """Whether it has an array interface, but none of the marks of an array library."""
    marks = ("__array__", "__dlpack__", "__cuda_ndarray__", "tolist")
    return not any(hasattr(data, mark) for mark in marks)


def _view_of_interface(interface: dict[str, Any], owner: object) -> View:
    typestr, strides = interface["typestr"], interface.get("strides")
    if interface.get("mask") is not None or typestr.startswith(">"):
        raise WrongTypeError("a GPU array may be neither masked nor big-endian")
    shape = tuple(interface["shape"])
    strides = strides and tuple(strides)
    address, dtype = interface["data"][0], code_of(typestr)
    may_overlap = not strides or not _is_described_by_hand(owner)
    return View(address, shape, strides, dtype, FDL_DEVICE_GPU, owner, False, may_overlap)


def _view_of_cupy(array: Any) -> View:
    dtype = array.dtype
    if not dtype.isnative:
        raise WrongTypeError("a GPU array may not be big-endian")
    return View(array.data.ptr, array.shape, array.strides, code_of(dtype), FDL_DEVICE_GPU, array)


def _producer_of(interface: dict[str, Any]) -> Stream:
    return Unknown(LEGACY) if interface["version"] < 3 else interface.get("stream")


def _capsule_of(data: Any, **stream: int) -> object:
    try:
        return data.__dlpack__(max_version=(1, 0), **stream)
    except TypeError:
        return data.__dlpack__(**stream)


def _examine(data: Any, stream: Stream) -> tuple[object, Stream]:
    """A View or a DLPack capsule, and the stream on which it gets ready: `stream`, if given."""
    if isinstance(data, _NUMPY_TYPES):
        return _view_of_array(to_array(data)), stream
    if isinstance(data, Examined):
        return data.view, data.stream
    if type(data).__name__ == "PyCapsule":
        # It names no stream. The legacy one is the default of every library that makes them.
        view = _view_of_capsule(data)
        return view, LEGACY if stream is None and view.device == FDL_DEVICE_GPU else stream
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(data, torch.Tensor):
        # Its protocols do not name its stream, and take several times as long.
        if stream is None and data.is_cuda:
            stream = torch._C._cuda_getCurrentRawStream(data.get_device())
        return torch.utils.dlpack.to_dlpack(data.resolve_neg()), stream
    cupy = sys.modules.get("cupy")
    if cupy is not None and isinstance(data, cupy.ndarray):
        # Its interface is slow, and names the current stream without keeping it alive.
        return _view_of_cupy(data), cupy.cuda.get_current_stream() if stream is None else stream
    has_dlpack = hasattr(data, "__dlpack__")
    if has_dlpack and data.__dlpack_device__()[0] in _DLPACK_HOST_DEVICES:
        return _capsule_of(data), stream
    interface = getattr(data, "__cuda_array_interface__", None)
    if interface is not None and (not has_dlpack or _says_enough(interface)):
        producer = _producer_of(interface) if stream is None else stream
        return _view_of_interface(interface, data), producer
    if has_dlpack:
        stream = Unknown(LEGACY) if raw_stream(stream) == NONE else stream
        return _capsule_of(data, stream=int(raw_stream(stream)) or LEGACY), stream
    view = _view_of_array(array := to_array(data))
    if not array.flags.c_contiguous and _is_described_by_hand(data):
        view = view._replace(may_overlap=False)
    return view, stream


def _says_enough(interface: dict[str, Any]) -> bool:
    """Older versions name no stream, and none can name bfloat16."""
    return bool(interface["version"] >= 3 and interface["typestr"][1:2] in "biuf")


def _wrap(desc: tuple[Any, ...], ready: int, owner: object) -> object:
    try:
        return _native.fdl_batch_wrap(desc, ready, owner)
    except InvalidArgumentError as error:
        advice = "make an array of it with numpy.asarray or cupy.asarray"
        raise reword(error, str(error).replace("set may_overlap", advice)) from None


def _is_read_only(capsule: object) -> bool:
    return bool(_native.dlpack_flags(capsule) & DLPACK_READ_ONLY)


def _wrap_stacked(view: View, layout: str | None, ready: int) -> object:
    address, shape, strides, dtype, device, owner, _, may_overlap = view
    if not shape:
        raise InvalidArgumentError("an array of rank 0 has no axis to count the samples")
    step = strides[0] if strides else 0
    # To the library a sample stride of 0 means back to back, not broadcast.
    data = (address,) * shape[0] if strides and step == 0 else address
    inner = strides[1:] if strides else None
    desc = (
        shape[0],
        dtype,
        len(shape) - 1,
        device,
        layout,
        shape[1:],
        1,
        data,
        inner,
        step,
        may_overlap,
    )
    return _wrap(desc, ready, owner)


def _strides_of(view: View) -> tuple[int, ...]:
    if view.strides is not None:
        return view.strides
    strides = [np.dtype(BY_CODE[view.dtype].value).itemsize]
    for extent in reversed(view.shape):
        strides.insert(0, strides[0] * extent)
    return tuple(strides[1:])


def wrap_views(views: Sequence[View], layout: str | None, ready: int) -> object:
    first, count = views[0], len(views)
    for i, view in enumerate(views):
        if view.dtype != first.dtype or len(view.shape) != len(first.shape):
            raise WrongTypeError(
                f"sample {i} is {BY_CODE[view.dtype]} of rank {len(view.shape)}, but those before "
                f"it are {BY_CODE[first.dtype]} of rank {len(first.shape)}"
            )
    shapes = tuple(chain.from_iterable(view.shape for view in views))
    strides = tuple(chain.from_iterable(map(_strides_of, views)))
    addresses = tuple(view.address for view in views)
    device = first.device if all(view.device == first.device for view in views) else FDL_DEVICE_AUTO
    desc = (count, first.dtype, len(first.shape), device, layout, shapes, 0, addresses, strides, 0)
    return _wrap((*desc, all(view.may_overlap for view in views)), ready, views)


def view_of_sample(handle: object, index: int) -> View:
    _, dtype, ndim, device, *_ = _native.fdl_batch_info(handle)
    address, _, shape, strides, *_ = _native.fdl_batch_sample(handle, index)
    return View(address, shape[:ndim], strides[:ndim], dtype, device, handle)


def _view_of_capsule(capsule: object) -> View:
    handle = _native.fdl_batch_from_dlpack(capsule, None, NONE, _native.FDL_DLPACK_SAMPLES)
    return view_of_sample(handle, 0)._replace(read_only=_is_read_only(capsule))


def view_of(data: Any, stream: Stream) -> tuple[View, Stream]:
    """One array, and the stream on which it gets ready."""
    found, stream = _examine(data, stream)
    return found if isinstance(found, View) else _view_of_capsule(found), stream


def _one_stream(examined: Sequence[tuple[View, Stream]]) -> Stream:
    """The samples' common stream. If they have none, the host waits for each."""
    by_raw = {raw_stream(s): (view, s) for view, s in examined if s is not None and all(view.shape)}
    if len(by_raw) == 1:
        return next(iter(by_raw.values()))[1]
    for raw, (view, _) in by_raw.items():
        _native.fdl_batch_wait(wrap_views([view], None, raw), NONE)
    return None


def _warn_if_pillow_image(data: Any) -> None:
    pillow = sys.modules.get("PIL.Image")
    if pillow is not None and isinstance(data, pillow.Image):
        warn(
            f"a Pillow image is taken for a batch of its {data.height} rows; "
            "to make it one sample, put it in a list"
        )


def import_batch(
    data: Any, layout: str | None, stream: Stream, with_event: bool
) -> tuple[object, Stream, bool]:
    """Wraps a list of samples, or an array whose first axis counts them.

    Returns the handle, the stream on which the data gets ready, and whether the data is read-only.
    `with_event` has the handle carry that too, which a caller that orders the read can do without.
    Such a caller keeps no batch, so it is not always told that the data is read-only.
    """
    if not isinstance(data, (list, tuple)):
        found, stream = _examine(data, stream)
        ready = raw_stream(stream) if with_event else NONE
        if isinstance(found, View):
            if found.owner is not data:
                _warn_if_pillow_image(data)
            return _wrap_stacked(found, layout, ready), stream, found.read_only
        handle = _native.fdl_batch_from_dlpack(found, layout, ready, 0)
        return handle, stream, with_event and _is_read_only(found)
    if not data:
        raise InvalidArgumentError("an empty list has no dtype; give an array of shape (0, ...)")
    if all(type(item) in (int, float) for item in data):
        return import_batch(to_array(data), layout, stream, with_event)
    if (places := places_if_alike(data)) is not None:
        view, stream = view_of(data[0], stream)
        desc = (len(data), view.dtype, len(view.shape), view.device, layout, view.shape, 1)
        where = (places.addresses, view.strides, places.sample_stride, True)
        ready = raw_stream(stream) if with_event else NONE
        return _wrap(desc + where, ready, tuple(data)), stream, False
    examined = [view_of(item, stream) for item in data]
    stream = _one_stream(examined)
    ready = raw_stream(stream) if with_event else NONE
    views = [view for view, _ in examined]
    return wrap_views(views, layout, ready), stream, any(view.read_only for view in views)


def import_repeated(data: Any, count: int) -> tuple[object, Stream]:
    """A batch in which one array is every sample."""
    view, stream = view_of(data, None)
    desc = (count, view.dtype, len(view.shape), view.device, None, view.shape, 1)
    desc_data = ((view.address,) * count, view.strides, 0, view.may_overlap)
    return _wrap(desc + desc_data, raw_stream(stream), view.owner), stream
