"""What a callable source is told about the step that it feeds."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class BatchInfo:
    """Which batch a source is asked for.

    `indices` are those of its samples in the data set, which a reader or a `length` defines.
    Without either they count from the start of the epoch, `batch_size` to a step.
    """

    iteration: int
    epoch_idx: int
    indices: list[int] = field(default_factory=list, compare=False)


@dataclass(frozen=True)
class SampleInfo:
    """Which sample a source is asked for.

    `idx_in_dataset` is its index in the data set that a reader or a `length` defines, after
    shuffling and sharding. Without either it is `idx_in_epoch`.
    """

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int
    idx_in_dataset: int = field(default=-1, compare=False)


# Where programs find them, and so what a pickle names.
BatchInfo.__module__ = SampleInfo.__module__ = "feedline.types"
