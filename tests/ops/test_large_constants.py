"""A large constant is held once, and is still a value like any other."""

import ctypes

import numpy as np
import pytest

import capi
from pipelines import in_child
from references import assert_same, noise


def table_in(graph, table, device):
    values = {"fdata": table.ravel().tolist(), "shape": table.shape, "dtype": table.dtype.name}
    return graph.add("constant", device=device, **values)


def test_looking_up_rows_takes_no_copy_of_the_table_for_each_sample():
    (growth,) = in_child("""
        from soaking import peak_resident_bytes
        table = np.arange(1 << 18, dtype="float32").reshape(1024, 256)  # 1 MiB.

        @fl.pipeline_def(batch_size=1024, num_threads=1, prefetch_queue_depth=1)
        def rows():
            index = fn.random.uniform(range=(0, 1024), dtype="int32")
            return index, fl.types.Constant(table)[index]

        pipe = rows()
        before = peak_resident_bytes()
        for _ in range(2):
            index, got = (batch.as_array() for batch in pipe.run())
            assert (got == table[index]).all()
        print((peak_resident_bytes() - before) >> 20)
    """)
    assert int(growth) < 256, "MiB, where a copy for each sample takes 1024"


def test_operators_read_it_like_any_batch(device):
    table = noise(50, 40, dtype="float32")
    graph = capi.Graph(batch_size=3, num_threads=2)
    constant, index = table_in(graph, table, device), graph.add("external_source", name="index")
    pipeline = graph.build(
        constant,
        graph.add("subscript", constant, index, index="?"),
        graph.add("math.add", constant, index),
        graph.add("slice", constant, axes=0, start=index, shape=2, dtype="int16"),
        graph.add("copy", constant, device="cpu"),
    )
    for indices in np.int32([[4, 5, 6], [48, 0, 0], [9, 8, 7]]):
        pipeline.feed("index", list(indices))
        whole, rows, sums, boxes, copies = pipeline.run()
        assert_same([*whole, *copies], [table] * 6)
        assert_same(rows, list(table[indices]))
        assert_same(sums, [table + np.float32(i) for i in indices])
        assert_same(boxes, [np.rint(table[i : i + 2]).astype("int16") for i in indices])


@pytest.mark.parametrize("reshaped", [False, True])
def test_writing_to_an_output_does_not_change_it(reshaped):
    table = noise(2000, dtype="float32")
    graph = capi.Graph(batch_size=1, num_threads=1, prefetch_queue_depth=1)
    constant = table_in(graph, table, "cpu")
    pipeline = graph.build(graph.add("reshape", constant, shape=-1) if reshaped else constant)
    for _ in range(3):
        (batch,) = pipeline.run_batches()
        assert_same(capi.fetch(batch), [table])
        ctypes.memset(batch.data_ptr(), 0, table.nbytes)


@pytest.mark.parametrize(("where", "most_uploads"), [("gpu", 1), ("cpu", 6)])
def test_it_is_not_uploaded_for_each_sample(gpu, where, most_uploads):
    table = noise(100, 100, dtype="float32")
    graph = capi.Graph(batch_size=32, num_threads=2, prefetch_queue_depth=2)
    pipeline = graph.build(graph.add("math.neg", table_in(graph, table, where), device="gpu"))
    for _ in range(4):
        assert_same(pipeline.run()[0], [-table] * 32)
    uploaded = pipeline.stats()["bytes_copied"]["host_to_device"]
    assert table.nbytes <= uploaded <= most_uploads * table.nbytes
