"""The caller's place, which lags the library's by the steps that are held back here."""

import threading
from collections import deque

from feedline import _native
from feedline._abi.results import Results
from feedline._abi.structs import Props, props_of
from feedline._values.outputs import Outputs


class Step:
    """A step on its way from the library to the caller."""

    __slots__ = ("before", "counted", "error", "loop_epoch", "outputs", "taken")

    def __init__(self, pipeline: object, loop_epoch: int | None = None) -> None:
        self.loop_epoch = loop_epoch  # If a loop has asked for it.
        self.before = _native.place_of(pipeline)
        self.taken = Results()  # Its outputs, once the library has delivered them.
        self.error: Exception | None = None
        self.outputs: Outputs | None = None  # If the caller has put them back.
        self.counted = False  # By the sources.

    def take_error(self) -> Exception:
        """The step lets go of it, as its traceback would keep the pipeline alive in a cycle."""
        error, self.error = self.error, None
        assert error is not None
        return error


class HeldSteps:
    def __init__(self, handle: object) -> None:
        self.handle = handle
        self._lock = threading.RLock()
        # Steps that the library is done with, but that Ctrl-C or a question kept from the caller.
        self._held: deque[Step] = deque()
        self.progress = 0  # It changes whenever the step that was next is gone.

    def _locked(self) -> threading.RLock:
        # This raises after a fork, where the lock may be held for good.
        _native.place_of(self.handle)
        return self._lock

    def position(self) -> Props:
        """Has the place of the step that the caller gets next."""
        props = props_of(self.handle)
        if not self._held:
            return props
        epoch, step, offset = self._held[0].before
        return props._replace(epoch=epoch, step=step, offset=offset)

    def _place(self) -> tuple[int, int, int]:
        """The epoch, step and offset of `position`, at less cost."""
        return self._held[0].before if self._held else _native.place_of(self.handle)

    def put_back(self, before: Props, outcome: Outputs | Exception) -> None:
        """Undoes the latest `run`, which began at that position, so that the next repeats it."""
        step = Step(self.handle)
        step.before = before.epoch, before.step, before.offset
        if isinstance(outcome, Exception):
            step.error = outcome
        else:
            step.outputs = outcome
        self._held.appendleft(step)

    def _drop_held(self) -> None:
        self.progress += 1
        self._held.clear()

    def _holds_step_of_loop(self) -> bool:
        return any(step.loop_epoch is not None for step in list(self._held))
