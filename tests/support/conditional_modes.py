"""Runs a function with conditions on a batch of numbers: as a graph, in debug mode and eagerly."""

import numpy as np
import pytest

import feedline as fl
from feedline import fn

NUMBERS = np.arange(-3, 9, dtype=np.int32)


def pipeline_of(function, **options):
    @fl.pipeline_def(batch_size=len(NUMBERS), num_threads=1, enable_conditionals=True)
    def definition():
        return function(fn.external_source(lambda: NUMBERS))

    return definition(**options)


MODES = {
    "graph": lambda function: pipeline_of(function).run()[0],
    "debug": lambda function: pipeline_of(function, debug=True).run()[0],
    "eager": lambda function: fl.with_conditionals(function)(fl.as_batch(NUMBERS)),
}


def _as_list(mode):
    return lambda function: mode(function).as_array().tolist()


# Gives a test `run(function)`, which returns the function's result for each of NUMBERS.
in_each_mode = pytest.mark.parametrize("run", [*map(_as_list, MODES.values())], ids=list(MODES))


def one_branch(x):
    if x > 2:
        x = x * 10
    return x
