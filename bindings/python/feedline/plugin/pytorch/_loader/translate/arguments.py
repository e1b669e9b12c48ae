"""Reads the attributes of transforms in all the ways in which they may be spelled."""

import sys
from typing import Any

import numpy as np
import torch

from feedline import fn
from feedline.plugin.pytorch._loader.translate.picture import Kind
from feedline.plugin.pytorch._loader.translate.rules import require

# By torchvision's names and Pillow's numbers.
_FILTERS: dict[object, str] = {"nearest": "nn", "nearest-exact": "nn", "bilinear": "linear"}
_FILTERS |= {"bicubic": "cubic", "lanczos": "lanczos3"}
_FILTERS |= {0: "nn", 1: "lanczos3", 2: "linear", 3: "cubic"}


def filter_of(interpolation: Any) -> Any:
    name = getattr(interpolation, "value", interpolation)
    require(name in _FILTERS, f"Feedline has no filter for {interpolation!r}")
    return _FILTERS[name]


def numbers_of(value: Any) -> tuple[float, ...]:
    return tuple(np.asarray(torch.as_tensor(value, dtype=torch.float64)).ravel().tolist())


def pair_of(size: Any) -> tuple[int, int]:
    height, width = np.broadcast_to(size, 2).tolist()
    require(type(height) is int and min(height, width) > 0, f"its size is {size!r}")
    return height, width


def padding_of(padding: Any) -> tuple[int, int, int, int]:
    """Left, top, right and bottom."""
    sides = np.ravel(padding).tolist()
    require(all(type(side) is int for side in sides), f"its padding is {padding!r}")
    left, top, right, bottom = sides * (4 // len(sides))
    return left, top, right, bottom


def python_type_of(kind: Kind) -> Any:
    if kind.form == "pillow":
        return sys.modules["PIL.Image"].Image
    return sys.modules["torchvision.tv_tensors"].Image if kind.form == "image" else torch.Tensor


def fill_values(fill: Any, kind: Kind) -> tuple[float, ...]:
    """A transform's `fill`, as a value for each channel."""
    values = np.broadcast_to(np.array(0 if fill is None else fill, np.float64), kind.channels)
    return tuple((values.astype(int) if kind.dtype == "uint8" else values).tolist())


def fill_of(transform: Any, kind: Kind) -> tuple[Any, ...]:
    if (by_type := getattr(transform, "_fill", None)) is None:
        return fill_values(transform.fill, kind)
    return fill_values(by_type.get(python_type_of(kind), by_type.get("others")), kind)


def uniform(bounds: Any) -> Any:
    low, high = numbers_of(bounds)
    return fn.random.uniform(range=(low, high))


def coin(probability: Any, dtype: str = "bool") -> Any:
    return fn.random.coin_flip(probability=float(probability), dtype=dtype)
