"""Feeds a pipeline's inputs from a source that runs in worker processes.

The thread that calls `run` hands out tasks and feeds their results in place, from shared memory.
It copies nothing, and between its calls the workers go on with the tasks that are queued.
"""

import math
import time
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from feedline import _native
from feedline._abi.errors import InvalidArgumentError, NoDataError, TimedOutError
from feedline._abi.structs import FeedProps, next_feed_of, props_of
from feedline._abi.warnings import warn
from feedline._run.sources import Source, step_after
from feedline._run.workers.changes import ChangeWatch
from feedline._run.workers.crew import Crew, Task
from feedline._run.workers.messages import Move, Request
from feedline._run.workers.packing import unpack_batch, unpack_samples
from feedline._run.workers.pool import Workers

_SUSPICIOUS_SECONDS = 60


class _Job(NamedTuple):
    """The tasks that make one step."""

    wanted: FeedProps
    tasks: list[Task]


@dataclass(eq=False)
class ParallelSource(Source):
    """A source that runs in worker processes.

    Where workers cannot help it has no crew, and goes on as an ordinary source.
    """

    workers: "weakref.ref[Workers] | None" = None  # Until they have been started for it.
    extra_depth: int = 1
    _crew: Crew | None = None
    _jobs: dict[int, _Job] = field(default_factory=dict)  # By the steps that are fed before them.
    _move: Move = field(default_factory=lambda: Move(0, 0, False))
    _watch: ChangeWatch | None = None
    _watched_epoch: int | None = None
    _deadline: float | None = None
    _notes: dict[str, bool] = field(default_factory=dict)  # Warnings, and whether each is given.

    # ---- Starting ----

    def suits_workers(self) -> bool:
        if not self.items.is_iterable and not self.items.is_indexed:
            self.do_without_workers("a callable has to take its position as an argument")
        elif self.stream is not None:
            self.do_without_workers("it has a 'cuda_stream', and workers give only host data")
        else:
            return True
        return False

    def work_with(self, crew: Crew) -> None:
        self.workers, self._crew, self._feed_flags = None, crew, _native.FDL_FEED_NO_COPY
        self._watch = ChangeWatch(self.supply.origin)

    def do_without_workers(self, why: str) -> None:
        self._drop_jobs()
        if self._crew is not None:
            self._crew.dismiss(self.names[0])
        self._crew, self._feed_flags = None, 0
        self._note(f"runs on the thread that calls run, in spite of parallel=True: {why}")

    def _note(self, text: str) -> None:
        self._notes.setdefault(f"the source of '{self.names[0]}' {text}", False)

    def _look_for_changes(self, epoch: int) -> None:
        """Once in each epoch, as it is between epochs that programs reshuffle their sources."""
        if self._watch is not None and epoch != self._watched_epoch:
            self._watched_epoch = epoch
            if name := self._watch.changed_variable():
                self._watch = None
                self._note(
                    f"has workers that do not see the change to its '{name}', as they copied it "
                    "when they started; let it depend on its argument, or use parallel=False"
                )

    def give_warning(self) -> None:
        super().give_warning()
        for text in [text for text, is_given in self._notes.items() if not is_given]:
            self._notes[text] = True
            warn(text)

    def join(self, pipeline: object, last_batch: str) -> None:
        if self.workers is not None and (workers := self.workers()) is not None:
            start_workers(workers, [self])
        super().join(pipeline, last_batch)

    # ---- Moving ----

    def _drop_jobs(self) -> None:
        self._jobs = {}
        if self._crew is not None and self.items.replays:
            self._crew.withdraw(self.names[0])

    def _tell_of_move(self) -> None:
        self._drop_jobs()
        self._move = Move(self._move.number + 1, self.items.place, self.items.wraps)

    def seek(self, pipeline: object) -> None:
        if not self.items.replays and not self.ended:
            self._lost_steps += sum(number >= self._steps_fed for number in self._jobs)
        super().seek(pipeline)
        self._tell_of_move()

    def restart(self) -> None:
        super().restart()
        self._tell_of_move()

    # ---- Handing out tasks ----

    def _make_job(self, crew: Crew, wanted: FeedProps) -> _Job:
        is_divided = self.items.is_indexed and not self.batch
        parts = max(min(crew.size, wanted.num_samples), 1) if is_divided else 1
        bounds = [wanted.num_samples * i // parts for i in range(parts + 1)]
        used = tuple(name not in self.unused for name in self.names)
        requests = [
            Request(self.names[0], wanted, range(*ends), used, self._move)
            for ends in pairwise(bounds)
        ]
        self.items.is_spent = self.items.one_pass
        return _Job(wanted, list(map(crew.prepare, requests)))

    def _foresee(self, pipeline: object, ahead: int) -> FeedProps:
        if self._latest is not None and not props_of(pipeline).has_reader:
            return step_after(self._latest, ahead + 1)
        return next_feed_of(pipeline, self._used_names()[0], ahead)

    def _hand_out(self, pipeline: object) -> None:
        crew = self._crew
        if crew is None or self.ended or self._draft.fed:
            return
        # A whole batch keeps only one worker busy.
        steps = max(self.extra_depth, crew.size if self.batch else 1)
        for ahead in range(self.lookahead - len(self.pending) + steps):
            number = self._steps_fed + ahead
            if number not in self._jobs:
                if crew.is_full():
                    return
                try:
                    self._jobs[number] = self._make_job(crew, self._foresee(pipeline, ahead))
                except NoDataError:  # The step is in an epoch that the sampler has not given yet.
                    return
            crew.send(self._jobs[number].tasks)

    def work_ahead(self, pipeline: object) -> None:
        """An iterable is left until a step is asked for, as reading it may change it."""
        if self.items.is_indexed:
            self._hand_out(pipeline)

    # ---- Waiting ----

    def _is_next_ready(self) -> bool:
        job = self._jobs.get(self._steps_fed)
        return job is not None and all(task.reply_place for task in job.tasks)

    def _wait_for_step(self, pipeline: object, wanted: FeedProps) -> None:
        crew = self._crew
        if crew is None:
            return
        self._look_for_changes(wanted.epoch)
        job = self._jobs.get(self._steps_fed)
        if job is not None and job.wanted != wanted and self.items.is_indexed:
            self._drop_jobs()  # They were planned before a debug body had called its reader.
        if self._steps_fed not in self._jobs:
            self._jobs[self._steps_fed] = self._make_job(crew, wanted)
        tasks = self._jobs[self._steps_fed].tasks
        crew.send(tasks)
        self._wait_for(crew, tasks)
        for reply in (task.reply for task in tasks):
            if reply.warning:
                self._note(reply.warning)
            # An iterable that has been read in a worker cannot go on here.
            if reply.needs_parent and (self.items.is_indexed or self._steps_fed == 0):
                return self.do_without_workers(reply.needs_parent)

    def _wait_for(self, crew: Crew, tasks: list[Task]) -> None:
        deadline = math.inf if self._deadline is None else self._deadline
        while not crew.wait(tasks, min(deadline, time.monotonic() + _SUSPICIOUS_SECONDS)):
            if time.monotonic() >= deadline:
                raise TimedOutError(f"the workers of '{self.names[0]}' gave no step in time")
            if crew.is_forked and self._steps_fed == 0:
                self._note(
                    f"has given nothing for {_SUSPICIOUS_SECONDS} s. If it needs a thread, or a "
                    "library that does not survive fork, try py_start_method='spawn'"
                )
                self.give_warning()

    def wait_for_workers(self, pipeline: object, deadline: float | None) -> None:
        """It takes two steps, as only the second shows whether the first ends its epoch."""
        if self._crew is None:
            return
        try:
            self._deadline = deadline
            for depth in range(1, min(2, self.lookahead) + 1):
                self._hand_out(pipeline)
                super().fill(pipeline, depth)
            if self._crew is not None and len(self.pending) < 2 and not self.ended:
                job = self._jobs.get(self._steps_fed)
                self._wait_for(self._crew, job.tasks if job else [])
        finally:
            self._deadline = None

    # ---- Feeding ----

    def fill(self, pipeline: object, depth: int) -> None:
        """Beyond the first step, it feeds only those that are ready."""
        if self._crew is None:
            return super().fill(pipeline, depth)
        self._crew.collect()
        super().fill(pipeline, 1)
        while len(self.pending) < depth and not self.ended and self._is_next_ready():
            super().fill(pipeline, len(self.pending) + 1)
        self._jobs = {n: job for n, job in self._jobs.items() if n >= self._steps_fed}
        if depth > 1:
            self._hand_out(pipeline)
        return None

    def _get_batches(self, wanted: FeedProps) -> Sequence[Any]:
        if self._crew is None:
            return super()._get_batches(wanted)
        tasks: list[Task] = []
        for task in self._jobs[self._steps_fed].tasks:
            if task.reply.failure is not None:
                raise self._crew.exception_of(task.reply.failure)
            tasks.append(task)
            if task.reply.has_ended:
                count = sum(task.reply.num_samples for task in tasks)
                if count == 0 or self.last_batch == "drop":
                    raise StopIteration
                self._draft.is_last = True
                break
        unpack = unpack_batch if self.batch else unpack_samples
        return [
            None if name in self.unused else unpack([(t.slot, t.reply.columns[i]) for t in tasks])
            for i, name in enumerate(self.names)
        ]


def _start_crew(workers: Workers, sources: list[ParallelSource], size: int) -> None:
    parcels = {}
    for source in sources:
        try:
            parcels[source] = workers.parcel_of(source.supply)
        except InvalidArgumentError as error:
            source.do_without_workers(str(error))
    if not parcels:
        return
    try:
        crew = workers.start_crew({s.names[0]: parcel for s, parcel in parcels.items()}, size)
    except OSError as error:
        for source in parcels:
            source.do_without_workers(f"the system refuses to start workers: {error}")
        return
    for source in parcels:
        source.work_with(crew)


def start_workers(workers: Workers, sources: Iterable[object]) -> None:
    """Starts workers for the parallel sources that have none yet. Callables share one crew."""
    parallel = [source for source in sources if isinstance(source, ParallelSource)]
    if not parallel:
        workers.note_unneeded()
    waiting = [source for source in parallel if source.workers is not None]
    fit = [source for source in waiting if workers.count > 0 and source.suits_workers()]
    groups = [([source], 1) for source in fit if source.items.is_iterable]
    groups.append(([source for source in fit if source.items.is_indexed], workers.count))
    for group, size in groups:
        _start_crew(workers, group, size)
    for source in waiting:
        source.workers = None
