"""Objects and pipelines for the tests of remote storage."""

import numpy as np

import feedline as fl
from feedline import fn


def noise(count, size=300):
    """Objects whose names sort as their numbers, and whose sizes differ."""
    rng = np.random.default_rng([count, size])
    return {f"{i:04}.jpg": rng.bytes(size + i) for i in range(count)}


def reading(reader=fn.readers.file, options=None, **args):
    """A pipeline of all of the reader's outputs."""
    with fl.Pipeline(**{"batch_size": 4, "num_threads": 1, **(options or {})}) as pipe:
        outputs = reader(name="Reader", **args)
        pipe.set_outputs(*(outputs if isinstance(outputs, tuple | list) else [outputs]))
    return pipe


def bytes_in(outputs):
    return [np.asarray(sample).tobytes() for sample in outputs[0]]


def epoch_of(pipe):
    """The bytes of each sample of the first output."""
    return [sample for outputs in pipe for sample in bytes_in(outputs)]


def read_all(reader=fn.readers.file, **args):
    pipe = reading(reader, **args)
    try:
        return epoch_of(pipe)
    finally:
        pipe.close()
