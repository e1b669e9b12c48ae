"""Runs a case on either library, and says how two results differ."""

import functools
import importlib
import itertools
import warnings
from dataclasses import dataclass

import numpy as np
from cases import Data, Later

# Two ways to compute a float32 differ by this share of a sample's largest magnitude.
ROUNDING = 1e-5


@functools.cache
def library(name):
    for part in ("math", "tfrecord"):
        importlib.import_module(f"{name}.{part}")
    return importlib.import_module(name)


@dataclass
class Output:
    samples: list
    layout: str


def run(name, case, **more_args):
    """The first step's outputs, on the CPU."""
    dali = library(name)

    def given(value):
        if isinstance(value, Data):
            samples = itertools.cycle(value.load())
            batch = [np.array(next(samples), order="C") for _ in range(case.batch_size)]
            return dali.fn.external_source(lambda: batch, layout=value.layout or None)
        return value.make(dali) if isinstance(value, Later) else value

    with warnings.catch_warnings(action="ignore"):
        with dali.Pipeline(case.batch_size, 1, None, 1, prefetch_queue_depth=1) as pipeline:
            inputs = [given(value) for value in case.inputs]
            if case.function:
                result = case.function(dali, *inputs)
            else:
                args = {key: given(value) for key, value in (case.args | more_args).items()}
                result = functools.reduce(getattr, case.op.split("."), dali.fn)(*inputs, **args)
            pipeline.set_outputs(*(result if isinstance(result, list | tuple) else [result]))
        pipeline.build()
        if case.feed:
            pipeline.feed_input("input", case.feed.load())
        batches = pipeline.run()
    inner = (slice(case.margin, -case.margin),) * 2 if case.margin else ...
    return [Output([np.array(x)[inner] for x in batch], batch.layout()) for batch in batches]


def distance(ours, theirs):
    """In levels for integers, and for floats as a share of the largest magnitude."""
    a, b = ours.astype(float), theirs.astype(float)
    with np.errstate(invalid="ignore"):
        gaps = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    gap = np.nan_to_num(gaps, nan=np.inf).max(initial=0)
    if ours.dtype.kind != "f" or gap == 0:
        return float(gap)
    share = gap / (np.abs(b[np.isfinite(b)]).max(initial=0) or 1)
    return float(share) if share > ROUNDING else 0


def statistics(samples):
    """A row for each sample: its extents, and its first values or else their mean."""
    if len({sample.shape for sample in samples}) == 1:
        return np.array([sample.ravel()[:8] for sample in samples], float)
    return np.array([[*x.shape, x.mean() if x.size else 0] for x in samples], float)


def are_drawn_alike(ours, theirs):
    """By the Kolmogorov-Smirnov statistic, with a false alarm for one column in a million."""
    a, b = statistics(ours), statistics(theirs)
    if a.shape != b.shape:
        return False
    for x, y in zip(np.sort(a.T), np.sort(b.T), strict=True):
        places = np.concatenate([x, y]) + 1e-4  # Values that differ by rounding count as one.
        gap = np.abs(np.searchsorted(x, places) - np.searchsorted(y, places)).max()
        if gap > np.sqrt(len(x) * np.log(2e6)):
            return False
    return True


def differences(ours, theirs, is_random=False, factor=1):
    """A dictionary that is empty for equal results. "values" has the distance, and others True."""
    if len(ours) != len(theirs):
        return {"outputs": True}
    found = {}
    for a, b in zip(ours, theirs, strict=True):
        if a.layout != b.layout:
            found["layout"] = True
        if a.samples[0].dtype != b.samples[0].dtype:
            found["type"] = True
        elif is_random:
            if a.samples[0].ndim != b.samples[0].ndim:
                found["shape"] = True
            elif not are_drawn_alike(a.samples, b.samples):
                found["distribution"] = True
        elif [x.shape for x in a.samples] != [x.shape for x in b.samples]:
            found["shape"] = True
        elif gap := max(map(distance, a.samples, (x * float(factor) for x in b.samples))):
            found["values"] = max(gap, found.get("values", 0))
    return found | ({"factor": True} if factor != 1 else {})
