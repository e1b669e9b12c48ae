"""Drives a built pipeline: its waits, its sources, its debug body and its epochs."""

import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, cast

from feedline import _native
from feedline._abi.errors import (
    BadDataError,
    ClosedError,
    EndOfData,
    Error,
    FileError,
    NoDataError,
    NotFoundError,
    StepDue,
    TimedOutError,
)
from feedline._abi.messages import reword
from feedline._abi.results import Results
from feedline._abi.structs import Props, props_of
from feedline._abi.warnings import PipelineWarnings, warn_of_process
from feedline._define.debug import Body
from feedline._define.definition import Definition
from feedline._define.graph import Graph
from feedline._run.sources import Source
from feedline._values.outputs import Outputs, outputs_of

# Python handles Ctrl-C between the slices of a wait.
_SLICE_MS = 50


class RunOptions(NamedTuple):
    """All that running needs to know of a pipeline's options."""

    lookahead: int  # The steps that sources are fed ahead.
    last_batch: str


class _Step:
    """A step on its way from the library to the caller."""

    __slots__ = ("before", "counted", "error", "outputs", "taken")

    def __init__(self, pipeline: object) -> None:
        self.before: Any = _native.fdl_pipeline_info(pipeline)
        self.taken = Results()  # Its outputs, once the library has delivered them.
        self.error: Exception | None = None
        self.outputs: Outputs | None = None  # If the caller has put them back.
        self.counted = False  # By the sources.

    def take_error(self) -> Exception:
        """The step lets go of it, as its traceback would keep the pipeline alive in a cycle."""
        error, self.error = self.error, None
        assert error is not None
        return error


class Runner:
    def __init__(self, handle: object, definition: Definition, options: RunOptions) -> None:
        self.handle = handle
        self._warnings = PipelineWarnings(handle)
        self._definition = definition
        self._sources = cast(list[Source], definition.sources)  # A debug body adds to it.
        self._options = options
        self._lock = threading.RLock()
        self._sources_ended = False  # And nobody has asked for their next epoch.
        # Steps that the library is done with, but that Ctrl-C or a question kept from the caller.
        self._held: deque[_Step] = deque()
        self._epoch_of_loop: int | None = None
        self._body = definition if isinstance(definition, Body) else None
        if self._body is not None:
            self._body.pipeline = handle
        else:
            used = props_of(handle).input_names
            for source in self._sources:
                source.unused = frozenset(source.names).difference(used)
            self._sources = [s for s in self._sources if len(s.unused) < len(s.names)]
            self._tell_last_batch()

    def _tell_last_batch(self) -> None:
        for source in self._sources:
            source.last_batch = self._definition.last_batch_in_effect(self._options.last_batch)

    def _locked(self) -> threading.RLock:
        props_of(self.handle)  # Raises after a fork, where the lock may be held for good.
        return self._lock

    def position(self) -> Props:
        """Has the place of the step that the caller gets next."""
        props = props_of(self.handle)
        if not self._held:
            return props
        before = Props._make(self._held[0].before)
        return props._replace(epoch=before.epoch, step=before.step, offset=before.offset)

    def props(self) -> Props:
        self._learn(whole=False)
        return self.position()

    def _learn(self, whole: bool) -> None:
        """A debug pipeline has to run a step to know itself. One that fails shows the reader."""
        body = self._body
        if body is None or body.has_run:
            return
        with self._locked(), suppress(NoDataError, TimedOutError, StopIteration):
            while not body.has_run and (whole or not self._held):
                if self._held and (error := self._held[-1].error):
                    is_of_data = isinstance(error, BadDataError | FileError | NotFoundError)
                    if not is_of_data or len(self._held) >= props_of(self.handle).num_steps:
                        raise error
                self._try_step(body)

    def _try_step(self, body: Body) -> None:
        self._fill(1)
        step = _Step(self.handle)
        with suppress(StepDue):  # Nothing can be delivered before the body has run.
            _native.fdl_pipeline_run(self.handle, 0)
        try:
            self._run_body(body)
        except Exception as error:
            if not props_of(self.handle).has_reader:
                raise
            step.error = error
            self._held.append(step)

    def _run_body(self, body: Body) -> None:
        had_run = body.has_run
        try:
            body.run_step()
        except Exception:
            self._step_used()
            raise
        if body.has_run and not had_run and self._sources:
            self._tell_last_batch()
            self._align_with_reader()

    def _align_with_reader(self) -> None:
        """A debug body may have called a source before the reader that its place depends on."""
        props = props_of(self.handle)
        can_repeat = all(s.items.replays for s in self._sources) and not self.is_fed_by_hand(props)
        if props.has_reader and (props.epoch > 0 or props.is_mid_epoch) and can_repeat:
            _native.fdl_pipeline_restore(self.handle, _native.fdl_pipeline_checkpoint(self.handle))
            for source in self._sources:
                source.seek(self.handle)
            self._fill(1)

    def _step_used(self) -> None:
        """Raises what went wrong with a source's part in the step."""
        errors = [source.pending.popleft() for source in self._sources if source.pending]
        for error in filter(None, errors):
            raise error from error.__cause__

    def _take(self, step: _Step, wait: int) -> Outputs:
        try:
            if not step.taken:
                step.taken.add(_native.fdl_pipeline_run, self.handle, wait)
        except KeyboardInterrupt:
            now, before = props_of(self.handle), Props._make(step.before)
            if not step.taken and (now.epoch, now.step) != (before.epoch, before.step):
                with suppress(Exception):  # Ctrl-C has taken the place of this step's error.
                    self._step_used()
            raise
        return outputs_of(step.taken[0])

    def _next(self, step: _Step, timeout: float | None) -> Outputs:
        deadline, wait = math.inf, _SLICE_MS
        if timeout is not None:
            deadline, wait = time.monotonic() + timeout, math.ceil(min(timeout * 1000, wait))
        while True:
            try:
                return self._take(step, wait)
            except TimedOutError as error:
                if (left := deadline - time.monotonic()) <= 0:
                    raise reword(error, f"no step was ready within {timeout} s") from None
                wait = math.ceil(min(left * 1000, _SLICE_MS))
                continue
            except StepDue:
                pass
            except Error as error:
                if error.status < 0 and not isinstance(error, ClosedError):
                    self._step_used()
                raise self._located(error) from None
            assert self._body is not None
            self._run_body(self._body)

    def _located(self, error: Error) -> Error:
        return self._definition.locate(error) if isinstance(self._definition, Graph) else error

    def run(self, timeout: float | None) -> Outputs:
        if self._body is None and not self._sources:
            return self._deliver(self._next, timeout)
        with self._locked():
            return self._deliver(self._next_with_sources, timeout)

    def _deliver(
        self, get: Callable[[_Step, float | None], Outputs], timeout: float | None
    ) -> Outputs:
        step = self._held.popleft() if self._held else _Step(self.handle)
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
        if step.outputs is not None:
            return step.outputs
        raise step.take_error()

    def give_warnings(self) -> None:
        self._warnings.give_new()
        warn_of_process()

    def put_back(self, before: Props, outcome: Outputs | Exception) -> None:
        """Undoes the latest `run`, which began at that position, so that the next repeats it."""
        step = _Step(self.handle)
        step.before = before
        if isinstance(outcome, Exception):
            step.error = outcome
        else:
            step.outputs = outcome
        self._held.appendleft(step)

    def _next_with_sources(self, step: _Step, timeout: float | None) -> Outputs:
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

    def _fill(self, depth: int) -> bool:
        """Feeds the sources ahead. If one has nothing left, starts them over and returns True."""
        if not self._sources:
            return False
        for source in self._sources:
            source.fill(self.handle, depth)
        if all(source.pending for source in self._sources):
            return False
        props = props_of(self.handle)
        if props.has_reader:
            for source in self._sources:
                if not source.pending:
                    source.restart()
        else:
            self._move_to(props.epoch + 1)
        return True

    def _moved(self) -> None:
        self._held.clear()
        self._sources_ended = False
        self._epoch_of_loop = None
        for source in self._sources:
            source.seek(self.handle)

    def _move_to(self, epoch: int) -> None:
        _native.fdl_pipeline_set_epoch(self.handle, epoch)
        self._moved()

    def is_fed_by_hand(self, props: Props) -> bool:
        return bool(set(props.input_names).difference(*(s.names for s in self._sources)))

    def set_epoch(self, epoch: int) -> None:
        with self._locked():
            props = self.position()
            if props.epoch != epoch or props.is_mid_epoch or self.is_fed_by_hand(props):
                self._move_to(epoch)
            self.reset()
        self.give_warnings()

    def checkpoint(self) -> str:
        self._learn(whole=True)
        text = _native.fdl_pipeline_checkpoint(self.handle)
        if not self._held:
            return text
        props = self.position()
        place = {"epoch": props.epoch, "step": props.step, "offset": props.offset}
        return json.dumps(json.loads(text) | place, indent=2)

    def restore(self, checkpoint: str | bytes) -> None:
        with self._locked():
            for source in self._sources:
                source.check_can_resume()
            _native.fdl_pipeline_restore(self.handle, checkpoint)
            self._moved()

    def cancel(self) -> None:
        _native.fdl_pipeline_cancel(self.handle)
        self._held.clear()

    def reset(self) -> None:
        self._sources_ended = False

    def begin_loop(self) -> None:
        """Leaves the epoch that an earlier loop did not finish, unless its feeder decides that."""
        self.reset()
        if self._epoch_of_loop is not None:
            props = self.position()
            decides = props.has_reader or not self.is_fed_by_hand(props)
            if decides and props.epoch == self._epoch_of_loop and props.is_mid_epoch:
                self.set_epoch(props.epoch + 1)

    def note_loop(self, epoch: int) -> None:
        self._epoch_of_loop = epoch
