"""What an operator gives while a graph is being defined."""

from typing import Any, NoReturn, Self

from feedline._abi.errors import WrongTypeError
from feedline._abi.library import gpu_count
from feedline._values.operand import Symbolic
from feedline._values.targets import Target


class DataNode(Symbolic):
    """One output of a node. It stands for the batch that the node gives at each step."""

    __module__ = "feedline.data_node"
    __slots__ = ("_device", "_graph", "_input_name", "_value", "name")
    _operand_kind = "node"

    # DALI's nodes have these where they are known before a step has run. Here they never are.
    dtype = layout = ndim = None

    def __init__(self, graph: Target | None, value: int, name: str, device: str) -> None:
        self._graph = graph
        self._value = value
        self._device = device
        self._input_name = name  # By which `feed_input` knows it.
        self.name = name

    @property
    def device(self) -> str:
        """Where its batches will be: "cpu" or "gpu". Under device="auto", this initializes CUDA."""
        if self._device == "auto":
            return "gpu" if gpu_count() else "cpu"
        return self._device

    def _moved_to(self, device: str) -> Self:
        moved = super()._moved_to(device)
        moved._input_name = self._input_name
        return moved

    def __iter__(self) -> NoReturn:
        raise WrongTypeError(f"'{self.name}' gives one output here, which cannot be unpacked")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise WrongTypeError(
            f"'{self.name}' has no values while the graph is defined; pipeline_def(debug=True) "
            "runs the function on real batches"
        )

    def __repr__(self) -> str:
        return f"DataNode({self.name!r})"
