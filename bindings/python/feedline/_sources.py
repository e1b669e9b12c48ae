"""`fn.external_source`, and the callables and iterables that feed it."""

import inspect
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, overload

import numpy as np

from feedline._call import call
from feedline._dtypes import DataType, name_of
from feedline._eager import eager
from feedline._errors import EndOfData, InvalidArgumentError, WrongTypeError
from feedline._feeding import feed
from feedline._props import Props, props_of
from feedline._streams import Stream
from feedline._targets import Operator, definition
from feedline.data_node import DataNode
from feedline.types import BatchInfo, SampleInfo

_Cycle: TypeAlias = bool | Literal["no", "quiet", "raise"] | None
_CYCLES = {None: "no", False: "no", True: "quiet", "no": "no", "quiet": "quiet", "raise": "raise"}


def _takes_an_argument(function: Any) -> bool:
    try:
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    except ValueError:
        return False
    return any(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)


@dataclass(eq=False)
class Source:
    """Feeds its inputs a few steps ahead, on the thread that runs the pipeline."""

    origin: Any
    inputs: list[dict[str, Any]]  # The arguments of each input's node.
    several: bool  # An item holds something for each input.
    batch: bool
    batch_info: bool
    cycle: str
    stream: Stream
    drop_short: bool

    # For each step that is fed but not delivered, what went wrong with it.
    pending: deque[Exception | None] = field(default_factory=deque)
    ended: bool = False
    unused: frozenset[str] = frozenset()  # The inputs that no output needs.
    _epoch: int = 0
    _step: int = 0
    _items: Iterator[Any] | None = None
    _to_skip: int = 0
    _started: bool = False

    def __post_init__(self) -> None:
        origin = self.origin
        self.names = [args["name"] for args in self.inputs]
        self._iterable = isinstance(origin, Iterable) or inspect.isgeneratorfunction(origin)
        # An iterator class of the user's may start over in its __iter__; the built-in ones cannot.
        self._one_pass = isinstance(origin, Iterator) and not inspect.ismethod(origin.__iter__)
        if not self._iterable and not callable(origin):
            raise WrongTypeError(
                f"fn.external_source: the source is a {type(origin).__name__}, expected a "
                "callable, an iterable or a generator function"
            )
        if self.cycle != "no" and (self._one_pass or not self._iterable):
            raise InvalidArgumentError(
                "fn.external_source: 'cycle' needs a source that can start over, such as a list or "
                "a generator function"
            )
        self._indexed = not self._iterable and _takes_an_argument(origin)

    def check_can_resume(self) -> None:
        if self._one_pass and self._started:
            raise InvalidArgumentError(
                f"the source of '{self.names[0]}' is an iterator that has been used and cannot go "
                "back; give a generator function or a callable instead"
            )

    def seek(self, props: Props) -> None:
        """Moves to the pipeline's position. Beside a reader, an iterable runs on across epochs."""
        self._epoch, self._step = props.epoch, props.step
        steps = props.step + props.epoch * max(props.num_steps, 0)
        self._to_skip = steps * (1 if self.batch else props.batch_size)
        self.pending.clear()
        self.restart()

    def restart(self) -> None:
        self._items, self.ended = None, False
        if self._one_pass and self._started:
            self._to_skip = 0

    def join(self, pipeline: object) -> None:
        """Feeds the step of a debug body that is under way."""
        self.seek(props_of(pipeline))
        self.fill(pipeline, props_of(pipeline), 1)
        if not self.pending:
            raise EndOfData("the source has no more data")

    def _start_over(self) -> Iterator[Any]:
        self._started = True
        self._items = iter(self.origin if isinstance(self.origin, Iterable) else self.origin())
        return self._items

    def _next_item(self) -> Any:
        try:
            return next(self._start_over() if self._items is None else self._items)
        except StopIteration:
            if self.cycle != "quiet":
                raise
        return next(self._start_over())

    def _get(self, index: Any) -> Any:
        if not self._iterable:
            return self.origin(index) if self._indexed else self.origin()
        while self._to_skip > 0:
            self._to_skip -= 1
            self._next_item()
        return self._next_item()

    def _split(self, item: Any) -> Sequence[Any]:
        if not self.several:
            return [item]
        if not isinstance(item, list | tuple) or len(item) != len(self.inputs):
            found = len(item) if isinstance(item, list | tuple) else f"a {type(item).__name__}"
            raise InvalidArgumentError(
                f"the source of '{self.names[0]}' gave {found}, expected {len(self.inputs)} outputs"
            )
        return item

    def _get_samples(self, props: Props) -> Sequence[Any]:
        first, size = self._step * props.batch_size, props.batch_size
        if props.has_reader:
            size = min(size, props.shard_samples - first)
        rows = []
        try:
            for i in range(size):
                item = self._get(SampleInfo(first + i, i, self._step, self._epoch))
                # The source may fill the same buffer for its next sample.
                rows.append([x.copy() if type(x) is np.ndarray else x for x in self._split(item)])
        except StopIteration:
            if not rows or self.drop_short:
                raise
            self.ended = True
        return list(zip(*rows, strict=True)) if rows else list(map(_no_samples, self.inputs))

    def _get_batches(self, props: Props) -> Sequence[Any]:
        if not self.batch:
            return self._get_samples(props)
        index = BatchInfo(self._step, self._epoch) if self.batch_info else self._step
        return self._split(self._get(index))

    def _feed_step(self, pipeline: object, props: Props) -> Exception | None:
        """A step that fails is fed no samples, so that all inputs stay aligned."""
        unfed = {i: args for i, args in enumerate(self.inputs) if args["name"] not in self.unused}
        try:
            batches = self._get_batches(props)
            for i, args in list(unfed.items()):
                feed(pipeline, args["name"], batches[i], None, self.stream, 0, args)
                del unfed[i]
        except StopIteration:
            raise
        except Exception as error:
            for args in unfed.values():
                feed(pipeline, args["name"], _no_samples(args), None, None, 0, args)
            return error
        return None

    def fill(self, pipeline: object, props: Props, depth: int) -> None:
        while len(self.pending) < depth and not self.ended:
            if props.has_reader and self._step >= props.num_steps:
                self._epoch, self._step = self._epoch + 1, 0
            try:
                with eager():
                    self.pending.append(self._feed_step(pipeline, props))
                self._step += 1
            except StopIteration:
                self.ended = True


def _no_samples(args: dict[str, Any]) -> Any:
    ndim = args.get("ndim") or len(args.get("layout") or "")
    return np.empty((0,) * (ndim + 1), name_of(args.get("dtype") or DataType.UINT8))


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
    owner = target.owner() if target else None
    if target is None or owner is None:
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
        drop = owner._options.get("last_batch") == "drop"
        several = num_outputs is not None
        target.add_source(
            Source(source, inputs, several, batch, batch_info, _CYCLES[cycle], cuda_stream, drop)
        )
    nodes: list[DataNode] = [call(Operator("external_source"), (), given) for given in inputs]
    return nodes[0] if num_outputs is None else nodes
