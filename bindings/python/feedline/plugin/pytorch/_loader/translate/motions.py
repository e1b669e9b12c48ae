"""How a transform has moved an image: noted in a worker, and then carried out by the graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from feedline import fn
from feedline.plugin.pytorch._loader.translate.arguments import (
    fill_values,
    filter_of,
    padding_of,
    pair_of,
)
from feedline.plugin.pytorch._loader.translate.branches import either
from feedline.plugin.pytorch._loader.translate.geometry import resampling, window
from feedline.plugin.pytorch._loader.translate.picture import Kind, Picture
from feedline.plugin.pytorch._loader.translate.rules import Untranslatable, require
from feedline.plugin.pytorch._loader.translate.warps import inverse_matrix, warped

# Each motion is fed this many numbers for a sample, after one that says whether it has happened.
LENGTHS = {"happen": 0, "window": 7, "resize": 2, "flip": 2, "warp": 9}


class Motion(NamedTuple):
    """A motion that a transform may make, and the input that is fed its numbers."""

    kind: str
    input: str

    def fed(self) -> Any:
        return fn.external_source(name=self.input, dtype="float32", ndim=1)


class _Bilinear:
    interpolation = "bilinear"


def filtering_of(transform: Any) -> Any:
    """What the graph resamples like. A transform that names no filter gets the default one."""
    return transform if hasattr(transform, "interpolation") else _Bilinear


def carry_out(motion: Motion, transform: Any, picture: Picture) -> Picture:
    numbers, channels = motion.fed(), picture.kind.channels
    if motion.kind == "flip":
        picture, flags = picture.movable(), fn.cast(numbers, dtype="int32")
        return picture.with_node(fn.flip(picture.node, horizontal=flags[1], vertical=flags[2]))

    def move(picture: Picture) -> Picture:
        if motion.kind == "resize":
            picture, how = resampling(filtering_of(transform), picture)
            return picture.with_node(fn.resize(picture.node, size=numbers[1:], **how))
        fill = numbers[-3:][:channels]
        if motion.kind == "warp":
            return warped(picture, numbers[1:7], transform.interpolation, fill)
        whole = fn.cast(numbers, dtype="int32")
        return picture.with_node(window(picture, whole[1:3], whole[3:5], fill))

    picture = picture if motion.kind == "resize" else picture.settled()
    return replace(either(numbers[0] != 0, picture, move), size=None)


def _resized(old: tuple[int, int], size: Any, max_size: int | None) -> tuple[int, int]:
    if size is not None and np.size(size) == 2:
        return pair_of(size)
    shorter, longer = sorted(old)
    if size is not None:
        wanted = pair_of(size)[0]
        shorter, longer = wanted, wanted * longer // shorter
    if max_size is not None and (size is None or longer > max_size):
        shorter, longer = max_size * shorter // longer, max_size
    return (longer, shorter) if old[1] <= old[0] else (shorter, longer)


class Recorder:
    """Takes the place of torchvision's functions on an image, with their names and arguments."""

    FUNCTIONS = (
        "horizontal_flip",
        "vertical_flip",
        "crop",
        "center_crop",
        "pad",
        "resize",
        "resized_crop",
        "rotate",
        "affine",
    )

    def __init__(
        self, transform: Any, motions: Sequence[Motion], kind: Kind, size: tuple[int, int]
    ) -> None:
        self.size = size
        self.numbers: dict[str, tuple[float, ...]] = {}
        self._filtering, self._left, self._kind = filtering_of(transform), iter(motions), kind

    def _note(self, kind: str, *numbers: float) -> None:
        motion = next((motion for motion in self._left if motion.kind == kind), None)
        if motion is None:
            raise Untranslatable(f"it makes an unforeseen {kind}")
        self.numbers[motion.input] = (1, *numbers)

    def _fill(self, fill: Any) -> tuple[float, ...]:
        return (fill_values(fill, self._kind) * 3)[:3]

    def _check_filter(self, interpolation: Any, antialias: bool | None = None) -> None:
        own = self._filtering.interpolation
        require(
            interpolation is own or filter_of(interpolation) == filter_of(own) != "nn",
            "its filter varies",
        )
        if antialias is not None and self._kind.form != "pillow":
            require(
                antialias == bool(getattr(self._filtering, "antialias", True)), "its filter varies"
            )

    def horizontal_flip(self) -> None:
        self._note("flip", 1, 0)

    def vertical_flip(self) -> None:
        self._note("flip", 0, 1)

    def _window(self, top: int, left: int, height: int, width: int, fill: Any) -> None:
        self._note("window", top, left, height, width, *self._fill(fill))
        self.size = height, width

    def crop(self, top: int, left: int, height: int, width: int) -> None:
        self._window(top, left, height, width, 0)

    def center_crop(self, output_size: Any) -> None:
        height, width = pair_of(output_size)
        rooms = self.size[0] - height, self.size[1] - width
        top, left = (round(room / 2) if room >= 0 else -(-room // 2) for room in rooms)
        self.crop(top, left, height, width)

    def pad(self, padding: Any, fill: Any = None, padding_mode: str = "constant") -> None:
        require(padding_mode == "constant", f"it pads by {padding_mode!r}")
        left, top, right, bottom = padding_of(padding)
        self._window(-top, -left, self.size[0] + top + bottom, self.size[1] + left + right, fill)

    def resize(
        self,
        size: Any,
        interpolation: Any = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        self._check_filter(interpolation, bool(antialias))
        self.size = _resized(self.size, size, max_size)
        self._note("resize", *self.size)

    def resized_crop(
        self, top: int, left: int, height: int, width: int, size: Any, **how: Any
    ) -> None:
        self.crop(top, left, height, width)
        self.resize(size, **how)

    def affine(
        self,
        angle: float,
        translate: Any,
        scale: float,
        shear: Any,
        interpolation: Any = "nearest",
        fill: Any = None,
        center: Any = None,
    ) -> None:
        self._check_filter(interpolation)
        center = center or (self.size[1] / 2, self.size[0] / 2)
        self._note(
            "warp", *inverse_matrix(center, angle, translate, scale, shear), *self._fill(fill)
        )

    def rotate(self, angle: float, expand: bool = False, **how: Any) -> None:
        require(not expand, "it expands")
        self.affine(-angle, (0, 0), 1, (0, 0), **how)
