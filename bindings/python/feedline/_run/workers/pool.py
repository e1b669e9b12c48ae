"""A pipeline's options for workers, and the crews that it has started."""

import functools
import importlib
import operator
import pickle
import sys
import weakref
from typing import Any

from feedline._abi.errors import CancelledError, ClosedError, Error, InvalidArgumentError
from feedline._abi.warnings import warn
from feedline._run.supply import Supply
from feedline._run.workers.crew import Crew
from feedline._run.workers.messages import Pickler, Setup
from feedline._run.workers.processes import handled_signals
from feedline._run.workers.seeding import draw_seeds

# A fork server exists to give children that inherit nothing, which spawning does too.
_METHODS = ("fork", "spawn", "forkserver")


def _pickler_of(given: Any) -> Pickler:
    parts = list(given) if isinstance(given, tuple | list) else [given]
    if not 1 <= len(parts) <= 3 or not all(hasattr(parts[0], f) for f in ("dumps", "loads")):
        raise InvalidArgumentError(
            f"'py_callback_pickler' is {given!r}, expected something with dumps and loads, or a "
            "tuple of that and their keyword arguments"
        )
    module, for_dumps, for_loads = parts + [None] * (3 - len(parts))
    return Pickler(
        functools.partial(module.dumps, **for_dumps or {}),
        functools.partial(module.loads, **for_loads or {}),
    )


def _close_all(crews: list[Crew], kind: type[Error], what: str) -> None:
    for crew in crews:
        crew.close(kind, f"the pipeline has been {what}")


class Workers:
    """A pipeline's worker processes.

    Only the pipeline refers to this object, so the workers end with the pipeline's last reference.
    """

    def __init__(
        self, count: int | None = None, method: str | None = None, pickler: Any = None
    ) -> None:
        self.count = 1 if count is None else operator.index(count)
        self.method = method or "fork"
        if self.count < 0:
            raise InvalidArgumentError(f"'py_num_workers' is {count}, expected 0 or more")
        if self.method not in _METHODS:
            raise InvalidArgumentError(f"'py_start_method' is {method!r}, expected fork or spawn")
        self._given_pickler = None if pickler is None else _pickler_of(pickler)
        self._was_asked_for = self.count > 1
        self._crews: list[Crew] = []
        weakref.finalize(self, _close_all, self._crews, ClosedError, "closed")

    def note_unneeded(self) -> None:
        if self._was_asked_for:
            self._was_asked_for = False
            warn("the pipeline ignores py_num_workers, as it has no source with parallel=True")

    def _pickler(self) -> Pickler:
        if self.method == "fork":
            return Pickler(pickle.dumps, pickle.loads)
        if self._given_pickler is not None:
            return self._given_pickler
        cloudpickle = importlib.import_module("cloudpickle")  # Only spawning needs it.
        return Pickler(cloudpickle.dumps, cloudpickle.loads)

    def parcel_of(self, supply: Supply) -> Supply | bytes:
        """The form in which a worker gets it."""
        if self.method == "fork":
            return supply
        dumps = self._pickler().dumps
        try:
            return dumps(supply)
        except Exception as error:
            raise InvalidArgumentError(f"it cannot be pickled for a worker: {error}") from None

    def start_crew(self, parcels: dict[str, Supply | bytes], size: int) -> Crew:
        setup = Setup(parcels, self._pickler(), draw_seeds(), size > 1, handled_signals(), sys.argv)
        crew = Crew(setup, size, self.method == "fork")
        self._crews.append(crew)
        try:
            crew.start()
        except BaseException:
            crew.close(ClosedError, "the workers did not start")
            raise
        return crew

    def mapped_slots(self) -> list[tuple[int, int]]:
        """The bytes of each, and the number of workers that share a step with its user."""
        return [(size, crew.size) for crew in self._crews for size in crew.mapped_sizes()]

    def cancel(self) -> None:
        _close_all(self._crews, CancelledError, "cancelled")

    def close(self) -> None:
        _close_all(self._crews, ClosedError, "closed")
