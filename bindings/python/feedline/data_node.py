"""What an operator gives while a graph is being defined."""

from typing import TYPE_CHECKING, Any, NoReturn

from feedline._errors import WrongTypeError
from feedline._operand import Symbolic

if TYPE_CHECKING:
    from feedline._graph import Graph

__all__ = ["DataNode"]


class DataNode(Symbolic):
    """One output of a node. It stands for the batch that the node gives at each step."""

    __slots__ = ("_graph", "_value", "name")
    _operand_kind = "node"

    def __init__(self, graph: "Graph", value: int, name: str) -> None:
        self._graph = graph
        self._value = value
        self.name = name

    def __iter__(self) -> NoReturn:
        raise WrongTypeError(f"'{self.name}' gives one output here, which cannot be unpacked")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise WrongTypeError(
            f"'{self.name}' has no values while the graph is defined; pipeline_def(debug=True) "
            "runs the function on real batches"
        )

    def __repr__(self) -> str:
        return f"DataNode({self.name!r})"
