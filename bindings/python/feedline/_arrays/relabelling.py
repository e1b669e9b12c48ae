"""DALI's methods that change in place how a batch or a sample describes its memory.

They copy nothing, but wait for the data, and forget which files the samples came from.
"""

from collections.abc import Callable
from typing import Any

from feedline import _native
from feedline._abi.dtypes import DataType, code_of, name_of
from feedline._abi.errors import WrongTypeError
from feedline._abi.streams import NONE
from feedline._arrays.exports import Exporter
from feedline._arrays.imports import View


def _size_of(dtype: DataType) -> int:
    return 1 if dtype == DataType.BOOL else int(dtype.lstrip("abcdefghijklmnopqrstuvwxyz")) // 8


class Relabelled(Exporter):
    __slots__ = ()

    def layout(self) -> str:
        raise NotImplementedError

    def _relabel(self, layout: str | None, change: Callable[[View], View]) -> None:
        raise NotImplementedError

    def set_layout(self, layout: str | None, /) -> None:
        """Names the axes anew. The object then has no origins, and its data has been waited for."""
        self._relabel(layout, lambda view: view)

    def reinterpret(self, new_type: Any) -> None:
        """Takes the same bytes as another type of that size, in the manner of `set_layout`."""
        code = code_of(new_type)
        if _size_of(DataType(name_of(new_type))) != _size_of(self.dtype):
            raise WrongTypeError(f"the elements are {self.dtype}, and {new_type} has another size")
        self._relabel(self.layout(), lambda view: view._replace(dtype=code))

    @property
    def stream(self) -> None:
        """None, which tells DALI's programs that the data is ready. So this waits for it."""
        _native.fdl_batch_wait(self._handle, NONE)


def without_axes(view: View, axes: list[int]) -> View:
    def kept(numbers: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(number for axis, number in enumerate(numbers) if axis not in axes)

    return view._replace(shape=kept(view.shape), strides=view.strides and kept(view.strides))
