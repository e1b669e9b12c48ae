"""Samples of different shapes as one array of values, with what tells them apart."""

import math
from collections.abc import Sequence

import numpy as np

from feedline._abi.dtypes import Array
from feedline._abi.errors import InvalidArgumentError
from feedline._values.batch import Batch


def joined_shape(batch: Batch, levels: int, count: int) -> list[int]:
    """The shape of the first `count` samples end to end, with their first `levels` axes as one."""
    if batch.ndim() < levels:
        raise InvalidArgumentError(
            f"the samples have {batch.ndim()} axes, expected at least {levels}"
        )
    shapes = batch.shape()
    # A sample with no rows, such as an image's boxes if it has none, may have any other extents.
    inner = {shape[levels:] for shape in shapes if 0 not in shape[:levels]}
    if len(inner) > 1:
        raise InvalidArgumentError(
            f"the samples differ after axis {levels - 1}, where they have {sorted(inner)[:2]}"
        )
    rest = inner.pop() if inner else shapes[0][levels:] if shapes else [0] * (batch.ndim() - levels)
    return [sum(math.prod(shape[:levels]) for shape in shapes[:count]), *rest]


def places_in(shapes: Sequence[Sequence[int]]) -> Array:
    """A row for each element of samples with these shapes: its sample, then its indices there."""
    places = [np.argwhere(np.ones((1, *shape), bool)) for shape in shapes]
    for sample, rows in enumerate(places):
        rows[:, 0] = sample
    return np.concatenate(places) if places else np.empty((0, 2), np.int64)
