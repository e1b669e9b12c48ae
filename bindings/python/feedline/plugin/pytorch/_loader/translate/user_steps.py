"""Transforms that stay the program's own code, and what they are given and return."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from feedline._abi.dtypes import Array
from feedline.plugin.pytorch._loader.seeding import own_draws
from feedline.plugin.pytorch._loader.translate.arguments import python_type_of
from feedline.plugin.pytorch._loader.translate.picture import Kind, Picture, Symbol
from feedline.plugin.pytorch._loader.translate.rules import Untranslatable

_TRIAL_SIZE = (256, 256)  # For a picture whose size differs from sample to sample.


class TensorKind(NamedTuple):
    """The type of a tensor that need not be an image."""

    form: str
    dtype: str
    ndim: int


def tensor_kind_of(value: Any) -> TensorKind | None:
    if not isinstance(value, torch.Tensor) or not value.is_cpu or value.layout != torch.strided:
        return None
    dtype = str(value.dtype).removeprefix("torch.")
    if dtype == "bfloat16" or value.is_complex() or value.requires_grad:
        return None
    if type(value) is torch.Tensor:
        return TensorKind("tensor", dtype, value.ndim)
    is_image = type(value) is getattr(sys.modules.get("torchvision.tv_tensors"), "Image", None)
    return TensorKind("image", dtype, value.ndim) if is_image else None


def kind_of(value: Any) -> Kind | None:
    """None unless operators can go on with it."""
    pillow = sys.modules.get("PIL.Image")
    if pillow is not None and isinstance(value, pillow.Image):
        return {"RGB": Kind(), "L": Kind(channels=1)}.get(value.mode)
    found = tensor_kind_of(value)
    if found is None or found.ndim != 3 or len(value) not in (1, 3):
        return None
    if found.dtype not in ("uint8", "float16", "float32"):
        return None
    return Kind("image" if found.form == "image" else "tensor", found.dtype, len(value))


def as_given(pixels: Array, kind: Kind) -> Any:
    """The object that HWC pixels stand for."""
    if kind.form == "pillow":
        from PIL import Image

        return Image.fromarray(pixels if kind.channels == 3 else pixels[..., 0])
    tensor = torch.from_numpy(pixels.transpose(2, 0, 1).copy())
    return tensor.as_subclass(python_type_of(kind))


def _pixels_of(value: Any) -> bytes:
    return np.asarray(value).tobytes() if kind_of(value) or tensor_kind_of(value) else b""


@dataclass(frozen=True, eq=False)
class Pending(Symbol):
    """A picture after some of the program's transforms. More may follow in the same function."""

    picture: Picture
    transforms: tuple[Callable[..., Any], ...]
    example: Any  # What they have made of noise, which tells the type that they return.
    has_overwritten: bool = False  # The last of them changed the noise that it was given.

    @staticmethod
    def of(picture: Picture) -> "Pending":
        kind = picture.kind
        if kind.dtype == "bfloat16":
            raise Untranslatable("it would be given bfloat16")
        noise = np.random.default_rng(0).random((*(picture.size or _TRIAL_SIZE), kind.channels))
        pixels = (noise * 256 if kind.dtype == "uint8" else noise).astype(kind.dtype)
        return Pending(picture, (), as_given(pixels, kind))

    def then(self, transform: Callable[..., Any]) -> "Pending":
        before = _pixels_of(self.example)
        try:
            with own_draws(0), warnings.catch_warnings(action="ignore"):
                example = transform(self.example)
        except Exception as error:
            raise Untranslatable(f"on a trial image it raised {error!r}") from None
        has_overwritten = _pixels_of(self.example) != before
        return Pending(self.picture, (*self.transforms, transform), example, has_overwritten)


class UserStep(NamedTuple):
    """The code of one host function."""

    transforms: tuple[Callable[..., Any], ...]
    given: Kind
    returned: Kind | TensorKind

    def __call__(self, pixels: Array) -> Array | None:
        """None if the result is not of the kind that the graph was made for."""
        value = as_given(pixels, self.given)
        for transform in self.transforms:
            value = transform(value)
        if isinstance(self.returned, TensorKind):
            return np.asarray(value) if tensor_kind_of(value) == self.returned else None
        if kind_of(value) != self.returned:
            return None
        is_pillow = self.returned.form == "pillow"
        return np.atleast_3d(value) if is_pillow else np.asarray(value).transpose(1, 2, 0)
