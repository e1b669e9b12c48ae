"""Files and pipelines for the tests of the readers."""

import io

import numpy as np

import capi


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
