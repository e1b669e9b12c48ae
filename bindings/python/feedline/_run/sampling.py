"""Gives the library a sampler's indices, epoch by epoch, and keeps what resuming needs.

An epoch is drawn only when the program asks for its first step, as until then it may call the
sampler's `set_epoch`.
"""

import base64
import json
import re
import zlib
from typing import NamedTuple

from feedline import _native
from feedline._abi.args import make_args
from feedline._abi.errors import InvalidArgumentError
from feedline._abi.messages import reword
from feedline._abi.structs import props_of
from feedline._abi.warnings import warn
from feedline._define.definition import Definition
from feedline._run.generators import States
from feedline._run.sampler import Draw, Rank, Sampler, rank_of_process

_LARGEST_NOTE = 1 << 24


class Note(NamedTuple):
    """A checkpoint's member `sampler`: how to draw its epoch again."""

    epoch: int
    own_epoch: int | None
    rank: list[int] | None
    checksum: int | None  # If the epoch had been drawn.
    states: States

    def to_text(self) -> str:
        return base64.urlsafe_b64encode(zlib.compress(json.dumps(self).encode())).decode()


def note_in(checkpoint: str | bytes) -> Note | None:
    """The library accepts more than Python's JSON does, such as comments."""
    text = checkpoint.decode(errors="replace") if isinstance(checkpoint, bytes) else checkpoint
    found = re.search(r'"sampler"\s*:\s*"([^"]*)"', text) if isinstance(text, str) else None
    if found is None:
        return None
    try:
        packed = base64.urlsafe_b64decode(found[1])
        return Note(*json.loads(zlib.decompressobj().decompress(packed, _LARGEST_NOTE)))
    except (ValueError, TypeError, zlib.error):
        raise InvalidArgumentError("checkpoint: its member 'sampler' is damaged") from None


class Sampling:
    def __init__(self, sampler: Sampler, pipeline: object, definition: Definition) -> None:
        self.sampler = sampler
        self._pipeline = pipeline
        self._definition = definition
        self._given: tuple[Draw, Rank | None] | None = None  # What the library has.
        self._note: Note | None = None  # From the checkpoint that was restored.

    def _shards(self) -> int:
        readers = self._definition.readers().values()
        return max((int(args.get("num_shards", 1)) for args in readers), default=1)

    def _rank(self) -> Rank | None:
        """Whose own the indices are. With none, the readers' shards divide them."""
        rank = self.sampler.rank()
        # A debug pipeline has yet to learn its readers, but a checkpoint knows what they were.
        was_shared = not self._definition.readers() and self._note and self._note.rank is None
        if rank is None and self._shards() == 1 and not was_shared:
            rank = rank_of_process()
        return rank if rank is not None and rank[1] != 1 else None

    # ---- Giving ----

    def has_given(self, epoch: int) -> bool:
        return self._given is not None and self._given[0].epoch == epoch

    def is_settled(self, epoch: int, is_mid_epoch: bool) -> bool:
        """Whether the library has the indices that the epoch's next step is to use."""
        if self._given is None or not self.has_given(epoch):
            return False
        draw = self._given[0]
        return is_mid_epoch or not (self.sampler.may_have_changed(draw) or self.has_other_rank())

    def has_other_rank(self) -> bool:
        return self._given is not None and self._given[1] != self._rank()

    def give(self, epoch: int, is_mid_epoch: bool, is_early: bool) -> bool:
        """Returns whether it has replaced other indices of that epoch, whose steps are dropped."""
        draw, rank = self.sampler.latest, self._rank()
        is_current = draw is not None and (is_mid_epoch or not self.sampler.may_have_changed(draw))
        if draw is None or draw.epoch != epoch or not is_current:
            draw = self._draw(epoch, rank, is_early)
        earlier, replaces = self._given if self.has_given(epoch) else None, False
        if earlier is not None:
            replaces = earlier[1] != rank or earlier[0].checksum() != draw.checksum()
        if replaces:
            _native.fdl_pipeline_set_epoch(self._pipeline, epoch)
            self._given = None
        if earlier is None or replaces:
            self._send(draw, rank)
        self.sampler.latest, self._given = draw, (draw, rank)
        return replaces

    def give_again(self) -> None:
        """Sends the indices again, once the library has restored its own checkpoint."""
        if self._given is not None:
            self._send(*self._given)

    def _draw(self, epoch: int, rank: Rank | None, is_early: bool) -> Draw:
        sampler = self.sampler
        note = self._note if self._note is not None and self._note.epoch == epoch else None
        replay = note.states if note else {}
        if note and replay and note.rank != (rank and list(rank)):
            self._note, replay = note._replace(states={}), {}
            warn(
                f"the checkpoint is of another rank, and '{sampler.name}' draws at random, so this "
                "rank goes on with other indices than it had; give each rank its own checkpoint"
            )
        own_epoch = sampler.own_epoch()
        if is_early and note and note.own_epoch is not None and own_epoch is not None:
            sampler.set_epoch(note.own_epoch)  # The program has not had its turn to do so.
        try:
            draw = sampler.draw(epoch, props_of(self._pipeline).num_samples, replay)
        finally:
            if is_early and note and own_epoch is not None:
                sampler.set_epoch(own_epoch)
        draw.is_early = is_early
        return draw

    def _send(self, draw: Draw, rank: Rank | None) -> None:
        options = {"batch_sizes": draw.batch_sizes} if draw.batch_sizes else {}
        if rank is not None:
            options |= {"rank": rank[:1], "num_ranks": rank[1:]}
        indices, args = tuple(draw.indices.tolist()), make_args(tuple(options.items()))
        try:
            _native.fdl_pipeline_set_indices(self._pipeline, draw.epoch, indices, args)
        except InvalidArgumentError as error:
            message = f"'{self.sampler.name}': {error}"
            if self._note and self._note.own_epoch not in (None, draw.own_epoch):
                message += (
                    f". The sampler was in epoch {self._note.own_epoch} then, and is in epoch "
                    f"{draw.own_epoch} now: call its set_epoch"
                )
            raise reword(error, message) from None

    def steps_by_length(self, batch_size: int, last_batch: str) -> int | None:
        """The steps of the epoch to come, without drawing it. None if the sampler has no length."""
        length = self.sampler.length()
        if length is None:
            return None
        per_step = 1 if self.sampler.gives_batches else batch_size
        per_step *= self._shards() if self._rank() is None else 1
        return length // per_step if last_batch == "drop" else -(-length // per_step)

    # ---- Moving ----

    def set_epoch(self, epoch: int) -> None:
        self.sampler.set_epoch(epoch)
        if self.sampler.latest is not None and self.sampler.own_epoch() is None:
            self.sampler.latest.is_early = True

    def note_moved(self, note: Note | None) -> None:
        """The epoch is drawn anew, unless a checkpoint's note is of the latest draw."""
        draw, self.sampler.latest = self.sampler.latest, None
        self._given, self._note = None, note
        if note and draw and (draw.epoch, draw.checksum()) == (note.epoch, note.checksum):
            self.sampler.latest = draw

    def note_for(self, epoch: int) -> Note:
        draw, rank = self.sampler.latest, self._rank()
        listed = list(rank) if rank else None
        if draw is not None and draw.epoch == epoch:
            return Note(epoch, draw.own_epoch, listed, draw.checksum(), draw.states)
        if self._note is not None and self._note.epoch == epoch:
            return self._note
        return Note(epoch, None, listed, None, self.sampler.own_states())
