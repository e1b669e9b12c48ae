"""Worker processes that share one queue of tasks, as the pipeline's process sees them.

Ctrl-C may come between any two lines here. So whatever is read or written is noted in the same
call, through `Results`, and every other step can be repeated.
"""

import itertools
import os
import pickle
import select
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from feedline._abi.errors import ClosedError, Error
from feedline._abi.results import Results
from feedline._run.workers.memory import SLOT_BYTES, Slot, Slots, create_file, read_at, write_at
from feedline._run.workers.messages import MARK, RECORD, Channels, Failure, Reply, Request, Setup
from feedline._run.workers.processes import SETUP_POSITION, Process, private_file

_MOST_UNANSWERED = 256  # Their records fit into the smallest pipe, so writing never waits.
_LOOK_EVERY_MS = 50  # For a worker that has died, and for `close` on another thread.


@dataclass(eq=False)
class Task:
    slot: Slot
    record: bytes
    number: int
    sent: Results = field(default_factory=Results)
    reply_place: tuple[int, int] | None = None  # Its offset in the slot, and its size.
    reply: Reply = field(init=False)  # Once `wait` has seen the task done.


class Crew:
    def __init__(self, setup: Setup, size: int, is_forked: bool) -> None:
        self.size, self.is_forked = size, is_forked
        self._setup, self._owner = setup, os.getpid()
        self._names = list(setup.parcels)
        self._dismissed: set[str] = set()
        self._lock = threading.RLock()  # A signal handler may close it during a wait.
        self._ending: tuple[type[Error], str] | None = None
        self._processes: list[Process] = []
        self._numbers = itertools.count()
        self._unanswered: dict[int, Task] = {}
        self._inbox = Results()
        self._memory = private_file(create_file(), "r+")
        # We keep the workers' ends too, so that a dead crew breaks no pipe.
        self._tasks_out, self._tasks_in = map(private_file, os.pipe(), "rw")
        self._replies_out, self._replies_in = map(private_file, os.pipe(), "rw")
        os.set_blocking(self._replies_out.fileno(), False)
        self._memory.truncate(2 * SLOT_BYTES)  # A limit on the size of files shows now.
        self._slots = Slots(self._memory.fileno())
        self._header = self._slots.take()  # It has the marks, and the setup for spawning.
        write_at(self._memory.fileno(), bytes(MARK.size * len(self._names)), 0)

    def start(self) -> None:
        setup: Setup | int = self._setup
        if not self.is_forked:
            write_at(self._memory.fileno(), message := pickle.dumps(setup), SETUP_POSITION)
            setup = len(message)
        self._setup = self._setup._replace(parcels={})  # A source may refer to its pipeline.
        # A forked child closes the originals.
        ends = self._memory, self._tasks_out, self._replies_in
        channels = Channels(*(os.dup(end.fileno()) for end in ends))
        try:
            for _ in range(self.size):
                self._processes.append(Process(channels, setup))
        finally:
            for descriptor in channels:
                os.close(descriptor)

    def mapped_sizes(self) -> list[int]:
        return self._slots.mapped_sizes()

    # ---- Handing out ----

    def _check_open(self) -> None:
        if os.getpid() != self._owner:
            raise ClosedError("the workers belong to the process that this one was forked from")
        if self._ending is not None:
            kind, message = self._ending
            raise kind(message)

    def _locked(self) -> threading.RLock:
        self._check_open()
        return self._lock

    def is_full(self) -> bool:
        self.collect()
        return len(self._unanswered) >= _MOST_UNANSWERED

    def prepare(self, request: Request) -> Task:
        with self._locked():
            self._check_open()
            slot, number, message = self._slots.take(), next(self._numbers), pickle.dumps(request)
            write_at(self._memory.fileno(), message, slot.start)
            return Task(slot, RECORD.pack(number, slot.start, len(message)), number)

    def send(self, tasks: list[Task]) -> None:
        """Each is sent once, however often it is given."""
        with self._locked():
            for task in tasks:
                if not task.sent:
                    self._check_open()
                    self._unanswered[task.number] = task
                    task.sent.add(self._tasks_in.write, task.record)

    def withdraw(self, source: str) -> None:
        """The workers pass over the source's tasks that they have not begun."""
        with self._locked():
            self._check_open()
            mark = MARK.pack(next(self._numbers))
            write_at(self._memory.fileno(), mark, self._names.index(source) * MARK.size)

    # ---- Taking in ----

    def collect(self) -> None:
        """Notes which tasks are done, without waiting."""
        with self._locked():
            self._check_open()
            self._inbox.add(self._replies_out.read, RECORD.size * 1024)
            for records in filter(None, self._inbox.values()):
                for number, offset, size in RECORD.iter_unpack(records):
                    if task := self._unanswered.get(number):
                        task.reply_place = offset, size
                        del self._unanswered[number]
            self._inbox.clear()

    def _check_alive(self) -> None:
        for process in self._processes:
            if cause := process.cause_of_death():
                sources = " or ".join(f"'{name}'" for name in self._names)
                self.close(
                    Error,
                    f"worker process {process.pid} of the source {sources} {cause}; "
                    "to go on, make a new pipeline with this one's checkpoint",
                )
                break
        self._check_open()

    def wait(self, tasks: list[Task], deadline: float) -> bool:
        """Whether they are done by then. If so, they have their replies, and their data mapped."""
        with self._locked():
            self.collect()
            while not all(task.reply_place for task in tasks):
                self._check_alive()
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                poll = select.poll()
                poll.register(self._replies_out, select.POLLIN)
                poll.poll(min(left * 1000, _LOOK_EVERY_MS))
                self.collect()
            for task in tasks:
                if task.reply_place and not hasattr(task, "reply"):
                    offset, size = task.reply_place
                    self._slots.map(task.slot, offset)
                    message = read_at(self._memory.fileno(), size, task.slot.start + offset)
                    task.reply = pickle.loads(message)
            return True

    def exception_of(self, failure: Failure) -> Exception:
        """The worker's own, if it survives pickling."""
        error: Exception = Error(failure.summary)
        with suppress(Exception):
            error = self._setup.pickler.loads(failure.pickled)
        error.add_note(f"It was raised in a worker process:\n{failure.traceback.rstrip()}")
        return error

    # ---- Ending ----

    def dismiss(self, source: str) -> None:
        """The crew ends when none of its sources needs it."""
        self._dismissed.add(source)
        if self._dismissed.issuperset(self._names):
            self.close(ClosedError, "the workers are no longer needed")

    def close(self, kind: type[Error], message: str) -> None:
        """Every waiting and later call raises that."""
        if os.getpid() != self._owner:
            return
        self._ending = self._ending or (kind, message)
        with self._lock:
            processes, self._processes = self._processes, []
            for process in processes:
                process.kill()
            for process in processes:
                process.reap()
            for file in self._tasks_in, self._tasks_out, self._replies_in, self._replies_out:
                file.close()
            self._memory.close()
            self._unanswered.clear()
            self._slots.clear()
