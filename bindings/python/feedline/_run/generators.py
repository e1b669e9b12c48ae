"""The random generators that a sampler may draw from, with states that JSON can hold."""

import random
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

States: TypeAlias = dict[str, Any]  # By the generators' names.


class Generator(NamedTuple):
    get_state: Callable[[], Any]
    set_state: Callable[[Any], Any]


def _plain(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _plain(value) for key, value in state.items()}
    return state.tolist() if isinstance(state, np.ndarray) else state


def _of_python(source: Any) -> Generator:
    return Generator(
        source.getstate, lambda state: source.setstate((state[0], tuple(state[1]), state[2]))
    )


def _of_legacy_numpy(source: Any) -> Generator:
    return Generator(lambda: _plain(source.get_state(legacy=False)), source.set_state)


def _of_numpy(source: np.random.Generator) -> Generator:
    bits = source.bit_generator
    return Generator(lambda: _plain(bits.state), lambda state: setattr(bits, "state", state))


def _of_torch(source: Any) -> Generator:
    torch = sys.modules["torch"]
    return Generator(
        lambda: source.get_state().tolist(),
        lambda state: source.set_state(torch.tensor(state, dtype=torch.uint8, device="cpu")),
    )


def _adapted(value: object) -> Generator | None:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Generator):
        return _of_torch(value)
    if isinstance(value, np.random.Generator):
        return _of_numpy(value)
    if isinstance(value, np.random.RandomState):
        return _of_legacy_numpy(value)
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return _of_python(value)
    return None


def global_generators() -> dict[str, Generator]:
    found = {"random": _of_python(random), "numpy": _of_legacy_numpy(np.random)}
    if (torch := sys.modules.get("torch")) is not None:
        found["torch"] = _of_torch(torch.default_generator)
    return found


def generators_in(owners: Iterable[object]) -> dict[str, Generator]:
    """The random generators that are attributes of these objects."""
    return {
        f"{number}.{name}": generator
        for number, owner in enumerate(owners)
        for name, value in getattr(owner, "__dict__", {}).items()
        if (generator := _adapted(value)) is not None
    }


def states_of(generators: dict[str, Generator]) -> States:
    return {name: generator.get_state() for name, generator in generators.items()}


def set_states(generators: dict[str, Generator], states: States) -> None:
    for name in generators.keys() & states.keys():
        generators[name].set_state(states[name])
