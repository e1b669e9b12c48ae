"""Keeps a pipeline's sources and sampler in step with the library, wherever it moves."""

import time
from typing import NamedTuple, cast

from feedline import _native
from feedline._abi.structs import Props, props_of
from feedline._define.debug import Body
from feedline._define.definition import Definition
from feedline._run.driving.held import HeldSteps
from feedline._run.sampler import Sampler
from feedline._run.sampling import Note, Sampling
from feedline._run.sources import Source


class RunOptions(NamedTuple):
    """All that running needs to know of a pipeline's options."""

    lookahead: int  # The steps that sources are fed ahead.
    last_batch: str
    sampler: Sampler | None = None


class Supplying(HeldSteps):
    def __init__(self, handle: object, definition: Definition, options: RunOptions) -> None:
        super().__init__(handle)
        self._definition = definition
        self._options = options
        self._sources = cast(list[Source], definition.sources)  # A debug body adds to it.
        self._sources_ended = False  # Set until their next epoch is asked for.
        self._sources_must_seek = False  # They can do so only once the epoch has its indices.
        self._sampling = Sampling(options.sampler, handle, definition) if options.sampler else None
        if not isinstance(definition, Body):
            used = props_of(handle).input_names
            for source in self._sources:
                source.unused = frozenset(source.names).difference(used)
            self._sources = [s for s in self._sources if len(s.unused) < len(s.names)]
            self._tell_sources_options()

    def _tell_sources_options(self) -> None:
        for source in self._sources:
            source.supply.check_can_follow({"sampler": self._sampling is not None})
            source.lookahead = self._options.lookahead
            source.last_batch = self._definition.last_batch_in_effect(self._options.last_batch)

    def is_fed_by_hand(self, props: Props) -> bool:
        return bool(set(props.input_names).difference(*(s.names for s in self._sources)))

    def only_answers_feeds(self) -> bool:
        """Whether a step holds nothing but what the program has fed it."""
        return not self._sources and not props_of(self.handle).has_reader

    def can_repeat(self) -> bool:
        """Whether moving to another place loses no input."""
        replays = all(source.items.replays for source in self._sources)
        return replays and not self.is_fed_by_hand(props_of(self.handle))

    def work_ahead(self) -> None:
        for source in [] if self._sources_must_seek else self._sources:
            source.work_ahead(self.handle)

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

    def _step_used(self) -> None:
        """Raises what went wrong with a source's part in the step."""
        errors = [source.pending.popleft() for source in self._sources if source.pending]
        for error in filter(None, errors):
            raise error from error.__cause__

    def has_ended(self) -> bool:
        """Whether `run` would raise StopIteration for the sources."""
        return self._sources_ended

    def reset(self) -> None:
        self._sources_ended = False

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

    def _move_to(self, epoch: int) -> None:
        _native.fdl_pipeline_set_epoch(self.handle, epoch)
        self._moved()

    def _moved(self, note: Note | None = None) -> None:
        """`note` is from the checkpoint that it has moved to."""
        self._drop_held()
        if self._sampling is None:
            self._seek_sources()
        else:
            self._sampling.note_moved(note)
            self._sources_must_seek = True

    def _seek_sources(self) -> None:
        self._sources_ended = self._sources_must_seek = False
        for source in self._sources:
            source.seek(self.handle)
        self.work_ahead()

    def _check_can_resume(self) -> None:
        for source in self._sources:
            source.check_can_resume()
