"""A batch as PyTorch's tensors."""

import math
from collections.abc import Sequence

import torch

from feedline._values.batch import Batch


def _copy_into_torch(batch: Batch, shape: Sequence[int]) -> torch.Tensor:
    """`record_stream` protects only PyTorch's own memory, and is silent about any other."""
    device = torch.device("cuda", batch.device_id())
    tensor = torch.empty(shape, dtype=getattr(torch, batch.dtype), device=device)
    batch.copy_to(tensor.data_ptr(), torch.cuda.current_stream(device))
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
