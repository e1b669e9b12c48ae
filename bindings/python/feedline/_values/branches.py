"""The branch of a condition that calls of operators are in."""

from contextvars import ContextVar
from typing import Any, NamedTuple

from feedline._values.targets import Inputs, PerSample, Target, definition


class Branch(NamedTuple):
    when: Any  # True for its samples. It lacks those that are outside the branches around it.
    scope: Target | None


open_branch: ContextVar[Branch | None] = ContextVar("feedline.open_branch", default=None)


def scope_of(inputs: Inputs) -> Target | None:
    """The graph or debug body that a call on these inputs belongs to. An eager call has none."""
    graphs = (data._graph for data in inputs if isinstance(data, PerSample))
    return next(filter(None, graphs), definition.get())
