"""An image on its way through the graph, and what the transforms would have had in its place."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from feedline import fn
from feedline.plugin.pytorch._loader.structures import Leaf
from feedline.plugin.pytorch._loader.translate.rules import Untranslatable, require


class Symbol(Leaf):
    """Stands for a value that differs from sample to sample."""

    def attribute(self, name: str) -> Any:
        raise Untranslatable(f"it reads an image's '{name}'")


class Kind(NamedTuple):
    """The Python object that a transform would be given. "image" is a `tv_tensors.Image`."""

    form: Literal["pillow", "tensor", "image"] = "pillow"
    dtype: str = "uint8"
    channels: int = 3

    @property
    def mode(self) -> str:
        return "RGB" if self.channels == 3 else "L"


@dataclass(frozen=True, eq=False)
class Picture(Symbol):
    """Its values are `(node - mean) / std` in the kind's dtype, mirrored where `mirror` says.

    Those steps are put off, so that a preset ends in a single `crop_mirror_normalize`, which the
    pipeline fuses with the resize before it.
    """

    node: Any
    kind: Kind = Kind()  # noqa: RUF009
    size: tuple[int, int] | None = None  # If all samples have one height and width.
    node_dtype: str = "uint8"
    is_planar: bool = False  # The node is CHW, not HWC.
    mirror: Any = None
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    has_mode_of_file: bool = False  # Pillow would not have converted it to RGB yet.

    def attribute(self, name: str) -> Any:
        if name == "mode" and self.is_pillow and not self.has_mode_of_file:
            return self.kind.mode
        return super().attribute(name)

    @property
    def is_pillow(self) -> bool:
        return self.kind.form == "pillow"

    @property
    def scaling(self) -> tuple[object, ...]:
        """How the values follow from the node."""
        return self.node_dtype, self.mean, self.std

    @property
    def is_scaled(self) -> bool:
        return self.scaling != (self.kind.dtype, (0.0,), (1.0,))

    def with_node(self, node: Any) -> Self:
        return replace(self, node=node)

    def with_size(self, node: Any, size: tuple[int, int] | None) -> Self:
        return replace(self, node=node, size=size)

    def with_kind(self, **changes: Any) -> Self:
        return replace(self, kind=self.kind._replace(**changes))

    def normalized(self, mean: Any, std: Any) -> Self:
        new_mean = np.add(self.mean, np.multiply(self.std, mean))
        new_std = np.multiply(self.std, std)
        return replace(self, mean=tuple(new_mean.tolist()), std=tuple(new_std.tolist()))

    def _finished(self, layout: str) -> Self:
        node = fn.crop_mirror_normalize(
            self.node,
            mirror=self.mirror,
            mean=self.mean,
            std=self.std,
            dtype=self.kind.dtype,
            output_layout=layout,
        )
        return type(self)(node, self.kind, self.size, self.kind.dtype, is_planar=layout == "CHW")

    def movable(self) -> Self:
        """The node is HWC and mirrored. Scaling is still put off, as it commutes with moving."""
        if self.is_planar:
            return self._finished("HWC")
        if self.mirror is None:
            return self
        return replace(self, node=fn.flip(self.node, horizontal=self.mirror), mirror=None)

    def settled(self) -> Self:
        """The node is HWC and holds the values."""
        return self._finished("HWC") if self.is_scaled else self.movable()

    def planar(self) -> Self:
        """The node is CHW and holds the values."""
        is_done = self.is_planar and self.mirror is None and not self.is_scaled
        return self if is_done else self._finished("CHW")

    def levels(self) -> Self:
        """The picture with no step put off, for the operators that take only uint8."""
        require(self.kind.dtype == "uint8", "its operator takes uint8; put it before the scaling")
        return self.settled()

    def extents(self) -> Any:
        """The height and width of each sample, as int32."""
        shape = fn.shapes(self.node, dtype="int32")
        return shape[1:] if self.is_planar else shape[:2]
