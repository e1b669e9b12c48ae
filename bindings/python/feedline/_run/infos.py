"""What a callable source is told about the step that it feeds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BatchInfo:
    """Which batch a source is asked for."""

    iteration: int
    epoch_idx: int


@dataclass(frozen=True)
class SampleInfo:
    """Which sample a source is asked for."""

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int


# Where programs find them, and so what a pickle names.
BatchInfo.__module__ = SampleInfo.__module__ = "feedline.types"
