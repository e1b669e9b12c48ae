"""Drives a built pipeline: its waits, its sources, its debug body and its epochs."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from feedline import _native
from feedline._debug import Body
from feedline._definition import Definition
from feedline._errors import ClosedError, EndOfData, Error, NoDataError, StepDue, TimedOutError
from feedline._graph import Graph
from feedline._outputs import Outputs, outputs_of
from feedline._props import Props, props_of

# Python handles Ctrl-C between the slices of a wait.
_SLICE_MS = 50


class Runner:
    def __init__(self, handle: object, definition: Definition, lookahead: int) -> None:
        self.handle = handle
        self._definition = definition
        self._sources = definition.sources
        self._lookahead = lookahead
        self._lock = threading.RLock()
        self._sources_ended = False  # And nobody has asked for their next epoch.
        self._interrupted = False
        self._epoch_of_loop: int | None = None
        self._body = definition if isinstance(definition, Body) else None
        if self._body is not None:
            self._body.pipeline = handle
        else:
            used = props_of(handle).input_names
            for source in self._sources:
                source.unused = frozenset(source.names).difference(used)
            self._sources = [s for s in self._sources if len(s.unused) < len(s.names)]

    def _locked(self) -> threading.RLock:
        props_of(self.handle)  # Raises after a fork, where the lock may be held for good.
        return self._lock

    def props(self) -> Props:
        """A debug pipeline has to run its first step to know most of them."""
        if self._body is not None and not self._body.has_run:
            with self._locked(), suppress(NoDataError, TimedOutError, StopIteration):
                self._learn(self._body)
        return props_of(self.handle)

    def _learn(self, body: Body) -> None:
        while not body.has_run:
            self._fill(1)
            with suppress(StepDue):  # Nothing can be delivered before the body has run.
                _native.fdl_pipeline_run(self.handle, 0)
            self._run_body(body)

    def _run_body(self, body: Body) -> None:
        try:
            body.run_step()
        except BaseException:
            self._step_used()
            raise

    def _step_used(self) -> None:
        """Raises what went wrong with a source's part in the step."""
        errors = [source.pending.popleft() for source in self._sources if source.pending]
        for error in filter(None, errors):
            raise error from error.__cause__

    def _next(self, timeout: float | None) -> Outputs:
        deadline, wait = math.inf, _SLICE_MS
        if timeout is not None:
            deadline, wait = time.monotonic() + timeout, math.ceil(min(timeout * 1000, wait))
        while True:
            try:
                return outputs_of(_native.fdl_pipeline_run(self.handle, wait))
            except TimedOutError as error:
                if (left := deadline - time.monotonic()) <= 0:
                    raise error.reword(f"no step was ready within {timeout} s") from None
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
            return self._next(timeout)
        with self._locked():
            try:
                return self._run_with_sources(timeout)
            except KeyboardInterrupt:
                self._interrupted = bool(self._sources)
                raise

    def _run_with_sources(self, timeout: float | None) -> Outputs:
        if self._interrupted:  # Perhaps between two feeds of one step, so all are made anew.
            self.restore(self.checkpoint())
        if self._sources_ended or self._fill(self._lookahead):
            self._sources_ended = any(source.cycle != "raise" for source in self._sources)
            raise EndOfData("the source has no more data")
        outputs = self._next(timeout)
        self._step_used()
        if not all(source.pending for source in self._sources) and self._fill(1):
            outputs.last_in_epoch = self._sources_ended = True
        return outputs

    def _fill(self, depth: int) -> bool:
        """Feeds the sources ahead. If one has nothing left, starts them over and returns True."""
        if not self._sources:
            return False
        props = props_of(self.handle)
        for source in self._sources:
            source.fill(self.handle, props, depth)
        if all(source.pending for source in self._sources):
            return False
        if props.has_reader:
            for source in self._sources:
                if not source.pending:
                    source.restart()
        else:
            self._move_to(props.epoch + 1)
        return True

    def _moved(self) -> None:
        self._sources_ended = self._interrupted = False
        self._epoch_of_loop = None
        for source in self._sources:
            source.seek(props_of(self.handle))

    def _move_to(self, epoch: int) -> None:
        _native.fdl_pipeline_set_epoch(self.handle, epoch)
        self._moved()

    def is_fed_by_hand(self, props: Props) -> bool:
        return bool(set(props.input_names).difference(*(s.names for s in self._sources)))

    def set_epoch(self, epoch: int) -> None:
        with self._locked():
            props = props_of(self.handle)
            if (props.epoch, props.step) != (epoch, 0) or self.is_fed_by_hand(props):
                self._move_to(epoch)
            self.reset()

    def checkpoint(self) -> str:
        self.props()
        return _native.fdl_pipeline_checkpoint(self.handle)

    def restore(self, checkpoint: str | bytes) -> None:
        with self._locked():
            for source in self._sources:
                source.check_can_resume()
            _native.fdl_pipeline_restore(self.handle, checkpoint)
            self._moved()

    def reset(self) -> None:
        self._sources_ended = False

    def begin_loop(self) -> None:
        """Leaves the epoch that an earlier loop did not finish, unless its feeder decides that."""
        self.reset()
        if self._epoch_of_loop is not None:
            props = props_of(self.handle)
            decides = props.has_reader or not self.is_fed_by_hand(props)
            if decides and props.epoch == self._epoch_of_loop and props.step > 0:
                self.set_epoch(props.epoch + 1)

    def note_loop(self, epoch: int) -> None:
        self._epoch_of_loop = epoch


class Loop(Iterator[Outputs]):
    """The rest of one epoch. Unlike a generator, it can go on after a step has failed."""

    def __init__(self, runner: Runner, run: Callable[[], Outputs]) -> None:
        runner.begin_loop()
        self._runner, self._run = runner, run
        self._epoch = props_of(runner.handle).epoch
        self._done = False

    def __next__(self) -> Outputs:
        if self._done:
            raise StopIteration
        try:
            outputs = self._run()
        except StopIteration:
            self._finish()
            raise
        except Exception:
            self._done = props_of(self._runner.handle).epoch != self._epoch
            raise
        finally:
            self._runner.note_loop(self._epoch)
        if outputs.last_in_epoch:
            self._finish()
        return outputs

    def _finish(self) -> None:
        self._done = True
        self._runner.reset()
