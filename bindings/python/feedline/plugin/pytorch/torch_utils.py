"""Copies into PyTorch's tensors, under DALI's names."""

import torch

from feedline._abi.dtypes import DataType
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._abi.streams import Stream
from feedline._values.batch import Batch, Tensor

__all__ = ["feed_ndarray", "to_torch_tensor", "to_torch_type"]

to_torch_type = {dtype: getattr(torch, dtype) for dtype in DataType if hasattr(torch, dtype)}


def feed_ndarray(
    dali_tensor: Batch | Tensor, arr: torch.Tensor, cuda_stream: Stream = None
) -> torch.Tensor:
    """Copies a batch or a sample into `arr`, which has its dtype and shape, and returns `arr`.

    The copy runs between the earlier and the later work of `cuda_stream`. With none, it follows the
    work on PyTorch's current stream and is done on return.
    """
    if not isinstance(dali_tensor, Batch | Tensor) or not isinstance(arr, torch.Tensor):
        found = f"a {type(dali_tensor).__name__} and a {type(arr).__name__}"
        raise WrongTypeError(f"found {found}, expected a batch or a sample, and a torch.Tensor")
    source = dali_tensor.as_tensor() if isinstance(dali_tensor, Batch) else dali_tensor
    if source.shape() != list(arr.shape):
        raise InvalidArgumentError(
            f"the destination has the shape {tuple(arr.shape)}, expected {tuple(source.shape())}"
        )
    if not arr.is_contiguous():
        raise InvalidArgumentError("the destination is strided, and must be dense")
    source._as_batch().copy_to(arr.detach().flatten(), cuda_stream, sync=cuda_stream is None)
    return arr


def to_torch_tensor(dali_tensor: Batch | Tensor, copy: bool) -> torch.Tensor:
    """A batch or a sample in PyTorch's own memory, or else shared with it."""
    if not copy:
        return torch.from_dlpack(dali_tensor)
    source = dali_tensor.as_tensor() if isinstance(dali_tensor, Batch) else dali_tensor
    gpu = source.device_id()
    device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
    tensor = torch.empty(source.shape(), dtype=to_torch_type[source.dtype], device=device)
    return feed_ndarray(source, tensor, None if gpu is None else torch.cuda.current_stream(gpu))
