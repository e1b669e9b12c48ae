"""A pipeline as text, as a drawing and as a pickle."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from feedline import _native
from feedline._abi.errors import ClosedError, InvalidArgumentError, WrongTypeError
from feedline._abi.files import FilePath, write_whole
from feedline._abi.warnings import warn
from feedline._pipeline.building import Building
from feedline._run.workers.pool import Workers

# The members that are handles, or belong to this process in another way.
_NOT_PICKLED = (
    "_graph",
    "_definition",
    "_runner",
    "_building",
    "_outer",
    "_requests",
    "_source_workers",
)

# What the pickles of the first release lack.
_ADDED_MEMBERS = {"_pickled_graph": None, "_epoch_sampler": None, "_wants_no_gpu": False}


class Storing(Building):
    def serialize(
        self, define_graph: Callable[[], Any] | None = None, filename: FilePath | None = None
    ) -> str:
        """The graph as JSON, which every language loads: with its overrides, but no code.

        `define_graph` gives the outputs of a pipeline that has none yet.
        """
        if define_graph is not None:
            if not callable(define_graph):
                raise WrongTypeError("'define_graph' is no function; for a file, write filename=")
            if self._graph.has_outputs:
                raise InvalidArgumentError(
                    "the pipeline has outputs, so it takes no 'define_graph'"
                )
            self._define(define_graph)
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
        pipeline._load_graph(text)
        pipeline._graph.give_code(functions or {})
        return pipeline

    def _load_graph(self, text: str | bytes) -> None:
        stored = self._graph.load(text.encode() if isinstance(text, str) else text)
        self._options = stored | self._options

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
        vars(self).update(_ADDED_MEMBERS | state)
        self._source_workers = Workers()
        self._start_unbuilt()
        if "_graph" in state:  # As the first release has pickled it.
            self._graph.load(state["_graph"].encode())

    def __copy__(self) -> Self:
        """It shares this pipeline's steps. `copy.deepcopy` makes one with a place of its own."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other
