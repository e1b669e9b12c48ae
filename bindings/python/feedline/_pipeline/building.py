"""How a pipeline is built, built anew and closed."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

from feedline import _native
from feedline._abi.args import make_args
from feedline._abi.errors import ClosedError, Error, InvalidArgumentError
from feedline._abi.warnings import warn
from feedline._arrays.freezing import freeze_all
from feedline._define.debug import Body
from feedline._define.graph import Graph
from feedline._pipeline.defining import Defining
from feedline._run.driving.supplying import RunOptions
from feedline._run.parallel import start_workers
from feedline._run.requests import Requests
from feedline._run.runner import Runner
from feedline._run.sampler import Sampler
from feedline._run.workers.pool import Workers


class Building(Defining):
    _given: dict[str, Any]  # The options, and the overrides of nodes' arguments.
    _function: Callable[[], Any] | None  # A debug pipeline's body.
    _reader_overrides: dict[str, Any]  # For that body, which has no nodes to name.
    _checkpoint: str | bytes | None
    _epoch_sampler: Sampler | None
    _source_workers: Workers
    _wants_no_gpu: bool
    _closed: bool

    def _start_unbuilt(self) -> None:
        """Makes the members that a pickle leaves out."""
        self._graph = Graph(self, self._options)
        self._definition = self._graph
        self._runner = None
        self._building = threading.RLock()  # A signal handler may close it during the build.
        self._outer = []
        self._requests = Requests()

    def _create(self) -> Runner:
        if self._closed:
            raise ClosedError("the pipeline has been closed")
        if self._options.get("external_order") and self._epoch_sampler is None:
            raise InvalidArgumentError(
                "the pipeline has external_order=true, so it needs a 'sampler' or 'batch_sampler'"
            )
        if not self._options.get("debug"):
            self._defined_graph().override(self._given)
        elif self._function is None:
            raise InvalidArgumentError("debug=True needs a function to run; use pipeline_def")
        else:
            self._definition = Body(
                self, self._function, self._reader_overrides, self._option("last_batch")
            )
        self.start_py_workers()  # Before the library starts threads or CUDA, which fork breaks.
        try:
            overrides = make_args(freeze_all(self._given | {"checkpoint": self._checkpoint}))
            handle = _native.fdl_pipeline_create(self._graph.handle, overrides)
        except Error as error:
            raise self._graph.locate(error) from None
        lookahead = min(self.prefetch_queue_depth + 1, self._option("input_queue_depth"))
        if self._closed:
            raise ClosedError("the pipeline has been closed")
        options = RunOptions(lookahead, self._option("last_batch"), self._epoch_sampler)
        runner = Runner(handle, self._definition, options)
        if self._checkpoint is not None:
            runner.resume_from(self._checkpoint)
        runner.work_ahead()
        return runner

    def _built(self) -> Runner:
        if (runner := self._runner) is None:
            with self._building:
                runner = self._runner = self._runner or self._create()
            runner.give_warnings()
            if self._wants_no_gpu and self.device_id is not None:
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
        return self._definition.last_batch_in_effect(self._option("last_batch"))

    def _has_own_batches(self) -> bool:
        """Whether `batch_size` is only a limit."""
        return "bucket_by" in self._options or bool(
            self._epoch_sampler and self._epoch_sampler.gives_batches
        )

    def _set_last_batch(self, mode: str) -> None:
        """Overrides `pad_last_batch` too. A built pipeline is built anew, at the same place."""
        readers, old, state = self._readers(), self._runner, vars(self).copy()
        if old is not None and self._requests.may_hold_feeds() and old.is_fed_by_hand(old.props()):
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
                start_workers(self._source_workers, self._defined_graph().sources)

    # These two can be assigned, as a subclass may have attributes of its own by their names.
    @cached_property
    def py_num_workers(self) -> int:
        return self._source_workers.count

    @cached_property
    def py_start_method(self) -> str:
        return self._source_workers.method

    def cancel(self) -> None:
        """Makes every waiting and later call to feed or run raise CancelledError."""
        self._built().cancel()
        self._source_workers.cancel()

    def close(self) -> None:
        """Stops the pipeline and gives back what it was fed. Its outputs live on."""
        with self._building:
            runner, self._runner, self._closed = self._runner, None, True
        self._source_workers.close()
        if runner is not None:
            _native.close_pipeline(runner.handle)
            runner.function_threads.stop()
