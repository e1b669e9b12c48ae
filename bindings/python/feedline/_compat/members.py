"""The members of DALI's Pipeline that Feedline has no need of itself."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn

from feedline._abi.dtypes import DataType, name_of
from feedline._abi.errors import InvalidArgumentError
from feedline._abi.warnings import warn
from feedline._compat.scheduling import Scheduling
from feedline._define.definition import current_definition
from feedline._define.python_function import dl_tensor_python_function
from feedline._pipeline.facts import assignable
from feedline._pipeline.options import as_list

_pushed: ContextVar[tuple[Scheduling, ...]] = ContextVar("feedline.pushed", default=())


def _as_given(option: str, default: Any) -> assignable[Any]:
    return assignable(lambda pipeline: pipeline._options.get(option, default))


def _discard(batch: Any) -> None:
    pass


class DaliMembers(Scheduling):
    _queue_sizes: dict[str, int] | None = None  # If `prefetch_queue_depth` was a dict.
    is_restored_from_checkpoint = False

    concurrency = _as_given("concurrency", None)
    default_cuda_stream_priority = _as_given("default_cuda_stream_priority", 0)
    enable_memory_stats = _as_given("enable_memory_stats", False)
    exec_async = _as_given("exec_async", True)
    exec_dynamic = _as_given("exec_dynamic", True)
    exec_pipelined = _as_given("exec_pipelined", True)
    max_streams = _as_given("max_streams", -1)
    set_affinity = _as_given("set_affinity", False)
    stream_policy = _as_given("stream_policy", None)

    @assignable
    def exec_separated(self) -> bool:
        return self._queue_sizes is not None

    @assignable
    def cpu_queue_size(self) -> int:
        return (self._queue_sizes or {}).get("cpu_size", self.prefetch_queue_depth)

    @assignable
    def gpu_queue_size(self) -> int:
        return (self._queue_sizes or {}).get("gpu_size", self.prefetch_queue_depth)

    # ---- Defining ----

    @staticmethod
    def push_current(pipeline: Scheduling) -> Any:
        """Begins a `with pipeline:` that `pop_current` ends. Returns the one that was current."""
        outer = current_definition()
        _pushed.set((*_pushed.get(), pipeline.__enter__()))
        return outer.owner() if outer else None

    @staticmethod
    def pop_current() -> None:
        if not _pushed.get():
            raise InvalidArgumentError("pop_current needs an earlier push_current")
        *rest, pipeline = _pushed.get()
        _pushed.set(tuple(rest))
        pipeline.__exit__()

    def add_sink(self, edge: Any) -> None:
        """Has a node computed at each step, even if no output needs it."""
        with self:
            dl_tensor_python_function(edge, function=_discard, num_outputs=0)

    def deserialize_and_build(self, serialized_pipeline: str | bytes) -> None:
        """`deserialize` into this pipeline, whose options override the stored ones."""
        if self._runner is not None or self._graph.nodes:
            raise InvalidArgumentError("the pipeline has a graph already")
        self._load_graph(serialized_pipeline)
        self.build()

    # ---- Asking ----

    @assignable
    def num_outputs(self) -> int:
        if self._options.get("debug"):
            self._built().checkpoint()  # Its body has to run once.
        return len(self._props().output_names)

    def _declared(self, option: str, nothing: Any, convert: Callable[[Any], Any]) -> list[Any]:
        values = as_list(self._options.get(option, nothing))
        count = len(self._props().output_names)
        declared = [None if value == nothing else convert(value) for value in values]
        return declared * count if len(declared) == 1 else declared

    def output_dtype(self) -> list[DataType | None]:
        """For each output, what the option of that name says, or None."""
        return self._declared("output_dtype", "", lambda dtype: DataType(name_of(dtype)))

    def output_ndim(self) -> list[int | None]:
        """For each output, what the option of that name says, or None."""
        return self._declared("output_ndim", -1, int)

    def input_feed_count(self, input_name: str) -> int:
        """The feeds that an input needs before the first step: always one."""
        if input_name not in (names := list(self._props().input_names)):
            raise InvalidArgumentError(f"there is no input '{input_name}' among {names}")
        return 1

    def output_stream(self) -> NoReturn:
        raise InvalidArgumentError(
            "each step has a stream of its own; give yours to run(), or to a batch's wait()"
        )

    def executor_statistics(self) -> dict[str, Any]:
        """Empty, as no operator keeps memory of its own. `stats()` has the pools' memory."""
        if self._options.get("enable_memory_stats"):
            warn("executor_statistics() is empty, as operators share their memory; see stats()")
        return {}

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """The bytes that are mapped for each task of the workers, and their part for one sample."""
        slots = self._source_workers.mapped_slots()
        return {
            "capacities": [size for size, _ in slots],
            "per_sample_capacities": [size // -(-self.batch_size // crew) for size, crew in slots],
        }
