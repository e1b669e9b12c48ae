"""Every operator, and with them both modules, gives the same numbers in the four languages.

Python stores a graph for each of the contract test's examples, and each language runs them all.
"""

import numpy as np
from programs import lines, programs

import feedline as fl
from capi import Samples
from examples import all_examples
from feedline import fn, types
from web_server import WebServer

OUTPUT = "pièces 🐈"  # The exchange programs print its 64 numbers.
BATCH_SIZE, NUMBERS = 4, 16
# These get their data from the program. Each language has tests of its own for them.
FED = {"external_source", "host_function", "inputs.video", "experimental.inputs.video"}


def digest(value):
    """Sums of every 16th element."""
    flat = fn.cast(fn.reshape(value, shape=[-1]), dtype="float32")
    rows = fn.reshape(fn.pad(flat, align=NUMBERS), shape=[-1, NUMBERS])
    return fn.cast(fn.reductions.sum(rows, axes=[0]) * 100, dtype="int32")


def first_of(samples):
    return types.Constant(np.asarray(samples[0]), layout=getattr(samples, "layout", "") or None)


def store(path, op, inputs, args):
    with fl.Pipeline(batch_size=BATCH_SIZE, num_threads=1, last_batch="pad") as pipeline:
        args = {name: first_of(a) if isinstance(a, Samples) else a for name, a in args.items()}
        result = fl.call_operator(op, *map(first_of, inputs), **args)
        outputs = result if isinstance(result, tuple | list) else [result]
        pipeline.set_outputs(**{OUTPUT: sum(map(digest, outputs))})
    pipeline.serialize(filename=path)
    return path


def assert_all_agree(graphs, unused):
    exchanges = programs("exchange", "tests/languages/exchange")
    found = {
        language: dict(zip(graphs, lines(*command, unused, *graphs), strict=True))
        for language, command in exchanges.items()
    }
    for language, numbers in found.items():
        assert numbers == found["python"], language
    return list(found["python"].values())


def test_every_operator(tmp_path):
    graphs = [
        store(tmp_path / op, op, examples[0].inputs, examples[0].args)
        for op, examples in all_examples().items()
        if op not in FED and "table" not in examples[0].args  # A graph holds no table.
    ]
    assert len(set(assert_all_agree(graphs, tmp_path / "unused"))) > len(graphs) / 2


def test_a_table_in_a_bucket_through_the_disk_cache(tmp_path):
    with WebServer({"bucket/a.csv": b"n\n1\n2\n3\n4\n"}) as server:
        args = {"paths": "s3://bucket/a.csv", "columns": "n", "disk_cache": tmp_path / "cache"}
        args |= {"endpoint_url": server.url, "region": "us-east-1", "anonymous": True}
        graph = store(tmp_path / "table", "readers.table", [], args)
        (numbers,) = assert_all_agree([graph], tmp_path / "unused")
    assert numbers == "".join(f"{n}00{'0' * (NUMBERS - 1)}" for n in (1, 2, 3, 4))
    assert any((tmp_path / "cache").iterdir())
