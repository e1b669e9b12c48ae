"""Feeds a pipeline's inputs from a callable or an iterable."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from feedline._abi.dtypes import DataType, name_of
from feedline._abi.errors import (
    BadSampleError,
    EndOfData,
    Error,
    InvalidArgumentError,
    NoDataError,
)
from feedline._abi.messages import at_input
from feedline._abi.results import Results
from feedline._abi.streams import Stream
from feedline._abi.structs import FeedProps, next_feed_of, props_of
from feedline._abi.warnings import warn
from feedline._arrays.snapshots import snapshot
from feedline._define.eager import eager
from feedline._run.feeding import Feed
from feedline._run.supply import Supply

_SOURCES_SKIP_NOTHING = (
    "An exception of a source fails its whole step, even under on_error='skip'. To skip one "
    "sample, give b'' in the place of a file, or raise this in a fn.python_function."
)


@dataclass
class _Draft:
    """The step that is being fed. After Ctrl-C it goes on from here, so nothing is lost."""

    wanted: FeedProps | None = None
    rows: list[Sequence[Any]] = field(default_factory=list)
    uncopied: Sequence[Any] | None = None  # The next row, still in the source's own buffers.
    batches: Sequence[Any] | None = None
    fed: Results = field(default_factory=Results)  # An entry for each input that has its batch.
    error: Exception | None = None
    is_last: bool = False


@dataclass(eq=False)
class Source:
    """Feeds its inputs a few steps ahead, on the thread that runs the pipeline."""

    supply: Supply
    inputs: list[dict[str, Any]]  # The arguments of each input's node.
    cycle: str
    stream: Stream

    # For each step that is fed but not delivered, what went wrong with it.
    pending: deque[Exception | None] = field(default_factory=deque)
    ended: bool = False
    unused: frozenset[str] = frozenset()  # The inputs that no output needs.
    last_batch: str = "partial"
    lookahead: int = 1  # How many steps the pipeline takes ahead of `run`.
    was_told_no_indices: bool = False  # For a step that it has fed, as no reader was known.
    _feed_flags: int = 0
    _steps_fed: int = 0
    _kinds: dict[int, dict[str, Any]] = field(default_factory=dict)  # Each input's latest type.
    _latest: FeedProps | None = None  # What the step that it fed last was to hold.
    _lost_steps: int = 0  # The steps that moves have dropped, and that cannot be read again.
    _has_warned: bool = False
    _draft: _Draft = field(default_factory=_Draft)

    def __post_init__(self) -> None:
        self.names, self.items, self.batch = self.supply.names, self.supply.items, self.supply.batch

    def check_can_resume(self) -> None:
        if self.items.is_spent:
            raise InvalidArgumentError(
                f"the source of '{self.names[0]}' is an iterator that has been used and cannot go "
                "back; give a generator function or a callable instead"
            )

    def _used_names(self, start: int = 0) -> list[str]:
        return [name for name in self.names[start:] if name not in self.unused]

    def seek(self, pipeline: object) -> None:
        """Moves to the pipeline's position. Beside a reader, an iterable runs on across epochs."""
        props, wanted = props_of(pipeline), next_feed_of(pipeline, self._used_names()[0])
        if self.batch:
            place, per_epoch = wanted.step, props.num_steps
        else:
            place, per_epoch = wanted.first_sample, props.shard_samples
        self.supply.move(place + wanted.epoch * max(per_epoch, 0), wraps=props.has_reader)
        self._lost_steps += 0 if self.items.replays else len(self.pending)
        self.pending.clear()
        self._draft, self._latest, self.ended = _Draft(), None, False

    def give_warning(self) -> None:
        if self._lost_steps and not self._has_warned:
            self._has_warned = True
            warn(
                f"moving to another epoch or to a checkpoint dropped {self._lost_steps} batches "
                f"that had been read ahead from the source of '{self.names[0]}', which cannot go "
                "back; give a generator function, a list, or a callable that takes its position"
            )

    def restart(self) -> None:
        self.supply.move(0, self.items.wraps)
        self.ended = False

    def work_ahead(self, pipeline: object) -> None:
        """Sets workers to the steps to come, if it has any."""

    def wait_for_workers(self, pipeline: object, deadline: float | None) -> None:
        """Afterwards, filling does not wait for them until another step has been delivered."""

    def _wait_for_step(self, pipeline: object, wanted: FeedProps) -> None:
        """What this raises is not the step's fault, and does not use it up."""

    def join(self, pipeline: object, last_batch: str) -> None:
        """Feeds the step of a debug body that is under way."""
        self.last_batch = last_batch
        self.fill(pipeline, 1)
        if not self.pending:
            raise EndOfData("the source has no more data")

    def _ask_for_step(self, pipeline: object) -> FeedProps:
        """The library is asked about every input, as it then knows that none is fed by hand."""
        draft, latest = self._draft, self._latest
        answers = [next_feed_of(pipeline, name) for name in self._used_names(len(draft.fed))]
        if draft.wanted is None:
            wanted = answers[0]
            # A feed by hand has ended the epoch, which this source was too far ahead to know.
            if latest and wanted.epoch != latest.epoch and not props_of(pipeline).has_reader:
                wanted = step_after(latest)
            draft.wanted = wanted
        return draft.wanted

    def _copy_of(self, name: str, sample: Any) -> Any:
        try:
            return None if name in self.unused else snapshot(sample, self.stream)
        except Error as error:
            raise at_input(error, name) from None

    def _add_row(self, wanted: FeedProps) -> None:
        """It copies, as the source may fill the same buffers for its next sample."""
        draft = self._draft
        draft.uncopied = draft.uncopied or self.supply.sample(wanted, len(draft.rows))
        row = list(map(self._copy_of, self.names, draft.uncopied))
        draft.uncopied = None
        draft.rows.append(row)

    def _get_samples(self, wanted: FeedProps) -> Sequence[Any]:
        rows = self._draft.rows
        try:
            while len(rows) < wanted.num_samples:
                self._add_row(wanted)
        except StopIteration:
            if not rows or self.last_batch == "drop":
                raise
            self._draft.is_last = True
        except Exception:
            self.items.skip(wanted.num_samples - len(rows) - 1)
            raise
        return list(zip(*rows, strict=True))

    def _get_batches(self, wanted: FeedProps) -> Sequence[Any]:
        self.supply.begin(wanted)
        place = self.items.place
        try:
            return self.supply.whole_batch(wanted) if self.batch else self._get_samples(wanted)
        except KeyboardInterrupt:
            if self.items.replays:  # A generator that it has passed through is finished.
                self.items.seek(place)
                self._draft = _Draft()
            raise

    def _feed_rest(self, pipeline: object, batches: Sequence[Any], stream: Stream) -> None:
        fed = self._draft.fed
        for i, args in list(enumerate(self.inputs))[len(fed) :]:
            if args["name"] in self.unused:
                fed[i] = None
            else:
                feed = Feed(args["name"], batches[i], None, stream, self._feed_flags, args)
                if self._draft.batches is batches:
                    self._kinds[i] = feed.kind()
                feed.send(pipeline, fed)

    def _empty_batches(self) -> list[Any]:
        """Empty batches, for a rank that has run out. Operators still check dtype and rank."""
        kinds = [self._kinds.get(i, {}) for i in range(len(self.inputs))]
        return [_blank(args | kind, 0) for args, kind in zip(self.inputs, kinds, strict=True)]

    def _feed_step(self, pipeline: object) -> None:
        """A step that fails is fed blanks, so that the inputs and the offset stay aligned."""
        draft, wanted = self._draft, self._ask_for_step(pipeline)
        self.was_told_no_indices = self.items.is_indexed and not wanted.indices
        if draft.error is None:
            self._wait_for_step(pipeline, wanted)
            try:
                if self.supply.is_idle_in(wanted):
                    return self._feed_rest(pipeline, self._empty_batches(), None)
                draft.batches = draft.batches or self._get_batches(wanted)
                return self._feed_rest(pipeline, draft.batches, self.stream)
            except StopIteration:
                raise
            except Exception as error:
                if isinstance(error, BadSampleError):
                    error.add_note(_SOURCES_SKIP_NOTHING)
                draft.error = error
        count = 0 if self.batch else wanted.num_samples
        return self._feed_rest(pipeline, [_blank(args, count) for args in self.inputs], None)

    def fill(self, pipeline: object, depth: int) -> None:
        while len(self.pending) < depth and not self.ended:
            try:
                with eager():
                    self._feed_step(pipeline)
            except StopIteration:
                self._draft, self.ended = _Draft(), True
                return
            except NoDataError:  # The step is in an epoch that the sampler has not given yet.
                return
            # Python handles no signal between these lines, until the last call has returned.
            done, self._draft = self._draft, _Draft()
            self._latest, self.ended, self.items.wraps = done.wanted, done.is_last, False
            self._steps_fed += 1
            self.pending.append(done.error)


def step_after(step: FeedProps, count: int = 1) -> FeedProps:
    """The step that comes `count` later.

    Without a reader, a source counts on until it ends or is moved.
    """
    first = step.first_sample + count * step.num_samples
    return step._replace(step=step.step + count, first_sample=first)


def _blank(args: dict[str, Any], count: int) -> Any:
    ndim = args.get("ndim") or len(args.get("layout") or "")
    return np.zeros((count,) + (0,) * ndim, name_of(args.get("dtype") or DataType.UINT8))
