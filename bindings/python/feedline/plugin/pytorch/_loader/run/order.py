"""One epoch's walk through the sampler, which can be stored and repeated."""

import copy
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import torch

from feedline.plugin.pytorch._loader.seeding import global_states, set_global_states


def _samplers_within(sampler: Any) -> list[Any]:
    found = [sampler]
    for outer in found:
        for name in ("batch_sampler", "sampler", "_sampler"):
            inner = getattr(outer, "__dict__", {}).get(name)
            if inner is not None and not any(inner is each for each in found):
                found.append(inner)
    return found


class Samplers:
    """A loader's sampler, those within it, and all that their order depends on."""

    def __init__(self, outermost: Any, generator: torch.Generator | None) -> None:
        self.outermost, every = outermost, _samplers_within(outermost)
        generators = [generator, *(getattr(each, "generator", None) for each in every)]
        self.generators = [each for each in generators if isinstance(each, torch.Generator)]
        self._with_epochs = [
            x for x in every if hasattr(x, "set_epoch") and type(getattr(x, "epoch", None)) is int
        ]
        self.stateful = next((each for each in every if hasattr(each, "load_state_dict")), None)
        # Ranks that divide a model and not the data have the same one here, or none.
        ranks = (getattr(x, name, None) for x in every for name in ("rank", "process_index"))
        self.rank: int = next((rank for rank in ranks if type(rank) is int and rank >= 0), 0)

    def generator_states(self) -> list[torch.Tensor]:
        return [generator.get_state() for generator in self.generators]

    def set_generator_states(self, states: list[torch.Tensor]) -> None:
        for generator, state in zip(self.generators, states, strict=False):
            generator.set_state(state.cpu())

    def snapshot(self) -> dict[str, Any]:
        epochs = [sampler.epoch for sampler in self._with_epochs]
        return {"globals": global_states(), "generators": self.generator_states(), "epochs": epochs}

    def go_back_to(self, snapshot: dict[str, Any]) -> None:
        set_global_states(snapshot["globals"])
        self.set_generator_states(snapshot["generators"])
        for sampler, epoch in zip(self._with_epochs, snapshot["epochs"], strict=False):
            sampler.set_epoch(epoch)

    def own_state(self) -> Any:
        return None if self.stateful is None else copy.deepcopy(self.stateful.state_dict())


class _Drawn(NamedTuple):
    """What the sampler gave, and the states that this left."""

    indices: Any  # A batch's indices, or the exception that the sampler raised.
    generator_states: list[torch.Tensor]
    own_state: Any


class Order:
    """It draws ahead of the program, and keeps each batch's indices until that is delivered.

    Args:
        lead: How far ahead PyTorch's loader would draw.
    """

    def __init__(self, samplers: Samplers, lead: int) -> None:
        self._samplers, self._lead, self.rank = samplers, lead, samplers.rank
        self._waiting: deque[_Drawn] = deque()
        self._handed_out = 0  # How many of the waiting batches `__next__` has given.
        self._latest = _Drawn(None, [], samplers.own_state())
        self._is_exhausted = False
        self.num_delivered = 0
        self.has_ended = False  # The program has been told so.
        self.restart()
        self._length: int | None = None
        with suppress(TypeError, NotImplementedError):
            self._length = len(samplers.outermost)

    def restart(self) -> None:
        # A sampler may draw when its iterator is made, or when it is first asked.
        self._snapshots = [self._samplers.snapshot()]
        self._batches = iter(self._samplers.outermost)

    def _draw(self) -> None:
        if len(self._snapshots) == 1:
            self._snapshots.append(self._samplers.snapshot())
        try:
            indices = next(self._batches)
        except Exception as error:
            indices = error.with_traceback(None) if isinstance(error, StopIteration) else error
            self._is_exhausted = True
        self._waiting.append(
            _Drawn(indices, self._samplers.generator_states(), self._samplers.own_state())
        )

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self._handed_out == len(self._waiting):
            if self._is_exhausted:
                raise StopIteration
            self._draw()
        indices = self._waiting[self._handed_out].indices
        if isinstance(indices, StopIteration):
            raise StopIteration
        self._handed_out += 1
        if isinstance(indices, Exception):
            raise indices
        return indices

    def take_back_all_but(self, count: int) -> None:
        """Keeps `count` batches handed out. The later ones will be handed out again."""
        self._handed_out = min(self._handed_out, count)

    @property
    def next_indices(self) -> Any:
        """The indices of the batch that is delivered next, if they have been handed out."""
        return self._waiting[0].indices if self._handed_out else None

    def note_delivered(self) -> None:
        self.num_delivered += 1
        if self._handed_out:
            self._latest = self._waiting.popleft()
            self._handed_out -= 1

    @property
    def is_finished(self) -> bool:
        return self.has_ended or self.num_delivered == self._length

    def settle(self) -> None:
        """Leaves the sampler's generators as PyTorch's loader would if the loop were left here."""
        samplers, wanted = self._samplers, self._lead + self.has_ended
        if not samplers.generators:
            return
        while len(self._waiting) < wanted and not self._is_exhausted:
            self._draw()
        if len(self._waiting) > wanted:
            now, left = samplers.generator_states(), self._waiting[-1].generator_states
            if all(map(torch.equal, now, left)):  # Nobody else has drawn from them since.
                kept = self._waiting[wanted - 1] if wanted else self._latest
                samplers.set_generator_states(kept.generator_states)

    def state(self) -> dict[str, Any]:
        snapshots = list(self._snapshots)
        if len(snapshots) == 1:  # As if the first batch were asked for now.
            snapshots.append(self._samplers.snapshot())
        return {
            "batches": self.num_delivered,
            "has_ended": self.has_ended,
            "is_finished": self.is_finished,
            "snapshots": snapshots,
            "sampler": self._latest.own_state,
        }

    @staticmethod
    def resumed(samplers: Samplers, lead: int, state: dict[str, Any]) -> "Order":
        """Repeats the draws, or lets a sampler with a state of its own go on from that."""
        programs_own = global_states()
        try:
            samplers.go_back_to(state["snapshots"][0])
            if samplers.stateful is not None:
                samplers.stateful.load_state_dict(copy.deepcopy(state["sampler"]))
            order = Order(samplers, lead)
            samplers.go_back_to(state["snapshots"][1])
            for _ in range(state["batches"] if samplers.stateful is None else 0):
                next(order, None)
                order.note_delivered()
            if not order._is_exhausted:
                order._draw()
        finally:
            set_global_states(programs_own)
        order.num_delivered, order.has_ended = state["batches"], state["has_ended"]
        if state["is_finished"]:  # Also if the sampler now has another length.
            order._length = order.num_delivered
        return order
