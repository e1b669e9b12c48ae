"""Describes the features that `fn.readers.tfrecord` reads, as TensorFlow and DALI do.

features = {
    "image/encoded": FixedLenFeature((), string, ""),
    "image/class/label": FixedLenFeature([1], int64, -1),
    "image/object/bbox/xmin": VarLenFeature(float32),
}
inputs = fn.readers.tfrecord(path="train-*", features=features)
files = inputs["image/encoded"]
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline._abi.errors import InvalidArgumentError

__all__ = ["Feature", "FixedLenFeature", "VarLenFeature", "float32", "int64", "string"]

string = "string"
int64 = "int64"
float32 = "float32"


@dataclass(frozen=True)
class Feature:
    """A feature to read. Its text is what follows the name and the colon in `features`."""

    text: str

    def __str__(self) -> str:
        return self.text


def _type_and_shape(dtype: Any, shape: Sequence[int]) -> str:
    # The types of TensorFlow and NumPy have these names too.
    name = getattr(dtype, "__name__", None) or getattr(dtype, "name", dtype)
    if name not in (string, int64, float32):
        raise InvalidArgumentError(
            f"a feature's dtype is {dtype!r}, expected tfrecord.string, int64 or float32"
        )
    return f"{name}{[operator.index(side) for side in shape]}"


def FixedLenFeature(shape: Sequence[int], dtype: Any, default_value: Any = None) -> Feature:
    """A feature of one shape. A record that lacks it gets the default, or else is a bad sample."""
    text = _type_and_shape(dtype, shape)
    if default_value is None:
        return Feature(text)
    values = [v.decode() if isinstance(v, bytes) else v for v in np.ravel(default_value).tolist()]
    if text.startswith(string):
        if len(set(values)) > 1:
            raise InvalidArgumentError(
                f"a feature's default is {default_value!r}, expected one string for all its places"
            )
        values = values[:1]
    if text.startswith(int64):
        values = [int(v) if isinstance(v, (bool, float)) and v % 1 == 0 else v for v in values]
    return Feature(f"{text}={','.join(map(str, values))}")


def VarLenFeature(*args: Any, **named: Any) -> Feature:
    """`VarLenFeature([partial_shape,] dtype[, default_value])`: a list of any length.

    Its rows have `partial_shape`. A record that lacks it gives no rows, so as in DALI the default
    is never used.
    """
    if args and isinstance(args[0], (list, tuple)):
        args, named = args[1:], named | {"partial_shape": args[0]}

    def bind(dtype: Any, default_value: Any = None, partial_shape: Sequence[int] = ()) -> Feature:
        return Feature(_type_and_shape(dtype, [-1, *partial_shape]))

    return bind(*args, **named)
