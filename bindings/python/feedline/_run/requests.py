"""Requests to a pipeline that threads share: each gets the step that it has fed."""

import queue
import threading
import weakref
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple

from feedline import _native
from feedline._abi.errors import (
    Error,
    InvalidArgumentError,
    QueueFullError,
    StepDue,
    TimedOutError,
    WrongTypeError,
)
from feedline._abi.results import Results
from feedline._abi.streams import Stream, raw_stream
from feedline._abi.warnings import warn
from feedline._run.runner import Runner
from feedline._values.outputs import Outputs, outputs_of
from feedline._values.together import import_together

_FOREVER = -1


class JointFeed:
    """A batch for each of several inputs, which the pipeline takes all together or not at all."""

    def __init__(self, inputs: Mapping[str, Any], tag: int, stream: Stream, flags: int) -> None:
        if not hasattr(tag, "__index__"):
            raise WrongTypeError(f"the tag is a {type(tag).__name__}, expected an integer")
        if not -(2**63) <= tag < 2**63:
            raise InvalidArgumentError(f"the tag is {tag}, which does not fit 64 bits")
        named = {f"input '{name}'": data for name, data in inputs.items()}
        in_place = bool(flags & _native.FDL_FEED_NO_COPY)
        self._batches = import_together(named, stream=stream, in_place=in_place)
        self._names, self._tag, self._flags = tuple(inputs), int(tag), flags

    def send(self, pipeline: object, tickets: Results, more_flags: int = 0) -> None:
        """Adds to `tickets` if the pipeline has taken it, even if Ctrl-C is raised too."""
        handles, stream = self._batches
        how = raw_stream(stream), self._flags | more_flags, self._tag
        tickets.add(_native.fdl_pipeline_feed, pipeline, (handles, self._names), *how)


class _Request(NamedTuple):
    runner: Runner  # So a request keeps its pipeline alive until it has been answered.
    ticket: int
    future: Future[Outputs]

    def collect(self) -> Outputs | Exception:
        runner = self.runner
        try:
            while True:
                try:
                    return outputs_of(
                        _native.fdl_pipeline_collect(runner.handle, self.ticket, _FOREVER)
                    )
                except StepDue:
                    pass
                except Error as error:
                    raise runner.located(error) from error.__cause__
                runner.run_body()
        except Exception as error:
            # Its frames would keep the pipeline alive for as long as the future.
            return error if runner.is_debug else error.with_traceback(None)


def _settle(future: Future[Outputs], outcome: Outputs | Exception) -> None:
    if not future.set_running_or_notify_cancel():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)


class _Collector(threading.Thread):
    """Settles the futures, and so runs their callbacks. While idle it holds no pipeline."""

    def __init__(self) -> None:
        super().__init__(name="feedline requests", daemon=True)
        self.waiting: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self.raised_warnings: deque[Exception] = deque()  # For the next `submit` to raise.
        self._collected: deque[tuple[Future[Outputs], Outputs | Exception]] = deque()

    def run(self) -> None:
        while self._collect(self.waiting.get()):
            while self._collected:
                _settle(*self._collected.popleft())

    def _collect(self, request: _Request | None) -> bool:
        if request is None:
            return False
        self._collected.append((request.future, request.collect()))
        try:
            request.runner.give_warnings()
        except Exception as warning:
            self.raised_warnings.append(warning.with_traceback(None))
        return True

    def send_from_callback(self, feed: JointFeed, pipeline: object, tickets: Results) -> None:
        """Feeds a request that a future's callback has submitted.

        Only this thread makes room in the queue, so it cannot simply wait for that.
        """
        while True:
            try:
                return feed.send(pipeline, tickets, _native.FDL_FEED_NO_WAIT)
            except QueueFullError:
                try:
                    self._collect(self.waiting.get(timeout=0.01))
                except queue.Empty:  # Another thread's request is on its way.
                    continue


class Requests:
    def __init__(self) -> None:
        self._collector: _Collector | None = None
        self._starting = threading.Lock()
        self._turn = threading.RLock()
        self.is_fed_ahead = False  # The program feeds apart from running, and counts the steps.
        self._given_up_at: int | None = None  # The runner's progress.

    @contextmanager
    def turn(self, timeout: float | None) -> Iterator[None]:
        """Lets a thread feed a step and take it, with no other thread's step in between."""
        if not self._turn.acquire(
            timeout=-1 if timeout is None else min(timeout, threading.TIMEOUT_MAX)
        ):
            raise TimedOutError(f"no step was ready within {timeout} s")
        try:
            yield
        finally:
            self._turn.release()

    def may_hold_feeds(self) -> bool:
        """Whether the program has ever fed a step without taking it in the same call."""
        return self.is_fed_ahead or self._collector is not None or self._given_up_at is not None

    def note_given_up(self, progress: int) -> None:
        """A `run` has fed its step at that progress, and raised."""
        self._given_up_at = progress

    def drop_step_given_up(self, runner: Runner, timeout: float | None) -> None:
        """Drops the step of a `run` that timed out or was interrupted.

        Otherwise every later `run` with inputs would answer the inputs of the one before it.
        """
        if self._given_up_at != runner.progress:
            return
        if self.is_fed_ahead or not runner.only_answers_feeds():
            return
        try:
            runner.run(timeout)
        except Exception:
            if self._given_up_at == runner.progress:  # It is not that step's own error.
                raise
        warn(
            "the step of an earlier run, which timed out or was interrupted, has been dropped so "
            "that this run answers its own inputs; to get such a step, call run without inputs"
        )

    def _started(self) -> _Collector:
        with self._starting:
            if self._collector is None:
                collector = _Collector()
                collector.start()
                ending = weakref.finalize(self, collector.waiting.put, None)
                ending.atexit = False  # type: ignore[misc]
                self._collector = collector
            return self._collector

    def submit(self, runner: Runner, feed: JointFeed, blocking: bool) -> Future[Outputs]:
        future: Future[Outputs] = Future()
        tickets = Results()
        if runner.is_debug:  # Its body runs on the program's thread, where a debugger can stop it.
            with runner.loop_lock():
                feed.send(runner.handle, tickets)
                _settle(future, _Request(runner, tickets[0], future).collect())
            runner.give_warnings()
            return future
        collector = self._collector or self._started()
        if collector.raised_warnings:
            raise collector.raised_warnings.popleft()
        try:
            if blocking and threading.current_thread() is collector:
                collector.send_from_callback(feed, runner.handle, tickets)
            else:
                feed.send(runner.handle, tickets, 0 if blocking else _native.FDL_FEED_NO_WAIT)
        finally:
            if tickets:  # It has to be collected, or its room in the queue is lost.
                collector.waiting.put(_Request(runner, tickets[0], future))
        return future
