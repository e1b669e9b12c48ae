"""Files and pipelines for the tests of the readers."""

import io
import itertools

import numpy as np

import capi
from feedline import _native as native


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def write_files(root, files):
    """`files` maps names to contents, or lists names, each of which is also its content."""
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(files[name] if isinstance(files, dict) else name.encode())


def build_reader(op, options=None, **args):
    """A pipeline that gives all of the reader's outputs."""
    graph = capi.Graph(**{"batch_size": 4, "num_threads": 2, **(options or {})})
    outputs = graph.add(op, **args)
    return graph.build(*(outputs if isinstance(outputs, list) else [outputs]))


def warnings_of(pipeline):
    texts = (native.warning_of(pipeline.handle, i) for i in itertools.count())
    return list(itertools.takewhile(bool, texts))


def read_files(**args):
    """One epoch of readers.file as (content, label) pairs, and its warnings."""
    pipeline = build_reader("readers.file", {"batch_size": 100}, **args)
    pairs = zip(*pipeline.run(), strict=True)
    return [(data.tobytes().decode(), int(label[0])) for data, label in pairs], warnings_of(
        pipeline
    )
