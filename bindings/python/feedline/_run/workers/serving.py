"""What a worker does: it takes tasks, calls its sources, and says where their data is."""

import errno
import os
import pickle
import sys
import traceback
import zlib
from contextlib import suppress
from typing import Any

from feedline._abi.errors import ClosedError, Error, NoGpuError
from feedline._abi.messages import at_input
from feedline._define.eager import eager
from feedline._run.supply import Supply
from feedline._run.workers.memory import Writer, read_at
from feedline._run.workers.messages import MARK, RECORD, Channels, Failure, Reply, Request, Setup
from feedline._run.workers.packing import GpuDataError, pack_batch, pack_sample
from feedline._run.workers.seeding import OwnGenerators, seed_globals

_DUPLICATED_DRAWS = (
    "draws from a random generator of its own, and each worker has a copy that makes the same "
    "draws; use the global ones, or seed a new one from the position that the source is given"
)


def _summary_of(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()


def _why_parent_is_needed(error: Exception) -> str:
    """What a forked child has inherited of CUDA or of this library does not work there."""
    if isinstance(error, GpuDataError):
        return str(error)
    is_inherited = isinstance(error, ClosedError | NoGpuError)
    is_unmapped = isinstance(error, OSError) and error.errno == errno.EFAULT  # Pinned memory is.
    is_of_cuda = isinstance(error, RuntimeError) and "cuda" in _summary_of(error).lower()
    if is_inherited or is_unmapped or is_of_cuda:
        return f"in a worker it raised {_summary_of(error)}"
    return ""


class _Server:
    """Answers the requests for one source."""

    def __init__(self, supply: Supply, setup: Setup) -> None:
        self._supply, self._setup = supply, setup
        self._key = zlib.crc32(supply.names[0].encode())
        self._move: int | None = None
        self._has_ended = False
        self._generators = OwnGenerators(supply.items.origin if setup.has_company else None)
        seed_globals(setup.seeds, self._key)

    def _seed(self, request: Request, i: int) -> None:
        """An iterable has one worker, and so one stream of draws."""
        if self._supply.items.is_indexed:
            wanted = request.wanted
            place = wanted.step if self._supply.batch else wanted.first_sample + i
            index = wanted.indices[i : i + 1]  # It tells the ranks of a job apart.
            seed_globals(self._setup.seeds, self._key, wanted.epoch, place, *index)

    def _pack(self, request: Request, row: Any, writer: Writer) -> list[Any]:
        pack = pack_batch if self._supply.batch else pack_sample
        packed = []
        for name, is_used, data in zip(self._supply.names, request.used, row, strict=True):
            try:
                packed.append(pack(data, writer) if is_used else None)
            except GpuDataError:
                raise
            except Error as error:
                raise at_input(error, name) from None
        return packed

    def _make_batch(self, request: Request, writer: Writer) -> Reply:
        self._seed(request, 0)
        try:
            return Reply(self._pack(request, self._supply.whole_batch(request.wanted), writer))
        except StopIteration:
            return Reply([], has_ended=True)

    def _make_samples(self, request: Request, writer: Writer) -> Reply:
        rows: list[list[Any]] = []
        try:
            with suppress(StopIteration):
                for i in request.samples:
                    self._seed(request, i)
                    rows.append(self._pack(request, self._supply.sample(request.wanted, i), writer))
        except Exception:
            self._supply.items.skip(len(request.samples) - len(rows) - 1)
            raise
        columns = [[row[i] for row in rows] for i in range(len(request.used))]
        return Reply(columns, len(rows), has_ended=len(rows) < len(request.samples))

    def _failure_of(self, error: Exception) -> Failure:
        pickled = b""
        with suppress(Exception):
            pickled = self._setup.pickler.dumps(error)
        return Failure(pickled, _summary_of(error), "".join(traceback.format_exception(error)))

    def answer(self, request: Request, writer: Writer) -> Reply:
        supply = self._supply
        if request.move.number != self._move:
            supply.move(request.move.place, request.move.wraps)
            self._move, self._has_ended = request.move.number, False
        if self._has_ended:  # Asking again might start an iterator over.
            return Reply([], has_ended=True)
        if supply.is_idle_in(request.wanted):
            return Reply([])
        supply.begin(request.wanted)
        try:
            reply = (self._make_batch if supply.batch else self._make_samples)(request, writer)
        except Exception as error:
            why = _why_parent_is_needed(error)
            reply = Reply([], failure=self._failure_of(error), needs_parent=why)
        self._has_ended = reply.has_ended and supply.items.is_iterable
        supply.items.wraps = False
        if self._generators.have_been_drawn_from():
            self._generators = OwnGenerators(None)
            return reply._replace(warning=_DUPLICATED_DRAWS)
        return reply


def _open(parcel: Supply | bytes, setup: Setup) -> _Server | Reply:
    """A source that does not load has the same reply to every request."""
    try:
        supply = setup.pickler.loads(parcel) if isinstance(parcel, bytes) else parcel
    except Exception as error:
        return Reply([], needs_parent=f"a worker cannot unpickle it: {_summary_of(error)}")
    return _Server(supply, setup)


def serve(channels: Channels, setup: Setup) -> None:
    """Returns when the pipeline's process has closed the queue of tasks."""
    with eager(seed=0):
        servers = {name: _open(parcel, setup) for name, parcel in setup.parcels.items()}
        marks = {name: i * MARK.size for i, name in enumerate(servers)}
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # Its OpenMP threads have not come through a fork.
        while record := os.read(channels.tasks, RECORD.size):
            number, start, size = RECORD.unpack(record)
            request: Request = pickle.loads(read_at(channels.memory, size, start))
            writer, server = Writer(channels.memory, start, size), servers[request.source]
            (first_wanted,) = MARK.unpack(
                os.pread(channels.memory, MARK.size, marks[request.source])
            )
            if number < first_wanted:
                reply = Reply([])
            else:
                reply = server if isinstance(server, Reply) else server.answer(request, writer)
            flush_streams()  # A worker ends by being killed.
            message = pickle.dumps(reply)
            os.write(channels.replies, RECORD.pack(number, writer.append(message), len(message)))


def flush_streams() -> None:
    for stream in sys.stdout, sys.stderr:
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
