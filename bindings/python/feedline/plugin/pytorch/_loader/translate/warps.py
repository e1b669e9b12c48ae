"""The transforms that rotate and shear."""

import math
from typing import Any

from feedline import fn
from feedline.plugin.pytorch._loader.translate.arguments import fill_of, filter_of, uniform
from feedline.plugin.pytorch._loader.translate.picture import Picture
from feedline.plugin.pytorch._loader.translate.rules import require, rule

_ATTRIBUTES = "degrees interpolation center fill _fill"


def _of_degrees(function: str, degrees: Any) -> Any:
    library = math if isinstance(degrees, int | float) else fn.math
    return getattr(library, function)(degrees * (math.pi / 180))


def inverse_matrix(center: Any, angle: Any, shift: Any, scale: Any, shear: Any) -> list[Any]:
    """From the output to the input, by rows, for the arguments of torchvision's `affine`.

    Pairs have x first. Each value is a number or a node.
    """
    slant, stretch = _of_degrees("tan", shear[0]), _of_degrees("cos", shear[1]) * scale
    cos = _of_degrees("cos", angle - shear[1]) / stretch
    sin = _of_degrees("sin", angle - shear[1]) / stretch
    upper = (
        _of_degrees("cos", angle) / scale - sin * slant,
        cos * slant + _of_degrees("sin", angle) / scale,
    )
    x, y = center[0] + shift[0], center[1] + shift[1]
    rows = zip((upper, (-sin, cos)), center, strict=True)
    return [value for (a, b), middle in rows for value in (a, b, middle - a * x - b * y)]


def warped(picture: Picture, matrix: Any, interpolation: Any, fill: Any) -> Picture:
    """The picture must be settled."""
    name, node = filter_of(interpolation), picture.node
    if name == "nn":
        return picture.with_node(
            fn.warp_affine(node, matrix=matrix, interp_type="nn", fill_value=fill)
        )
    require(name == "linear" and picture.is_pillow, "Feedline's warps lack its filter")
    # Pillow does not blend the edge with the fill: a pixel is either inside or outside.
    inside = fn.warp_affine(fn.ones_like(node), matrix=matrix, interp_type="nn", fill_value=0)
    outside = fn.warp_affine(fn.zeros_like(node), matrix=matrix, interp_type="nn", fill_value=fill)
    return picture.with_node(fn.warp_affine(node, matrix=matrix) * inside + outside)


def _affine(transform: Any, picture: Picture, *motion: Any) -> Picture:
    picture, center = picture.settled(), transform.center
    if center is None:
        middle = picture.extents() * 0.5
        center = middle[1], middle[0]
    matrix = fn.stack(*inverse_matrix(center, *motion))
    return warped(picture, matrix, transform.interpolation, fill_of(transform, picture.kind))


@rule("RandomRotation", f"expand {_ATTRIBUTES}")
def random_rotation(transform: Any, picture: Picture) -> Picture:
    angle = uniform(transform.degrees)
    if not transform.expand:
        return _affine(transform, picture, -angle, (0, 0), 1, (0, 0))
    require(filter_of(transform.interpolation) == "nn", "it both expands and blends")
    require(transform.center is None, "it expands about a centre of its own")
    picture, fill = picture.settled(), fill_of(transform, picture.kind)
    return picture.with_size(
        fn.rotate(picture.node, angle=angle, interp_type="nn", fill_value=fill), None
    )


@rule("RandomAffine", f"translate scale shear {_ATTRIBUTES}")
def random_affine(transform: Any, picture: Picture) -> Picture:
    shift: Any = (0, 0)
    if transform.translate is not None:
        extents, (x, y) = picture.extents(), transform.translate
        shares = (uniform((-x, x)) * extents[1], uniform((-y, y)) * extents[0])
        shift = [fn.cast(share, dtype="int32") for share in shares]
    scale = 1 if transform.scale is None else uniform(transform.scale)
    ranges = transform.shear or ()
    shear = [uniform(bounds) if bounds else 0 for bounds in (ranges[:2], ranges[2:])]
    return _affine(transform, picture, uniform(transform.degrees), shift, scale, shear)
