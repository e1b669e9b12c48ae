"""Batches, their samples, and making a batch of other libraries' arrays."""

import ctypes
import math
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _native
from feedline._abi.args import make_args
from feedline._abi.dtypes import Array, DataType
from feedline._abi.errors import BadDataError, Error, InvalidArgumentError, WrongTypeError
from feedline._abi.files import write_whole
from feedline._abi.ops import copy_aside
from feedline._abi.streams import GONE, NONE, Stream, lives_while_held, raw_stream
from feedline._abi.warnings import warn
from feedline._arrays.exports import ALL_SAMPLES, Exporter, fetch
from feedline._arrays.freezing import freeze_all
from feedline._arrays.imports import (
    Examined,
    Unknown,
    View,
    import_batch,
    view_of,
    view_of_sample,
    wrap_views,
)
from feedline._arrays.relabelling import Relabelled, without_axes
from feedline._values.mistakes import advice_on_member
from feedline._values.operand import Operand, Slicer


class Tensor(Relabelled):
    """One sample, or a dense batch as one array, for `np.asarray`, DLPack or Numba."""

    __slots__ = ("_batch", "_foreign", "_handle", "_index", "_read_only")

    def __init__(self, batch: "Batch", index: int) -> None:
        self._batch, self._index = batch, index
        self._handle, self._foreign = batch._handle, batch._foreign
        self._read_only = batch._read_only

    def _view(self) -> View | None:
        whole = self._index == ALL_SAMPLES
        return self._batch._view() if whole else view_of_sample(self._handle, self._index)

    def _as_batch(self) -> "Batch":
        if self._index == ALL_SAMPLES:
            return self._batch
        self._batch.wait()
        view = view_of_sample(self._handle, self._index)
        return Batch(wrap_views([view], self.layout(), NONE))

    def _fetch(self) -> Array:
        return self._as_batch()._fetch().reshape(self.shape())

    def _copy(self, device: str) -> "Tensor":
        return Tensor(self._as_batch()._copy(device), min(self._index, 0))

    def _relabel(self, layout: str | None, change: Callable[[View], View]) -> None:
        old = self._batch
        old.wait()
        view = self._view() or self._copy(self.device)._view()
        assert view is not None  # A copy is one block.
        handle = wrap_views([change(view)], layout, NONE)
        Tensor.__init__(self, Batch(handle, old._foreign, old._producer, old._read_only), 0)

    def squeeze(self, dim: int | None = None) -> bool:
        """Drops this axis, or all, where the extent is 1. Returns whether any was dropped."""
        shape = self.shape()
        asked = range(len(shape)) if dim is None else [range(len(shape))[dim]]
        if axes := [axis for axis in asked if shape[axis] == 1]:
            layout = "".join(name for axis, name in enumerate(self.layout()) if axis not in axes)
            self._relabel(layout, lambda view: without_axes(view, axes))
        return bool(axes)

    def get_property(self, key: str, /) -> str | None:
        """The sample's "source_info" or "layout", or None if it has none."""
        if key not in ("source_info", "layout"):
            raise InvalidArgumentError(f"the key is {key!r}, expected 'source_info' or 'layout'")
        return getattr(self, key)() or None

    def shape(self) -> list[int]:
        if self._index == ALL_SAMPLES:
            return list(self._batch._dense_shape())
        return list(view_of_sample(self._handle, self._index).shape)

    def ndim(self) -> int:
        return len(self.shape())

    def layout(self) -> str:
        layout = self._props.layout
        return "N" + layout if layout and self._index == ALL_SAMPLES else layout

    def source_info(self) -> str:
        """The file that the sample came from, or nothing."""
        whole = self._index == ALL_SAMPLES
        return "" if whole else str(_native.fdl_batch_sample(self._handle, self._index)[4])

    def as_cpu(self) -> "Tensor":
        return self if self.device == "cpu" else self._copy("cpu")

    def copy_to_external(
        self, ptr: int | ctypes.c_void_p, cuda_stream: Stream = None, non_blocking: bool = False
    ) -> None:
        self._as_batch().copy_to_external(ptr, cuda_stream, non_blocking)

    def __repr__(self) -> str:
        return f"Tensor({self.dtype}, shape={tuple(self.shape())}, device={self.device})"


class Batch(Operand, Relabelled):
    """Samples of one dtype, rank, layout and device, each with its own shape.

    Pipelines, eager calls and `as_batch` make them. A batch whose samples have one shape goes to
    any framework as one array, without a copy. Arithmetic on batches runs eagerly.
    """

    __slots__ = ("__weakref__", "_foreign", "_handle", "_producer", "_read_only")
    _operand_kind = "batch"
    _index = ALL_SAMPLES

    def __init__(
        self,
        handle: object,
        foreign: bool = False,
        producer: Stream = None,
        read_only: bool = False,
    ) -> None:
        self._handle = handle
        self._foreign = foreign
        self._producer = producer  # The stream on which foreign memory may be written again.
        self._read_only = read_only

    if not TYPE_CHECKING:  # A type checker would then accept any name.

        def __getattr__(self, name):
            if advice := advice_on_member(name):
                raise AttributeError(f"a batch has no attribute '{name}'; {advice}")
            return object.__getattribute__(self, name)  # For the usual error, or a property's own.

    def __len__(self) -> int:
        return self._props.num_samples

    def __bool__(self) -> bool:
        if self.dtype == DataType.BOOL:
            raise WrongTypeError("a batch of bools is neither true nor false; use np.all or np.any")
        return len(self) > 0

    def _sample(self, index: int) -> Tensor:
        count = len(self)
        if not -count <= index < count:
            raise IndexError(f"there is no sample {index} among {count}")
        return Tensor(self, index % count)

    def __getitem__(self, index: int) -> Tensor:
        """One sample. `batch.slice[...]` indexes within every sample."""
        if not hasattr(index, "__index__"):
            raise WrongTypeError("batch[i] takes a sample; batch.slice[...] indexes within each")
        return self._sample(operator.index(index))

    def __iter__(self) -> Iterator[Tensor]:
        return (Tensor(self, i) for i in range(len(self)))

    @property
    def slice(self) -> "Slicer[Batch]":
        """`batch.slice[10:20, :, 0]` applies that subscript to each sample."""
        return Slicer(self)

    def at(self, index: int) -> Array:
        """One sample in NumPy: a view on the CPU, a copy from the GPU."""
        return np.asarray(self._sample(index))

    def _samples(self) -> list[tuple[Any, ...]]:
        return [_native.fdl_batch_sample(self._handle, i) for i in range(len(self))]

    def _shapes(self) -> list[tuple[int, ...]]:
        ndim = self.ndim()
        return [sample[2][:ndim] for sample in self._samples()]

    def shape(self) -> list[tuple[int, ...]]:
        """The shape of each sample. `as_tensor().shape()` gives that of the whole batch."""
        return self._shapes()

    def ndim(self) -> int:
        """The rank of one sample."""
        return self._props.ndim

    def layout(self) -> str:
        """A letter for each axis of a sample, such as "HWC", or nothing."""
        return self._props.layout

    def origins(self) -> list[str]:
        """For each sample the file that it came from, or nothing."""
        return [sample[4] for sample in self._samples()]

    def indices(self) -> list[int]:
        """For each sample its index in the data set, or -1."""
        return [sample[5] for sample in self._samples()]

    @property
    def nbytes(self) -> int:
        """The bytes of all the samples together."""
        return self._props.num_bytes

    def is_dense_tensor(self) -> bool:
        """Whether all samples have one shape."""
        return bool(self._props.same_shape) or len(self) == 0

    def _dense_shape(self) -> tuple[int, ...]:
        props = self._props
        if props.num_samples == 0:
            return (0,) * (props.ndim + 1)
        if not props.same_shape:
            first, *rest = self._shapes()
            i, other = next((i, shape) for i, shape in enumerate(rest, 1) if shape != first)
            raise InvalidArgumentError(
                f"the samples do not form one array: sample 0 is {first} and sample {i} is "
                f"{other}; take them one by one, or give them one shape with fn.resize or fn.pad"
            )
        return (props.num_samples, *_native.fdl_batch_sample(self._handle, 0)[2][: props.ndim])

    def _view(self) -> View | None:
        shape, props = self._dense_shape(), self._props
        if props.data or 0 in shape:
            return View(props.data, shape, None, props.dtype, props.device, self._handle)
        return None

    def _fetch(self) -> Array:
        return fetch(self._handle, self._dense_shape(), self._props.dtype)

    def _copy(self, device: str) -> "Batch":
        return Batch(copy_aside(self._handle, device))

    def _relabel(self, layout: str | None, change: Callable[[View], View]) -> None:
        self.wait()
        if len(self) == 0 and (empty := self._view()):
            self._handle = import_batch(Examined(change(empty), None), layout, None, False)[0]
        else:
            views = [change(view_of_sample(self._handle, i)) for i in range(len(self))]
            self._handle = wrap_views(views, layout, NONE)

    def as_reshaped_tensor(self, shape: Sequence[int], /) -> Tensor:
        """All the samples' elements, back to back, as one array of this shape."""
        if math.prod(shape) != (count := sum(map(math.prod, self._shapes()))):
            raise InvalidArgumentError(
                f"the batch's {count} elements do not have the shape {shape}"
            )
        packed = self._copy(self.device)
        packed.wait()
        start = view_of_sample(packed._handle, 0).address if count else 0
        view = View(
            start, tuple(shape), None, self._props.dtype, self._props.device, packed._handle
        )
        return Tensor(Batch(wrap_views([view], None, NONE)), 0)

    def as_tensor(self) -> Tensor:
        """The whole batch as one array, without a copy. Its samples must have one shape."""
        self._dense_shape()
        return Tensor(self, ALL_SAMPLES)

    def as_array(self) -> Array:
        """The whole batch in NumPy: a view on the CPU, a copy from the GPU."""
        return self.__array__()

    def as_strings(self, errors: str = "strict") -> list[str]:
        """Samples of UTF-8 text as strings, from either device. Zeros that pad one are dropped.

        `errors` is that of `bytes.decode`: "replace" lets text through that is not UTF-8.
        """
        if len(self) > 0 and (self.dtype != DataType.UINT8 or self.ndim() != 1):
            raise WrongTypeError(
                f"the batch is {self.dtype} of rank {self.ndim()}, expected text: uint8 of rank 1"
            )
        packed = np.empty(self.nbytes, np.uint8)
        self.copy_to(packed.ctypes.data, size=packed.size)
        data, end, strings = packed.tobytes(), 0, []
        for i, (length,) in enumerate(self._shapes()):
            start, end = end, end + length
            try:
                strings.append(data[start:end].rstrip(b"\0").decode(errors=errors))
            except UnicodeDecodeError as error:
                origin = f" ({name})" if (name := self.origins()[i]) else ""
                raise BadDataError(
                    f"sample {i}{origin} is not UTF-8 at byte {error.start}; "
                    "as_strings(errors='replace') lets it through"
                ) from None
        return strings

    def as_cpu(self) -> "Batch":
        """Itself, or a copy on the CPU. Unlike `cpu()`, it is no step of a debug body."""
        return as_batch(self) if self.device == "cpu" else self._copy("cpu")

    @property
    def event(self) -> int:
        """The cudaEvent_t that completes when the data is ready; 0 for a CPU batch that is.

        If you order your work by this alone, hold the batch until that work is done.
        """
        return _native.fdl_batch_event(self._handle)

    def wait(self, stream: Stream = None) -> None:
        """Makes `stream` wait for the data, or with no stream the host.

        The batch may then be dropped while that stream's kernels are still queued, and the stream
        may be destroyed.
        """
        if stream is None:
            _native.fdl_batch_wait(self._handle, NONE)
        else:
            _native.keep_with(self._handle, stream)
            flags = _native.FDL_WAIT_STREAM_OUTLIVES if lives_while_held(stream) else 0
            _native.fdl_batch_wait_with(self._handle, raw_stream(stream), flags)

    def copy_to(
        self,
        destination: Any,
        stream: Stream = None,
        *,
        sync: bool = False,
        size: int | None = None,
    ) -> None:
        """Packs the samples back to back into a dense array of any library, or at an address.

        The copy runs between the earlier and the later work of `stream`, which for an array is by
        default its library's current one. With no stream, or with `sync`, it is done on return.
        `size` is the bytes at an address, which are taken to suffice without it.
        """
        if isinstance(destination, int | ctypes.c_void_p):
            address = destination if isinstance(destination, int) else destination.value or 0
            size = self.nbytes if size is None else size
        else:
            if size is not None:
                warn("copy_to ignores 'size', as the destination is an array and knows its own")
            view, stream = view_of(destination, stream)
            address, size = view.address, self._room_in(view, destination)
        flags = _native.FDL_COPY_SYNC if sync or isinstance(stream, Unknown) else 0
        device = _native.FDL_DEVICE_AUTO
        _native.fdl_batch_copy_to(self._handle, address, size, device, raw_stream(stream), flags)

    def _room_in(self, view: View, destination: Any) -> int:
        if view.owner is not destination and isinstance(view.owner, np.ndarray):
            in_place = isinstance(destination, np.ndarray | memoryview | bytearray)
            if not in_place or view.owner.flags.owndata:
                raise WrongTypeError("the destination must be an array in native byte order")
        if isinstance(view.owner, np.ndarray) and not view.owner.flags.writeable:
            raise InvalidArgumentError("the destination is read-only")
        room = Batch(wrap_views([view], None, NONE))
        if room.dtype != self.dtype:
            raise WrongTypeError(f"the destination is {room.dtype}, but the batch is {self.dtype}")
        if room.nbytes > 0 and not room._props.data:
            raise InvalidArgumentError("the destination is strided, and must be dense")
        shaped = len(view.shape) > 1 and self.nbytes > 0 and self.is_dense_tensor()
        if shaped and _long_axes(view.shape[1:]) != _long_axes(self._dense_shape()[1:]):
            raise InvalidArgumentError(
                f"the destination has the shape {view.shape}, but the batch {self._dense_shape()}"
            )
        return room.nbytes

    def copy_to_external(
        self, ptr: int | ctypes.c_void_p, cuda_stream: Stream = None, non_blocking: bool = False
    ) -> None:
        """`copy_to` an address, as DALI spells it."""
        self.copy_to(ptr, cuda_stream, sync=not non_blocking)

    def _render(self, kind: str, **options: Any) -> bytes:
        return _native.fdl_batch_render(self._handle, kind, make_args(freeze_all(options)))

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        max_samples: int | None = None,
        columns: int | None = None,
        tile_size: int | None = None,
        mean: Any = None,
        std: Any = None,
    ) -> None:
        """Writes a contact sheet of the images as a PNG: by default 64, 8 across, 256 pixels.

        `mean` and `std` undo a normalization. Without them, other types than uint8 are stretched.
        """
        sizes = {"max_samples": max_samples, "columns": columns, "tile_size": tile_size}
        write_whole(path, self._render("png", mean=mean, std=std, **sizes))
        name = os.fsdecode(path)
        if os.path.splitext(name)[1].lower() not in ("", ".png"):
            warn(f"save has written '{name}' as a PNG, its only format; end the name in .png")

    def _repr_png_(self) -> bytes | None:
        try:
            return self._render("png")
        except (InvalidArgumentError, WrongTypeError):
            return None  # Not images, so a notebook shows the text.

    def __repr__(self) -> str:
        try:
            return self._render("text").decode(errors="backslashreplace")
        except Error as error:
            return f"<Batch: {error}>"


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [extent for extent in shape if extent != 1]


def batch_for_call(data: Any) -> Batch:
    """`as_batch` within one call, which the producer's stream is sure to outlive."""
    handle, producer, read_only = import_batch(data, None, None, True)
    return Batch(handle, True, producer, read_only)


def as_batch(data: Any, layout: str | None = None, *, stream: Stream = None) -> Batch:
    """A batch over `data`'s memory: a list of samples, or an array whose first axis counts them.

    Arrays are NumPy's, or have DLPack or `__cuda_array_interface__`; `bytes` are uint8. GPU data is
    read after the work now queued on `stream`, by default its library's current one. The stream
    may be destroyed once this has returned.
    """
    given = data
    if isinstance(data, Batch):
        if not layout or layout == data.layout():
            if stream is not None and stream != data._producer:
                warn("as_batch ignores 'stream' for a batch, which knows when its data is ready")
            if type(data) is Batch:
                return data
            return Batch(data._handle, data._foreign, None, data._read_only)
        data = list(data) if len(data) > 0 else data.as_tensor()
    handle, producer, read_only = import_batch(data, layout, stream, True)
    parts = given if isinstance(given, list | tuple) else [given]
    if read_only and all(isinstance(part, Exporter) for part in parts):
        read_only = any(part._read_only for part in parts)  # Their views are marked in any case.
    return Batch(handle, True, producer if lives_while_held(producer) else GONE, read_only)
