"""Where a call of an operator goes: to a graph, to a debug body, or to the eager settings."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeAlias

from feedline._abi.args import Frozen

# A call's inputs and then its per-sample arguments, and a name for each of the latter.
Inputs: TypeAlias = tuple[Any, ...]
Names: TypeAlias = tuple[str | None, ...]


class Operator(NamedTuple):
    name: str
    random: bool = False
    reader: bool = False
    outputs: tuple[str, ...] = ()  # Their names, if there may be several and each has its own.
    # For each of the last outputs, what it needs: an input's number, a flag, "argument!=choice",
    # or one of "argument|argument".
    only_if: tuple[str | int, ...] = ()

    def outputs_given(self, num_inputs: int, args: Mapping[str, Any]) -> tuple[str, ...]:
        def holds(needs: str | int) -> bool:
            if isinstance(needs, int):
                return needs < num_inputs
            if "|" in needs:
                return any(args.get(name) is not None for name in needs.split("|"))
            name, _, choice = needs.partition("!=")
            if choice == "false":
                return args.get(name) is None or bool(args[name])
            if choice:
                return str(args.get(name)).lower() != choice
            return bool(args.get(name)) and args[name] != "none"  # DALI's word for one flag.

        always = len(self.outputs) - len(self.only_if)
        return self.outputs[:always] + tuple(
            name
            for name, needs in zip(self.outputs[always:], self.only_if, strict=True)
            if holds(needs)
        )


class Target(Protocol):
    def apply(
        self, op: Operator, args: Frozen, sets: Sequence[Inputs], names: Names
    ) -> list[tuple[Any, ...]]:
        """The outputs for each set of inputs. All sets get the same random draws."""

    def advise(self, count: int, advice: str) -> None:
        """Adds advice to any later error of the latest `count` nodes."""


class PerSample:
    """Data with a value for each sample. It is the base of nodes and batches."""

    __slots__ = ()
    _graph: Target | None = None  # The graph that a node belongs to.


# The pipeline whose function is running, if any.
definition: ContextVar[Target | None] = ContextVar("feedline.definition", default=None)

_eager_target: Callable[[], Target]


def set_eager_target(getter: Callable[[], Target]) -> None:
    """Says where calls go outside any pipeline's function. That target is made of batches, and so
    cannot be imported here."""
    global _eager_target
    _eager_target = getter


def target_of(inputs: Inputs) -> Target:
    for data in inputs:
        if isinstance(data, PerSample) and data._graph is not None:
            return data._graph
    return definition.get() or _eager_target()
