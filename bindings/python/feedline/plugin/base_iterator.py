"""The bases of every framework's iterators, with the members that DALI's subclasses use."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from feedline._abi.dtypes import Array
from feedline._abi.errors import InvalidArgumentError
from feedline._values.outputs import Outputs
from feedline.pipeline import Pipeline
from feedline.plugin._loops import AutoReset as AutoReset
from feedline.plugin._loops import BaseIterator, Step
from feedline.plugin._policies import LastBatchPolicy

__all__ = ["BaseIterator", "LastBatchPolicy"]


def _shard_sizes(samples: int, shards: int, are_runs: bool) -> Array:
    if are_runs:
        return np.diff(np.arange(shards + 1) * samples // shards)
    return np.array([len(range(shard, samples, shards)) for shard in range(shards)])


class _DaliBaseIterator(BaseIterator):
    """A `BaseIterator` with the constructor and the private members of DALI's.

    A subclass with a `__next__` of its own calls `_get_outputs`, makes its tensors, calls
    `_advance_and_check_drop_last`, and cuts them as `_remove_padded` says.
    """

    _ever_consumed = False
    _is_made = False  # A subclass may assign members before the constructor, which replaces them.
    _is_step_uncounted = False  # `_get_outputs` has given one that `_counter` lacks.

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: AutoReset = False,
        fill_last_batch: bool | None = None,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy | None = None,
        prepare_first_batch: bool = True,
    ) -> None:
        self._is_made = False
        super().__init__(
            pipelines, size, reader_name, auto_reset, fill_last_batch, last_batch_policy
        )
        self._num_gpus = len(self._pipes)
        self._last_batch_padded = last_batch_padded
        self._prepare_first_batch = prepare_first_batch
        self._latest_counts = [self.batch_size] * len(self._pipes)
        if reader_name:
            metas = [pipe.reader_meta(reader_name) for pipe in self._pipes]
            self._size_no_pad = samples = metas[0]["epoch_size"]
            self._shards_num = shards = metas[0]["number_of_shards"]
            self._shards_id = np.array([meta["shard_id"] for meta in metas])
            self._is_stick_to_shard = metas[0]["stick_to_shard"]
            self._last_batch_padded = self._pipes[0]._last_batch_in_effect() == "pad"
            self._counter_per_gpu = np.zeros(shards, np.int64)  # No loop reads into the next epoch.
            sizes = _shard_sizes(samples, shards, self._is_stick_to_shard)
            self._shard_sizes_per_gpu = self._shard_sizes_per_gpu_initial = sizes
        self._is_made = True

    def _convert(self, outputs: Outputs, count: int) -> dict[str, Any]:
        raise NotImplementedError(f"{type(self).__name__} needs a __next__")

    def __next__(self) -> Step:
        self._ever_consumed = True
        return super().__next__()

    # ---- Members that a program may assign ----

    @property
    def _size(self) -> int:
        size: int = vars(self)["_size"]
        return size

    @_size.setter
    def _size(self, size: int) -> None:
        """Loops then count samples, as if this had been given as `size`."""
        is_changed = self._is_made and size != self._size
        vars(self)["_size"] = int(size)
        if is_changed:
            self._by_epoch = not self._has_reader
            self._steps = self._steps_in_size() if size > 0 else None

    def _samples_given(self) -> int:
        """The samples that this loop has given so far, counting each step as full."""
        return max(self._taken - self._is_step_uncounted, 0) * self._size_of_step()

    @property
    def _counter(self) -> int:
        """DALI's count of samples.

        At a loop's end it counts what DROP has left out too, so that it reaches `_size`.
        """
        is_at_end = self._ended and not self._is_step_uncounted
        return max(self._samples_given(), self._size if is_at_end else 0)

    @_counter.setter
    def _counter(self, count: int) -> None:
        """Programs set it to 0 or to `_size`, to have a whole loop after one that they left."""
        if not self._is_made:
            return
        self._is_step_uncounted = False
        if count in (self._counter, self._samples_given()):
            return
        is_at_end = 0 < self._size <= count
        follows_reader = self._by_epoch and self._has_reader
        if (count == 0 or is_at_end) and follows_reader and self._is_mid_epoch():
            self._move_to(self._place().epoch + 1)
        if count == 0:
            self._start_loop()
        self._taken, self._ended = math.ceil(count / self._size_of_step()), is_at_end

    @property
    def _last_batch_policy(self) -> LastBatchPolicy:
        return self._policy

    @_last_batch_policy.setter
    def _last_batch_policy(self, policy: LastBatchPolicy) -> None:
        if self._is_made and policy is not self._policy:
            raise InvalidArgumentError("the policy is fixed; give it as 'last_batch_policy'")
        self._policy = policy

    # ---- For a subclass's own `__next__` ----

    def _get_outputs(self) -> list[Outputs]:
        """The next step of each pipeline. At the loop's end it raises StopIteration."""
        results = self._next_as(lambda outputs: outputs)
        counts = self._counts(results)
        self._latest_counts = counts + [0] * (len(results) - len(counts))
        self._is_step_uncounted = True
        return results

    def _schedule_runs(self, release_outputs: bool = True) -> None:
        """It does nothing, as the pipelines prefetch by themselves."""

    def _advance_and_check_drop_last(
        self, dry_run: bool = False, end_iteration: bool = True
    ) -> bool:
        """Counts the step. It is never one to drop, as `_get_outputs` does not give those."""
        if not dry_run:
            self._is_step_uncounted = False
        return False

    def _remove_padded(self) -> tuple[Array, Array]:
        """For each pipeline, whether its step is to be cut, and to how many samples."""
        counts = np.array(self._latest_counts)
        return (counts < self.batch_size) & (self._policy is LastBatchPolicy.PARTIAL), counts

    def _end_iteration(self) -> NoReturn:
        if self._auto_reset in (True, "yes"):
            self.reset()
        raise StopIteration

    def _report_no_data_in_pipeline(self) -> None:
        """A pipeline that was restored may well be at its epoch's end."""
        if not any(pipe.is_restored_from_checkpoint for pipe in self._pipes):
            raise InvalidArgumentError("the pipeline has no data for the iterator's first step")
