"""The generator behind the tests' noise. Its draws depend on who draws, not on who drew before.

conftest.py seeds it for each test by the test's name, and for each module as that is imported.
"""

import contextlib

import numpy as np

RNG = np.random.default_rng(0)


def seed(name):
    RNG.bit_generator.state = np.random.PCG64(list(name.encode())).state


@contextlib.contextmanager
def seeded(name):
    """For input that is made once, by whichever test asks first. That test's draws do not move."""
    state = RNG.bit_generator.state
    seed(name)
    try:
        yield
    finally:
        RNG.bit_generator.state = state
