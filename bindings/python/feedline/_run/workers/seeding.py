"""Keeps workers, which start as copies of one process, from making the same random draws."""

import functools
import inspect
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from feedline._define.eager import seed

_DEEPEST = 5  # How many references may lie between a source and a generator that we find.
_WIDEST = 32  # A longer list or dict is taken to be data.


def draw_seeds() -> dict[str, int]:
    """Draws the workers' seeds from the program's generators, so that seeding those fixes them.

    The generators advance, or a pipeline that is made anew for each epoch would repeat itself.
    """
    seeds = {"numpy": int(np.random.randint(1 << 62)), "random": random.getrandbits(62)}
    if torch := sys.modules.get("torch"):
        seeds["torch"] = int(torch.empty((), dtype=torch.int64, device="cpu").random_())
    return seeds


def seed_globals(seeds: dict[str, int], *place: int) -> None:
    """The draws that follow depend on the place, and not on which worker makes them."""
    of_numpy = hash((seeds["numpy"], *place))
    np.random.seed([of_numpy & 0xFFFFFFFF, of_numpy >> 32 & 0xFFFFFFFF])
    seed(of_numpy >> 1 & (1 << 62) - 1)
    random.seed(hash((seeds["random"], *place)))
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(hash((seeds.get("torch", of_numpy), *place)))


def _referents(thing: Any) -> Iterator[Any]:
    if inspect.isfunction(thing):
        yield from (thing.__globals__.get(name) for name in thing.__code__.co_names)
        yield from thing.__defaults__ or ()
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # It is empty.
                yield cell.cell_contents
    elif inspect.ismethod(thing):
        yield from (thing.__self__, thing.__func__)
    elif isinstance(thing, functools.partial):
        yield from (thing.func, *thing.args, *thing.keywords.values())
    elif type(thing) in (list, tuple, dict):
        if len(thing) <= _WIDEST:
            yield from thing.values() if type(thing) is dict else thing
    elif not inspect.ismodule(thing) and not inspect.isclass(thing):
        with suppress(AttributeError):
            yield from object.__getattribute__(thing, "__dict__").values()
        yield from (vars(type(thing)).get(name) for name in ("__call__", "__getitem__"))


def _state_of(thing: Any) -> bytes | None:
    """None unless it is a generator that `seed_globals` does not reach."""
    torch = sys.modules.get("torch")
    if torch and type(thing) is torch.Generator and thing.device.type == "cpu":
        return None if thing is torch.default_generator else thing.get_state().numpy().tobytes()
    if type(thing) in (np.random.Generator, np.random.RandomState, random.Random):
        return pickle.dumps(thing)
    return None


class OwnGenerators:
    """The generators that a source holds, of which each worker has a copy in the same state."""

    def __init__(self, origin: Any) -> None:
        found, level = {id(origin): origin}, [origin]
        for _ in range(_DEEPEST):
            new = {id(x): x for thing in level for x in _referents(thing) if id(x) not in found}
            found, level = found | new, list(new.values())
        self._states = [(x, state) for x in found.values() if (state := _state_of(x))]

    def have_been_drawn_from(self) -> bool:
        return any(_state_of(generator) != state for generator, state in self._states)
