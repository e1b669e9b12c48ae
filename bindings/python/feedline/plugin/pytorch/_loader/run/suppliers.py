"""The two ways from a batch's indices to its job: by looking them up, or through workers."""

from array import array
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset

from feedline.plugin.pytorch._loader.data.deferring import Scope, deferring
from feedline.plugin.pytorch._loader.data.packets import Finished, Packer, WorkerStart
from feedline.plugin.pytorch._loader.data.plans import Plan
from feedline.plugin.pytorch._loader.data.rows import Rows
from feedline.plugin.pytorch._loader.run.jobs import DataSetJob, Job, PacketJob, ReadyJob, RowsJob
from feedline.plugin.pytorch._loader.run.notices import Notices
from feedline.plugin.pytorch._loader.run.order import Order
from feedline.plugin.pytorch._loader.seeding import mixed_seed, own_draws
from feedline.plugin.pytorch._loader.translate.translation import LARGEST_BATCH


class RowSupplier(Iterator[Job]):
    """`seed` is for the data set's own code, if PyTorch would have run that in workers."""

    def __init__(self, rows: Rows, order: Order, seed: int | None) -> None:
        self._rows, self._order, self._step = rows, order, order.num_delivered
        self._seed = seed if rows.runs_user_code else None

    def __next__(self) -> Job:
        given = next(self._order)
        self._step += 1
        try:
            # Unlike NumPy, an array refuses all but whole numbers, and in a third of the time.
            indices = np.frombuffer(array("q", given), np.int64)
            if not 0 < len(indices) <= LARGEST_BATCH:
                return DataSetJob()
            with (
                nullcontext()
                if self._seed is None
                else own_draws(mixed_seed(self._seed, self._step, 1))
            ):
                return RowsJob(self._rows.program, self._rows.take(indices))
        except Exception:  # The data set will raise its own.
            return DataSetJob()


class _Relay:
    """The sampler of workers that outlive an epoch."""

    order: Order

    def __iter__(self) -> Iterator[Any]:
        return self.order


class Workers:
    """PyTorch's own loader, with the options of ours and the order of each epoch."""

    def __init__(self, loader: Any, plan: Plan, pins: bool) -> None:
        self._relay, self._generator = _Relay(), torch.Generator()
        self.plan = plan
        batching: dict[str, Any] = {"batch_sampler": self._relay}
        if isinstance(plan.dataset, IterableDataset):
            batching = {"batch_size": loader.batch_size, "drop_last": loader.drop_last}
        elif loader.batch_sampler is None:
            batching = {"batch_size": None, "sampler": self._relay}
        shared = "num_workers timeout multiprocessing_context prefetch_factor persistent_workers"
        names = [*shared.split(), "pin_memory_device", "in_order"]
        self._loader = DataLoader(
            plan.dataset,
            collate_fn=Packer(loader.collate_fn),
            worker_init_fn=WorkerStart(loader.worker_init_fn, defers=not plan.refusal),
            pin_memory=pins,
            generator=self._generator,
            **batching,
            **{name: getattr(loader, name) for name in names if hasattr(loader, name)},
        )

    def start(self, order: Order, seed_state: torch.Tensor) -> Iterator[Any]:
        """The workers get the seeds that a generator in that state gives."""
        self._relay.order = order
        self._generator.set_state(seed_state.cpu())
        return iter(self._loader)

    def follows(self, order: Order) -> bool:
        return self._relay.order is order


class WorkerSupplier(Iterator[Job]):
    def __init__(
        self, workers: Workers, order: Order, seed_state: torch.Tensor, notices: Notices
    ) -> None:
        self._workers, self._order, self._notices = workers, order, notices
        self._scope = None if workers.plan.refusal else Scope()
        self._batches = workers.start(order, seed_state)
        if isinstance(workers.plan.dataset, IterableDataset):  # It has no indices to pass over.
            with deferring(self._scope):
                for _ in range(order.num_delivered):
                    next(self._batches, None)

    def __next__(self) -> Job:
        if not self._workers.follows(self._order):  # A later loop has taken persistent workers.
            raise StopIteration
        with deferring(self._scope):
            arrived = next(self._batches)
        if isinstance(arrived, Finished):
            self._notices.of_workers(self._workers.plan.refusal, arrived.refusals)
            return ReadyJob(arrived.batch)
        if arrived.refusals:
            self._notices.of_workers("", arrived.refusals)
        return PacketJob(arrived)
