"""Transforms of an image together with its boxes, masks and other targets.

The targets are small, and torchvision has many rules for them. So its own code transforms them, in
the worker, beside a stand-in that has the image's size but no pixels. What it does to the stand-in
is noted and fed to the graph, which does the same to the image.
"""

import copy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from feedline.plugin.pytorch._loader.structures import leaves_of
from feedline.plugin.pytorch._loader.translate.arguments import python_type_of
from feedline.plugin.pytorch._loader.translate.branches import either
from feedline.plugin.pytorch._loader.translate.containers import CONTAINERS
from feedline.plugin.pytorch._loader.translate.interpreter import interpret
from feedline.plugin.pytorch._loader.translate.motions import Motion, Recorder, carry_out
from feedline.plugin.pytorch._loader.translate.picture import Kind, Picture, Symbol
from feedline.plugin.pytorch._loader.translate.program import Step
from feedline.plugin.pytorch._loader.translate.rules import (
    Untranslatable,
    check_attributes,
    class_name,
    require,
    title_of,
)
from feedline.plugin.pytorch._loader.translate.stand_ins import record
from feedline.plugin.pytorch._loader.translate.translation import (
    SURPRISES,
    NeedsWorkers,
    Translation,
    reason_of,
)
from feedline.plugin.pytorch._loader.translate.user_steps import as_given


def _v2(names: str) -> list[str]:
    return [f"v2.{name}" for name in names.split()]


# The motions that each may make, in their order.
_MOTIONS = {
    name: motions.split()
    for motions, names in {
        "": "SanitizeBoundingBoxes SanitizeKeyPoints ClampBoundingBoxes ClampKeyPoints "
        "ConvertBoundingBoxFormat SetClampingMode",
        "flip": "RandomHorizontalFlip RandomVerticalFlip",
        "resize": "Resize RandomResize RandomShortestSize ScaleJitter",
        "window": "CenterCrop Pad RandomZoomOut RandomIoUCrop",
        "window window": "RandomCrop",
        "window resize": "RandomResizedCrop",
        "warp": "RandomRotation RandomAffine",
    }.items()
    for name in _v2(names)
}
_MOTIONS_OF_UNKNOWN = ("window", "resize", "window", "flip")
_POLICIES = _v2("RandAugment TrivialAugmentWide AutoAugment AugMix")
_CONVERSIONS = _v2("ToImage PILToTensor ToTensor ToPILImage ToDtype ConvertImageDtype ToPureTensor")


@dataclass
class Sample:
    """A sample on its way through the transforms."""

    size: tuple[int, int]
    targets: tuple[Any, ...]
    numbers: dict[str, tuple[float, ...]]  # For the inputs of the motions that have happened.


class _Node:
    def run(self, sample: Sample) -> None:
        raise NotImplementedError


@dataclass
class _InTurn(_Node):
    nodes: list[_Node]
    probability: float = 1

    def run(self, sample: Sample) -> None:
        if self.probability >= 1 or torch.rand(1) < self.probability:
            for node in self.nodes:
                node.run(sample)


@dataclass
class _OneOf(_Node):
    nodes: list[_Node]
    weights: list[float]

    def run(self, sample: Sample) -> None:
        self.nodes[int(torch.multinomial(torch.tensor(self.weights), 1))].run(sample)


@dataclass
class _OfPixels(_Node):
    """The graph does it all. Here it is only noted, if not every sample gets it."""

    happening: Motion | None

    def run(self, sample: Sample) -> None:
        if self.happening is not None:
            sample.numbers[self.happening.input] = (1,)


@dataclass
class _Conversion(_OfPixels):
    """It may convert the targets too, for which an image of one pixel will do."""

    transform: Any
    kind: Kind

    def run(self, sample: Sample) -> None:
        super().run(sample)
        pixel = as_given(np.zeros((1, 1, self.kind.channels), self.kind.dtype), self.kind)
        sample.targets = tuple(self.transform(pixel, *sample.targets)[1:])


@dataclass
class _Policy(_OfPixels):
    """It would warp the image away from its boxes and masks, so torchvision refuses those."""

    title: str

    def run(self, sample: Sample) -> None:
        geometric = sys.modules["torchvision.tv_tensors"].TVTensor
        if any(isinstance(leaf, geometric) for leaf in leaves_of(sample.targets)):
            raise NeedsWorkers(f"{self.title} cannot be translated: it is given boxes or masks")
        super().run(sample)


@dataclass
class _Recorded(_Node):
    transform: Any
    kind: Kind
    motions: list[Motion]

    def run(self, sample: Sample) -> None:
        recorder = Recorder(self.transform, self.motions, self.kind, sample.size)
        try:
            targets = record(self.transform, recorder, self.kind, sample.targets)
        except Exception as error:
            why = (
                str(error)
                if isinstance(error, Untranslatable)
                else f"without pixels it raised {error!r}"
            )
            raise NeedsWorkers(f"{title_of(self.transform)} cannot be translated: {why}") from None
        sample.size, sample.targets = recorder.size, tuple(targets)
        sample.numbers |= recorder.numbers


class _Token(Symbol):
    """The image or a target, in a function that is being followed."""


class _Place(NamedTuple):
    num_arguments: int
    is_conditional: bool


class Paired:
    """A transform whose graph is being built, and which then runs on samples."""

    def __init__(self, transform: Any, count: int, translation: Translation) -> None:
        self.picture = translation.decoded
        self.motions: list[Motion] = []
        self._translation = translation
        self._has_user_code = False
        self._root = self._node(transform, _Place(count, is_conditional=False))
        del self._translation

    def run(self, size: tuple[int, int], targets: tuple[Any, ...]) -> Sample:
        tv_tensors = sys.modules.get("torchvision.tv_tensors")
        images: tuple[type, ...] = (np.ndarray, python_type_of(Kind()))
        images += (tv_tensors.Image, tv_tensors.Video) if tv_tensors else ()
        if any(isinstance(leaf, images) for leaf in leaves_of(targets)):
            raise NeedsWorkers("its targets hold arrays or images; make masks of tv_tensors.Mask")
        # If the program's code fails here, it is run again on the real image and these targets.
        sample = Sample(size, copy.deepcopy(targets) if self._has_user_code else targets, {})
        self._root.run(sample)
        return sample

    def _motion(self, kind: str) -> Motion:
        self.motions.append(Motion(kind, f"{kind}{len(self.motions)}"))
        return self.motions[-1]

    def _node(self, transform: Any, place: _Place) -> _Node:
        name, kind = class_name(transform), self.picture.kind
        try:
            require(not name or name.startswith("v2"), "it takes only an image")
            if name in CONTAINERS:
                return self._container(name, transform, place)
            if name in _MOTIONS:
                return self._recorded(transform, _MOTIONS[name])
            if name in _POLICIES:
                return _Policy(self._edit_pixels(transform, place), title_of(transform))
            if name:
                happening = self._edit_pixels(transform, place)
                return (
                    _Conversion(happening, transform, kind)
                    if name in _CONVERSIONS
                    else _OfPixels(happening)
                )
            if (called := _called_in_turn(transform, place.num_arguments)) is not None:
                return _InTurn([self._node(each, place) for each in called])
            self._has_user_code = True
            return self._recorded(transform, _MOTIONS_OF_UNKNOWN)
        except SURPRISES as error:
            raise NeedsWorkers(
                f"{title_of(transform)} cannot be translated: {reason_of(error)}"
            ) from None

    def _container(self, name: str, transform: Any, place: _Place) -> _Node:
        check_attributes(transform, CONTAINERS[name].attributes)
        require(name in _v2("Compose RandomApply RandomChoice"), "there are targets")
        if name != "v2.Compose":
            place = place._replace(is_conditional=True)
        nodes = [self._node(each, place) for each in transform.transforms]
        if name == "v2.RandomChoice":
            return _OneOf(nodes, transform.p)
        return _InTurn(nodes, getattr(transform, "p", 1))

    def _edit_pixels(self, transform: Any, place: _Place) -> Motion | None:
        def edit(picture: Picture) -> Picture:
            edited = self._translation.translated(transform, picture)
            return self._translation.picture_of(edited)

        happening = self._motion("happen") if place.is_conditional else None
        picture = self.picture
        self.picture = (
            either(happening.fed()[0] != 0, picture, edit) if happening else edit(picture)
        )
        return happening

    def _recorded(self, transform: Any, kinds: Sequence[str]) -> _Node:
        motions = [self._motion(kind) for kind in kinds]
        for motion in motions:
            self.picture = carry_out(motion, transform, self.picture)
        self._translation.steps.append(Step(title_of(transform), "" if motions else "targets only"))
        return _Recorded(transform, self.picture.kind, motions)


def _called_in_turn(function: Any, count: int) -> list[Any] | None:
    """The transforms to which it hands all its arguments, one after another, if that is all."""
    called: list[Any] = []
    latest = tuple(_Token() for _ in range(count))

    def call(callee: Any, args: Sequence[Any]) -> tuple[_Token, ...]:
        nonlocal latest
        require(tuple(args) == latest, "it calls a transform on a part of the sample")
        called.append(callee)
        latest = tuple(_Token() for _ in range(count))
        return latest

    try:
        returned = interpret(function, latest, call)
    except SURPRISES:
        return None
    return called if returned == latest else None
