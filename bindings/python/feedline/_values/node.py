"""What an operator gives while a graph is being defined."""

from typing import Any, NoReturn

from feedline._abi.errors import WrongTypeError
from feedline._values.operand import Symbolic
from feedline._values.targets import Target


class DataNode(Symbolic):
    """One output of a node. It stands for the batch that the node gives at each step."""

    __module__ = "feedline.data_node"
    __slots__ = ("_graph", "_value", "name")
    _operand_kind = "node"

    def __init__(self, graph: Target, value: int, name: str) -> None:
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
