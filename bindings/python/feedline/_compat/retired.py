"""What DALI has replaced with something of another form, made of today's operators."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

import feedline.fn as fn
from feedline._abi.errors import InvalidArgumentError

_Function = TypeVar("_Function", bound=Callable[..., Any])

_POLYGONS = 3  # Their place among the COCO reader's outputs.


def ssd_random_crop(
    images: Any, boxes: Any, labels: Any, /, *, num_attempts: int = 1, **args: Any
) -> tuple[Any, Any, Any]:
    """`random_bbox_crop` with the settings of the SSD paper, and `slice` of the images by it.

    The boxes are left, top, right and bottom, from 0 to 1. Returns the images, boxes and labels.
    """
    anchor, extents, boxes, labels = fn.random_bbox_crop(
        boxes,
        labels,
        aspect_ratio=(0.5, 2.0),
        thresholds=(0, 0.1, 0.3, 0.5, 0.7, 0.9),
        scaling=(0.3, 1.0),
        bbox_layout="xyXY",
        num_attempts=num_attempts,
        **args,
    )
    return fn.slice(images, anchor, extents), boxes, labels


def with_coco_masks(reader: _Function) -> _Function:
    """Adds the argument `masks`: `polygon_masks`, but counting coordinates instead of vertices."""

    @functools.wraps(reader)
    def read(*inputs: Any, masks: bool | None = None, **args: Any) -> Any:
        if not masks:
            return reader(*inputs, **args)
        if args.get("polygon_masks"):
            raise InvalidArgumentError("fn.readers.coco: give 'masks' or 'polygon_masks', not both")
        outputs = list(reader(*inputs, **args | {"polygon_masks": True}))
        outputs[_POLYGONS] *= np.array([1, 2, 2], np.int32)
        return tuple(outputs)

    return cast(_Function, read)
