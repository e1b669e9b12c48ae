"""Sets that are read in blocks: counts, ranks, the shuffle, resuming and mixing."""

import collections
import gzip
import itertools
import json
import re
import tarfile
import warnings

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from record_files import write_tfrecord
from references import refuses
from shards import write_shard
from soaking import bytes_read

pytestmark = pytest.mark.filterwarnings("error::feedline.Warning")
UNEVEN = [13, 0, 7, 31, 1, 20, 9, 16, 5, 11]


def write_set(folder, counts, first=0, sizes=True, padding=0):
    """Sample i has the key i, and i as its content. Returns the shards' paths and numbers."""
    starts = itertools.pairwise(itertools.accumulate(counts, initial=first))
    shards = {folder / f"{k:03}.tar": range(*bounds) for k, bounds in enumerate(starts)}
    for path, own in shards.items():
        write_shard(path, [(f"{i}.n", str(i).encode().ljust(padding)) for i in own])
    if sizes:
        (folder / "sizes.json").write_text(json.dumps({p.name: len(n) for p, n in shards.items()}))
    return shards


def streaming(paths, options=None, **args):
    args = {"stream": True, "random_shuffle": True, "ext": "n", "dtypes": "uint8"} | args
    define = fl.pipeline_def(lambda: fn.readers.webdataset(paths=paths, **args))
    return define(**{"batch_size": 4, "num_threads": 2, "seed": 1, **(options or {})})


def numbers(outputs):
    return [int(text) for text in outputs[0].as_strings()]


def epoch(pipeline):
    return [numbers(outputs) for outputs in pipeline]


def flat(batches):
    return [sample for batch in batches for sample in batch]


def is_whole(pipeline, count):
    return sorted(flat(epoch(pipeline))) == list(range(count))


# ---- The order ----


def test_a_rank_that_sticks_to_its_shard_has_the_same_samples_in_another_order(tmp_path):
    paths = list(write_set(tmp_path, UNEVEN))
    order = {"num_shards": 3, "stick_to_shard": True, "shuffle_window": 16}
    ranks = [streaming(paths, shard_id=rank, **order) for rank in range(3)]
    first, *later = ([flat(epoch(rank)) for rank in ranks] for _ in range(4))
    assert sorted(flat(first)) == list(range(sum(UNEVEN)))
    for shares in later:
        assert list(map(sorted, shares)) == list(map(sorted, first))
        assert all(a != b for a, b in zip(shares, first, strict=True))


@pytest.mark.parametrize(("window", "interleave"), [(1, 1), (3, 8), (10, 3), (40, 2), (999, 16)])
@pytest.mark.parametrize("ranks", [1, 3, 7])
def test_ranks_take_equal_steps_and_each_sample_once(tmp_path, ranks, window, interleave):
    write_set(tmp_path, UNEVEN)
    args = {"num_shards": ranks, "shuffle_window": window, "interleave": interleave}
    pipelines = [streaming(tmp_path, {"seed": r}, shard_id=r, **args) for r in range(ranks)]
    epochs = [[epoch(pipeline) for pipeline in pipelines] for _ in range(2)]
    for shares in epochs:
        assert {len(share) for share in shares} == {len(pipelines[0])} == {-(-113 // (4 * ranks))}
        assert sorted(flat(flat(shares))) == list(range(113))
    assert epochs[0] != epochs[1]


def test_without_shuffling_each_rank_has_one_stretch_in_order(tmp_path):
    shards = write_set(tmp_path, UNEVEN)
    args = {"random_shuffle": False, "num_shards": 3, "shuffle_window": 5}
    shares = [flat(epoch(streaming(tmp_path, shard_id=rank, **args))) for rank in range(3)]
    assert shares == [list(range(38)), list(range(38, 76)), list(range(76, 113))]
    (batch,) = streaming(tmp_path, random_shuffle=False).run()
    assert batch.origins() == [f"{next(iter(shards))}:{i}" for i in range(4)]


def test_the_order_depends_on_the_seed_and_on_nothing_else(tmp_path):
    write_set(tmp_path, UNEVEN)

    def order(**options):
        pipeline = streaming(tmp_path, options, shuffle_window=12, interleave=3)
        return flat(epoch(pipeline) + epoch(pipeline))

    expected = order(prefetch_queue_depth=1, num_threads=1)
    assert order(prefetch_queue_depth=8, batch_size=7) == order(debug=True) == expected
    assert order(seed=2) != expected
    # Stored checkpoints rely on the order, so it must stay as it is.
    assert expected[:6] == [73, 97, 83, 81, 74, 84]


def test_a_rank_reads_only_its_own_shards_even_to_pad(tmp_path):
    shards = write_set(tmp_path, [5] * 13)

    def steps():
        options = {"last_batch": "pad", "prefetch_queue_depth": 1}
        args = {"shard_id": 3, "num_shards": 4, "shuffle_window": 6, "interleave": 2}
        return epoch(streaming(tmp_path / "{000..012}.tar", options, **args))

    expected = steps()
    assert (len(expected), expected[-1]) == (5, [expected[-2][-1]] * 4)
    foreign = [path for path, own in shards.items() if not set(own) & set(flat(expected))]
    assert len(foreign) >= 9
    for path in foreign:
        path.unlink()
    with warnings.catch_warnings():
        # The next epoch, which is read ahead, has other shards.
        warnings.filterwarnings("ignore", ".*cannot be read to its end")
        assert steps() == expected


def test_a_batch_comes_from_many_shards_and_neighbours_part(tmp_path):
    write_set(tmp_path, [50] * 32)
    batches = epoch(streaming(tmp_path, {"batch_size": 32}, shuffle_window=256))
    # 32 draws from 16 shards meet 14.0 of them on average.
    assert np.mean([len({i // 50 for i in batch}) for batch in batches]) > 13.5
    batch_of = {i: step for step, batch in enumerate(batches) for i in batch}
    # In a window of 200, two samples share a batch 16 times in 100.
    assert np.mean([batch_of[i] == batch_of[i + 1] for i in range(1599)]) < 0.2


@pytest.mark.own_process
def test_a_shard_is_read_once_and_not_far_ahead(tmp_path):
    total = sum(path.stat().st_size for path in write_set(tmp_path, [100] * 8, padding=30_000))
    epoch(streaming(tmp_path / "000.tar"))  # So that Python has imported what it needs.
    pipeline = streaming(tmp_path, {"prefetch_queue_depth": 4}, shuffle_window=40, interleave=4)
    before = bytes_read()
    loop = iter(pipeline)
    assert len(list(itertools.islice(loop, 50))) == 50
    assert total / 4 <= bytes_read() - before < total / 2
    assert len(list(loop)) == 150
    assert total * 0.99 < bytes_read() - before < total * 1.25


def test_other_orders_need_the_set_in_memory(tmp_path):
    write_set(tmp_path, [3, 4])
    weights = [0, 1, 0, 0, 0, 1, 0]
    assert set(flat(epoch(streaming(tmp_path, weights=weights)))) == {1, 5}
    with refuses("read in blocks.*weights.*shuffle_window=7 allows"):
        streaming(tmp_path, weights=weights, shuffle_window=6).run()


# ---- Resuming ----


@pytest.mark.parametrize("steps", [1, 9, 15, 17])
def test_resuming_is_exact_on_every_rank(tmp_path, steps):
    write_set(tmp_path, UNEVEN)
    args = {"num_shards": 2, "shuffle_window": 10, "interleave": 3}
    ranks = [streaming(tmp_path, shard_id=rank, **args) for rank in range(2)]
    for pipeline in ranks * steps:
        pipeline.run()
    checkpoint = ranks[0].checkpoint()
    for rank, pipeline in enumerate(ranks):
        resumed = streaming(tmp_path, shard_id=rank, **args)
        resumed.restore(checkpoint)
        for _ in range(20):
            assert numbers(resumed.run()) == numbers(pipeline.run())


def test_resuming_reads_no_shard_that_was_finished(tmp_path):
    shards = write_set(tmp_path, [10] * 12)
    args = {"paths": tmp_path / "{000..011}.tar", "shuffle_window": 8, "interleave": 2}
    pipeline = streaming(**args)
    loop = iter(pipeline)
    done = set(flat(numbers(outputs) for outputs in itertools.islice(loop, 17)))
    checkpoint, rest = pipeline.checkpoint(), [numbers(outputs) for outputs in loop]
    finished = [path for path, own in shards.items() if done >= set(own)]
    assert len(finished) == 6
    for path in finished:
        path.unlink()
    resumed = streaming(**args)
    resumed.restore(checkpoint)
    warnings.filterwarnings("ignore", ".*No such file")  # The next epoch is read ahead.
    assert epoch(resumed) == rest


@pytest.mark.parametrize("change", [{"num_shards": 2}, {"shuffle_window": 9}, {"interleave": 5}])
def test_another_layout_is_refused_by_name_in_mid_epoch_only(tmp_path, change):
    write_set(tmp_path, UNEVEN)
    pipeline = streaming(tmp_path)
    pipeline.run()
    changed = streaming(tmp_path, {"allow_changed_graph": True}, **change)
    with refuses("".join(f"{name}={value}" for name, value in change.items())):
        changed.restore(pipeline.checkpoint())
    while not pipeline.run().last_in_epoch:
        continue
    changed.restore(pipeline.checkpoint())
    fresh = streaming(tmp_path, shuffle_seed=1, **change)
    fresh.set_epoch(1)
    assert epoch(changed) == epoch(fresh)


# ---- Mixing ----


@pytest.mark.parametrize("stream", [True, False])
def test_sets_are_mixed_in_every_batch_and_each_is_gone_through_in_turn(tmp_path, stream):
    write_set(tmp_path / "large", [30] * 5)
    write_set(tmp_path / "small", [4, 6], first=1000)
    paths = [tmp_path / "large", tmp_path / "small/{000..001}.tar"]
    args = {"proportions": [3, 1], "num_shards": 2, "shuffle_window": 16, "stream": stream}
    ranks = [streaming(paths, {"batch_size": 8}, shard_id=rank, **args) for rank in range(2)]
    seen = collections.Counter()
    for done in range(1, 6):
        batches = flat(epoch(pipeline) for pipeline in ranks)
        assert [sum(i >= 1000 for i in batch) for batch in batches] == [2] * 20
        seen.update(flat(batches))
        assert {seen[i] for i in range(1000, 1010)} == {4 * done}
        assert np.ptp([seen[i] for i in range(150)]) <= 1
    assert {seen[i] for i in range(150)} == {4}
    with refuses("'proportions' has 1 values, expected one for each of the 2 entries"):
        streaming(paths, proportions=[1]).build()


# ---- Counts ----

NAMES, COUNTS = ["000.tar", "001.tar", "002.tar"], [3, 2, 4]
SHARD_LIST = [{"url": f"set/{n}", "nsamples": c} for n, c in zip(NAMES, COUNTS, strict=True)]
METADATA = {
    "open_clip": {"sizes.json": {"000.tar": 3, "001.tar": "2", "002.tar": 4.0}},
    "timm": {"_info.json": {"splits": {"train": {"filenames": NAMES, "shard_lengths": COUNTS}}}},
    "img2dataset": {f"00{k}_stats.json": {"count": 9, "successes": COUNTS[k]} for k in range(3)},
    "wids": {"wids-meta.json": {"shardlist": [{"url": "b/000.tar", "nsamples": 9}, *SHARD_LIST]}},
}


@pytest.mark.parametrize("files", METADATA.values(), ids=METADATA)
def test_counts_from_metadata(tmp_path, files):
    write_set(tmp_path / "set", COUNTS, sizes=False)
    for name, content in files.items():
        (tmp_path / "set" / name).write_text(json.dumps(content), encoding="utf-8-sig")
    assert is_whole(streaming(tmp_path / "set"), 9)


def test_counts_from_tfds(tmp_path):
    for k, own in enumerate([range(3), range(3, 5)]):
        records = [{"n": str(i).encode()} for i in own]
        write_tfrecord(tmp_path / f"toy-train.tfrecord-0000{k}-of-00002", records, gzip.compress)
    lengths = {"test": ["7", "7"], "train": ["3", "2"]}
    splits = [{"name": name, "shardLengths": counts} for name, counts in lengths.items()]
    (tmp_path / "dataset_info.json").write_text(json.dumps({"name": "toy", "splits": splits}))
    args = {"path": tmp_path, "features": "n:string", "stream": True, "random_shuffle": True}
    assert is_whole(fl.pipeline_def(lambda: fn.readers.tfrecord(**args))(batch_size=2), 5)


def test_counts_from_arguments_or_from_reading(tmp_path):
    folder = tmp_path / "set"
    write_set(folder, COUNTS, sizes=False)
    (tmp_path / "index.json").write_text(json.dumps({"shardlist": SHARD_LIST}))
    assert is_whole(streaming(folder, sizes_file=tmp_path / "index.json"), 9)
    assert is_whole(streaming(folder, samples_per_shard=COUNTS), 9)
    with pytest.warns(fl.Warning, match="no count for 3 shards.*read through.*sizes.json"):
        assert is_whole(streaming(folder), 9)
    with refuses("no count for 40 shards, such as .*000.tar.*'samples_per_shard'"):
        streaming(folder / "{000..039}.tar").build()
    with refuses("typo000.tar.*No such file"):
        streaming(folder / "typo{000..039}.tar").build()
    with refuses("'samples_per_shard' has 2 values, expected one, or one for each of the 3"):
        streaming(folder, samples_per_shard=[1, 2]).build()
    (folder / "sizes.json").write_text('{"000.tar": 3,')
    with refuses("the counts in '.*sizes.json': it is not valid JSON"):
        streaming(folder).build()


def test_a_hundred_thousand_shards_are_not_touched_to_build(tmp_path):
    warnings.filterwarnings("ignore", ".*cannot be read to its end")  # Steps are read ahead.
    pipeline = streaming(tmp_path / "{00000..99999}.tar", samples_per_shard=10**6, num_shards=8)
    assert len(pipeline) == 10**11 // 32


def test_wrong_counts_and_lost_shards(tmp_path):
    write_set(tmp_path, [3, 3, 3, 3])
    (tmp_path / "003.tar").unlink()
    paths = tmp_path / "{000..003}.tar"
    args = {"samples_per_shard": [3, 5, 2, 3], "shuffle_window": 2}
    with (
        pytest.warns(fl.Warning),
        refuses(r"001\.tar:3\): it ends after 3 samples, but its count is given as 5"),
    ):
        epoch(streaming(paths, random_shuffle=False, **args))
    pipeline = streaming(paths, {"on_error": "skip"}, **args)
    with pytest.warns(fl.Warning) as caught:
        batches = epoch(pipeline)
    assert (len(batches), sorted(flat(batches))) == (4, list(range(8)))
    text = "\n".join(str(warning.message) for warning in caught)
    assert re.search(r"shard '.*001\.tar' cannot be read to its end.*ends after 3", text)
    assert re.search(r"shard '.*002\.tar' has more samples than its count.* 2;", text)
    assert re.search(r"shard '.*003\.tar' cannot be read.*No such file", text)


def test_members_of_a_streamed_shard(tmp_path):
    link = tarfile.TarInfo("d.n")
    link.type, link.linkname = tarfile.LNKTYPE, "a.n"
    members = ["__meta__/x.n", "README", "./a.n", "._a.n", "a.m", "b.m", "c.n", "c.n", link]
    shard = write_shard(tmp_path / "0.tar", members)
    args = {"ext": ["n", "m;n"], "dtypes": None, "samples_per_shard": 5, "random_shuffle": False}
    options = {"on_error": "skip", "batch_size": 9}
    with pytest.warns(fl.Warning) as caught:
        outputs = streaming(shard, options, **args).run()
    assert outputs[0].as_strings() == ["./a.n", "", "c.n", "c.n"]
    assert outputs[1].as_strings() == ["./a.n", "b.m", "c.n", "c.n"]
    assert "is a link" in outputs.skipped[0].message
    assert "an empty component, such as 'b'" in str(caught[0].message)
    with refuses(r"0\.tar:b\): it has no member with the extension 'n' beside its \[m\]"):
        streaming(shard, missing_component_behavior="error", **args).run()
