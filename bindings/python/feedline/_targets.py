"""Where a call of an operator goes: to a graph, to a debug body, or to the eager settings."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from feedline._args import Frozen

if TYPE_CHECKING:
    from feedline._definition import Definition

# A call's inputs and then its per-sample arguments, and a name for each of the latter.
Inputs: TypeAlias = tuple[Any, ...]
Names: TypeAlias = tuple[str | None, ...]


class Operator(NamedTuple):
    name: str
    random: bool = False
    reader: bool = False


class Target(Protocol):
    def apply(
        self, op: Operator, args: Frozen, sets: Sequence[Inputs], names: Names
    ) -> list[tuple[Any, ...]]:
        """The outputs for each set of inputs. All sets get the same random draws."""


# The pipeline whose function is running, if any.
definition: ContextVar["Definition | None"] = ContextVar("feedline.definition", default=None)
