"""`fn.external_source`, and the callables and iterables that feed it."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, overload

import numpy as np

from feedline import _native
from feedline._call import call
from feedline._dtypes import DataType, name_of
from feedline._eager import eager
from feedline._errors import EndOfData, Error, InvalidArgumentError
from feedline._feeding import Feed
from feedline._items import Items
from feedline._locations import at_input
from feedline._props import Props, props_of
from feedline._results import Results
from feedline._snapshots import snapshot
from feedline._streams import Stream
from feedline._targets import Operator, definition
from feedline.data_node import DataNode
from feedline.types import BatchInfo, SampleInfo

if TYPE_CHECKING:
    from feedline.pipeline import Pipeline

_Cycle: TypeAlias = bool | Literal["no", "quiet", "raise"] | None
_CYCLES = {None: "no", False: "no", True: "quiet", "no": "no", "quiet": "quiet", "raise": "raise"}


class _Share(NamedTuple):
    """How a pipeline divides an epoch into steps."""

    shard: int
    num_shards: int
    last_batch: str


@dataclass
class _Draft:
    """The step that is being fed. After Ctrl-C it goes on from here, so nothing is lost."""

    rows: list[Sequence[Any]] = field(default_factory=list)
    uncopied: Sequence[Any] | None = None  # The next row, still in the source's own buffers.
    batches: Sequence[Any] | None = None
    fed: Results = field(default_factory=Results)  # An entry for each input that has its batch.
    error: Exception | None = None
    is_last: bool = False


@dataclass(eq=False)
class Source:
    """Feeds its inputs a few steps ahead, on the thread that runs the pipeline."""

    items: Items
    inputs: list[dict[str, Any]]  # The arguments of each input's node.
    several: bool  # An item holds something for each input.
    batch: bool
    batch_info: bool
    cycle: str
    stream: Stream
    owner: Callable[[], "Pipeline | None"]

    # For each step that is fed but not delivered, what went wrong with it.
    pending: deque[Exception | None] = field(default_factory=deque)
    ended: bool = False
    unused: frozenset[str] = frozenset()  # The inputs that no output needs.
    _epoch: int = 0
    _step: int = 0
    _since: tuple[int, int] = (0, 0)  # A step of this epoch, and its offset.
    _draft: _Draft = field(default_factory=_Draft)

    def __post_init__(self) -> None:
        self.names = [args["name"] for args in self.inputs]

    def check_can_resume(self) -> None:
        if self.items.is_spent:
            raise InvalidArgumentError(
                f"the source of '{self.names[0]}' is an iterator that has been used and cannot go "
                "back; give a generator function or a callable instead"
            )

    def _share(self) -> _Share:
        owner = self.owner()
        assert owner is not None
        first: dict[str, Any] = next(iter(owner._definition.readers().values()), {})
        last_batch = owner._last_batch_in_effect()
        return _Share(first.get("shard_id", 0), first.get("num_shards", 1), last_batch)

    def seek(self, props: Props) -> None:
        """Moves to the pipeline's position. Beside a reader, an iterable runs on across epochs."""
        self._epoch, self._step, self._since = props.epoch, props.step, (props.step, props.offset)
        if self.batch:
            place, per_epoch = props.step, props.num_steps
        else:
            place, per_epoch = props.offset // self._share().num_shards, props.shard_samples
        self.items.seek(place + props.epoch * max(per_epoch, 0))
        self.items.wraps = props.has_reader
        self.pending.clear()
        self._draft, self.ended = _Draft(), False

    def restart(self) -> None:
        self.items.seek(0)
        self.ended = False

    def join(self, pipeline: object) -> None:
        """Feeds the step of a debug body that is under way."""
        self.fill(pipeline, props_of(pipeline), 1)
        if not self.pending:
            raise EndOfData("the source has no more data")

    def _split(self, item: Any) -> Sequence[Any]:
        if not self.several:
            return [item]
        if not isinstance(item, list | tuple) or len(item) != len(self.inputs):
            found = len(item) if isinstance(item, list | tuple) else f"a {type(item).__name__}"
            raise InvalidArgumentError(
                f"the source of '{self.names[0]}' gave {found}, expected {len(self.inputs)} outputs"
            )
        return item

    def _samples_of_step(self, props: Props, share: _Share) -> range:
        """Their numbers among this shard's samples of the epoch."""
        size, per_step = props.batch_size, props.batch_size * share.num_shards
        offset = self._since[1] + (self._step - self._since[0]) * per_step
        if props.has_reader:
            size = min(size, len(range(offset + share.shard, props.num_samples, share.num_shards)))
        first = offset // share.num_shards
        return range(first, first + size)

    def _copy_of(self, name: str, sample: Any) -> Any:
        try:
            return None if name in self.unused else snapshot(sample, self.stream)
        except Error as error:
            raise at_input(error, name) from None

    def _add_row(self, info: SampleInfo) -> None:
        """It copies, as the source may fill the same buffers for its next sample."""
        draft = self._draft
        draft.uncopied = draft.uncopied or self._split(self.items.get(info))
        row = list(map(self._copy_of, self.names, draft.uncopied))
        draft.uncopied = None
        draft.rows.append(row)

    def _get_samples(self, props: Props) -> Sequence[Any]:
        share, rows = self._share(), self._draft.rows
        samples = self._samples_of_step(props, share)
        self.items.catch_up()
        if not samples and share.last_batch == "pad":  # The step has one sample, to be repeated.
            info = SampleInfo(max(samples.start - 1, 0), 0, self._step, self._epoch)
            return [[x] for x in self._split(self.items.repeat(info))]
        try:
            for i in range(len(rows), len(samples)):
                self._add_row(SampleInfo(samples[i], i, self._step, self._epoch))
        except StopIteration:
            if not rows or share.last_batch == "drop":
                raise
            self._draft.is_last = True
        except Exception:
            self.items.skip(len(samples) - len(rows) - 1)
            raise
        return list(zip(*rows, strict=True)) if rows else [_blank(a, 0) for a in self.inputs]

    def _get_batches(self, props: Props) -> Sequence[Any]:
        place = self.items.place
        try:
            if not self.batch:
                return self._get_samples(props)
            index = BatchInfo(self._step, self._epoch) if self.batch_info else self._step
            return self._split(self.items.get(index))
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
                Feed(args["name"], batches[i], None, stream, 0, args).send(pipeline, fed)

    def _feed_step(self, pipeline: object, props: Props) -> None:
        """A step that fails is fed blanks, so that the inputs and the offset stay aligned."""
        draft = self._draft
        for name in self.names[len(draft.fed) :]:
            if name not in self.unused:
                _native.fdl_pipeline_next_feed(pipeline, name)
        if draft.error is None:
            try:
                draft.batches = draft.batches or self._get_batches(props)
                return self._feed_rest(pipeline, draft.batches, self.stream)
            except StopIteration:
                raise
            except Exception as error:
                draft.error = error
        count = 0 if self.batch else len(self._samples_of_step(props, self._share()))
        return self._feed_rest(pipeline, [_blank(args, count) for args in self.inputs], None)

    def fill(self, pipeline: object, props: Props, depth: int) -> None:
        while len(self.pending) < depth and not self.ended:
            if props.has_reader and self._step >= props.num_steps:
                self._epoch, self._step, self._since = self._epoch + 1, 0, (0, 0)
            try:
                with eager():
                    self._feed_step(pipeline, props)
            except StopIteration:
                self._draft, self.ended = _Draft(), True
                return
            # Python handles no signal between these lines, until the last call has returned.
            done, self._draft = self._draft, _Draft()
            self._step, self.ended, self.items.wraps = self._step + 1, done.is_last, False
            self.pending.append(done.error)


def _blank(args: dict[str, Any], count: int) -> Any:
    ndim = args.get("ndim") or len(args.get("layout") or "")
    return np.zeros((count,) + (0,) * ndim, name_of(args.get("dtype") or DataType.UINT8))


def _for_output(value: Any, index: int) -> Any:
    if not isinstance(value, list | tuple):
        return value
    return value[index] if index < len(value) else None


@overload
def external_source(
    source: Any = None,
    num_outputs: None = None,
    *,
    name: str | None = None,
    device: str | None = None,
    cycle: _Cycle = None,
    batch: bool = True,
    batch_info: bool = False,
    cuda_stream: Stream = None,
    **args: Any,
) -> DataNode: ...
@overload
def external_source(source: Any, num_outputs: int, **args: Any) -> list[DataNode]: ...
def external_source(
    source: Any = None,
    num_outputs: int | None = None,
    *,
    name: str | None = None,
    device: str | None = None,
    cycle: _Cycle = None,
    batch: bool = True,
    batch_info: bool = False,
    cuda_stream: Stream = None,
    layout: str | Sequence[str] | None = None,
    dtype: Any = None,
    ndim: int | Sequence[int] | None = None,
    blocking: bool | None = None,
    no_copy: bool | None = None,
    parallel: bool | None = None,
    repeat_last: bool = False,
    **args: Any,
) -> DataNode | list[DataNode]:
    """Batches from the program: from `source`, or else from `Pipeline.feed_input`.

    Args:
        source: A callable, an iterable or a generator function, which gives a list of samples or
            an array whose first axis counts them. A callable may take the step in the epoch.
            StopIteration ends the epoch.
        num_outputs: The source gives a tuple of this many things, and the call returns a list.
            `layout`, `dtype` and `ndim` may then be lists too.
        name: What `feed_input` calls it.
        device: Where the data goes: "cpu" (the default), "gpu" or "auto".
        cycle: At the end of an iterable, "no" makes `run` raise StopIteration until `reset`,
            "raise" makes it do so once, and "quiet" (or True) starts over within the epoch.
        batch: If False, the source gives one sample at a time, and may take a `SampleInfo`.
            Each is copied at once, so it may reuse its buffer.
        batch_info: The callable takes a `BatchInfo` instead of the step.
        cuda_stream: The stream on which the source's GPU data gets ready. By default, its
            library's current one.
        layout: The layout of data that has none.
        dtype: Refuse data of another type.
        ndim: Refuse samples of another rank.
        blocking: `run` waits for a feed, and `feed_input` for room in the queue.
        no_copy: Use the data in place. It must not change until its step has been delivered.
        parallel: Does nothing. The source runs on the thread that calls `run`.
        repeat_last: Not supported.
    """
    target = definition.get()
    if target is None or target.owner() is None:
        raise InvalidArgumentError("fn.external_source: it needs a pipeline; try feedline.as_batch")
    if cycle not in _CYCLES:
        raise InvalidArgumentError(
            f"fn.external_source: argument 'cycle' is {cycle!r}, expected no, quiet or raise"
        )
    if source is None and (num_outputs is not None or _CYCLES[cycle] != "no"):
        raise InvalidArgumentError("fn.external_source: 'num_outputs' and 'cycle' need a 'source'")
    if num_outputs is not None and num_outputs < 1:
        raise InvalidArgumentError("fn.external_source: 'num_outputs' must be at least 1")
    args |= {"device": device, "blocking": blocking, "no_copy": no_copy}
    args["repeat_last"] = repeat_last or None
    inputs = []
    for i in range(num_outputs or 1):
        own = {"layout": layout, "dtype": dtype, "ndim": ndim}
        own = {key: _for_output(value, i) for key, value in own.items()}
        own["name"] = f"{name}[{i}]" if name and num_outputs else name
        own["name"] = own["name"] or f"external_source#{target.count + i}"
        inputs.append(args | own)
    if source is not None:
        items, several = Items(source, _CYCLES[cycle]), num_outputs is not None
        target.add_source(
            Source(
                items, inputs, several, batch, batch_info, _CYCLES[cycle], cuda_stream, target.owner
            )
        )
    nodes: list[DataNode] = [call(Operator("external_source"), (), given) for given in inputs]
    return nodes[0] if num_outputs is None else nodes
