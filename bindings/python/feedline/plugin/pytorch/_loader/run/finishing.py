"""Makes the batch of a job whose steps have run, with the program's own code where it is needed."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from torch.utils.data import IterableDataset, default_collate

from feedline._abi.errors import Error
from feedline.plugin.pytorch._loader.data.deferring import deferring
from feedline.plugin.pytorch._loader.run.jobs import GraphJob, Job, ReadyJob
from feedline.plugin.pytorch._loader.run.notices import Notices
from feedline.plugin.pytorch._loader.seeding import mixed_seed, own_draws


class Finisher:
    def __init__(self, loader: Any, notices: Notices, seed: int, is_on_gpu: bool) -> None:
        self._dataset, self._collate = loader.dataset, loader.collate_fn
        self._has_workers = loader.num_workers > 0
        is_in_order = getattr(loader, "in_order", True) or not self._has_workers
        self._workers_keep_indices = is_in_order and not isinstance(self._dataset, IterableDataset)
        self._notices, self._seed = notices, seed
        self._collates_on_gpu = is_on_gpu

    def _draws(self, step: int) -> AbstractContextManager[None]:
        return own_draws(mixed_seed(self._seed, step)) if self._has_workers else nullcontext()

    def _own_samples(self, indices: Any) -> Any:
        with deferring(None):
            if getattr(self._dataset, "__getitems__", None):
                return self._dataset.__getitems__(indices)
            return [self._dataset[index] for index in indices]

    def _mended(self, job: GraphJob, indices: Any) -> GraphJob:
        """The data set's own code may open what we cannot, and otherwise raises its own error."""

        def load(place: int, failure: Error) -> Any:
            if indices is None:
                raise failure
            try:
                (sample,) = self._own_samples([indices[place]])
            except Exception as error:
                error.add_note(f"Feedline found: {str(failure).splitlines()[0]}")
                raise
            self._notices.of_bad_sample(failure)
            return sample

        return job.mended(load)

    def _by_collate_fn(self, job: GraphJob) -> Any:
        if not self._collates_on_gpu:
            return self._collate(job.samples(on_cpu=True))
        try:
            return self._collate(job.samples(on_cpu=False))
        except Exception as error:
            if isinstance(error, MemoryError) or "out of memory" in str(error):
                raise
            on_gpu = error
        batch = self._collate(job.samples(on_cpu=True))
        self._collates_on_gpu = False
        self._notices.of_collating_on_cpu(on_gpu)
        return batch

    def finish(self, job: Job, indices: Any, step: int, is_from_workers: bool) -> Any:
        if isinstance(job, ReadyJob):
            if job.error is not None:
                raise job.error
            return job.batch
        if not isinstance(job, GraphJob):
            with self._draws(step):
                batch = self._collate(self._own_samples(indices))
            self._notices.of_unusual_indices(indices)
            return batch
        is_whole = True
        for result in job.results:
            if isinstance(result, Exception):
                raise result
            is_whole = is_whole and not result.failures
        if is_whole and self._collate is default_collate:
            return job.collated()
        with self._draws(step):
            if is_whole:
                return self._by_collate_fn(job)
            job = self._mended(
                job, indices if self._workers_keep_indices or not is_from_workers else None
            )
            # The data set's own samples are on the CPU, and a `collate_fn` expects one device.
            return (
                job.collated()
                if self._collate is default_collate
                else self._collate(job.samples(on_cpu=True))
            )
