"""Where a loader stands in its epoch: all that its `state_dict` holds."""

import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import torch

from feedline._abi.errors import InvalidArgumentError
from feedline.plugin.pytorch._loader.run.order import Order, Samplers
from feedline.plugin.pytorch._loader.seeding import mixed_seed

_FORMAT, _VERSION = "feedline.DataLoader", 1


@lru_cache(maxsize=64)
def key_of(graph: str) -> int:
    return zlib.crc32(graph.encode())


def _draw_seed(generator: torch.Generator) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


def _samplers_of(loader: Any) -> Samplers:
    return Samplers(loader._index_sampler, loader.generator)


def _lead_of(loader: Any) -> int:
    return int(loader.num_workers * (loader.prefetch_factor or 2))


def _shape_of(loader: Any) -> dict[str, int | None]:
    """The sizes that a loader must have to resume a state in mid-epoch."""
    is_sized = hasattr(loader.dataset, "__len__") and hasattr(loader.dataset, "__getitem__")
    is_sized = is_sized and not isinstance(loader.dataset, torch.utils.data.IterableDataset)
    batch_size = getattr(loader.batch_sampler, "batch_size", None)
    return {"samples": len(loader.dataset) if is_sized else None, "batch_size": batch_size}


@dataclass
class Progress:
    order: Order
    seed_state: torch.Tensor  # The generator's state before PyTorch's loader draws its seed.
    repeat: int = 0  # Persistent workers draw one seed. This counts their earlier epochs.
    offsets: dict[int, int] = field(default_factory=dict)  # The samples that each graph has done.

    @staticmethod
    def at_start(loader: Any, previous: "Progress | None") -> "Progress":
        """Begins an epoch. It draws just as PyTorch's loader does, so the order is the same."""
        if previous is not None:
            previous.order.settle()
        order = Order(_samplers_of(loader), _lead_of(loader))
        if previous is not None and loader.persistent_workers:
            return Progress(order, previous.seed_state, previous.repeat + 1)
        generator = loader.generator or torch.default_generator
        seed_state = generator.get_state()
        _draw_seed(generator)
        if loader.num_workers > 0:
            order.restart()
        return Progress(order, seed_state)

    def seed(self) -> int:
        """The seed of the epoch's random transforms. Ranks with different samples get their own."""
        generator = torch.Generator()
        generator.set_state(self.seed_state.cpu())
        return mixed_seed(_draw_seed(generator), self.repeat, self.order.rank)


def state_of(loader: Any, progress: Progress | None) -> dict[str, Any]:
    state: dict[str, Any] = {"format": _FORMAT, "version": _VERSION, "shape": _shape_of(loader)}
    if progress is None:
        return state | {"generators": _samplers_of(loader).generator_states()}
    seeds = {"seed_state": progress.seed_state, "repeat": progress.repeat}
    order = progress.order.state()
    # Under torchdata's name, by which Accelerate takes off the batches that it has fetched ahead.
    place = {"order": order, "_num_yielded": order["batches"], "offsets": dict(progress.offsets)}
    return state | seeds | place


def progress_of(loader: Any, state: dict[str, Any]) -> Progress | None:
    """Moves the loader's samplers to that state. None if it is from before the first epoch."""
    if (state.get("format"), state.get("version")) != (_FORMAT, _VERSION):
        raise InvalidArgumentError("the state is not from the state_dict of this DataLoader class")
    samplers = _samplers_of(loader)
    if "order" not in state:
        samplers.set_generator_states(state["generators"])
        return None
    place = state["order"]
    if state["_num_yielded"] < place["batches"] and not place["has_ended"]:
        place = place | {"batches": max(state["_num_yielded"], 0), "is_finished": False}
    if state["shape"] != _shape_of(loader) and not place["is_finished"]:
        raise InvalidArgumentError(
            f"the state is from the middle of an epoch with {state['shape']}, but this DataLoader "
            f"has {_shape_of(loader)}"
        )
    order = Order.resumed(samplers, _lead_of(loader), place)
    return Progress(order, state["seed_state"], state["repeat"], dict(state["offsets"]))
