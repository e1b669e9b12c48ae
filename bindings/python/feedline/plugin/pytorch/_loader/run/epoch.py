"""What `iter(loader)` gives."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

from feedline._abi.errors import WrongTypeError
from feedline.plugin.pytorch._loader.data.plans import plan_for
from feedline.plugin.pytorch._loader.run.devices import Placement
from feedline.plugin.pytorch._loader.run.engine import MOST_FEEDS, Engine
from feedline.plugin.pytorch._loader.run.finishing import Finisher
from feedline.plugin.pytorch._loader.run.jobs import Job, ReadyJob
from feedline.plugin.pytorch._loader.run.notices import Notices
from feedline.plugin.pytorch._loader.run.progress import Progress, key_of
from feedline.plugin.pytorch._loader.run.suppliers import RowSupplier, Workers, WorkerSupplier
from feedline.plugin.pytorch._loader.run.user_code import WorkerOptions
from feedline.plugin.pytorch._loader.seeding import mixed_seed
from feedline.plugin.pytorch._loader.translate.program import SOURCE, Program

# Rows cost nothing to feed, and let a pipeline begin slow files early. Workers must be waited for.
_FROM_WORKERS_AHEAD = 5


@dataclass
class KeptBetweenEpochs:
    """What a loader keeps from epoch to epoch."""

    progress: Progress | None = None  # Where its latest epoch stands.
    loaded: dict[str, Any] | None = None  # The state that this is from, until a loop begins.
    idle_engines: dict[tuple[str, int | None], Engine] = field(default_factory=dict)
    workers: Workers | None = None  # If they are persistent.
    notices: Notices = field(default_factory=Notices)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the loader starts afresh, or from the state that has just been loaded."""
        return KeptBetweenEpochs, (None, self.loaded)


class Epoch(Iterator[Any]):
    """One loop over the loader, which feeds its pipelines some batches ahead.

    All its own work is done on the thread that asks for a batch.
    """

    def __init__(self, loader: Any, kept: KeptBetweenEpochs) -> None:
        self._engines: dict[str, Engine] = {}
        self._loader, self._kept, self._notices = loader, kept, kept.notices
        self._process = os.getpid()
        self._placement = Placement(loader.device, loader.pin_memory)
        self._plan = plan_for(loader.dataset, is_batched=loader.batch_sampler is not None)
        if kept.loaded is None or kept.progress is None or kept.progress.order.is_finished:
            kept.progress = Progress.at_start(loader, kept.progress)
        self._progress, kept.loaded = kept.progress, None
        self._order, self._seed = self._progress.order, self._progress.seed()
        self._finisher = Finisher(
            loader, self._notices, self._seed, self._placement.gpu is not None
        )
        self._timeout = float(loader.timeout) or None
        self._jobs: deque[Job] = deque()
        self._depth = 1  # How many jobs may be under way.
        self._was_interrupted = False
        self._supplier: Iterator[Job] | None = self._make_supplier()
        if self._plan.rows is not None and loader.num_workers > 0:
            self._work_ahead()  # As PyTorch's workers start here, and not at the first `next`.

    def _make_supplier(self) -> Iterator[Job]:
        loader, kept = self._loader, self._kept
        if (rows := self._plan.rows) is not None:
            return RowSupplier(rows, self._order, self._seed if loader.num_workers else None)
        workers = kept.workers or Workers(loader, self._plan, self._placement.pins)
        kept.workers = workers if loader.persistent_workers else None
        return WorkerSupplier(workers, self._order, self._progress.seed_state, self._notices)

    def _engine_for(self, program: Program) -> Engine:
        if (engine := self._engines.get(program.graph)) is not None:
            return engine
        loader, gpu, key = self._loader, self._placement.gpu, key_of(program.graph)
        engine = self._kept.idle_engines.pop((program.graph, gpu), None)
        if engine is None or engine.process != self._process:
            engine = Engine(program, gpu)
        engine.move_to(mixed_seed(self._seed, key), self._progress.offsets.get(key, 0))
        context, start = loader.multiprocessing_context, loader.worker_init_fn
        options = WorkerOptions(loader.num_workers, context, start, loader.dataset, self._seed)
        engine.user_code.start(program.user_steps, options)
        self._notices.of_program(program, loader.num_workers)
        self._notices.of_cpu(self._placement.caveat)
        self._engines[program.graph] = engine
        return engine

    def _feed(self, job: Job) -> None:
        self._depth = 1
        for program, inputs in job.feeds:
            engine = self._engine_for(program)
            engine.feed(inputs, owner=self._plan.rows)
            # Without workers the program's code runs in this process, so only while it waits.
            if self._loader.num_workers > 0 or not program.user_steps:
                ahead = _FROM_WORKERS_AHEAD if self._plan.rows is None else MOST_FEEDS
                self._depth = max(2, ahead // len(job.feeds))

    def _work_ahead(self) -> None:
        while len(self._jobs) < self._depth and self._supplier is not None:
            try:
                job = next(self._supplier)
            except StopIteration:
                self._supplier = None
                return
            except Exception as error:
                if str(error).startswith("DataLoader timed out"):  # That batch is still to come.
                    raise
                job = ReadyJob(error=error)  # It is raised in its turn.
            self._jobs.append(job)
            self._feed(job)

    def _recover(self) -> None:
        """Ctrl-C between a job and its feed would otherwise put images and labels out of step."""
        if self._plan.rows is not None or self._loader.num_workers == 0:
            self._order.take_back_all_but(len(self._jobs))
        self._give_back_engines()
        for job in self._jobs:
            self._feed(job)

    def _next_job(self) -> Job | None:
        """The next job, with its results. After an exception, the next call gets the same job."""
        if self._was_interrupted:
            self._recover()
        self._was_interrupted = True
        self._work_ahead()
        if self._notices.waiting:
            self._notices.give()
        job = self._jobs[0] if self._jobs else None
        if job is not None:
            job.results = [
                self._engines[program.graph].run(program, len(inputs[SOURCE]), self._timeout)
                for program, inputs in job.feeds
            ]
        return job

    def __next__(self) -> Any:
        job, order, offsets = self._next_job(), self._order, self._progress.offsets
        if job is None:
            order.has_ended = True
            self._give_back_engines()
            raise StopIteration
        indices, step = order.next_indices, order.num_delivered
        self._jobs.popleft()
        order.note_delivered()
        for program, inputs in job.feeds:
            key = key_of(program.graph)
            offsets[key] = offsets.get(key, 0) + len(inputs[SOURCE])
        self._was_interrupted = False
        if not self._jobs and self._supplier is None:
            self._give_back_engines()  # Trainers that know the length never ask for more.
        batch = self._finisher.finish(job, indices, step, self._plan.rows is None)
        if self._notices.waiting:
            self._notices.give()
        return self._placement.place(batch)

    def _give_back_engines(self) -> None:
        engines, self._engines = self._engines, {}
        if not engines:
            return
        for engine in engines.values():
            engine.move_to(0, 0)
            if not self._loader.persistent_workers:
                engine.user_code.stop()
        gpu = self._placement.gpu
        self._kept.idle_engines = {(graph, gpu): engine for graph, engine in engines.items()}

    def __del__(self) -> None:
        with suppress(Exception):  # It may not have been made whole, or the process may be ending.
            if self._process == os.getpid():
                self._give_back_engines()
                self._order.settle()

    def __len__(self) -> int:
        return len(self._loader)

    def __reduce__(self) -> NoReturn:
        raise WrongTypeError("a loop over a DataLoader cannot be pickled; store its state_dict()")
