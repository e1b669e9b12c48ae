"""Data sets whose files and labels are known beforehand, so that a batch costs no Python loop."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from feedline._abi.dtypes import Array
from feedline.plugin.pytorch._loader.translate.program import Program

_Value = TypeVar("_Value")


class BatchOfRows(NamedTuple):
    """The rows of one batch. Each array has an item for each sample."""

    sources: Array  # Paths, or the addresses and lengths of files in memory.
    fields: dict[str, Array]  # Labels and the like, as int64 or as Python's objects.


class Rows(Protocol):
    program: Program
    runs_user_code: bool  # Within `take`.

    def __len__(self) -> int: ...

    def take(self, indices: Array) -> BatchOfRows: ...


def objects(values: Sequence[Any]) -> Array:
    return np.fromiter(values, object, len(values))


class PerObjectCache(dict[int, Any]):
    """A value for each object that is alive, so that epochs and loaders share long tables."""

    def value_for(
        self, owner: object, make: Callable[[], _Value], is_current: Callable[[_Value], bool] = bool
    ) -> _Value:
        key = id(owner)
        if key not in self:
            self[key] = make()
            weakref.finalize(owner, self.pop, key, None)
        elif not is_current(self[key]):
            self[key] = make()
        value: _Value = self[key]
        return value


class SubsetRows:
    def __init__(self, whole: Rows, indices: Array) -> None:
        self.program, self.runs_user_code = whole.program, whole.runs_user_code
        self._whole, self._indices = whole, indices

    def __len__(self) -> int:
        return len(self._indices)

    def take(self, indices: Array) -> BatchOfRows:
        return self._whole.take(self._indices[indices])


class JoinedRows:
    """The rows of a `ConcatDataset`, whose parts all have programs that do the same."""

    def __init__(self, parts: Sequence[Rows]) -> None:
        self.program = parts[0].program
        self.runs_user_code = any(part.runs_user_code for part in parts)
        self._parts, self._starts = parts, np.cumsum([0, *map(len, parts)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def take(self, indices: Array) -> BatchOfRows:
        indices = np.where(indices < 0, indices + len(self), indices)
        if indices.min() < 0:
            raise IndexError("an index is out of range")
        owners = np.searchsorted(self._starts, indices, "right") - 1
        pieces = [
            self._parts[i].take(indices[owners == i] - self._starts[i]) for i in np.unique(owners)
        ]
        order = np.argsort(np.argsort(owners, kind="stable"))
        fields = {
            name: np.concatenate([x.fields[name] for x in pieces])[order]
            for name in pieces[0].fields
        }
        return BatchOfRows(np.concatenate([x.sources for x in pieces])[order], fields)
