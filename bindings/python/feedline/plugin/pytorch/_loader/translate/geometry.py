"""The transforms that resize, crop, pad and flip."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from feedline import fn, types
from feedline.plugin.pytorch._loader.translate.arguments import (
    coin,
    fill_of,
    filter_of,
    numbers_of,
    padding_of,
    pair_of,
    uniform,
)
from feedline.plugin.pytorch._loader.translate.branches import choose, maybe
from feedline.plugin.pytorch._loader.translate.picture import Picture
from feedline.plugin.pytorch._loader.translate.rules import class_name, require, rule

_RESAMPLING = "interpolation antialias"
_PADDING = "padding fill _fill padding_mode"


def resampling(
    transform: Any, picture: Picture, interpolation: Any = None
) -> tuple[Picture, dict[str, Any]]:
    """The picture as it must be resized, and the arguments that choose the transform's filter."""
    interpolation = transform.interpolation if interpolation is None else interpolation
    name, antialias = filter_of(interpolation), bool(getattr(transform, "antialias", True))
    if picture.is_pillow:
        return picture.movable(), {"interp_type": name}
    is_exact = getattr(interpolation, "value", interpolation) == "nearest-exact"
    like_pillow = antialias and (picture.kind.dtype != "uint8" or class_name(transform)[:2] != "v1")
    require(
        name == "linear" or is_exact or (name == "cubic" and like_pillow),
        "on tensors its filter is not Pillow's",
    )
    # A cubic filter overshoots, which floats keep and bytes cannot.
    picture = picture.settled() if name == "cubic" else picture.movable()
    return picture, {"interp_type": name, "antialias": antialias}


def resize_to(transform: Any, picture: Picture, **size: Any) -> Picture:
    picture, how = resampling(transform, picture)
    fixed = size.get("size")
    return picture.with_size(
        fn.resize(picture.node, **size, **how), fixed if type(fixed) is tuple else None
    )


def _real_extents(picture: Picture) -> Any:
    """The height and width as float64, so that sizes are rounded as Python rounds them."""
    return fn.cast(picture.extents(), dtype="float64")


def _doubles(value: Any) -> Any:
    return types.Constant(np.array(value, np.float64))


def resize_like(transform: Any, picture: Picture, size: Any, max_size: int | None) -> Picture:
    """Resizes by the rules of torchvision's `Resize`."""
    if size is None:
        return resize_to(transform, picture, resize_longer=max_size)
    if np.size(size) == 2:
        require(max_size is None, "it has both sides and a 'max_size'")
        return resize_to(transform, picture, size=pair_of(size))
    shorter = pair_of(size)[0]
    if max_size is None:
        return resize_to(transform, picture, resize_shorter=shorter)
    require(max_size > shorter, "its 'max_size' is too small")
    extents = picture.extents()
    wanted = extents * shorter // fn.reductions.min(extents)
    longer = fn.math.max(fn.reductions.max(wanted), max_size)
    return resize_to(transform, picture, size=wanted * max_size // longer)


@rule("Resize", f"size max_size {_RESAMPLING}")
def resize(transform: Any, picture: Picture) -> Picture:
    return resize_like(transform, picture, transform.size, transform.max_size)


@rule("v2.RandomResize", f"min_size max_size {_RESAMPLING}")
def random_resize(transform: Any, picture: Picture) -> Picture:
    shorter = fn.random.uniform(range=(transform.min_size, transform.max_size), dtype="int32")
    return resize_to(transform, picture, resize_shorter=shorter)


@rule("v2.RandomShortestSize", f"min_size max_size {_RESAMPLING}")
def random_shortest_size(transform: Any, picture: Picture) -> Picture:
    extents = _real_extents(picture)
    ratio = fn.random.uniform(values=transform.min_size) / fn.reductions.min(extents)
    if transform.max_size is not None:
        ratio = fn.math.min(ratio, transform.max_size / fn.reductions.max(extents))
    return resize_to(transform, picture, size=fn.math.floor(extents * ratio))


@rule("v2.ScaleJitter", f"target_size scale_range {_RESAMPLING}")
def scale_jitter(transform: Any, picture: Picture) -> Picture:
    extents = _real_extents(picture)
    fit = fn.reductions.min(_doubles(transform.target_size[::-1]) / extents)
    size = fn.math.floor(extents * fit * uniform(transform.scale_range))
    return resize_to(transform, picture, size=size)


@rule(
    "timm.ResizeKeepRatio",
    """size interpolation longest random_scale_prob random_scale_range random_scale_area
    random_aspect_prob random_aspect_range""",
)
def resize_keep_ratio(transform: Any, picture: Picture) -> Picture:
    require(not transform.random_scale_prob and not transform.random_aspect_prob, "it is random")
    extents, longest = _real_extents(picture), transform.longest
    ratios = extents / _doubles(transform.size)
    ratio = fn.reductions.max(ratios) * _doubles(longest)
    ratio = ratio + fn.reductions.min(ratios) * _doubles(1 - longest)
    return resize_to(transform, picture, size=fn.cast(extents / ratio, dtype="int32"))


@rule(
    "RandomResizedCrop timm.RandomResizedCropAndInterpolation",
    f"size scale ratio _log_ratio {_RESAMPLING}",
)
def random_resized_crop(transform: Any, picture: Picture) -> Picture:
    size, area, ratio = pair_of(transform.size), transform.scale, transform.ratio
    if hasattr(transform, "_log_ratio"):
        is_current = np.allclose(np.log(ratio), numbers_of(transform._log_ratio), atol=1e-5)
        require(is_current, "its 'ratio' was changed after it was made")

    def crop(interpolation: Any, picture: Picture) -> Picture:
        picture, how = resampling(transform, picture, interpolation)
        how |= {"random_area": numbers_of(area), "random_aspect_ratio": numbers_of(ratio)}
        return picture.with_size(fn.random_resized_crop(picture.node, size=size, **how), size)

    if isinstance(transform.interpolation, tuple | list):
        return choose(picture, [partial(crop, each) for each in transform.interpolation])
    return crop(transform.interpolation, picture)


def center_cropped(picture: Picture, size: Any, fill: tuple[float, ...] = (0,)) -> Picture:
    """Padding holds values, not levels. So a scaled picture is settled, unless it needs none."""
    size = pair_of(size)
    fits = picture.size is not None and min(np.subtract(picture.size, size)) >= 0
    keeps_zero = not any(picture.mean) and not any(fill)
    picture = picture.movable() if fits or keeps_zero else picture.settled()
    node = fn.crop(picture.node, crop=size, out_of_bounds_policy="pad", fill_values=fill)
    return picture.with_size(node, size)


@rule("CenterCrop", "size")
def center_crop(transform: Any, picture: Picture) -> Picture:
    return center_cropped(picture, transform.size)


@rule("timm.CenterCropOrPad", "size fill padding_mode")
def center_crop_or_pad(transform: Any, picture: Picture) -> Picture:
    require(transform.padding_mode == "constant", f"it pads by {transform.padding_mode!r}")
    return center_cropped(picture, transform.size, fill_of(transform, picture.kind))


def window(picture: Picture, start: Any, shape: Any, fill: Any) -> Any:
    """The node of a settled picture's window, which may reach outside it."""
    return fn.slice(
        picture.node,
        axes=(0, 1),
        start=start,
        shape=shape,
        out_of_bounds_policy="pad",
        fill_values=fill,
    )


def _mirror_padded(node: Any, axis: int, before: int, after: int, skip: int) -> Any:
    """`skip` is 1 if the pixel at the edge is not repeated."""

    def part(data: Any, *bounds: int | None) -> Any:
        return data[slice(*bounds)] if axis == 0 else data[:, slice(*bounds)]

    first = part(part(node, skip, skip + before), None, None, -1)
    last = part(node, -1 - skip, -1 - skip - after, -1)
    return fn.cat(first, node, last, axis=axis)


def _padded(transform: Any, picture: Picture, sides: tuple[int, int, int, int]) -> Picture:
    left, top, right, bottom = sides
    picture, mode, old = picture.settled(), transform.padding_mode, picture.size
    size = old and (old[0] + top + bottom, old[1] + left + right)
    shape = picture.extents() + np.array([top + bottom, left + right], np.int32)
    if mode == "constant":
        node = window(picture, (-top, -left), shape, fill_of(transform, picture.kind))
    elif mode == "edge":
        shift = (1, 0, -left, 0, 1, -top)
        node = fn.warp_affine(picture.node, matrix=shift, size=shape, interp_type="nn")
    else:
        require(mode in ("reflect", "symmetric"), f"it pads by {mode!r}")
        require(old and 0 <= min(sides) <= max(sides) < min(old), "it may mirror more than once")
        node = _mirror_padded(picture.node, 0, top, bottom, int(mode == "reflect"))
        node = _mirror_padded(node, 1, left, right, int(mode == "reflect"))
    return picture.with_size(node, size)


@rule("Pad", _PADDING)
def pad(transform: Any, picture: Picture) -> Picture:
    return _padded(transform, picture, padding_of(transform.padding))


@rule("RandomCrop", f"size pad_if_needed {_PADDING}")
def random_crop(transform: Any, picture: Picture) -> Picture:
    size = pair_of(transform.size)
    if transform.padding is not None and class_name(transform).startswith("v2"):
        left, right, top, bottom = transform.padding
        picture = _padded(transform, picture, (left, top, right, bottom))
    elif transform.padding is not None:
        picture = _padded(transform, picture, padding_of(transform.padding))
    picture = picture.settled() if transform.pad_if_needed else picture.movable()
    # Negative along a side that is too short, which `pad_if_needed` extends by as much at each end.
    room = picture.extents() - np.array(size, np.int32)
    chosen = fn.random.uniform(range=(0, 1), shape=2, dtype="float64")
    offset = fn.math.floor(chosen * (fn.math.abs(room) + 1))
    if transform.pad_if_needed:
        require(transform.padding_mode == "constant", f"it pads by {transform.padding_mode!r}")
        start = fn.cast(offset + fn.math.min(room, 0), dtype="int32")
        return picture.with_size(
            window(picture, start, size, fill_of(transform, picture.kind)), size
        )
    place = offset / fn.math.max(fn.math.abs(room), 1)
    node = fn.crop(picture.node, crop=size, crop_pos_y=place[0], crop_pos_x=place[1])
    return picture.with_size(node, size)


def _five_crops(picture: Picture, size: tuple[int, int]) -> tuple[Picture, ...]:
    picture, places = picture.movable(), ((0, 0), (0, 1), (1, 0), (1, 1), (0.5, 0.5))
    nodes = (fn.crop(picture.node, crop=size, crop_pos_y=y, crop_pos_x=x) for y, x in places)
    return tuple(picture.with_size(node, size) for node in nodes)


@rule("FiveCrop", "size")
def five_crop(transform: Any, picture: Picture) -> tuple[Picture, ...]:
    return _five_crops(picture, pair_of(transform.size))


@rule("TenCrop", "size vertical_flip")
def ten_crop(transform: Any, picture: Picture) -> tuple[Picture, ...]:
    picture, vertical = picture.movable(), int(transform.vertical_flip)
    flipped = picture.with_node(fn.flip(picture.node, horizontal=1 - vertical, vertical=vertical))
    return five_crop(transform, picture) + five_crop(transform, flipped)


@rule("v2.RandomZoomOut", "p fill _fill side_range")
def random_zoom_out(transform: Any, picture: Picture) -> Picture:
    def zoom_out(picture: Picture) -> Picture:
        place = {"paste_x": uniform((0, 1)), "paste_y": uniform((0, 1))}
        ratio, fill = uniform(transform.side_range), fill_of(transform, picture.kind)
        return picture.with_size(
            fn.paste(picture.node, ratio=ratio, fill_value=fill, **place), None
        )

    return maybe(transform.p, picture.settled(), zoom_out)


@rule("RandomHorizontalFlip", "p")
def random_horizontal_flip(transform: Any, picture: Picture) -> Picture:
    return replace(picture.movable(), mirror=coin(transform.p, "int32"))


@rule("RandomVerticalFlip", "p")
def random_vertical_flip(transform: Any, picture: Picture) -> Picture:
    picture, vertical = picture.movable(), coin(transform.p, "int32")
    return picture.with_node(fn.flip(picture.node, horizontal=0, vertical=vertical))
