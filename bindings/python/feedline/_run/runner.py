"""A built pipeline's epochs: their lengths, loops over them, and checkpoints within them."""

import json
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from feedline import _native
from feedline._abi.structs import Props, props_of
from feedline._run.driving.delivering import Delivering, LoopPlace
from feedline._run.sampling import note_in


class Runner(Delivering):
    def props(self) -> Props:
        self._learn(whole=False)
        return self.position()

    def num_steps(self) -> int:
        """The steps in an epoch, or -1. A sampler is not drawn for this if it has a length."""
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

    def loop_lock(self) -> AbstractContextManager[Any]:
        """Threads that share a loop take turns if Python has a part in the steps."""
        return self._locked() if self._has_part_in_steps() else nullcontext()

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

    def cancel(self) -> None:
        _native.fdl_pipeline_cancel(self.handle)
        self.function_threads.stop()
        self._held.clear()
