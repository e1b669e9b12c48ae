"""What the `transforms()` of torchvision's pretrained weights give."""

from typing import Any

import torch

from feedline.plugin.pytorch._loader.translate.conversions import as_dtype, normalized
from feedline.plugin.pytorch._loader.translate.geometry import center_cropped, resize_like
from feedline.plugin.pytorch._loader.translate.picture import Picture
from feedline.plugin.pytorch._loader.translate.rules import rule

_ATTRIBUTES = "resize_size mean std interpolation antialias"


@rule("v1.ObjectDetection")
def object_detection(_transform: Any, picture: Picture) -> Picture:
    return as_dtype(picture.with_kind(form="tensor"), torch.float32, scale=True)


@rule("v1.ImageClassification", f"crop_size {_ATTRIBUTES}")
def image_classification(transform: Any, picture: Picture) -> Picture:
    picture = resize_like(transform, picture, transform.resize_size, None)
    picture = object_detection(transform, center_cropped(picture, transform.crop_size))
    return normalized(picture, transform.mean, transform.std)


@rule("v1.SemanticSegmentation", _ATTRIBUTES)
def semantic_segmentation(transform: Any, picture: Picture) -> Picture:
    if transform.resize_size is not None:
        picture = resize_like(transform, picture, transform.resize_size, None)
    return normalized(object_detection(transform, picture), transform.mean, transform.std)
