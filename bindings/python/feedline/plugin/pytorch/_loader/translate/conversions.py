"""The transforms that change an image's type or scale, and none of its geometry."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from feedline import fn
from feedline.plugin.pytorch._loader.translate.arguments import numbers_of, python_type_of
from feedline.plugin.pytorch._loader.translate.picture import Picture
from feedline.plugin.pytorch._loader.translate.rules import class_name, require, rule

_DTYPES = ("uint8", "float16", "bfloat16", "float32")


@dataclass(frozen=True)
class Convert:
    """A call of Pillow's `convert`, as a transform."""

    mode: str

    def __call__(self, image: Any) -> Any:
        return image.convert(self.mode)


def with_channels(picture: Picture, channels: int) -> Picture:
    """Repeats a gray image's channel, or keeps the first of three."""
    if channels == picture.kind.channels:
        return picture
    picture = picture.settled()
    node = picture.node
    node = node[:, :, :1] if channels == 1 else fn.cat(node, node, node, axis=2)
    return picture.with_node(node).with_kind(channels=channels)


def gray(picture: Picture, channels: int) -> Picture:
    require(channels in (1, 3), f"it gives {channels} channels")
    if picture.kind.channels == 3:
        picture = picture.levels()
        picture = picture.with_node(fn.adjust_saturation(picture.node, factor=0))
    return with_channels(picture, channels)


def as_dtype(picture: Picture, dtype: Any, scale: bool) -> Picture:
    require(not picture.is_pillow, "it is given a Pillow image")
    old, new = picture.kind.dtype, str(dtype).removeprefix("torch.")
    if old == new:
        return picture
    require(new in _DTYPES[1:], f"it converts {old} to {new}")
    picture = picture.with_kind(dtype=new)
    return picture.normalized(0, 255) if scale and old == "uint8" else picture


def as_tensor(picture: Picture) -> Picture:
    return picture.with_kind(form="tensor") if picture.is_pillow else picture


@rule("feedline.Convert", "mode")
def convert(transform: Convert, picture: Picture) -> Picture:
    require(picture.is_pillow and transform.mode in ("RGB", "L"), f"it gives {transform.mode!r}")
    picture = replace(picture, has_mode_of_file=False)
    return gray(picture, 1) if transform.mode == "L" else with_channels(picture, 3)


@rule("v2.RGB")
def to_rgb(_transform: Any, picture: Picture) -> Picture:
    return with_channels(picture, 3)


@rule("v2.Identity nn.Identity")
def identity(_transform: Any, picture: Picture) -> Picture:
    return picture


@rule("ToTensor timm.MaybeToTensor")
def to_tensor(transform: Any, picture: Picture) -> Picture:
    if picture.is_pillow:
        return as_dtype(as_tensor(picture), torch.get_default_dtype(), scale=True)
    require(class_name(transform) != "v1.ToTensor", "it is given a tensor")
    return picture


@rule("PILToTensor timm.MaybePILToTensor")
def pil_to_tensor(transform: Any, picture: Picture) -> Picture:
    require(picture.is_pillow or class_name(transform) != "v1.PILToTensor", "it is given a tensor")
    return as_tensor(picture)


@rule("v2.ToImage")
def to_image(_transform: Any, picture: Picture) -> Picture:
    return picture.with_kind(form="image")


@rule("v2.ToPureTensor")
def to_pure_tensor(_transform: Any, picture: Picture) -> Picture:
    return picture if picture.is_pillow else picture.with_kind(form="tensor")


@rule("ToPILImage", "mode")
def to_pil_image(transform: Any, picture: Picture) -> Picture:
    require(not picture.is_pillow, "it is given a Pillow image")
    require(transform.mode in (None, picture.kind.mode), f"it gives {transform.mode!r}")
    return picture.levels().with_kind(form="pillow")


@rule("ConvertImageDtype", "dtype")
def convert_image_dtype(transform: Any, picture: Picture) -> Picture:
    if class_name(transform).startswith("v1") and picture.kind.form == "image":
        picture = picture.with_kind(form="tensor")
    return as_dtype(picture, transform.dtype, scale=True)


@rule("v2.ToDtype", "dtype scale")
def to_dtype(transform: Any, picture: Picture) -> Picture:
    dtype = transform.dtype
    if isinstance(dtype, dict):
        own = python_type_of(picture.kind)
        dtype = dtype[own if own in dtype else "others"]
    if picture.is_pillow or dtype is None:
        return picture
    return as_dtype(picture, dtype, transform.scale)


def normalized(picture: Picture, mean: Any, std: Any) -> Picture:
    mean, std = numbers_of(mean), numbers_of(std)
    require(picture.kind.dtype != "uint8", "it is not given floats")
    require({len(mean), len(std)} <= {1, picture.kind.channels}, "it has other channels")
    require(all(std), "its deviation is 0")
    return picture.normalized(mean, std)


@rule("Normalize", "mean std inplace")
def normalize(transform: Any, picture: Picture) -> Picture:
    return normalized(picture, transform.mean, transform.std)
