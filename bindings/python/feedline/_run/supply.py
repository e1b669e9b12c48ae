"""Asks a program's callable or iterable for the samples of a step, here or in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.structs import FeedProps
from feedline._run.infos import BatchInfo, SampleInfo
from feedline._run.items import Items


@dataclass
class _ByIndex:
    """Makes a callable source of a list, an array or a map-style data set."""

    data: Any

    def __call__(self, info: SampleInfo) -> Any:
        return self.data[info.idx_in_dataset]


def _is_indexable(origin: Any) -> bool:
    """PyTorch's IterableDataset inherits a `__getitem__` that only raises, but has no length."""
    is_stream = hasattr(origin, "__iter__") and not hasattr(origin, "__len__")
    return hasattr(origin, "__getitem__") and not callable(origin) and not is_stream


class Supply:
    """Asks a source for data. Each answer has one item for each of the inputs in `names`."""

    def __init__(
        self,
        origin: Any,
        names: list[str],
        several: bool,
        batch: bool,
        batch_info: bool,
        cycle: str,
        length: int | None,
    ) -> None:
        if length is not None and cycle != "no":
            raise InvalidArgumentError(
                "fn.external_source: 'cycle' does not go with 'length', which ends each epoch"
            )
        self.origin = origin
        if length is not None and not batch and _is_indexable(origin):
            origin = _ByIndex(origin)
        self.items = Items(origin, cycle)
        self.names, self.batch = names, batch
        self._several, self._length = several, length
        self._batch_info = batch_info or length is not None
        self._epoch: int | None = None  # The epoch that an iterable with a length is in.

    def check_can_follow(self, order: dict[str, Any]) -> None:
        """Refuses a shuffle, shards or a sampler for a source that would take no notice of them."""
        if self.items.is_indexed or self._length is None:
            return
        asked = {name: order.get(name) for name in ("random_shuffle", "shuffle_after_epoch")}
        asked["sampler"] = order.get("sampler")
        asked["weights"] = order.get("weights") is not None
        asked["num_shards"] = order.get("num_shards") not in (None, 1)
        for name in filter(asked.get, asked):
            raise InvalidArgumentError(
                f"fn.external_source: '{name}' needs a source that can give any sample: a callable "
                "that takes an argument, or with batch=False one that has __getitem__"
            )

    def move(self, place: int, wraps: bool) -> None:
        """An iterable with a length finds its own place, in `begin`."""
        self.items.seek(place)
        self.items.wraps, self._epoch = wraps, None

    def begin(self, wanted: FeedProps) -> None:
        """Starts an iterable anew for each epoch, if the source has a length."""
        if self._length is not None and wanted.epoch != self._epoch:
            self.move(wanted.step if self.batch else wanted.first_sample, wraps=False)
            self._epoch = wanted.epoch

    def is_idle_in(self, wanted: FeedProps) -> bool:
        """A shard's last step may have no samples. A source of batches beside a reader is still
        asked, as it counts steps."""
        return wanted.num_samples == 0 and (not self.batch or self._length is not None)

    def whole_batch(self, wanted: FeedProps) -> Sequence[Any]:
        info: Any = wanted.step
        if self._batch_info:
            first = wanted.step * wanted.num_samples
            indices = wanted.indices or range(first, first + wanted.num_samples)
            info = BatchInfo(wanted.step, wanted.epoch, list(indices))
        try:
            return self._split(self.items.get(info))
        except StopIteration:
            self._check_may_end(wanted)
            raise

    def sample(self, wanted: FeedProps, i: int) -> Sequence[Any]:
        """Sample `i` of the step. An iterable gives its next one."""
        place = max(wanted.first_sample - 1, 0) if wanted.only_padding else wanted.first_sample + i
        index = wanted.indices[i] if wanted.indices else place
        info = SampleInfo(place, i, wanted.step, wanted.epoch, index)
        try:
            if wanted.only_padding:
                self.items.catch_up()
                return self._split(self.items.repeat(info))
            return self._split(self.items.get(info))
        except StopIteration:
            self._check_may_end(wanted)
            raise

    def _check_may_end(self, wanted: FeedProps) -> None:
        if self._length is not None:
            raise InvalidArgumentError(
                f"the source of '{self.names[0]}' ended in step {wanted.step} of epoch "
                f"{wanted.epoch}, short of its length of {self._length}"
            ) from None

    def _split(self, item: Any) -> Sequence[Any]:
        if not self._several:
            return [item]
        if not isinstance(item, list | tuple) or len(item) != len(self.names):
            found = len(item) if isinstance(item, list | tuple) else f"a {type(item).__name__}"
            raise InvalidArgumentError(
                f"the source of '{self.names[0]}' gave {found}, expected {len(self.names)} outputs"
            )
        return item
