"""Pipelines, and the decorator that makes one of a function."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, overload

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.files import FilePath, write_whole
from feedline._abi.results import Results
from feedline._abi.streams import Stream
from feedline._compat.members import DaliMembers
from feedline._compat.modules import add_module
from feedline._compat.names import OperatorConcurrency, StreamPolicy
from feedline._define.conditionals.converting import do_not_convert
from feedline._define.definition import current_definition
from feedline._pipeline.options import for_library, sampler_of, split_arguments
from feedline._run.feeding import send_together
from feedline._run.loops import Loop
from feedline._run.runner import Runner
from feedline._run.workers.pool import Workers
from feedline._values.node import DataNode
from feedline._values.outputs import Outputs
from feedline.types import CPU_ONLY_DEVICE_ID

__all__ = [
    "DataNode",
    "OperatorConcurrency",
    "Outputs",
    "Pipeline",
    "StreamPolicy",
    "do_not_convert",
    "experimental",
    "pipeline_def",
]


class Pipeline(DaliMembers):
    """Runs a graph of operators ahead of its caller, and delivers one step after another.

    Make one with `pipeline_def`, or define its nodes inside `with pipeline:` and call
    `set_outputs`. It is built on first use, and ends with `close()` or its last reference.

    Args:
        batch_size: The most samples in a batch.
        num_threads: The threads that read and do per-sample host work. By default the usable cores.
        device_id: The GPU. By default the current one.
        seed: It decides the shuffle and all random draws. By default 0.
        prefetch_queue_depth: How many steps may be under way or waiting.
        last_batch: An epoch's short last batch is "partial" (the default), "drop" or "pad".
        on_error: With "fail" (the default), a sample that cannot be read or decoded fails its step.
            With "skip" it is left out, with a warning.
        max_skipped: The most samples that an epoch may skip. A step that would skip more fails.
        skip_unfit: Also skip an intact sample that does not suit an operator, such as an image
            that is smaller than its crop.
        max_pixels: An image with more pixels, whether decoded or made, is a bad sample.
        max_gpu_memory: The most bytes of GPU memory for the steps and their outputs. The pipeline
            keeps to it by working less far ahead.
        sampler: Gives the indices of the reader's samples, as for PyTorch's DataLoader. Each epoch
            is one pass over it, made when its first step is asked for.
        batch_sampler: The same with a list of indices for each batch. It needs no `batch_size`.
        bucket_by: A column with each sample's length. Batches then hold similar lengths.
        max_batch_length: The most that a batch's padded lengths add up to, with `bucket_by`.
        debug: The function of a `pipeline_def` runs at every step, on real batches.
        enable_conditionals: In that function, and in those that it calls, `if`, `and`, `or` and
            `not` may take data, and then decide for each sample.
        checkpoint: The text that `checkpoint()` has given, to continue from there.
        allow_changed_graph: That checkpoint, and any for `restore`, may be of another graph over
            the same data set, such as one with another image size.
        py_num_workers: The processes that call the sources with `parallel=True`. By default 1;
            with 0 they run on the caller's thread.
        py_start_method: "fork" (the default), or "spawn" for new interpreters.
        py_callback_pickler: Sends sources to spawned workers, in place of cloudpickle. It has
            `dumps` and `loads`, or is a tuple of such a thing and their keyword arguments.
        output_dtype: A step fails if an output has another element type. It is one for all
            outputs, or a list in which None allows any.
        output_ndim: The same for the rank of an output's samples.
        output_layout: The same for an output's layout.
        set_affinity: Keep the threads on the cores nearest the GPU.
        exec_pipelined: One of DALI's tuning hints, which do nothing. So are `exec_async`,
            `bytes_per_sample`, `max_streams` and `default_cuda_stream_priority`.
        options: The other pipeline options, and overrides such as `**{"Reader.shard_id": 1}`.
    """

    def __init__(
        self,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        exec_pipelined: bool | None = None,
        prefetch_queue_depth: int | dict[str, int] | None = None,
        exec_async: bool | None = None,
        bytes_per_sample: int | None = None,
        set_affinity: bool | None = None,
        max_streams: int | None = None,
        default_cuda_stream_priority: int | None = None,
        *,
        last_batch: str | None = None,
        on_error: str | None = None,
        max_skipped: int | None = None,
        skip_unfit: bool | None = None,
        max_pixels: int | None = None,
        max_gpu_memory: int | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Iterable[Any]] | None = None,
        bucket_by: str | None = None,
        max_batch_length: float | None = None,
        debug: bool = False,
        enable_conditionals: bool = False,
        checkpoint: str | bytes | None = None,
        allow_changed_graph: bool | None = None,
        py_num_workers: int | None = None,
        py_start_method: str | None = None,
        py_callback_pickler: Any = None,
        output_dtype: Any = None,
        output_ndim: int | Sequence[int | None] | None = None,
        output_layout: str | Sequence[str | None] | None = None,
        **options: Any,
    ) -> None:
        options |= {"batch_size": batch_size, "num_threads": num_threads, "seed": seed}
        options |= {"device_id": device_id, "prefetch_queue_depth": prefetch_queue_depth}
        options |= {"last_batch": last_batch, "on_error": on_error, "debug": debug or None}
        options |= {"max_skipped": max_skipped, "skip_unfit": skip_unfit, "max_pixels": max_pixels}
        options |= {"max_gpu_memory": max_gpu_memory, "allow_changed_graph": allow_changed_graph}
        options |= {"bucket_by": bucket_by, "max_batch_length": max_batch_length}
        options |= {"output_dtype": output_dtype, "output_ndim": output_ndim}
        options |= {"output_layout": output_layout, "set_affinity": set_affinity}
        options |= {"exec_pipelined": exec_pipelined, "exec_async": exec_async}
        options |= {"bytes_per_sample": bytes_per_sample, "max_streams": max_streams}
        options |= {"default_cuda_stream_priority": default_cuda_stream_priority}
        if isinstance(prefetch_queue_depth, dict):
            self._queue_sizes = dict(prefetch_queue_depth)
        self.is_restored_from_checkpoint = checkpoint is not None
        self._source_workers = Workers(py_num_workers, py_start_method, py_callback_pickler)
        self._epoch_sampler = sampler_of(sampler, batch_sampler)
        self._given = for_library(options, self._epoch_sampler)
        self._options = {name: value for name, value in self._given.items() if "." not in name}
        self._function = None
        self._reader_overrides = {}
        self._checkpoint = checkpoint
        self._has_conditionals = enable_conditionals
        self._wants_no_gpu = device_id is CPU_ONLY_DEVICE_ID
        self._closed = False
        self._pickled_graph = None
        self._start_unbuilt()

    @staticmethod
    def current() -> "Pipeline | None":
        """The pipeline that is being defined."""
        target = current_definition()
        owner = target.owner() if target else None
        return owner if isinstance(owner, Pipeline) else None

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
            return self._deliver_step(runner, cuda_stream, timeout)
        feeds, receipts = [self._feed_of(name, inputs[name]) for name in inputs], Results()
        if self._inputs_missing(runner, inputs):
            send_together(runner.handle, feeds, receipts)
            self._requests.is_fed_ahead = True
            return self._deliver_step(runner, cuda_stream, timeout)
        with self._requests.turn(timeout):
            self._requests.drop_step_given_up(runner, timeout)
            progress = runner.progress
            try:
                send_together(runner.handle, feeds, receipts)
                return self._deliver_step(runner, cuda_stream, timeout)
            except BaseException:
                if len(receipts) == len(feeds):
                    self._requests.note_given_up(progress)
                raise

    def _deliver_step(self, runner: Runner, cuda_stream: Stream, timeout: float | None) -> Outputs:
        self._set_up_step()
        outputs = runner.run(timeout)
        if cuda_stream is not None:
            for batch in outputs:
                batch.wait(cuda_stream)
        return outputs

    def __iter__(self) -> Iterator[Outputs]:
        """The rest of the epoch. After a loop that was left early, the next epoch."""
        return Loop(self._built(), self.run)

    def set_epoch(self, epoch: int) -> None:
        """Moves to the start of an epoch, and drops what was fed but not delivered.

        It calls the sampler's `set_epoch` too, if there is one.
        """
        self._built().set_epoch(epoch)
        self._note_moved()

    def checkpoint(self, filename: FilePath | None = None) -> str:
        """The place of the next step, as text for `restore` or the option `checkpoint`.

        With a `filename` it also writes the text there. If that fails or the process is killed, the
        file keeps what it held.
        """
        text = self._built().checkpoint()
        if filename is not None:
            write_whole(filename, text.encode())
        return text

    def restore(self, checkpoint: str | bytes) -> None:
        """Continues from a checkpoint, on any number of shards and at any batch size."""
        with self._building:
            if (runner := self._runner) is None:  # Built at the place, it reads nothing earlier.
                earlier, self._checkpoint = self._checkpoint, checkpoint or ""
                try:
                    self._built()
                    return
                except BaseException:
                    self._checkpoint = earlier
                    raise
        runner.restore(checkpoint)
        self._note_moved()
        runner.give_warnings()


@overload
def pipeline_def(fn: Callable[..., Any], **options: Any) -> Callable[..., Pipeline]: ...
@overload
def pipeline_def(
    fn: None = None, **options: Any
) -> Callable[[Callable[..., Any]], Callable[..., Pipeline]]: ...
def pipeline_def(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Turns a function that calls operators and returns their outputs into a maker of pipelines.

    The maker takes the function's arguments, and any of `Pipeline`'s, which override `options`.
    The function may return a dict, to name the outputs. If it takes the name of an option that the
    first release lacked, such as `sampler`, it has that to itself unless `options` names it too.
    """
    if fn is None:
        return functools.partial(pipeline_def, **options)

    @functools.wraps(fn)
    def make(*args: Any, **kwargs: Any) -> Pipeline:
        own, overrides = split_arguments(fn, kwargs, options)
        pipeline = Pipeline(**options | overrides)
        function = functools.partial(fn, *args, **own)
        if pipeline._options.get("debug"):
            inspect.signature(fn).bind(*args, **own)
            pipeline._function = pipeline._as_it_runs(function)
        else:
            pipeline._define(function)
        return pipeline

    vars(make)["_is_pipeline_def"] = True
    return make


experimental = add_module(
    f"{__name__}.experimental", "Where DALI has the `pipeline_def` with `debug`."
)
vars(experimental).update(pipeline_def=pipeline_def)
