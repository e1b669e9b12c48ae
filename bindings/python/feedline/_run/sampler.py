"""A program's sampler or batch sampler, as PyTorch and its kin shape them."""

import operator
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from feedline import _native
from feedline._abi.dtypes import Array
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._run.generators import (
    States,
    generators_in,
    global_generators,
    set_states,
    states_of,
)

Rank: TypeAlias = tuple[int, int]  # Which one, of how many.

# What samplers call those two: PyTorch and timm, Lhotse and NeMo, and Accelerate.
_RANK_NAMES = [("rank", "num_replicas"), ("rank", "world_size"), ("process_index", "num_processes")]

# A sampler is taken to be endless once it has given more items than its length, than this many,
# and than so many for each sample.
_SURELY_ENDLESS = 1 << 22
_MOST_FOR_EACH_SAMPLE = 16


@dataclass
class Draw:
    """One pass over a sampler."""

    epoch: int  # The pipeline's.
    indices: Array
    batch_sizes: tuple[int, ...] | None
    states: States  # Before the pass, of the generators that it used.
    own_epoch: int | None  # The sampler's, before the pass and after it.
    own_epoch_after: int | None
    is_early: bool = False  # The program may yet call the sampler's `set_epoch` for this epoch.

    def checksum(self) -> int:
        return zlib.crc32(self.indices.tobytes(), zlib.crc32(repr(self.batch_sizes).encode()))


def _integer(value: object) -> int | None:
    return int(value) if isinstance(value, int | np.integer) else None


def _items(values: Any) -> Any:
    """Tensors are slow to walk through."""
    return values.tolist() if hasattr(values, "tolist") else values


def rank_of_process() -> Rank | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not (distributed.is_available() and distributed.is_initialized()):
        return None
    return distributed.get_rank(), distributed.get_world_size()


class Sampler:
    def __init__(self, origin: Any, gives_batches: bool) -> None:
        self.name = "batch_sampler" if gives_batches else "sampler"
        if isinstance(origin, str | bytes) or not (
            isinstance(origin, Iterable) or hasattr(origin, "__getitem__")
        ):
            what = "lists of indices" if gives_batches else "indices"
            raise WrongTypeError(
                f"'{self.name}' is a {type(origin).__name__}, expected an iterable of {what}"
            )
        self.origin, self.gives_batches = origin, gives_batches
        self.latest: Draw | None = None

    def _parts(self) -> list[Any]:
        """It, and the samplers that it wraps, from the outside in."""
        parts = [self.origin]
        for part in parts:
            for name in "batch_sampler", "sampler":
                inner = getattr(part, name, None)
                if inner is not None and not any(inner is known for known in parts):
                    parts.append(inner)
        return parts

    def largest_batch(self) -> int:
        """A limit on the size of its batches. Only PyTorch's own class is trusted to know that."""
        kind = type(self.origin)
        if (kind.__module__, kind.__name__) == ("torch.utils.data.sampler", "BatchSampler"):
            return int(self.origin.batch_size)
        return _native.FDL_MAX_BATCH_SIZE

    def length(self) -> int | None:
        try:
            return len(self.origin)
        except (TypeError, NotImplementedError):
            return None

    def rank(self) -> Rank | None:
        """The rank and the number of ranks, if the sampler says that it gives one rank's share."""
        for part in self._parts():
            for names in _RANK_NAMES:
                rank, count = (_integer(getattr(part, name, None)) for name in names)
                if rank is not None and count is not None:
                    return rank, count
        return None

    def _with_epochs(self) -> Any:
        return next((part for part in self._parts() if hasattr(part, "set_epoch")), None)

    def own_epoch(self) -> int | None:
        epochs = (_integer(getattr(part, "epoch", None)) for part in self._parts())
        return next((epoch for epoch in epochs if epoch is not None), None)

    def set_epoch(self, epoch: int) -> None:
        if (part := self._with_epochs()) is not None:
            part.set_epoch(epoch)

    def may_have_changed(self, draw: Draw) -> bool:
        """Whether the program may have called `set_epoch` since."""
        if self._with_epochs() is None:
            return False
        return draw.is_early or self.own_epoch() != draw.own_epoch_after

    def own_states(self) -> States:
        return states_of(generators_in(self._parts()))

    def draw(self, epoch: int, num_samples: int, replay: States) -> Draw:
        """The generators in `replay` start from those states. Global ones get theirs back."""
        shared = global_generators()
        generators = shared | generators_in(self._parts())
        borrowed = states_of({name: shared[name] for name in shared.keys() & replay.keys()})
        own_epoch = self.own_epoch()
        try:
            set_states(generators, replay)
            before = states_of(generators)
            indices, sizes = self._read(epoch, num_samples)
            after = states_of(generators)
        finally:
            set_states(shared, borrowed)
        used = {name: state for name, state in before.items() if state != after[name]}
        return Draw(epoch, indices, sizes, used, own_epoch, self.own_epoch())

    def _indices_in(self, items: Iterable[Any]) -> Iterator[int]:
        for item in items:
            if type(item) is not int and (type(item) is bool or not hasattr(item, "__index__")):
                is_batch = not self.gives_batches and isinstance(item, list | tuple)
                raise WrongTypeError(
                    f"'{self.name}' gave a {type(item).__name__} in the place of an index"
                    + ("; for lists of indices use 'batch_sampler'" if is_batch else "")
                )
            yield operator.index(item)

    def _in_batches(self, batches: Iterable[Any], sizes: list[int]) -> Iterator[Any]:
        for batch in map(_items, batches):
            if not isinstance(batch, Iterable):
                raise WrongTypeError(
                    f"'batch_sampler' gave a {type(batch).__name__}, expected a list of indices; "
                    "for single indices use 'sampler'"
                )
            if not (indices := list(batch)):
                raise InvalidArgumentError(f"batch {len(sizes)} of 'batch_sampler' is empty")
            sizes.append(len(indices))
            yield from indices

    def _read(self, epoch: int, num_samples: int) -> tuple[Array, tuple[int, ...] | None]:
        length = self.length() or 0
        limit = max(_SURELY_ENDLESS, _MOST_FOR_EACH_SAMPLE * num_samples)
        sizes: list[int] = []
        items = iter(_items(self.origin))
        flat = self._in_batches(items, sizes) if self.gives_batches else items
        parts = []
        try:
            while len(part := np.fromiter(self._indices_in(islice(flat, 1 << 16)), np.int64)):
                parts.append(part)
                count = sum(map(len, parts))
                if count > limit and (len(sizes) or count) > length:
                    raise InvalidArgumentError(
                        f"'{self.name}' seems to be endless, as it has given {count} indices for "
                        f"epoch {epoch}; let it end with each epoch, or give it a true length"
                    )
        except OverflowError as error:
            raise InvalidArgumentError(f"'{self.name}' gave too large an index: {error}") from None
        if not parts:
            spent = "; an iterator serves one epoch only" if items is self.origin else ""
            raise InvalidArgumentError(f"'{self.name}' gave no indices for epoch {epoch}{spent}")
        return np.concatenate(parts), tuple(sizes) if self.gives_batches else None
