"""The calls on which Feedline is compared with DALI. Each module here has a list, `CASES`."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Data:
    """A batch, for an input or a per-sample argument. It is loaded only when a test needs it."""

    load: Callable
    layout: str = ""

    def map(self, function, layout=""):
        return Data(lambda: [np.asarray(function(sample)) for sample in self.load()], layout)


@dataclass(frozen=True)
class Later:
    """A constant argument that is a function of the library, or that needs the data folder."""

    make: Callable


class _Types:
    def __getattr__(self, name):
        return Later(lambda library: getattr(library.types, name))


types = _Types()  # `types.FLOAT` is each library's own.

BATCH_SIZE = 3


def each(*values, dtype="float32"):
    """A value for each sample."""
    assert len(values) == BATCH_SIZE
    return Data(lambda: [np.array(value, dtype) for value in values])


def ints(*values):
    return each(*values, dtype="int32")


@dataclass(frozen=True)
class Case:
    name: str  # The operator's name in `fn`, and after a slash what sets this case apart.
    inputs: tuple
    args: dict
    function: Callable | None = None  # Given the library and the inputs, in the operator's place.
    batch_size: int = BATCH_SIZE
    feed: Data | None = None  # For the node named "input".
    is_random: bool = False
    factor: float = 1
    margin: int = 0

    @property
    def op(self):
        return self.name.partition("/")[0]

    def times(self, factor):
        """Feedline's values are compared with DALI's times this."""
        return replace(self, factor=factor)

    def inside(self, margin):
        """So many rows and columns at each border of the HWC images are not compared."""
        return replace(self, margin=margin)


def case(name, /, *inputs, batch_size=BATCH_SIZE, feed=None, **args):
    return Case(name, inputs, args, batch_size=batch_size, feed=feed)


def expression(name, function, *inputs, batch_size=BATCH_SIZE):
    return Case(name, inputs, {}, function, batch_size)


def drawn(name, /, *inputs, batch_size=3000, **args):
    """For a random operator, whose results are compared as distributions."""
    return Case(name, inputs, args, batch_size=batch_size, is_random=True)


def all_cases():
    modules = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    cases = [one for name in modules for one in getattr(importlib.import_module(name), "CASES", [])]
    assert len({one.name for one in cases}) == len(cases)
    return {one.name: one for one in cases}
