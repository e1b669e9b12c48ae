"""A pipeline as a data set of NumPy batches, which starts over for each iterator.

TensorFlow's data sets are made of these. This file needs no TensorFlow.
"""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from feedline._abi.errors import EndOfData, Error, InvalidArgumentError, WrongTypeError
from feedline._abi.messages import reword
from feedline._abi.structs import next_feed_of
from feedline._abi.warnings import warn
from feedline._pipeline.options import for_library
from feedline._values.outputs import Outputs
from feedline.pipeline import Pipeline
from feedline.plugin._feeders import has_iter_setup, inputs_to_feed

# For each output, an array whose first axis counts the samples, or a list of them.
HostStep: TypeAlias = list[Any]


class Supplier(NamedTuple):
    """The data of one input."""

    start: Callable[[], Iterable[Any]]
    gives_batches: bool
    layout: str | None


def _twin_of(pipeline: Pipeline, options: dict[str, Any], checkpoint: Any) -> Pipeline:
    """Another pipeline of the same graph. The two share their Python sources and sampler."""
    twin = copy.copy(pipeline)
    twin._start_unbuilt()
    twin._graph = twin._definition = pipeline._graph
    twin._given, twin._options = pipeline._given | options, pipeline._options | options
    twin._checkpoint = checkpoint
    return twin


def _feed(pipe: Pipeline, suppliers: Mapping[str, Supplier]) -> Iterator[bool]:
    """Each item feeds one step. Beside a reader, a step has as many samples as the reader's."""
    has_reader = pipe._props().has_reader
    items: dict[str, Iterator[Any]] = {name: iter(s.start()) for name, s in suppliers.items()}
    by_sample = [name for name, s in suppliers.items() if has_reader or not s.gives_batches]
    for name in by_sample:
        if suppliers[name].gives_batches:
            items[name] = chain.from_iterable(items[name])
    batches: dict[str, Any] = {}
    while True:
        for name in suppliers:
            if name not in by_sample:
                if (batch := next(items[name], None)) is None:
                    return
                batches[name] = batch
                continue
            count = next_feed_of(pipe._built().handle, name).num_samples
            if len(samples := list(islice(items[name], count))) < count:
                if samples:
                    warn(f"the last {len(samples)} samples of '{name}' fill no batch, and are lost")
                return
            # A shard's last step may have no samples, but must still have their dtype and rank.
            batches[name] = samples or np.asarray(batches[name][:1])[:0]
        for name, batch in batches.items():
            pipe.feed_input(name, batch, suppliers[name].layout)
        yield True


def _outputs_of(pipe: Pipeline, suppliers: Mapping[str, Supplier]) -> Iterator[Outputs]:
    feeds = _feed(pipe, suppliers)
    depth = min(pipe.prefetch_queue_depth, pipe._option("input_queue_depth"))
    ahead = 0
    while True:
        if suppliers:
            ahead += sum(islice(feeds, depth - ahead))
            if ahead == 0:
                return
            ahead -= 1
        try:
            yield pipe.run()
        except EndOfData:
            return


def _can_join(first: HostStep, second: HostStep) -> bool:
    pairs = zip(first, second, strict=True)
    return all(isinstance(a, list) or a.shape[1:] == b.shape[1:] for a, b in pairs)


def _joined(first: HostStep, second: HostStep) -> HostStep:
    pairs = zip(first, second, strict=True)
    return [a + b if isinstance(a, list) else np.concatenate([a, b]) for a, b in pairs]


def _filled(step: HostStep, size: int) -> HostStep:
    rows = np.minimum(np.arange(size), len(step[0]) - 1)
    return [[part[i] for i in rows] if isinstance(part, list) else part[rows] for part in step]


def _whole_batches(steps: Iterable[HostStep], size: int) -> Iterator[HostStep]:
    """A short batch is filled from the steps after it, as DALI's readers fill theirs."""
    left: HostStep = []
    for step in steps:
        if len(step[0]) == 0:
            continue
        if left and not _can_join(left, step):
            warn(
                "a short batch repeats its last sample, as the samples after it have another "
                "shape; give the pipeline last_batch='pad', 'drop' or 'partial' to choose"
            )
            yield _filled(left, size)
        elif left:
            missing = size - len(left[0])
            left = _joined(left, [part[:missing] for part in step])
            if len(left[0]) < size:
                continue
            yield left
            step = [part[missing:] for part in step]
        left = step if 0 < len(step[0]) < size else []
        if len(step[0]) == size:
            yield step
    if left:
        warn(f"the last {len(left[0])} samples fill no batch, and are lost")


class Passes:
    """Each iterator runs a pipeline of its own, from the place that `pipeline` has now.

    Args:
        options: They override the pipeline's. None leaves one as it is.
        ragged: The outputs that come as lists of samples.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        options: dict[str, Any],
        suppliers: Mapping[str, Supplier] | None = None,
        ragged: Collection[int] = (),
    ) -> None:
        if not isinstance(pipeline, Pipeline):
            raise WrongTypeError(f"'pipeline' is a {type(pipeline).__name__}, expected a Pipeline")
        self._pipeline, self._suppliers, self._ragged = pipeline, suppliers or {}, ragged
        self._options = for_library(options, None)
        if "batch_size" not in self._options | pipeline._options:
            self._options["batch_size"] = 1
        is_debug = pipeline._options.get("debug")
        if not is_debug:
            self._check_inputs()
            pipeline.start_py_workers()  # The iterators are made on other threads.
        self._start = pipeline.checkpoint() if pipeline._runner else pipeline._checkpoint
        has_state = is_debug or pipeline._epoch_sampler or pipeline._graph.sources
        self._allows_one_pass = bool(has_state) or has_iter_setup(pipeline)
        self._latest = object()
        self._has_warned_of_gpu = False

    def _check_inputs(self) -> None:
        pipeline = self._pipeline
        to_feed = inputs_to_feed(pipeline)
        for name in self._suppliers.keys() - set(to_feed):
            raise InvalidArgumentError(
                f"'input_datasets' names '{name}', but the inputs without a source are {to_feed}"
            )
        unfed = [name for name in to_feed if name not in self._suppliers]
        if unfed and not has_iter_setup(pipeline):
            raise InvalidArgumentError(
                f"nothing feeds the inputs {unfed}; give each a source, or a data set in the "
                "'input_datasets' of experimental.DALIDatasetWithInputs"
            )

    def _on_host(self, outputs: Outputs) -> HostStep:
        step = []
        for i, batch in enumerate(outputs):
            if batch.device == "gpu" and not self._has_warned_of_gpu:
                self._has_warned_of_gpu = True
                warn(
                    f"output {i} is copied from the GPU to the host, where TensorFlow takes it; "
                    "that is cheapest if it is uint8, and the model converts it"
                )
            try:
                is_ragged = i in self._ragged
                step.append(
                    list(map(np.asarray, batch.as_cpu())) if is_ragged else batch.as_array()
                )
            except Error as error:
                raise reword(error, f"output {i}: {error}") from None
        return step

    def __iter__(self) -> Iterator[HostStep]:
        """It is endless, unless a source or an input ends."""
        self._latest = own = object()
        pipe = _twin_of(self._pipeline, self._options, self._start)
        if self._allows_one_pass and self._start is None:
            self._start = pipe.checkpoint()  # Restoring it takes the sources back too.
        steps: Iterator[HostStep] = map(self._on_host, _outputs_of(pipe, self._suppliers))
        has_chosen = "last_batch" in pipe._options or pipe._has_own_batches()
        if pipe._props().has_reader and not has_chosen:
            steps = _whole_batches(steps, pipe.batch_size)
        for step in steps:
            yield step
            if self._allows_one_pass and self._latest is not own:
                raise InvalidArgumentError(
                    "a newer iterator of this data set has taken over the pipeline's Python "
                    "sources; make a pipeline and a data set for each iterator"
                )


def fitted_shape(found: Sequence[int], wanted: Sequence[int | None]) -> tuple[int, ...] | None:
    """`found` with extents of 1 added or taken away, so that it matches `wanted`, if it can."""
    if not wanted:
        return () if all(extent == 1 for extent in found) else None
    ways: list[tuple[tuple[int, ...], Sequence[int], Sequence[int | None]]] = []
    if found and wanted[0] in (None, found[0]):
        ways.append(((found[0],), found[1:], wanted[1:]))
    if found and found[0] == 1:
        ways.append(((), found[1:], wanted))
    if wanted[0] == 1:
        ways.append(((1,), found, wanted[1:]))
    for start, found_after, wanted_after in ways:
        if (rest := fitted_shape(found_after, wanted_after)) is not None:
            return start + rest
    return None
