"""readers.table on tables that stay in their files."""

import json
import os

import numpy as np
import pytest

import feedline as fl
from pipelines import in_child
from soaking import bytes_read
from table_support import needs_module, read_skipping, read_table, table_pipeline, written
from web_server import Answer

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = [needs_module, pytest.mark.filterwarnings("error")]

FILES, ROWS, GROUP, SIZE = 4, 250, 10, 4096


def length_of(number):
    return 5 + number * 7919 % 150 / 10


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each row's image begins with its number."""
    root, rng = tmp_path_factory.mktemp("tables"), np.random.default_rng(0)
    for file in range(FILES):
        numbers = range(file * ROWS, (file + 1) * ROWS)
        images = [{"bytes": n.to_bytes(2) + rng.bytes(SIZE), "path": None} for n in numbers]
        table = pa.table({"image": images, "n": numbers, "name": [f"c{n % 3}" for n in numbers]})
        table = table.append_column("length", [list(map(length_of, numbers))])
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


@pytest.mark.parametrize("sizes", [{}, {"samples_per_shard": ROWS}], ids=["row groups", "counted"])
@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.own_process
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


@pytest.mark.own_process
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
        from soaking import peak_resident_bytes
        def epoch(copies):
            with fl.Pipeline(batch_size=250, num_threads=2) as pipeline:
                args = {"random_shuffle": True, "shuffle_window": 1000, "columns": "image"}
                pipeline.set_outputs(fn.readers.table(paths=[sys.argv[1]] * copies, **args))
            print(sum(len(images) for images, in pipeline))
            print(peak_resident_bytes() >> 20)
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


@pytest.mark.parametrize("window", [None, 100])
def test_weights_choose_the_rows(folder, window):
    weights = np.arange(FILES * ROWS) % 500 == 7
    assert set(numbers_in(shuffled(folder, weights=weights, shuffle_window=window))) == {7, 507}


def sampled(paths, indices, window=200):
    return shuffled(paths, {"sampler": indices}, random_shuffle=False, shuffle_window=window)


@pytest.mark.own_process
def test_a_sampler_gets_its_rows_and_each_read_serves_a_window(folder):
    read_table(["n"], paths=folder)
    rng = np.random.default_rng(0)
    for indices, most_reads in [(range(FILES * ROWS), 1.1), (rng.integers(1000, size=1000), 3.5)]:
        before = bytes_read()
        assert numbers_in(sampled(folder, indices, 400)) == list(indices)
        assert bytes_read() - before < FILES * ROWS * SIZE * most_reads + FILES * 2**16


def test_reading_row_groups_over_and_over_gives_a_warning(folder):
    indices = np.random.default_rng(0).permutation(FILES * ROWS)
    with pytest.warns(fl.Warning, match=r"about \d+ rows are read for each.*'shuffle_window'"):
        assert numbers_in(sampled(folder, indices, 20)) == list(indices)


def test_a_samplers_rows_do_not_keep_their_row_groups_in_memory(tmp_path):
    cells = [n.to_bytes(2) + bytes(50_000) for n in range(100)]
    pq.write_table(pa.table({"image": cells}), tmp_path / "0.parquet", compression="none")
    code = """
        import warnings
        from soaking import peak_resident_bytes
        warnings.simplefilter("ignore")
        def epoch(count):
            with fl.Pipeline(batch_size=count, sampler=range(7, 100 * count, 100)) as pipeline:
                args = {"shuffle_window": 200, "columns": "image"}
                pipeline.set_outputs(fn.readers.table(paths=[sys.argv[1]] * 100, **args))
            print(sum(np.asarray(cell)[1] == 7 for cells, in pipeline for cell in cells))
            print(peak_resident_bytes() >> 20)
        epoch(4), epoch(100)
    """
    _, before, rows, after = map(int, in_child(code, str(tmp_path / "0.parquet")))
    assert rows == 100
    assert after - before < 150  # The row groups have 500 MB.


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_a_sampler_gets_cells_of_every_kind(tmp_path, suffix):
    numbers = range(60)
    tensors = np.arange(240, dtype="f4").reshape(60, 4)
    table = pa.table(
        {
            "text": [None if n % 7 == 0 else f"é{n}" * 20 for n in numbers],
            "name": pa.array([f"c{n % 5}" for n in numbers]).dictionary_encode(),
            "objects": [[{"box": [n, k]} for k in range(n % 3 + 1)] for n in numbers],
            "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors),
        }
    )
    path = tmp_path / f"table.{suffix}"
    if suffix == "parquet":
        pq.write_table(table, path, row_group_size=4)
    else:
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table, max_chunksize=4)
    indices = np.random.default_rng(0).permutation(60)
    args = {"paths": path, "stream": True, "shuffle_window": 30, "fill_value": 0}
    got = read_table(["text", "name", "objects.box", "tensor"], {"sampler": indices}, **args)
    rows = table.take(indices).to_pydict()
    assert got[0] == [(text or "").encode() for text in rows["text"]]
    assert got[1] == [name.encode() for name in rows["name"]]
    assert got[2] == [[each["box"] for each in objects] for objects in rows["objects"]]
    assert got[3] == tensors[indices].tolist()


def test_a_sampler_loses_no_row_to_an_outage_and_only_its_own_to_damage(folder, web):
    damaged = bytearray((folder / "0.parquet").read_bytes())
    damaged[4:40] = b"\xff" * 36  # The first row group's first page.
    web.objects["0.parquet"] = bytes(damaged)
    indices = np.random.default_rng(0).permutation(ROWS).tolist()
    options = {"sampler": indices, "on_error": "skip", "prefetch_queue_depth": 1}
    args = {"random_shuffle": False, "retry_seconds": 0.05}
    loop, steps = iter(shuffled(web.urls(), options, **args)), []
    with pytest.warns(fl.Warning):
        steps.append(next(loop))
        web.tamper = lambda request, answer: Answer(503)
        with pytest.raises(fl.FileError, match="503"):
            steps.extend(loop)
        web.tamper = lambda request, answer: None
        steps.extend(loop)
    assert numbers_in(steps) == [n for n in indices if n >= GROUP]


@pytest.mark.parametrize("options", [{}, {"sampler": range(16)}])
def test_an_index_beyond_its_dictionary_costs_its_row_group(tmp_path, options):
    names = pa.array("abcabcab" + "aaaabbcc").dictionary_encode()
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"name": names}), path, row_group_size=8, compression="none")
    first_indices = b"\2\3\x24\x49"  # The width of two bits, one run of eight, and the indices.
    assert path.read_bytes().count(first_indices) == 1
    written(path, path.read_bytes().replace(first_indices, b"\2\3\x27\x49"))
    with pytest.warns(fl.Warning):
        found = read_table(["name"], options | {"on_error": "skip"}, paths=path, shuffle_window=4)
    assert b"".join(found[0]) == b"aaaabbcc"


def test_an_image_whose_bytes_are_lost_to_damage_is_not_read_from_its_path(tmp_path):
    written(tmp_path / "other.jpg", b"another photo")
    images = [{"bytes": bytes([k]) * 5000, "path": "other.jpg"} for k in range(3)]
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"image": images}), path, compression="none", use_dictionary=False)
    levels = b"\2\0\0\0\6\2"  # Their length, and a run of three rows that have the member.
    assert path.read_bytes().count(levels) == 2
    written(path, path.read_bytes().replace(levels, levels[:-1] + b"\0", 1))
    with pytest.warns(fl.Warning), pytest.raises(fl.BadDataError, match="damaged"):
        read_table(["image"], paths=path)


def test_a_sampler_does_not_go_with_proportions(folder):
    args = {"paths": [folder, folder], "proportions": [3, 1], "shuffle_window": 10**6}
    with pytest.raises(fl.InvalidArgumentError, match="does not go with 'proportions'"):
        read_table(["n"], {"sampler": [0]}, **args)


def in_buckets(folder, **args):
    options = {"bucket_by": "length", "batch_size": 4}
    return shuffled(folder, options, **{"shuffle_window": 200} | args)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.own_process
def test_buckets_read_each_row_group_about_once(folder, ranks):
    read_table(["n"], paths=folder)
    before = bytes_read()
    shares = [
        [numbers_in([step]) for step in in_buckets(folder, shard_id=rank, num_shards=ranks)]
        for rank in range(ranks)
    ]
    read = bytes_read() - before
    batches = [batch for share in shares for batch in share]
    assert sorted(n for batch in batches for n in batch) == list(range(FILES * ROWS))
    assert len({len(share) for share in shares}) == 1
    padded = sum(len(batch) * max(map(length_of, batch)) for batch in batches)
    assert sum(map(length_of, range(FILES * ROWS))) > 0.92 * padded
    # Each rank has also read the footers twice, and the start of the next epoch.
    assert read < FILES * ROWS * SIZE * 1.4 + ranks * (FILES * 2**16 + 350 * SIZE)


def test_buckets_are_dealt_anew_in_each_epoch_and_resume(folder):
    first = in_buckets(folder)
    epochs = [{frozenset(numbers_in([step])) for step in first} for _ in range(2)]
    assert len(epochs[0] & epochs[1]) < len(epochs[0]) / 10
    for _ in range(37):
        first.run()
    resumed, checkpoint = in_buckets(folder), first.checkpoint()
    resumed.restore(checkpoint)
    assert numbers_in(resumed) == numbers_in(first)
    with pytest.raises(fl.InvalidArgumentError, match="num_shards=1"):
        in_buckets(folder, num_shards=2).restore(checkpoint)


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
