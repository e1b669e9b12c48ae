"""Drives a built pipeline: its waits, its sources and sampler, its debug body and its epochs."""

import json
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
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
from feedline._abi.messages import naming_functions, reword
from feedline._abi.results import Results
from feedline._abi.structs import Props, props_of
from feedline._abi.warnings import PipelineWarnings, warn, warn_of_process
from feedline._define.debug import Body
from feedline._define.definition import Definition
from feedline._define.graph import Graph
from feedline._functions.threads import FunctionThreads
from feedline._run.sampler import Sampler
from feedline._run.sampling import Note, Sampling, note_in
from feedline._run.sources import Source
from feedline._values.outputs import Outputs, outputs_of

# With any timeout the library leaves long work to its own threads. On this one, Ctrl-C would have
# to wait for it.
_AS_GOOD_AS_FOREVER_MS = 1 << 39


class RunOptions(NamedTuple):
    """All that running needs to know of a pipeline's options."""

    lookahead: int  # The steps that sources are fed ahead.
    last_batch: str
    sampler: Sampler | None = None


@dataclass(slots=True)
class LoopPlace:
    """The epoch that a loop goes through."""

    epoch: int
    moves: int  # How often the program had moved the pipeline when that was decided.


class _Step:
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
        self._moves = 0  # By `set_epoch` and `restore`.
        self.progress = 0  # It changes whenever the step that was next is gone.
        self._asking_loops: dict[int, LoopPlace] = {}  # By thread; see `run_in_loop`.
        self._body = definition if isinstance(definition, Body) else None
        self._sampling = Sampling(options.sampler, handle, definition) if options.sampler else None
        self._sources_must_seek = False  # They can do so only once the epoch has its indices.
        self.is_debug = self._body is not None
        self.function_threads = FunctionThreads(handle, definition.functions)
        if self._body is not None:
            self._body.pipeline, self._body.function_threads = handle, self.function_threads
        else:
            used = props_of(handle).input_names
            for source in self._sources:
                source.unused = frozenset(source.names).difference(used)
            self._sources = [s for s in self._sources if len(s.unused) < len(s.names)]
            self._tell_sources_options()

    def work_ahead(self) -> None:
        for source in [] if self._sources_must_seek else self._sources:
            source.work_ahead(self.handle)

    def _tell_sources_options(self) -> None:
        for source in self._sources:
            source.supply.check_can_follow({"sampler": self._sampling is not None})
            source.lookahead = self._options.lookahead
            source.last_batch = self._definition.last_batch_in_effect(self._options.last_batch)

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

    def props(self) -> Props:
        self._learn(whole=False)
        return self.position()

    def num_steps(self) -> int:
        """In an epoch, or -1. A sampler is not drawn for this if it has a length."""
        props = self.props()
        if self._sampling and not self._sampling.is_settled(props.epoch, props.is_mid_epoch):
            last_batch = self._definition.last_batch_in_effect(self._options.last_batch)
            steps = self._sampling.steps_by_length(props.batch_size, last_batch)
            return self.sizes().num_steps if steps is None else steps
        return props.num_steps

    def sizes(self) -> Props:
        """Has the steps and samples of the next step's epoch, even if they have to be drawn."""
        self._give_indices(is_early=True)
        return self.props()

    def _place(self) -> tuple[int, int, int]:
        """The epoch, step and offset of `position`, at less cost."""
        return self._held[0].before if self._held else _native.place_of(self.handle)

    def _give_indices(self, is_early: bool = False) -> None:
        """Draws the sampler, if there is one, for the epoch of the caller's next step."""
        if (sampling := self._sampling) is None:
            return
        with self._locked():
            epoch, _, offset = self._place()
            is_new = not sampling.has_given(epoch)
            if sampling.is_settled(epoch, offset > 0):
                return
            has_replaced = sampling.give(epoch, offset > 0, is_early)
            if not has_replaced and self._place()[0] != epoch:
                return  # After a checkpoint, too little was left for a step at this batch size.
            if has_replaced or self._sources_must_seek:
                self._drop_held()
                self._seek_sources()
            elif is_new:
                self._continue_sources()

    def tell_sampler_epoch(self, epoch: int) -> None:
        if self._sampling is not None:
            self._sampling.set_epoch(epoch)

    def _continue_sources(self) -> None:
        """They could not be fed past the last epoch's end, where an iterable may have ended too."""
        for source in self._sources:
            if source.items.is_iterable:
                source.fill(self.handle, 1)
                if not source.pending:
                    source.restart()
        self.work_ahead()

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
        self._give_indices(is_early=True)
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
            self._tell_sources_options()
            self._align_with_reader()
        if body.has_run and not had_run and self._sampling and self._sampling.has_other_rank():
            self._give_indices(is_early=True)  # The body has shown that its reader has shards.
            self._fill(1)

    def can_repeat(self) -> bool:
        """Whether moving to another place loses no input."""
        replays = all(source.items.replays for source in self._sources)
        return replays and not self.is_fed_by_hand(props_of(self.handle))

    def _align_with_reader(self) -> None:
        """A debug body may have called a source before the reader that its place depends on."""
        props = props_of(self.handle)
        uninformed = [s.names[0] for s in self._sources if s.was_told_no_indices]
        if not props.has_reader or not (props.epoch > 0 or props.is_mid_epoch or uninformed):
            return
        if self.can_repeat():
            _native.fdl_pipeline_restore(self.handle, _native.fdl_pipeline_checkpoint(self.handle))
            if self._sampling is not None:
                self._sampling.give_again()
            for source in self._sources:
                source.seek(self.handle)
            self._fill(1)
        elif uninformed:
            warn(
                f"the source of '{uninformed[0]}' was not told the reader's indices for the first "
                "step, which cannot be repeated; in a debug pipeline, call the reader first"
            )

    def _step_used(self) -> None:
        """Raises what went wrong with a source's part in the step."""
        errors = [source.pending.popleft() for source in self._sources if source.pending]
        for error in filter(None, errors):
            raise error from error.__cause__

    def _take(self, step: _Step, wait: int) -> Outputs:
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

    def _next(self, step: _Step, timeout: float | None) -> Outputs:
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

    def run_body(self) -> None:
        """For the step that the library has said is due."""
        assert self._body is not None
        self._run_body(self._body)

    def located(self, error: Error) -> Error:
        self.function_threads.failures.explain(error)
        if isinstance(self._definition, Graph):
            error = self._definition.locate(error)
        return reword(error, naming_functions(str(error))) if self._definition.functions else error

    def run(self, timeout: float | None) -> Outputs:
        if not self._has_part_in_steps():
            return self._deliver(self._next, timeout)
        with self._locked():
            while self._sampling is not None and not self._asking_loop_has_ended():
                self._give_indices()
                if self._sampling.has_given(self._place()[0]):
                    break
            return self._deliver(self._next_with_sources, timeout)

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

    def _begin_step(self) -> _Step:
        loop_epoch = self._epoch_of_asking_loop() if self._asking_loops else None
        if self._held:
            with self._locked():
                if self._held and loop_epoch in (None, self.position().epoch):
                    return self._held.popleft()
                if self._held:
                    raise EndOfData(f"epoch {loop_epoch} has no more steps")
        return _Step(self.handle, loop_epoch)

    def _deliver(
        self, get: Callable[[_Step, float | None], Outputs], timeout: float | None
    ) -> Outputs:
        step = self._begin_step() if self._held or self._asking_loops else _Step(self.handle)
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

    def ignore_warnings(self, starts: tuple[str, ...]) -> None:
        self._warnings.ignored = starts

    def give_warnings(self) -> None:
        self._warnings.give_new()
        for source in self._sources:
            source.give_warning()
        warn_of_process()

    def put_back(self, before: Props, outcome: Outputs | Exception) -> None:
        """Undoes the latest `run`, which began at that position, so that the next repeats it."""
        step = _Step(self.handle)
        step.before = before.epoch, before.step, before.offset
        if isinstance(outcome, Exception):
            step.error = outcome
        else:
            step.outputs = outcome
        self._held.appendleft(step)

    def _next_with_sources(self, step: _Step, timeout: float | None) -> Outputs:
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

    def _wait_for_workers(self, timeout: float | None) -> float | None:
        """Returns what is left of the timeout."""
        deadline = None if timeout is None else time.monotonic() + timeout
        self.work_ahead()
        for source in self._sources:
            source.wait_for_workers(self.handle, deadline)
        return None if deadline is None else round(max(deadline - time.monotonic(), 0), 3)

    def _fill(self, depth: int) -> bool:
        """Feeds the sources ahead. If one has nothing left, starts them over and returns True."""
        if not self._sources:
            return False
        for source in self._sources:
            source.fill(self.handle, depth)
        # One that has fed nothing and has not ended waits for the next epoch's indices.
        if all(source.pending or not source.ended for source in self._sources):
            return False
        props = props_of(self.handle)
        if props.has_reader:
            for source in self._sources:
                if not source.pending:
                    source.restart()
        else:
            self._move_to(props.epoch + 1)
        return True

    def _moved(self, note: Note | None = None) -> None:
        """`note` is from the checkpoint that it has moved to."""
        self._drop_held()
        if self._sampling is None:
            self._seek_sources()
        else:
            self._sampling.note_moved(note)
            self._sources_must_seek = True

    def _drop_held(self) -> None:
        self.progress += 1
        self._held.clear()

    def _seek_sources(self) -> None:
        self._sources_ended = self._sources_must_seek = False
        for source in self._sources:
            source.seek(self.handle)
        self.work_ahead()

    def _move_to(self, epoch: int) -> None:
        _native.fdl_pipeline_set_epoch(self.handle, epoch)
        self._moved()

    def only_answers_feeds(self) -> bool:
        """Whether a step holds nothing but what the program has fed it."""
        return not self._sources and not props_of(self.handle).has_reader

    def is_fed_by_hand(self, props: Props) -> bool:
        return bool(set(props.input_names).difference(*(s.names for s in self._sources)))

    def set_epoch(self, epoch: int) -> None:
        with self._locked():
            props = self.position()
            if props.epoch != epoch or props.is_mid_epoch or self.is_fed_by_hand(props):
                self._move_to(epoch)
                self._moves += 1
            self.tell_sampler_epoch(epoch)
            self.reset()
        self.give_warnings()

    def checkpoint(self) -> str:
        self._learn(whole=True)
        text = _native.fdl_pipeline_checkpoint(self.handle)
        if not self._held and self._sampling is None:
            return text
        members = json.loads(text)
        if self._held:
            members |= zip(("epoch", "step", "offset"), self._place(), strict=True)
        if self._sampling is not None:
            note = self._sampling.note_for(members["epoch"])
            members |= {"version": 2, "sampler": note.to_text()}
        return json.dumps(members, indent=2)

    def restore(self, checkpoint: str | bytes) -> None:
        with self._locked():
            self._check_can_resume()
            note = note_in(checkpoint) if self._sampling else None
            _native.fdl_pipeline_restore(self.handle, checkpoint)
            self._moved(note)
            self._moves += 1

    def resume_from(self, checkpoint: str | bytes) -> None:
        """Brings sources and sampler to the checkpoint with which the pipeline was created."""
        self._check_can_resume()
        self._moved(note_in(checkpoint) if self._sampling else None)

    def _check_can_resume(self) -> None:
        for source in self._sources:
            source.check_can_resume()

    def cancel(self) -> None:
        _native.fdl_pipeline_cancel(self.handle)
        self.function_threads.stop()
        self._held.clear()

    def reset(self) -> None:
        self._sources_ended = False

    def begin_loop(self) -> LoopPlace:
        """The library leaves the epoch that an earlier loop did not finish."""
        with self.loop_lock():
            self.reset()
            before, own = props_of(self.handle), self.position()
            feeds_restart = not self.is_fed_by_hand(before)
            flags = _native.FDL_LOOP_FEEDS_RESTART if feeds_restart else 0
            # The library counts the steps that are held here as delivered.
            if self._held and not own.is_mid_epoch:
                pass
            elif _native.fdl_pipeline_begin_loop(self.handle, flags) != before.epoch:
                self._moved()
            elif own.epoch < before.epoch and feeds_restart and self._holds_step_of_loop():
                self._move_to(before.epoch)
            place = LoopPlace(self._place()[0], self._moves)
            self._give_indices()
        self.give_warnings()
        return place

    def _holds_step_of_loop(self) -> bool:
        return any(step.loop_epoch is not None for step in list(self._held))

    def loop_lock(self) -> AbstractContextManager[Any]:
        """Threads that share a loop take turns if Python has a part in the steps."""
        return self._locked() if self._has_part_in_steps() else nullcontext()

    def run_in_loop(self, place: LoopPlace, run: Callable[[], Outputs]) -> Outputs:
        """`run` is the pipeline's, which a subclass may override. So it is told nothing, and this
        thread's next step looks up its loop."""
        thread = threading.get_ident()
        self._asking_loops[thread] = place
        try:
            return run()
        finally:
            self._asking_loops.pop(thread, None)
