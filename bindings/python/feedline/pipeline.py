"""Pipelines, and the decorator that makes one of a function."""

import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextvars import Token
from pathlib import Path
from typing import Any, Self, overload

from feedline import _native
from feedline._abi.args import make_args
from feedline._abi.errors import ClosedError, Error, InvalidArgumentError, WrongTypeError
from feedline._abi.files import FilePath, write_whole
from feedline._abi.results import Results
from feedline._abi.streams import Stream
from feedline._abi.structs import props_of
from feedline._abi.warnings import warn
from feedline._arrays.freezing import freeze_all
from feedline._define.conditionals.converting import do_not_convert, with_conditionals
from feedline._define.debug import Body
from feedline._define.definition import Definition, current_definition
from feedline._define.graph import Graph, Pickled
from feedline._run.facts import Facts, default_options
from feedline._run.feeding import Feed, send_together
from feedline._run.loops import Loop
from feedline._run.parallel import start_workers
from feedline._run.requests import JointFeed, Requests
from feedline._run.runner import Runner, RunOptions
from feedline._run.workers.pool import Workers
from feedline._values.node import DataNode
from feedline._values.outputs import Outputs
from feedline._values.targets import Target, definition
from feedline.types import CPU_ONLY_DEVICE_ID

__all__ = ["DataNode", "Outputs", "Pipeline", "do_not_convert", "pipeline_def"]

# DALI's options for its Python side, which the library is not given.
_OF_WORKERS = {"py_callback_pickler", "py_num_workers", "py_start_method"}
_IGNORED = {
    "enable_checkpointing",
    "enable_conditionals",
    "experimental_exec_dynamic",
    *_OF_WORKERS,
}

# The members that are handles, or belong to this process in another way.
_NOT_PICKLED = ("_graph", "_definition", "_runner", "_building", "_outer", "_requests", "_workers")


def _feed_flags(*, sync: bool, no_copy: bool, last: bool = False) -> int:
    flags = _native.FDL_FEED_SYNC if sync else 0
    flags |= _native.FDL_FEED_NO_COPY if no_copy else 0
    return flags | (_native.FDL_FEED_LAST if last else 0)


class Pipeline(Facts):
    """Runs a graph of operators ahead of its caller, and delivers one step after another.

    Make one with `pipeline_def`, or define its nodes inside `with pipeline:` and call
    `set_outputs`. It is built on first use, and ends with `close()` or its last reference.

    Args:
        batch_size: The most samples in a batch.
        num_threads: The threads that read and do per-sample host work. By default the usable cores.
        device_id: The GPU. By default the current one.
        seed: Of the shuffle and all random draws. By default 0.
        prefetch_queue_depth: How many steps may be under way or waiting.
        last_batch: An epoch's short last batch is "partial" (the default), "drop" or "pad".
        on_error: A sample that cannot be read or decoded makes its step "fail", or we "skip" it.
        max_skipped: The most samples that an epoch may skip. A step that would skip more fails.
        skip_unfit: Also skip a sound sample that does not suit an operator, such as an image that
            is smaller than its crop.
        max_pixels: An image with more, decoded or made, is a bad sample.
        debug: The function of a `pipeline_def` runs at every step, on real batches.
        enable_conditionals: In that function, and in those that it calls, `if`, `and`, `or` and
            `not` may take data, and then decide for each sample.
        checkpoint: Where to continue, from `checkpoint()`.
        py_num_workers: The processes that call the sources with `parallel=True`. By default 1;
            with 0 they run on the caller's thread.
        py_start_method: "fork" (the default), or "spawn" for new interpreters.
        py_callback_pickler: Sends sources to spawned workers, in place of cloudpickle. It has
            `dumps` and `loads`, or is a tuple of such a thing and their keyword arguments.
        options: The other pipeline options, and overrides such as `**{"Reader.shard_id": 1}`.
    """

    def __init__(
        self,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        *,
        prefetch_queue_depth: int | dict[str, int] | None = None,
        last_batch: str | None = None,
        on_error: str | None = None,
        max_skipped: int | None = None,
        skip_unfit: bool | None = None,
        max_pixels: int | None = None,
        debug: bool = False,
        enable_conditionals: bool = False,
        checkpoint: str | bytes | None = None,
        py_num_workers: int | None = None,
        py_start_method: str | None = None,
        py_callback_pickler: Any = None,
        **options: Any,
    ) -> None:
        if isinstance(prefetch_queue_depth, dict):
            prefetch_queue_depth = max(prefetch_queue_depth.values())
        numbers = {"batch_size": batch_size, "num_threads": num_threads, "seed": seed}
        options |= {name: value for name, value in numbers.items() if value != -1}
        options |= {"device_id": device_id, "prefetch_queue_depth": prefetch_queue_depth}
        options |= {"last_batch": last_batch, "on_error": on_error, "debug": debug or None}
        options |= {"max_skipped": max_skipped, "skip_unfit": skip_unfit, "max_pixels": max_pixels}
        self._workers = Workers(py_num_workers, py_start_method, py_callback_pickler)
        self._given = {k: v for k, v in options.items() if v is not None and k not in _IGNORED}
        self._options = {name: value for name, value in self._given.items() if "." not in name}
        self._function: Callable[[], Any] | None = None
        self._reader_overrides: dict[str, Any] = {}  # For a debug body, which has no nodes to name.
        self._checkpoint = checkpoint
        self._has_conditionals = enable_conditionals
        self._closed = False
        self._pickled_graph: Pickled | None = None  # Until its first use in this process.
        self._start_unbuilt()

    def _start_unbuilt(self) -> None:
        """Makes the members that a pickle leaves out."""
        self._graph = Graph(self, self._options)
        self._definition: Definition = self._graph
        self._runner: Runner | None = None
        self._building = threading.RLock()  # A signal handler may close it during the build.
        self._outer: list[Token[Target | None]] = []
        self._requests = Requests()

    # ---- Defining ----

    @staticmethod
    def current() -> "Pipeline | None":
        """The pipeline that is being defined."""
        target = current_definition()
        owner = target.owner() if target else None
        return owner if isinstance(owner, Pipeline) else None

    def __enter__(self) -> Self:
        """Operators called in the block become this pipeline's nodes. It stays open afterwards."""
        self._outer.append(definition.set(self._graph))
        return self

    def __exit__(self, *_: object) -> None:
        definition.reset(self._outer.pop())

    def set_outputs(self, *outputs: Any, **named: Any) -> None:
        """Chooses what is delivered. Nodes that no output needs do not run."""
        if self._runner is not None:
            raise InvalidArgumentError("the pipeline has been built, so its outputs are fixed")
        self._graph.set_outputs({f"output{i}": x for i, x in enumerate(outputs)} | named)

    def define_graph(self) -> Any:
        """A subclass may return the outputs from here instead of calling `set_outputs`."""
        raise InvalidArgumentError("the pipeline has no outputs; call set_outputs")

    def iter_setup(self) -> None:
        """Is called before each step, for a subclass to feed its inputs."""

    def _as_it_runs(self, function: Callable[[], Any]) -> Callable[[], Any]:
        return with_conditionals(function) if self._has_conditionals else function

    def _define(self, function: Callable[[], Any]) -> None:
        with self:
            self._graph.set_outputs(self._as_it_runs(function)())

    def _defined_graph(self) -> Graph:
        if self._options.get("debug"):
            raise InvalidArgumentError("a debug pipeline has no graph; make one without debug=True")
        if self._pickled_graph is not None:
            self._graph.unpickle(self._pickled_graph)
            self._pickled_graph = None
        if not self._graph.has_outputs:
            self._define(self.define_graph)
        return self._graph

    def _create(self) -> Runner:
        if self._closed:
            raise ClosedError("the pipeline has been closed")
        if not self._options.get("debug"):
            self._defined_graph().override(self._given)
        elif self._function is None:
            raise InvalidArgumentError("debug=True needs a function to run; use pipeline_def")
        else:
            self._definition = Body(self, self._function, self._reader_overrides, self.last_batch)
        self.start_py_workers()  # Before the library starts threads or CUDA, which fork breaks.
        try:
            overrides = make_args(freeze_all(self._given | {"checkpoint": self._checkpoint}))
            handle = _native.fdl_pipeline_create(self._graph.handle, overrides)
        except Error as error:
            raise self._graph.locate(error) from None
        lookahead = min(self.prefetch_queue_depth + 1, self._option("input_queue_depth"))
        if self._closed:
            raise ClosedError("the pipeline has been closed")
        runner = Runner(handle, self._definition, RunOptions(lookahead, self.last_batch))
        if self._checkpoint is not None:
            runner.resume_sources()
        runner.work_ahead()
        return runner

    def _built(self) -> Runner:
        if (runner := self._runner) is None:
            with self._building:
                runner = self._runner = self._runner or self._create()
            runner.give_warnings()
            if self._given.get("device_id") is CPU_ONLY_DEVICE_ID and self.device_id is not None:
                warn(
                    "the pipeline uses a GPU in spite of CPU_ONLY_DEVICE_ID, as a node asks for "
                    "one; give every node device='cpu'"
                )
        return runner

    def _readers(self) -> dict[str, dict[str, Any]]:
        """The arguments of each reader. Only a debug pipeline has to be built to know them."""
        if self._options.get("debug"):
            self._props()
        elif self._runner is None:
            self._defined_graph().override(self._given)
        return self._definition.readers()

    def _last_batch_in_effect(self) -> str:
        return self._definition.last_batch_in_effect(self.last_batch)

    def _set_last_batch(self, mode: str) -> None:
        """Overrides `pad_last_batch` too. A built pipeline is built anew, at the same place."""
        readers, old, state = self._readers(), self._runner, vars(self).copy()
        if old is not None and old.is_fed_by_hand(old.props()):
            raise InvalidArgumentError(
                "the pipeline has been built, and would lose what it was fed; make it with "
                f"last_batch='{mode}' and without pad_last_batch"
            )
        self._given = self._given | {"last_batch": mode}
        self._options = self._options | {"last_batch": mode}
        if self._options.get("debug"):
            self._reader_overrides = {"pad_last_batch": False}
        else:
            self._given |= {f"{name}.pad_last_batch": False for name in readers}
        if old is not None:
            try:
                self._checkpoint = old.checkpoint()
                self._runner = self._create()
            except BaseException:
                vars(self).update(state)
                raise
            _native.close_pipeline(old.handle)

    def build(self) -> None:
        """Lists the readers' files and starts prefetching. The first use does so too."""
        self._built()

    def start_py_workers(self) -> None:
        """Starts the workers of the parallel sources, which `build` does too.

        Call it earlier to fork them before the program has grown, or has started CUDA or threads.
        A debug pipeline finds its sources, and starts their workers, in its first step.
        """
        if self._closed:
            raise ClosedError("the pipeline has been closed")
        if not self._options.get("debug"):
            with self._building:
                start_workers(self._workers, self._defined_graph().sources)

    @property
    def py_num_workers(self) -> int:
        return self._workers.count

    @property
    def py_start_method(self) -> str:
        return self._workers.method

    def serialize(self, *, filename: FilePath | None = None) -> str:
        """The graph as JSON, which every language loads: with its overrides, but no code."""
        text = _native.fdl_graph_to_json(self._defined_graph().copy_with(self._given))
        if filename is not None:
            write_whole(filename, text.encode())
        return text

    @classmethod
    def deserialize(
        cls,
        serialized_pipeline: str | bytes | None = None,
        filename: FilePath | None = None,
        *,
        functions: Mapping[str, Callable[..., Any]] | None = None,
        **options: Any,
    ) -> Self:
        """A pipeline of a serialized graph. `options` override those stored with it.

        `functions` has the code of each `fn.python_function` and its kin, by the node's name.
        """
        if (serialized_pipeline is None) == (filename is None):
            raise InvalidArgumentError("give either 'serialized_pipeline' or 'filename'")
        text = Path(filename).read_bytes() if filename else serialized_pipeline or ""
        pipeline = cls(**options)
        stored = pipeline._graph.load(text.encode() if isinstance(text, str) else text)
        pipeline._graph.give_code(functions or {})
        pipeline._options = stored | pipeline._options
        return pipeline

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return _native.fdl_graph_to_dot(self._defined_graph().copy_with(self._given))

    def save_graph_to_dot_file(self, filename: FilePath, **style: bool | None) -> None:
        write_whole(filename, self.to_dot().encode())
        if ignored := [name for name, value in style.items() if value is not None]:
            warn(f"save_graph_to_dot_file ignores {' and '.join(ignored)}; it draws in one style")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the graph, the options and the place of the next step."""
        if self._closed:
            raise ClosedError("the pipeline has been closed")
        is_debug = self._options.get("debug")
        if is_debug or self._graph.sources:
            what = "is in debug mode" if is_debug else "has a Python source"
            raise WrongTypeError(
                f"a pipeline that {what} cannot be pickled; send the function that makes it, and "
                "call that in the other process with checkpoint=pipe.checkpoint()"
            )
        if self._graph.nodes and not self._graph.has_outputs:
            raise WrongTypeError("a pipeline cannot be pickled before set_outputs has been called")
        state = {name: value for name, value in vars(self).items() if name not in _NOT_PICKLED}
        if self._graph.has_outputs:
            state["_pickled_graph"] = self._graph.pickled()
        if self._runner is not None:
            state["_checkpoint"] = self._runner.checkpoint()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_pickled_graph": None} | state)
        self._workers = Workers()
        self._start_unbuilt()
        if "_graph" in state:  # As the first release has pickled it.
            self._graph.load(state["_graph"].encode())

    def __copy__(self) -> Self:
        """It shares this pipeline's steps. `copy.deepcopy` makes one with a place of its own."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    # ---- Running ----

    def feed_input(
        self,
        data_node: str | DataNode,
        data: Any,
        layout: str | None = None,
        cuda_stream: Stream = None,
        use_copy_kernel: bool = False,
        *,
        sync: bool = False,
        no_copy: bool = False,
        last: bool = False,
    ) -> None:
        """Queues a batch for an external source. It takes what `as_batch` takes.

        Host data has been copied on return, pinned data after the work on `cuda_stream`. GPU data
        is copied on `cuda_stream`, by default its library's current one, so later work on that
        stream may overwrite it at once.

        Args:
            sync: Block until the data has been read.
            no_copy: Use the data in place; it must not change until its step has been delivered.
            last: This is the last batch of its epoch.
        """
        handle = (self._runner or self._built()).handle
        name = data_node if isinstance(data_node, str) else data_node.name
        flags = _feed_flags(sync=sync, no_copy=no_copy, last=last) if sync or no_copy or last else 0
        self._requests.is_fed_ahead = True
        self._feed_of(name, data, layout, cuda_stream, flags).send(handle)

    def _feed_of(
        self, name: str, data: Any, layout: str | None = None, stream: Stream = None, flags: int = 0
    ) -> Feed:
        node = self._definition.nodes.get(name)
        if self._definition.sources:
            self._check_has_no_source(name)
        return Feed(name, data, layout, stream, flags, node.args if node else {})

    def _has_source(self, name: str) -> bool:
        return any(name in source.names for source in self._definition.sources)

    def _check_has_no_source(self, name: str) -> None:
        if self._has_source(name):
            raise InvalidArgumentError(f"input '{name}': it is fed by its source")

    def _inputs_missing(self, runner: Runner, given: Mapping[str, Any]) -> list[str]:
        """Those that the program has to feed besides."""
        names = props_of(runner.handle).input_names
        return [name for name in names if name not in given and not self._has_source(name)]

    def feed_inputs(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        tag: int = 0,
        cuda_stream: Stream = None,
        sync: bool = False,
        no_copy: bool = False,
        last: bool = False,
        **named: Any,
    ) -> None:
        """`feed_input` for several inputs, by their names: all join one step, or none is taken.

        The step's outputs have the `tag`, and its error names one that is not 0.
        """
        handle, given = self._built().handle, dict(inputs or {}, **named)
        for name in given:
            self._check_has_no_source(name)
        flags = _feed_flags(sync=sync, no_copy=no_copy, last=last)
        self._requests.is_fed_ahead = True
        JointFeed(given, tag, cuda_stream, flags).send(handle, Results())

    def submit(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        tag: int = 0,
        cuda_stream: Stream = None,
        sync: bool = False,
        no_copy: bool = False,
        blocking: bool = True,
        **named: Any,
    ) -> Future[Outputs]:
        """Feeds every input as `feed_inputs` does, and returns a future of that step's outputs.

        Any number of threads may submit, and `run` passes over their steps. While the queue is
        full this waits, or without `blocking` raises QueueFullError.
        """
        runner, given = self._built(), dict(inputs or {}, **named)
        if self._definition.sources:
            raise InvalidArgumentError("a pipeline with a Python source takes no requests; use run")
        if missing := self._inputs_missing(runner, given):
            unknown = given.keys() - set(props_of(runner.handle).input_names)
            besides = f", and has {sorted(unknown)}" if unknown else ""
            raise InvalidArgumentError(f"the request lacks the inputs {missing}{besides}")
        flags = _feed_flags(sync=sync, no_copy=no_copy) | _native.FDL_FEED_TICKET
        return self._requests.submit(runner, JointFeed(given, tag, cuda_stream, flags), blocking)

    def end_input(self, name: str | None = None) -> None:
        """Says, for good, that this input, or every input, gets no more feeds."""
        _native.fdl_pipeline_end_input(self._built().handle, name)

    def run(
        self, cuda_stream: Stream = None, /, *, timeout: float | None = None, **inputs: Any
    ) -> Outputs:
        """The next step, going on from epoch to epoch. It does not wait for the GPU.

        A step that fails raises from this one call. `inputs` are fed first, by their names, and
        `cuda_stream` is made to wait for the outputs. `timeout` is in seconds. Threads that each
        give all the inputs take turns, and get their own steps; with `submit` they would overlap.
        """
        runner = self._runner or self._built()
        if timeout is not None and not timeout >= 0:
            raise InvalidArgumentError(f"'timeout' is {timeout}, expected 0 or more seconds")
        if not inputs:
            return self._step(runner, cuda_stream, timeout)
        feeds, receipts = [self._feed_of(name, inputs[name]) for name in inputs], Results()
        if self._inputs_missing(runner, inputs):
            send_together(runner.handle, feeds, receipts)
            self._requests.is_fed_ahead = True
            return self._step(runner, cuda_stream, timeout)
        with self._requests.turn(timeout):
            self._requests.drop_step_given_up(runner, timeout)
            progress = runner.progress
            try:
                send_together(runner.handle, feeds, receipts)
                return self._step(runner, cuda_stream, timeout)
            except BaseException:
                if len(receipts) == len(feeds):
                    self._requests.note_given_up(progress)
                raise

    def _step(self, runner: Runner, cuda_stream: Stream, timeout: float | None) -> Outputs:
        self.iter_setup()
        outputs = runner.run(timeout)
        if cuda_stream is not None:
            for batch in outputs:
                batch.wait(cuda_stream)
        return outputs

    def __iter__(self) -> Iterator[Outputs]:
        """The rest of the epoch. After a loop that was left early, the next epoch."""
        return Loop(self._built(), self.run)

    # DALI's way to run in three calls. Prefetching needs no prompt, and outputs no release.
    def schedule_run(self) -> None:
        self.build()

    def share_outputs(self, cuda_stream: Stream = None) -> Outputs:
        return self.run(cuda_stream)

    outputs = share_outputs

    def release_outputs(self) -> None:
        pass

    def reset(self) -> None:
        """Lets `run` go on to the next epoch after a source has raised StopIteration."""
        self._built().reset()

    def set_epoch(self, epoch: int) -> None:
        """Moves to the start of an epoch, and drops what was fed but not delivered."""
        self._built().set_epoch(epoch)

    def checkpoint(self, filename: FilePath | None = None) -> str:
        """The place of the next step, as text for `restore`.

        If writing fails or the process is killed, the file keeps what it held.
        """
        text = self._built().checkpoint()
        if filename is not None:
            write_whole(filename, text.encode())
        return text

    def restore(self, checkpoint: str | bytes) -> None:
        """Continues from a checkpoint, on any number of shards and at any batch size."""
        with self._building:
            if (runner := self._runner) is None:  # It then reads nothing from before the place.
                earlier, self._checkpoint = self._checkpoint, checkpoint or ""
                try:
                    self._built()
                    return
                except BaseException:
                    self._checkpoint = earlier
                    raise
        runner.restore(checkpoint)
        runner.give_warnings()

    def cancel(self) -> None:
        """Makes every waiting and later call to feed or run raise CancelledError."""
        self._built().cancel()
        self._workers.cancel()

    def close(self) -> None:
        """Stops the pipeline and gives back what it was fed. Its outputs live on."""
        with self._building:
            runner, self._runner, self._closed = self._runner, None, True
        self._workers.close()
        if runner is not None:
            _native.close_pipeline(runner.handle)
            runner.function_threads.stop()


def _split_arguments(
    function: Callable[..., Any], given: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keyword arguments of the function, and those of its pipeline. Some may be both."""
    parameters = inspect.signature(function).parameters
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    own, options = {}, {}
    for name, value in given.items():
        is_option = name in {"checkpoint", *default_options(), *_IGNORED} or "." in name
        if name in parameters or (takes_any and not is_option):
            own[name] = value
        if is_option or name not in own:
            options[name] = value
    return own, options


@overload
def pipeline_def(fn: Callable[..., Any], **options: Any) -> Callable[..., Pipeline]: ...
@overload
def pipeline_def(
    fn: None = None, **options: Any
) -> Callable[[Callable[..., Any]], Callable[..., Pipeline]]: ...
def pipeline_def(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Turns a function that calls operators and returns their outputs into a maker of pipelines.

    The maker takes the function's arguments, and any of `Pipeline`'s, which override `options`.
    The function may return a dict, to name the outputs.
    """
    if fn is None:
        return functools.partial(pipeline_def, **options)

    @functools.wraps(fn)
    def make(*args: Any, **kwargs: Any) -> Pipeline:
        own, overrides = _split_arguments(fn, kwargs)
        pipeline = Pipeline(**options | overrides)
        function = functools.partial(fn, *args, **own)
        if pipeline._options.get("debug"):
            inspect.signature(fn).bind(*args, **own)
            pipeline._function = pipeline._as_it_runs(function)
        else:
            pipeline._define(function)
        return pipeline

    return make
