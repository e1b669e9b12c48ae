"""Draws and look-ups that work alike in a graph, in debug mode and in eager calls."""

from typing import Any

import numpy as np

from feedline import fn
from feedline._values.branches import scope_of
from feedline._values.call import constant
from feedline._values.operand import Operand, Slicer


def sized_like(data: Any) -> dict[str, Any]:
    """The arguments that an operator without inputs needs to go with `data`."""
    return {"batch_size": len(data)} if scope_of((data,)) is None else {}


def repeated(values: Any, like: Any, **args: Any) -> Any:
    return constant(np.asarray(values), **args, **sized_like(like))


def item(values: Any, *index: Any) -> Any:
    """Indexes within each sample of data, or else a plain sequence."""
    return Slicer(values)[index] if isinstance(values, Operand) else np.asarray(values)[index]


def look_up(table: Any, index: Any, **args: Any) -> Any:
    """For each sample, the entry at its own index."""
    return item(repeated(table, index, **args), index)


def fractions(count: int, seed: int | None, like: Any) -> Any:
    """`count` numbers from 0 to below 1 for each sample. A recipe takes all its draws from one
    such node, as nodes with the same seed would draw alike."""
    size = sized_like(like)
    return fn.random.uniform(range=(0, 1), shape=count, dtype="float64", seed=seed, **size)


def below(limit: int, fraction: Any) -> Any:
    """Whole numbers from 0, all equally likely."""
    return fn.cast(fn.math.floor(fraction * limit), dtype="int32")
