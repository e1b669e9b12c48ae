"""What a pipeline's process and its workers tell each other.

Messages are pickled into shared memory. The pipes carry only records of a fixed size that say where
they are. A pipe keeps such a record whole, so all of a crew can share one queue of tasks.
"""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from feedline._abi.structs import FeedProps
from feedline._run.supply import Supply

RECORD = struct.Struct("qqq")  # A task's number, and the position and size of its message.
MARK = struct.Struct("q")  # For each source, the task below which its tasks have been withdrawn.


class Channels(NamedTuple):
    """A worker's file descriptors."""

    memory: int
    tasks: int
    replies: int


class Pickler(NamedTuple):
    dumps: Callable[[Any], bytes]
    loads: Callable[[bytes], Any]


class Setup(NamedTuple):
    parcels: dict[str, Supply | bytes]  # By the source's name. Pickled, unless the worker forks.
    pickler: Pickler
    seeds: dict[str, int]  # By library.
    has_company: bool  # Other workers have copies of the same sources.
    handled_signals: list[int]
    argv: list[str]


class Move(NamedTuple):
    """Where an iterable goes on from, when `number` changes."""

    number: int
    place: int
    wraps: bool


class Request(NamedTuple):
    source: str
    wanted: FeedProps
    samples: range  # Which of the step's samples to make. A source of batches makes them all.
    used: tuple[bool, ...]  # For each input, whether an output needs it.
    move: Move


class Failure(NamedTuple):
    pickled: bytes  # The exception, or nothing if it cannot be pickled.
    summary: str
    traceback: str


class Reply(NamedTuple):
    columns: list[Any]  # For each input, its packed batch or a list of its packed samples.
    num_samples: int = 0
    has_ended: bool = False  # After those samples.
    failure: Failure | None = None
    needs_parent: str = ""  # Why the source might work in the pipeline's process, but not here.
    warning: str = ""
