"""Names for the members of the C ABI's structs, which the native module passes as tuples."""

from typing import NamedTuple

from feedline import _native
from feedline._abi.streams import NONE


class Context(NamedTuple):
    """The members of fdl_op_context."""

    stream: int = NONE
    device_id: int = -1
    num_threads: int = 0
    seed: int = 0
    ordinal: int = 0
    epoch: int = 0
    step: int = 0
    batch_size: int = 0
    pipeline: object = None
    max_pixels: int = 0
    draws: object = None
    same_draws: int = 0


class BatchProps(NamedTuple):
    num_samples: int
    dtype: int
    ndim: int
    device: int
    device_id: int
    layout: str
    same_shape: int
    num_bytes: int
    data: int


class FeedProps(NamedTuple):
    """Which samples an input's next feed has to hold."""

    epoch: int
    step: int
    num_samples: int
    first_sample: int
    only_padding: int
    last_in_epoch: int
    indices: tuple[int, ...]  # In the data set, if the pipeline has one.


class Props(NamedTuple):
    """A pipeline's sizes, position and names."""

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


def next_feed_of(pipeline: object, name: str, ahead: int = 0) -> FeedProps:
    return FeedProps._make(_native.fdl_pipeline_next_feed(pipeline, name, ahead))
