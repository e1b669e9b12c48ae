"""How a pipeline gets its graph."""

from collections.abc import Callable
from contextvars import Token
from typing import Any, Self

from feedline._abi.errors import InvalidArgumentError
from feedline._define.conditionals.converting import with_conditionals
from feedline._define.graph import Graph, Pickled
from feedline._pipeline.facts import Facts
from feedline._values.targets import Target, definition


class Defining(Facts):
    _graph: Graph
    _pickled_graph: Pickled | None  # Until its first use in this process.
    _has_conditionals: bool
    _outer: list[Token[Target | None]]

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
