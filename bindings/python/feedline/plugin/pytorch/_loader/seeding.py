"""The global generators of PyTorch, NumPy and Python, which the program's own code draws from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


def global_states() -> list[Any]:
    """The global generators' states, in types that `torch.load` takes with `weights_only`."""
    name, keys, *rest = np.random.get_state()
    numpy_state = [name, torch.from_numpy(np.asarray(keys, np.int64)), *rest]
    return [torch.get_rng_state(), random.getstate(), numpy_state]


def set_global_states(states: list[Any]) -> None:
    torch_state, (version, words, gauss), (name, keys, *rest) = states
    torch.set_rng_state(torch_state.cpu())
    random.setstate((version, tuple(words), gauss))
    np.random.set_state((name, keys.cpu().numpy(), *rest))


def seed_globals(seed: int) -> None:
    """Unlike `torch.manual_seed`, it leaves the generators of the GPUs alone."""
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def own_draws(seed: int) -> Iterator[None]:
    """Code that PyTorch would run in a worker must not move the program's generators."""
    states = global_states()
    seed_globals(seed)
    try:
        yield
    finally:
        set_global_states(states)


def mixed_seed(*numbers: int) -> int:
    """63 bits that depend on all the numbers."""
    return int(np.random.SeedSequence(numbers).generate_state(1, np.uint64)[0]) >> 1
