"""`fn.external_source`, the one operator whose function is written by hand."""

import functools
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias, cast, overload

from feedline._abi.errors import InvalidArgumentError, StepDue
from feedline._abi.streams import Stream
from feedline._abi.warnings import warn
from feedline._define.definition import Definition, current_definition
from feedline._define.detached import Call, DetachedNode, new_name
from feedline._define.eager import settings
from feedline._run.parallel import ParallelSource
from feedline._run.sources import Source
from feedline._run.supply import Supply
from feedline._values.call import call
from feedline._values.node import DataNode
from feedline._values.targets import Operator

_Cycle: TypeAlias = bool | Literal["no", "quiet", "raise"] | None
_CYCLES = {None: "no", False: "no", True: "quiet", "no": "no", "quiet": "quiet", "raise": "raise"}


def _ignore(what: str, why: str) -> None:
    warn(f"fn.external_source ignores {what}: {why}")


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
    length: int | None = None,
    parallel: bool | None = None,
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
    length: int | None = None,
    parallel: bool | None = None,
    prefetch_queue_depth: int | None = None,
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
        length: The samples in the source's data set. It then has epochs and checkpoints as a
            reader has, and takes a reader's `random_shuffle`, `shard_id`, `num_shards` and
            `weights`. A callable loads `SampleInfo.idx_in_dataset` or `BatchInfo.indices`. With
            `batch=False`, the source may also be anything that takes such an index in `[]`.
        parallel: The source runs in worker processes, which have their own copies of it. A
            callable takes an argument, and is shared out among the pipeline's `py_num_workers`.
            An iterable gets one worker to itself.
        prefetch_queue_depth: With `parallel`, the batches that workers make ahead of those that
            the pipeline prefetches. By default 1.
        repeat_last: If `run` needs a feed that has not come, it uses the latest one again.
    """
    target = current_definition()
    if target.owner() is None if target else not settings.get().may_detach:
        raise InvalidArgumentError("fn.external_source: it needs a pipeline; try feedline.as_batch")
    if source is not None and repeat_last:
        raise InvalidArgumentError("fn.external_source: 'repeat_last' is for feeds, not a 'source'")
    if cycle not in _CYCLES:
        raise InvalidArgumentError(
            f"fn.external_source: argument 'cycle' is {cycle!r}, expected no, quiet or raise"
        )
    if source is None and (num_outputs is not None or _CYCLES[cycle] != "no"):
        raise InvalidArgumentError("fn.external_source: 'num_outputs' and 'cycle' need a 'source'")
    if num_outputs is not None and num_outputs < 1:
        raise InvalidArgumentError("fn.external_source: 'num_outputs' must be at least 1")
    if parallel and prefetch_queue_depth is not None and prefetch_queue_depth < 1:
        raise InvalidArgumentError("fn.external_source: 'prefetch_queue_depth' must be at least 1")
    if target is None:
        args |= {"device": device, "cycle": cycle, "batch": batch, "batch_info": batch_info}
        args |= {"cuda_stream": cuda_stream, "layout": layout, "dtype": dtype, "ndim": ndim}
        args |= {"blocking": blocking, "no_copy": no_copy, "length": length, "parallel": parallel}
        args |= {"prefetch_queue_depth": prefetch_queue_depth, "repeat_last": repeat_last}
        return _detached(source, num_outputs, name or new_name("external_source"), args)
    if not target.has_run:  # A debug body makes this call at every step.
        if source is None and parallel:
            _ignore("parallel=True", "there is no source")
        if source is None and cuda_stream is not None:
            _ignore("'cuda_stream'", "there is no source; give it to feed_input")
        if source is None and not batch:
            _ignore("batch=False", "there is no source; feed_input takes whole batches")
        for key, value in ("layout", layout), ("dtype", dtype), ("ndim", ndim):
            if isinstance(value, list | tuple) and len(value) > (count := num_outputs or 1):
                _ignore(f"the end of '{key}'", f"it has {len(value)} items for {count} outputs")
    args |= {"device": device, "blocking": blocking, "no_copy": no_copy}
    args |= {"repeat_last": repeat_last or None, "length": length}
    inputs = []
    for i in range(num_outputs or 1):
        own = {"layout": layout, "dtype": dtype, "ndim": ndim}
        own = {key: _for_output(value, i) for key, value in own.items()}
        own["name"] = f"{name}[{i}]" if name and num_outputs else name
        own["name"] = own["name"] or f"external_source#{target.count + i}"
        inputs.append(args | own)
    feeder: Source | None = None
    if source is not None:
        names, several = [given["name"] for given in inputs], num_outputs is not None
        supply = Supply(source, names, several, batch, batch_info, _CYCLES[cycle], length)
        supply.check_can_follow(args)
        if batch and batch_info and not supply.items.is_indexed and not target.has_run:
            _ignore("batch_info=True", "the source is no callable that takes an argument")
        if parallel:
            feeder = ParallelSource(supply, inputs, _CYCLES[cycle], cuda_stream)
            feeder.workers = weakref.ref(cast(Any, target.owner())._source_workers)
            feeder.extra_depth = prefetch_queue_depth or 1
        else:
            feeder = Source(supply, inputs, _CYCLES[cycle], cuda_stream)
    nodes = _add_inputs(target, inputs, feeder)
    if source is None and not batch:  # TensorFlow's data sets can give such an input samples.
        target.sample_inputs.add(inputs[0]["name"])
    return nodes[0] if num_outputs is None else nodes


def _detached(
    source: Any, num_outputs: int | None, name: str, args: dict[str, Any]
) -> DataNode | list[DataNode]:
    """Notes the call, for the graph that comes to use its outputs."""
    make: Callable[[], Any] = functools.partial(
        external_source, source, num_outputs, name=name, **args
    )
    device = (args["device"] or "cpu").lower().replace("mixed", "gpu")
    if num_outputs is None:
        return DetachedNode(Call((), lambda _: [make()]), 0, name, device)
    noted = Call((), lambda _: make())
    return [DetachedNode(noted, i, f"{name}[{i}]", device) for i in range(num_outputs)]


def _add_inputs(
    target: Definition, inputs: list[dict[str, Any]], source: Source | None
) -> list[DataNode]:
    """A debug body has a source feed the step at once. But the library can say which samples one
    with a length has to give only after it has seen the node, and then the step begins again."""
    is_sized = inputs[0]["length"] is not None
    if source is not None and not is_sized:
        target.add_source(source)
    nodes: list[DataNode] | None = None
    with suppress(StepDue):
        nodes = [call(Operator("external_source", reader=is_sized), (), args) for args in inputs]
    if source is not None and is_sized:
        target.add_source(source)
    if nodes is None:
        raise StepDue
    return nodes
