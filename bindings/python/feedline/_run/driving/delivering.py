"""Waits for a step and hands it over with its warnings, so that Ctrl-C loses none."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from feedline import _native
from feedline._abi.errors import (
    ClosedError,
    EndOfData,
    Error,
    NoDataError,
    StepDue,
    TimedOutError,
)
from feedline._abi.messages import naming_functions, reword
from feedline._abi.warnings import PipelineWarnings, warn_of_process
from feedline._define.definition import Definition
from feedline._define.graph import Graph
from feedline._run.driving.debugging import Debugging
from feedline._run.driving.held import Step
from feedline._run.driving.supplying import RunOptions
from feedline._values.outputs import Outputs, outputs_of

# With any timeout the library leaves long work to its own threads. On this one, Ctrl-C would have
# to wait for it.
_AS_GOOD_AS_FOREVER_MS = 1 << 39


@dataclass(slots=True)
class LoopPlace:
    """The epoch that a loop goes through."""

    epoch: int
    moves: int  # How often the program had moved the pipeline when that was decided.


class Delivering(Debugging):
    def __init__(self, handle: object, definition: Definition, options: RunOptions) -> None:
        super().__init__(handle, definition, options)
        self._warnings = PipelineWarnings(handle)
        self._moves = 0  # By `set_epoch` and `restore`.
        self._asking_loops: dict[int, LoopPlace] = {}  # By thread; see `run_in_loop`.

    def run(self, timeout: float | None) -> Outputs:
        if not self._has_part_in_steps():
            return self._deliver(self._next, timeout)
        with self._locked():
            while self._sampling is not None and not self._asking_loop_has_ended():
                self._give_indices()
                if self._sampling.has_given(self._place()[0]):
                    break
            return self._deliver(self._next_with_sources, timeout)

    def run_in_loop(self, place: LoopPlace, run: Callable[[], Outputs]) -> Outputs:
        """`run` is the pipeline's, which a subclass may override. So it is told nothing, and this
        thread's next step looks up its loop."""
        thread = threading.get_ident()
        self._asking_loops[thread] = place
        try:
            return run()
        finally:
            self._asking_loops.pop(thread, None)

    def _has_part_in_steps(self) -> bool:
        return bool(self._body or self._sources or self._sampling)

    def _asking_loop_has_ended(self) -> bool:
        place = self._asking_loops.get(threading.get_ident())
        return place is not None and place.moves == self._moves and place.epoch != self._place()[0]

    def _epoch_of_asking_loop(self) -> int | None:
        place = self._asking_loops.pop(threading.get_ident(), None)
        if place is None:
            return None
        if place.moves != self._moves:  # A loop goes on from wherever the program has moved to.
            place.epoch, place.moves = self.position().epoch, self._moves
        return place.epoch

    def _begin_step(self) -> Step:
        loop_epoch = self._epoch_of_asking_loop() if self._asking_loops else None
        if self._held:
            with self._locked():
                if self._held and loop_epoch in (None, self.position().epoch):
                    return self._held.popleft()
                if self._held:
                    raise EndOfData(f"epoch {loop_epoch} has no more steps")
        return Step(self.handle, loop_epoch)

    def _deliver(
        self, get: Callable[[Step, float | None], Outputs], timeout: float | None
    ) -> Outputs:
        step = self._begin_step() if self._held or self._asking_loops else Step(self.handle)
        try:
            if step.error is None and step.outputs is None:
                try:
                    step.outputs = get(step, timeout)
                except (TimedOutError, NoDataError, StopIteration):  # No step has been used up.
                    self.give_warnings()
                    raise
                except Exception as error:
                    step.error = error
            self.give_warnings()
        except BaseException:  # Ctrl-C, or a warning that the program has turned into an error.
            if step.taken or step.outputs is not None or step.error is not None:
                self._held.appendleft(step)
            raise
        self.progress += 1
        if step.outputs is not None:
            return step.outputs
        raise step.take_error()

    def _next_with_sources(self, step: Step, timeout: float | None) -> Outputs:
        if not step.taken and not self._sources_ended:
            timeout = self._wait_for_workers(timeout)
        if not step.taken and (self._sources_ended or self._fill(self._options.lookahead)):
            self._sources_ended = any(source.cycle != "raise" for source in self._sources)
            raise EndOfData("the source has no more data")
        outputs = self._next(step, timeout)
        if not step.counted:
            step.counted = True
            self._step_used()
        if not all(source.pending for source in self._sources) and self._fill(1):
            outputs.last_in_epoch = self._sources_ended = True
        return outputs

    def _next(self, step: Step, timeout: float | None) -> Outputs:
        wait = _AS_GOOD_AS_FOREVER_MS
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            if deadline is not None:
                wait = math.ceil(min(max(deadline - time.monotonic(), 0) * 1000, wait))
            try:
                return self._take(step, wait)
            except TimedOutError as error:
                raise reword(error, f"no step was ready within {timeout} s") from None
            except StepDue:
                pass
            except Error as error:
                if error.status < 0 and not isinstance(error, ClosedError):
                    self._step_used()
                raise self.located(error) from error.__cause__
            self.run_body()

    def _take(self, step: Step, wait: int) -> Outputs:
        if step.taken:
            return outputs_of(step.taken[0])
        try:
            if step.loop_epoch is None:
                step.taken.add(_native.fdl_pipeline_run, self.handle, wait)
            else:
                step.taken.add(_native.fdl_pipeline_run_in_loop, self.handle, step.loop_epoch, wait)
        except KeyboardInterrupt:
            if not step.taken and _native.place_of(self.handle) != step.before:
                self.progress += 1
                with suppress(Exception):  # Ctrl-C has taken the place of this step's error.
                    self._step_used()
            raise
        return outputs_of(step.taken[0])

    def located(self, error: Error) -> Error:
        self.function_threads.failures.explain(error)
        if isinstance(self._definition, Graph):
            error = self._definition.locate(error)
        return reword(error, naming_functions(str(error))) if self._definition.functions else error

    def ignore_warnings(self, starts: tuple[str, ...]) -> None:
        self._warnings.ignored = starts

    def give_warnings(self) -> None:
        self._warnings.give_new()
        for source in self._sources:
            source.give_warning()
        warn_of_process()
