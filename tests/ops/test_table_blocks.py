"""readers.table on tables that stay in their files."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from pipelines import in_child
from table_support import needs_module, read_skipping, read_table, table_pipeline, written

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = [needs_module, pytest.mark.filterwarnings("error")]

FILES, ROWS, GROUP, SIZE = 4, 250, 10, 4096


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each row's image begins with its number."""
    root, rng = tmp_path_factory.mktemp("tables"), np.random.default_rng(0)
    for file in range(FILES):
        numbers = range(file * ROWS, (file + 1) * ROWS)
        images = [{"bytes": n.to_bytes(2) + rng.bytes(SIZE), "path": None} for n in numbers]
        table = pa.table({"image": images, "n": numbers, "name": [f"c{n % 3}" for n in numbers]})
        pq.write_table(table, root / f"{file}.parquet", row_group_size=GROUP)
    return root


def numbers_in(steps):
    numbers = []
    for images, labels in steps:
        numbers += labels.as_array().tolist()
        assert [int.from_bytes(bytes(np.asarray(x)[:2])) for x in images] == numbers[-len(labels) :]
    return numbers


def shuffled(folder, options=None, **args):
    args = {"random_shuffle": True, "shuffle_window": 100} | args
    options = {"batch_size": 20, "seed": 5} | (options or {})
    return table_pipeline(["image", "n"], options, paths=folder, **args)


def bytes_read():
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


@pytest.mark.parametrize("sizes", [{}, {"samples_per_shard": ROWS}], ids=["row groups", "counted"])
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_shuffled_epoch_reads_each_row_group_about_once(folder, ranks, sizes):
    read_table(["n"], paths=folder)  # Loading the module reads too.
    before = bytes_read()
    shares = [
        numbers_in(shuffled(folder, shard_id=rank, num_shards=ranks, **sizes))
        for rank in range(ranks)
    ]
    read = bytes_read() - before
    assert sorted(n for share in shares for n in share) == list(range(FILES * ROWS))
    assert all(len({n // GROUP for n in share[:20]}) >= 5 for share in shares)
    # Each rank has also read every footer, and up to three windows of the next epoch.
    assert read < FILES * ROWS * SIZE * 1.05 + ranks * (FILES * 2**16 + 350 * SIZE)


def test_only_the_footers_and_the_categories_are_read_at_first(folder):
    read_table(["n"], paths=folder)
    before = bytes_read()
    pipeline = table_pipeline(
        ["image", "name"], {"batch_size": 2}, paths=folder, categories="name", shuffle_window=10
    )
    assert list(pipeline.class_names) == ["c0", "c1", "c2"]
    assert pipeline.run()[1].as_array().tolist() == [0, 1]
    assert bytes_read() - before < FILES * ROWS * SIZE / 5


def test_memory_is_bounded_by_the_window(folder):
    code = """
        import resource
        def epoch(copies):
            with fl.Pipeline(batch_size=250, num_threads=2) as pipeline:
                args = {"random_shuffle": True, "shuffle_window": 1000, "columns": "image"}
                pipeline.set_outputs(fn.readers.table(paths=[sys.argv[1]] * copies, **args))
            print(sum(len(images) for images, in pipeline))
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
        epoch(4), epoch(80)
    """
    _, before, rows, after = map(int, in_child(code, str(folder)))
    assert rows * SIZE > 300 << 20
    assert after - before < 100


@pytest.mark.parametrize("sizes", [{}, {"samples_per_shard": ROWS}], ids=["row groups", "counted"])
def test_resuming_in_mid_epoch_is_exact(folder, sizes):
    first = shuffled(folder, **sizes)
    done = numbers_in(first.run() for _ in range(23))
    resumed = shuffled(folder, {"num_threads": 1}, **sizes)
    resumed.restore(first.checkpoint())
    rest = numbers_in(resumed.run() for _ in range(27))
    assert rest == numbers_in(first.run() for _ in range(27))
    assert sorted(done + rest) == list(range(FILES * ROWS))


def test_a_set_that_fits_the_window_takes_weights(folder):
    weights = np.arange(FILES * ROWS) % 500 == 7
    assert set(numbers_in(shuffled(folder, weights=weights, shuffle_window=None))) == {7, 507}
    with pytest.raises(fl.InvalidArgumentError, match=r"If they do not fit.*datasets\.Dataset"):
        shuffled(folder, weights=weights).build()


def test_sets_are_mixed_by_their_proportions(folder):
    paths = [folder / "0.parquet", folder / "[123].parquet"]
    (numbers,) = read_table(["n"], paths=paths, proportions=[3, 1], random_shuffle=True)
    assert sum(n < ROWS for n in numbers[:200]) == pytest.approx(150, abs=2)


def test_a_file_that_is_replaced_gives_bad_samples(folder, tmp_path):
    for file in range(2):
        written(tmp_path / f"{file}.parquet", (folder / f"{file}.parquet").read_bytes())
    pipeline = shuffled(tmp_path, random_shuffle=False, shuffle_window=10)
    pipeline.run()
    os.replace(tmp_path / "1.parquet", tmp_path / "old")
    pq.write_table(pa.table({"other": range(100_000)}), tmp_path / "1.parquet")
    message = "1.parquet, row .*has changed since the pipeline was built"
    with pytest.warns(fl.Warning), pytest.raises(fl.FileError, match=message):
        list(pipeline)


def test_counted_files_are_not_opened_in_advance(tmp_path):
    written(tmp_path / "000000.jsonl", "".join(json.dumps({"n": n}) + "\n" for n in range(500)))
    pattern = tmp_path / "{000000..099999}.jsonl"
    args = {"paths": pattern, "samples_per_shard": 500, "shuffle_window": 16}
    pipeline = table_pipeline(["n"], {"batch_size": 4}, **args)
    assert pipeline.run()[0].as_array().tolist() == [0, 1, 2, 3]
    assert len(pipeline) == 100_000 * 500 // 4


def test_wrong_counts_are_never_silent(tmp_path):
    paths = [written(tmp_path / f"{i}.csv", f"n\n{i}1\n{i}2\n{i}3\n") for i in (1, 2, 3)]
    with pytest.warns(fl.Warning) as caught:
        values, (message,) = read_skipping(["n"], paths=paths, samples_per_shard=[3, 4, 2])
    assert values == [[11, 12, 13, 21, 22, 23, 31, 32]]
    assert "2.csv, row 3): it has only 3 rows" in message
    assert any("3.csv' has 3 rows, of which only the 2" in str(w.message) for w in caught)
