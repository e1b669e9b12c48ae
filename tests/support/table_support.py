"""Reading whole tables, for the tests of readers.table."""

import os
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from feedline import fn

needs_module = pytest.mark.skipif(
    not Path(os.environ["FEEDLINE_LIBRARY"]).with_name("libfeedline_arrow.so").exists(),
    reason="no arrow module",
)


def table_pipeline(columns, options=None, **args):
    with fl.Pipeline(**{"batch_size": 64, "num_threads": 2} | (options or {})) as pipeline:
        outputs = fn.readers.table(columns=columns, name="Reader", **args)
        pipeline.set_outputs(*(outputs if len(columns) > 1 else [outputs]))
    return pipeline


def arrays_of(steps):
    """For each output, its samples."""
    batches = [[[np.array(sample) for sample in batch] for batch in step] for step in steps]
    return [[x for batch in output for x in batch] for output in zip(*batches, strict=True)]


def plain(array):
    """Bytes for what may be text, and otherwise Python's numbers and lists."""
    return array.tobytes() if array.dtype == np.uint8 and array.ndim == 1 else array.tolist()


def read_table(columns, options=None, **args):
    """One epoch, as a list for each column."""
    arrays = arrays_of(table_pipeline(columns, options, **args))
    return [list(map(plain, column)) for column in arrays]


def read_skipping(columns, **args):
    """The same, and the messages about the samples that were skipped."""
    steps = list(table_pipeline(columns, {"on_error": "skip"}, **args))
    messages = [sample.message for step in steps for sample in step.skipped]
    return [list(map(plain, column)) for column in arrays_of(steps)], messages


def as_read(values):
    """What the reader gives for pyarrow's values."""
    return [value.encode() if isinstance(value, str) else value for value in values]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
