"""Pipelines as loaders of Paddle's tensors, for dynamic and for static graphs."""

import ctypes
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import paddle

from feedline import _native
from feedline._abi.dtypes import DataType
from feedline._abi.errors import InvalidArgumentError, NoGpuError, WrongTypeError
from feedline._abi.streams import NONE, Stream
from feedline._arrays.imports import View, wrap_views
from feedline._values.batch import Batch, Tensor
from feedline.pipeline import Pipeline
from feedline.plugin._named import NamedIterator
from feedline.plugin._ragged import joined_shape
from feedline.plugin.base_iterator import AutoReset, LastBatchPolicy

__all__ = [
    "ClassificationIterator",
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "GenericIterator",
    "LastBatchPolicy",
    "dtype_map",
    "feed_ndarray",
    "lod_tensor_clip",
    "recursive_length",
    "to_paddle_type",
]

_core = paddle.base.core
_types = _core.VarDesc.VarType

# Paddle computes on no unsigned type but uint8, and takes "uint16" to mean bfloat16.
dtype_map = {
    DataType.BOOL: _types.BOOL,
    DataType.UINT8: _types.UINT8,
    DataType.INT8: _types.INT8,
    DataType.INT16: _types.INT16,
    DataType.INT32: _types.INT32,
    DataType.INT64: _types.INT64,
    DataType.FLOAT16: _types.FP16,
    DataType.BFLOAT16: _types.BF16,
    DataType.FLOAT32: _types.FP32,
    DataType.FLOAT64: _types.FP64,
}


def to_paddle_type(tensor: Batch | Tensor) -> Any:
    if tensor.dtype not in dtype_map:
        raise WrongTypeError(f"Paddle has no {tensor.dtype}; use fn.cast")
    return dtype_map[tensor.dtype]


def _place_and_stream(gpu: int | None) -> tuple[Any, int | None]:
    """The stream is the one on which Paddle would now compute there."""
    if gpu is None:
        return paddle.CPUPlace(), None
    if not paddle.is_compiled_with_cuda():
        raise NoGpuError(
            "the data is on a GPU, but this Paddle has no CUDA; use .cpu() on the node"
        )
    place = paddle.CUDAPlace(gpu)
    return place, paddle.device.current_stream(place).stream_base.cuda_stream


def _copied(batch: Batch, shape: list[int]) -> Any:
    """Kernels that are queued on the stream may still use the memory that Paddle hands out."""
    place, stream = _place_and_stream(batch.device_id())
    tensor = _core.DenseTensor()
    if paddle.in_dynamic_mode():
        # Only an operator takes memory that belongs to the current stream, not the default one.
        owner = paddle.empty(shape, str(batch.dtype), device=place)
        tensor._share_data_with(owner.get_tensor())
        address = owner.data_ptr()
    else:
        tensor._set_dims(shape)
        address = tensor._mutable_data(place, dtype_map[batch.dtype])
    if batch.nbytes > 0:
        batch.copy_to(address, stream)
    return tensor


def _shared(batch: Batch, shape: list[int]) -> Any:
    _, stream = _place_and_stream(batch.device_id())
    if batch.is_dense_tensor():
        return _core.from_dlpack(batch.__dlpack__(stream=stream))
    # DLPack has no ragged form. A view of the samples' one block keeps the batch alive.
    batch.wait(stream)
    props = batch._props
    view = View(props.data, tuple(shape), None, props.dtype, props.device, batch)
    block = wrap_views([view], None, NONE)
    return _core.from_dlpack(
        _native.fdl_batch_to_dlpack(block, 0, NONE, _native.FDL_DLPACK_NO_ORDER)
    )


def _lengths_of(shapes: Sequence[Sequence[int]], levels: int) -> list[list[int]]:
    """At each level, the length of every sequence there."""
    return [
        [shape[level] for shape in shapes for _ in range(math.prod(shape[:level]))]
        for level in range(levels)
    ]


def recursive_length(tensor: Batch | Tensor, lod_level: int) -> list[list[int]]:
    """The sequence lengths at each of the first levels. A batch's first level is its samples."""
    if isinstance(tensor, Batch):
        return [[len(tensor)], *_lengths_of(tensor.shape(), lod_level - 1)][:lod_level]
    return _lengths_of([tensor.shape()], lod_level)


def lod_tensor_clip(lod_tensor: Any, size: int) -> Any:
    """The first `size` samples of a tensor, in the same memory."""
    rows, lengths = int(size), []
    for offsets in lod_tensor.lod():
        lengths.append([end - start for start, end in pairwise(offsets[: rows + 1])])
        rows = sum(lengths[-1])
    first, *rest = lod_tensor.shape()
    clipped = _core.DenseTensor()
    clipped._share_data_with(lod_tensor)
    clipped._set_dims([min(rows, first), *rest])
    clipped.set_recursive_sequence_lengths(lengths)
    return clipped


def feed_ndarray(
    dali_tensor: Batch | Tensor, ptr: int | ctypes.c_void_p, cuda_stream: Stream = None
) -> int | ctypes.c_void_p:
    """Copies a batch or a sample to the address of a tensor that has room, and returns `ptr`.

    The copy runs between the earlier and the later work of `cuda_stream`. With none, it is done on
    return, and for GPU data it follows the work on Paddle's current stream.
    """
    if not isinstance(dali_tensor, Batch | Tensor) or not isinstance(ptr, int | ctypes.c_void_p):
        found = f"a {type(dali_tensor).__name__} and a {type(ptr).__name__}"
        raise WrongTypeError(f"found {found}, expected a batch or a sample, and an address")
    stream = cuda_stream
    if stream is None and paddle.is_compiled_with_cuda():
        _, stream = _place_and_stream(dali_tensor.device_id())
    dali_tensor.copy_to_external(ptr, stream, non_blocking=cuda_stream is not None)
    return ptr


class GenericIterator(NamedIterator):
    """Each step is a list with a dict of `DenseTensor`s for each pipeline.

    An executor takes such a dict as its `feed`, and `paddle.to_tensor` takes each tensor without a
    copy. The host does not wait: Paddle's current stream waits for the data. The arguments are
    those of PyTorch's `GenericIterator`, except for these.

    Args:
        output_map: For each output a name, or a name and its levels of detail (LoD). With levels,
            the samples may differ in that many first axes. They are joined end to end, and the
            tensor's `lod()` tells them apart.
        copy: The data goes into Paddle's own memory. If False, the tensors share the pipeline's,
            which is reused only after they are gone and the GPU has finished with them.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str | tuple[str, int]],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: AutoReset = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy | None = None,
        prepare_first_batch: bool = True,
        *,
        copy: bool = True,
    ) -> None:
        pairs = [(entry, 0) if isinstance(entry, str) else entry for entry in output_map]
        if isinstance(output_map, str) or not all(len(p) == 2 and p[1] >= 0 for p in pairs):
            raise InvalidArgumentError(
                f"'output_map' is {output_map!r}, expected names, or pairs of name and LoD level"
            )
        self.normalized_map = dict(pairs)
        self._copies = copy
        super().__init__(
            [name for name, _ in pairs],
            pipelines,
            size,
            reader_name,
            auto_reset,
            fill_last_batch,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )

    def _advice_for_ragged(self, name: str, batch: Batch) -> str:
        levels = self.normalized_map[name]
        return f"; ('{name}', {levels + 1}) in 'output_map' lets them differ in axis {levels}"

    def _output(self, name: str, batch: Batch, count: int) -> Any:
        to_paddle_type(batch)
        levels = self.normalized_map[name]
        shape = joined_shape(batch, levels, len(batch)) if levels else batch.as_tensor().shape()
        tensor = (_copied if self._copies or batch.nbytes == 0 else _shared)(batch, shape)
        tensor._set_dims(shape)
        if levels:
            tensor.set_recursive_sequence_lengths(_lengths_of(batch.shape(), levels))
        return tensor if count == len(batch) else lod_tensor_clip(tensor, count)


class ClassificationIterator(GenericIterator):
    """A `GenericIterator` over two outputs, "data" and "label"."""

    def __init__(self, pipelines: Pipeline | Sequence[Pipeline], *args: Any, **kwargs: Any) -> None:
        super().__init__(pipelines, ["data", "label"], *args, **kwargs)


DALIGenericIterator = GenericIterator
DALIClassificationIterator = ClassificationIterator
