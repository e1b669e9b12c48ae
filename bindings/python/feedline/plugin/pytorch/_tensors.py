"""A batch as PyTorch's tensors."""

import math
from collections.abc import Sequence

import torch

from feedline._values.batch import Batch
from feedline.plugin._ragged import joined_shape, places_in


def _copy_into_torch(batch: Batch, shape: Sequence[int]) -> torch.Tensor:
    """`record_stream` protects only PyTorch's own memory, and is silent about any other."""
    gpu = batch.device_id()
    device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
    tensor = torch.empty(shape, dtype=getattr(torch, batch.dtype), device=device)
    batch.copy_to(tensor.data_ptr(), None if gpu is None else torch.cuda.current_stream(device))
    return tensor


def stacked(batch: Batch) -> torch.Tensor:
    whole = batch.as_tensor()
    if batch.device == "cpu":
        return torch.from_dlpack(whole)
    return _copy_into_torch(batch, whole.shape())


def listed(batch: Batch) -> list[torch.Tensor]:
    if batch.device == "cpu" or len(batch) == 0:
        return [torch.from_dlpack(sample) for sample in batch]
    shapes = batch.shape()
    sizes = [math.prod(shape) for shape in shapes]
    pieces = _copy_into_torch(batch, [sum(sizes)]).split(sizes)
    # Without `data`, autograd would take a change to one sample for a change to all.
    return [piece.view(shape).data for piece, shape in zip(pieces, shapes, strict=True)]


def sparse(batch: Batch, count: int) -> torch.Tensor:
    """The first two axes are sparse: that of the samples, and the samples' own first."""
    rows, *inner = joined_shape(batch, 1, count)
    lengths = [shape[0] for shape in batch.shape()[:count]]
    indices = torch.from_numpy(places_in([(length,) for length in lengths])).T.contiguous()
    values = _copy_into_torch(batch, joined_shape(batch, 1, len(batch)))
    if values.is_cuda:  # From pageable memory the upload would make the host wait for the stream.
        indices = indices.pin_memory().to(values.device, non_blocking=True)
    size = (count, max(lengths, default=0), *inner)
    return torch.sparse_coo_tensor(
        indices, values[:rows], size, check_invariants=False, is_coalesced=True
    )
