"""A pipeline's sizes, position and names."""

from typing import NamedTuple

from feedline import _native


class Props(NamedTuple):
    batch_size: int
    num_threads: int
    device_id: int
    device_name: str
    num_samples: int
    shard_samples: int
    num_steps: int
    epoch: int
    step: int
    offset: int
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    class_names: tuple[str, ...]

    @property
    def has_reader(self) -> bool:
        return self.num_steps >= 0

    @property
    def is_mid_epoch(self) -> bool:
        """After a restore at a larger batch size, step 0 may have samples before it."""
        return self.step > 0 or self.offset > 0


def props_of(pipeline: object) -> Props:
    return Props._make(_native.fdl_pipeline_info(pipeline))
