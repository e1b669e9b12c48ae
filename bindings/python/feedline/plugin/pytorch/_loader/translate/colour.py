"""The transforms that change colours, blur and erase."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from feedline import fn, types
from feedline.plugin.pytorch._loader.translate.arguments import (
    coin,
    fill_values,
    numbers_of,
    pair_of,
    uniform,
)
from feedline.plugin.pytorch._loader.translate.branches import Edit, maybe
from feedline.plugin.pytorch._loader.translate.conversions import gray
from feedline.plugin.pytorch._loader.translate.picture import Picture
from feedline.plugin.pytorch._loader.translate.rules import class_name, require, rule

_JITTERS = ("brightness", "contrast", "saturation", "hue")


def on_levels(operator: Callable[..., Any], **args: Any) -> Edit:
    def edit(picture: Picture) -> Picture:
        picture = picture.levels()
        return picture.with_node(operator(picture.node, **args))

    return edit


@rule("ColorJitter", " ".join(_JITTERS))
def color_jitter(transform: Any, picture: Picture) -> Picture:
    ranges = {name: getattr(transform, name) for name in _JITTERS}
    return on_levels(fn.color_jitter, **ranges)(picture)


@rule("Grayscale", "num_output_channels")
def grayscale(transform: Any, picture: Picture) -> Picture:
    return gray(picture, transform.num_output_channels)


@rule("RandomGrayscale", "p")
def random_grayscale(transform: Any, picture: Picture) -> Picture:
    return maybe(transform.p, picture, lambda chosen: gray(chosen, chosen.kind.channels))


@rule("RandomInvert", "p")
def random_invert(transform: Any, picture: Picture) -> Picture:
    return maybe(transform.p, picture, on_levels(fn.invert))


@rule("RandomAutocontrast", "p")
def random_autocontrast(transform: Any, picture: Picture) -> Picture:
    return maybe(transform.p, picture, on_levels(fn.autocontrast))


@rule("RandomEqualize", "p")
def random_equalize(transform: Any, picture: Picture) -> Picture:
    return maybe(transform.p, picture, on_levels(fn.equalize))


@rule("RandomPosterize", "p bits")
def random_posterize(transform: Any, picture: Picture) -> Picture:
    return maybe(transform.p, picture, on_levels(fn.posterize, bits=transform.bits))


@rule("RandomSolarize", "p threshold")
def random_solarize(transform: Any, picture: Picture) -> Picture:
    return maybe(transform.p, picture, on_levels(fn.solarize, threshold=transform.threshold))


@rule("RandomAdjustSharpness", "p sharpness_factor")
def random_adjust_sharpness(transform: Any, picture: Picture) -> Picture:
    return maybe(transform.p, picture, on_levels(fn.sharpness, factor=transform.sharpness_factor))


@rule("v2.RandomChannelPermutation")
def random_channel_permutation(_transform: Any, picture: Picture) -> Picture:
    if picture.kind.channels == 1:
        return picture
    matrices = np.eye(3, dtype=np.float32)[list(itertools.permutations(range(3)))]
    matrix = types.Constant(matrices)[fn.random.choice(len(matrices))]
    picture = picture.settled()
    return picture.with_node(fn.coord_transform(picture.node, M=matrix, dtype=picture.kind.dtype))


@rule("v2.RandomPhotometricDistort", "p " + " ".join(_JITTERS))
def random_photometric_distort(transform: Any, picture: Picture) -> Picture:
    def factor(bounds: Any) -> Any:
        return fn.select(coin(transform.p), uniform(bounds), 1.0)

    contrast, is_early = factor(transform.contrast), coin(0.5)
    picture = on_levels(fn.adjust_brightness, factor=factor(transform.brightness))(picture)
    picture = on_levels(fn.adjust_contrast, factor=fn.select(is_early, contrast, 1.0))(picture)
    picture = on_levels(fn.adjust_saturation, factor=factor(transform.saturation))(picture)
    # The way through HSV changes levels even if the hue stays, so this one needs a branch.
    picture = maybe(transform.p, picture, on_levels(fn.adjust_hue, factor=uniform(transform.hue)))
    picture = on_levels(fn.adjust_contrast, factor=fn.select(is_early, 1.0, contrast))(picture)
    return maybe(transform.p, picture, lambda chosen: random_channel_permutation(None, chosen))


@rule("GaussianBlur", "kernel_size sigma")
def gaussian_blur(transform: Any, picture: Picture) -> Picture:
    picture, window = picture.movable(), pair_of(transform.kernel_size)[::-1]
    sigma = uniform(transform.sigma)
    return picture.with_node(fn.gaussian_blur(picture.node, sigma=sigma, window_size=window))


def _erased(picture: Picture, **args: Any) -> Picture:
    require(not picture.is_pillow, "it is given a Pillow image")
    require(args["mode"] == "const" or picture.kind.dtype != "uint8", "it puts noise into bytes")
    picture = picture.planar()
    return picture.with_node(fn.random_erasing(picture.node, **args))


@rule("RandomErasing", "p scale ratio _log_ratio value inplace")
def random_erasing(transform: Any, picture: Picture) -> Picture:
    is_v2 = class_name(transform).startswith("v2")
    args: dict[str, Any] = {"mode": "pixel"}
    if transform.value != (None if is_v2 else "random"):
        args = {"mode": "const", "fill_value": fill_values(transform.value, picture.kind)}
    ratio = numbers_of(transform._log_ratio.exp() if is_v2 else transform.ratio)
    scale = numbers_of(transform.scale)
    return _erased(picture, probability=transform.p, scale=scale, ratio=ratio, **args)


@rule(
    "timm.RandomErasing",
    """probability min_area max_area log_aspect_ratio min_count max_count num_splits mode
    rand_color per_pixel device""",
)
def timm_random_erasing(transform: Any, picture: Picture) -> Picture:
    return _erased(
        picture,
        probability=transform.probability,
        scale=(transform.min_area, transform.max_area),
        ratio=tuple(map(math.exp, transform.log_aspect_ratio)),
        mode="pixel" if transform.per_pixel else "rand" if transform.rand_color else "const",
        min_count=transform.min_count,
        max_count=transform.max_count,
    )
