"""Nodes that are made before their pipeline, and join each graph that comes to use them.

Outside a pipeline's definition an operator runs at once if it has data or a `batch_size`. A call
that has neither could not run, so it is noted instead, and so is any call on its outputs.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

from feedline import _native
from feedline._abi.args import Frozen, make_args
from feedline._abi.errors import WrongTypeError
from feedline._arrays.exports import host_array_of
from feedline._define.devices import devices_of
from feedline._define.locations import users_line
from feedline._values.inputs import is_scalar
from feedline._values.node import DataNode
from feedline._values.operand import Operand
from feedline._values.targets import Inputs, Names, Operator, Target

_numbers = itertools.count()
_ADVICE = "to run at once, an operator with no input needs batch_size"


class Call:
    def __init__(self, inputs: Inputs, add_to: Callable[[Target], Iterable[DataNode]]) -> None:
        self.inputs = inputs
        self.add_to = add_to  # It makes the call's nodes in a graph, and returns all outputs.
        self.line, self.number = users_line(), next(_numbers)


class DetachedNode(DataNode):
    """An output of a call that was made before its pipeline. `_value` is the output's number."""

    __slots__ = ("_call",)

    def __init__(self, call: Call, output: int, name: str, device: str) -> None:
        super().__init__(None, output, name, device)
        self._call = call

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise WrongTypeError(f"'{self.name}' is a node for a graph, and has no values; {_ADVICE}")

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a node for a graph has no attribute '{name}'; {_ADVICE}")


def new_name(op: str) -> str:
    """A name that no other node of any graph has."""
    return f"{op}@{next(_numbers)}"


def needs_graph(sets: Sequence[Inputs]) -> bool:
    """Whether a call on these inputs cannot run now.

    It has plain loops, as each eager call on an array asks, and a generator costs a microsecond.
    """
    for inputs in sets:
        for data in inputs:
            if isinstance(data, DetachedNode):
                return True
    for data in sets[0]:  # noqa: SIM110
        if not is_scalar(data):
            return False
    return True


def _kept(data: Any) -> Any:
    """An array is taken as it is now, as a graph would take it."""
    if isinstance(data, DataNode):
        return data
    if isinstance(data, Operand):
        raise WrongTypeError(f"one input is a batch, and another a node for a graph; {_ADVICE}")
    return host_array_of(data).copy()


def _count_outputs(op: Operator, args: Frozen, names: Names) -> int:
    """The library checks the call too, in a graph that is thrown away."""
    graph = _native.fdl_graph_create(make_args(()))
    (any_value,) = _native.fdl_graph_add(graph, "constant", make_args((("idata", 0),)), ((), ()))
    values = (any_value,) * len(names)
    return len(_native.fdl_graph_add(graph, op.name, make_args(args), (values, names)))


def note_call(
    op: Operator, args: Frozen, sets: Sequence[Inputs], names: Names
) -> list[tuple[Any, ...]]:
    """The outputs for each set of inputs."""
    count = _count_outputs(op, args, names)
    kept = [tuple(map(_kept, inputs)) for inputs in sets]
    call = Call(
        tuple(itertools.chain(*kept)),
        lambda graph: itertools.chain(*graph.apply(op, args, kept, names)),
    )
    name = dict(args).get("name") or op.name
    return [
        tuple(
            DetachedNode(call, i * count + k, name, device)
            for k, device in enumerate(devices_of(op, args, inputs, names, count))
        )
        for i, inputs in enumerate(kept)
    ]


def _calls_of(values: Iterable[Any]) -> Iterator[Call]:
    return (data._call for data in values if isinstance(data, DetachedNode))


def calls_behind(values: Iterable[Any], is_known: Callable[[Call], bool]) -> list[Call]:
    """The new calls that the values depend on, in the program's order, which decides the draws."""
    found, waiting = set(), list(_calls_of(values))
    while waiting:
        call = waiting.pop()
        if call not in found and not is_known(call):
            found.add(call)
            waiting += _calls_of(call.inputs)
    return sorted(found, key=lambda call: call.number)
