"""Batches of samples with similar lengths."""

import itertools

import numpy as np
import pytest
from scipy import stats

import feedline as fl
from feedline import fn
from pipelines import photo_folder, training, values

LIMIT = 200


def durations(kind="even", count=3000):
    """Of clips of 1 to 20 s."""
    rng = np.random.default_rng(count)
    drawn = {
        "even": rng.uniform(1, 20, count),
        "mostly short": rng.lognormal(1.2, 0.7, count),
        "mostly long": 20 - rng.exponential(3, count),
        "whole seconds": rng.integers(1, 21, count),
    }
    return drawn[kind].clip(1, 20)


@fl.pipeline_def(batch_size=64, num_threads=1, bucket_by="seconds", max_batch_length=LIMIT)
def reading(table, **reader):
    return fn.readers.table(table=table, columns=["row"], **reader), fn.random.uniform()


def rows(seconds, random_shuffle=True, **options):
    table = {"row": np.arange(len(seconds)), "seconds": seconds}
    return reading(table, random_shuffle=random_shuffle, **options)


def shards(seconds, count, **options):
    return [rows(seconds, shard_id=i, num_shards=count, **options) for i in range(count)]


def joined(lists):
    return list(itertools.chain.from_iterable(lists))


def draws_by_row(steps):
    pairs = ([batch.as_array().tolist() for batch in outputs] for outputs in steps if outputs[0])
    return dict(joined(zip(*pair, strict=True) for pair in pairs))


@pytest.mark.parametrize("kind", ["even", "mostly short", "mostly long", "whole seconds"])
@pytest.mark.parametrize("count", [60, 3000])
def test_each_epoch_has_every_clip_once_with_little_padding(kind, count):
    seconds = durations(kind, count)
    pipe = rows(seconds)
    for _ in range(2):
        batches = values(pipe)
        assert (len(batches), count) == (len(pipe), pipe.shard_samples)
        assert sorted(joined(batches)) == list(range(count))
        padded = np.array([len(batch) * seconds[batch].max() for batch in batches])
        assert padded.max() <= LIMIT
        assert max(map(len, batches)) <= 64
        assert 1 - seconds.sum() / padded.sum() <= 0.08
    if count > 1000:
        assert padded.mean() > 0.75 * LIMIT  # The shortest clips reach `batch_size` first.


def test_epochs_are_well_shuffled():
    seconds = durations()
    pipe = rows(seconds)
    epochs = values(pipe), values(pipe), values(rows(seconds, seed=1))
    assert values(rows(seconds)) == epochs[0]
    pairs = [set(joined(itertools.combinations(sorted(b), 2) for b in e)) for e in epochs]
    places = [np.argsort(joined(epoch)) for epoch in epochs]
    for i, j in itertools.combinations(range(3), 2):
        assert len(pairs[i] & pairs[j]) < 0.4 * len(pairs[i])  # Short clips have few batches.
        assert abs(stats.spearmanr(places[i], places[j])[0]) < 0.1
    for epoch in epochs:
        longest = [seconds[batch].max() for batch in epoch]
        assert stats.spearmanr(longest, range(len(epoch)))[1] > 1e-3
        assert stats.spearmanr(longest[1:], longest[:-1])[1] > 1e-3


def test_without_shuffling_the_longest_come_first_and_batch_size_alone_may_limit():
    pipe = rows(np.array([5, 0, 9, 5, 5, 0, 9.1, 5]), False, batch_size=3, max_batch_length=None)
    assert values(pipe) == values(pipe) == [[6, 2], [0, 3], [4, 7], [1, 5]]


@pytest.mark.parametrize("last_batch", ["partial", "pad", "drop"])
@pytest.mark.parametrize("count", [3, 7])
def test_ranks_take_equal_steps_and_none_is_left_without_a_batch(count, last_batch):
    seconds = np.repeat([20.0, 10.0], [100, 200])  # Ten batches of each.
    pipes = shards(seconds, count, last_batch=last_batch)
    for _ in range(2):
        expected = [pipe.shard_samples for pipe in pipes]
        epochs = list(map(values, pipes))
        steps = 20 // count + (last_batch != "drop")
        assert {*map(len, epochs), *map(len, pipes)} == {steps}
        assert [len(joined(epoch)) for epoch in epochs] == expected
        assert all(joined(epochs))
        seen = joined(joined(epochs))
        assert len(set(seen)) == len(seen)
        assert (len(seen) == 300) == (last_batch != "drop")


def test_more_ranks_than_clips_get_an_empty_or_a_padding_batch():
    seconds = np.ones(2)
    assert [len(pipe.run()[0]) for pipe in shards(seconds, 3)] == [1, 1, 0]
    padded = [pipe.run() for pipe in shards(seconds, 3, last_batch="pad")]
    assert [(len(step[0]), step.num_padding) for step in padded] == [(1, 0), (1, 0), (1, 1)]


@pytest.mark.parametrize("debug", [False, True])
def test_it_resumes_exactly_on_any_number_of_shards(debug):
    seconds = durations(count=300)
    pipes = shards(seconds, 2, seed=3)
    for pipe in pipes:
        pipe.set_epoch(4)
        for _ in range(5):
            pipe.run()
    checkpoint = pipes[1].checkpoint()
    rest = list(map(list, pipes))
    same = shards(seconds, 2, checkpoint=checkpoint, debug=debug)
    assert list(map(values, same)) == list(map(values, rest))
    for count in 1, 3:
        others = list(map(list, shards(seconds, count, checkpoint=checkpoint, debug=debug)))
        assert len(set(map(len, others))) == 1
        assert draws_by_row(joined(others)) == draws_by_row(joined(rest))


@pytest.mark.parametrize("debug", [False, True])
def test_other_batches_resume_only_between_epochs(debug):
    seconds = durations(count=300)
    pipe = rows(seconds)
    pipe.run()
    in_epoch = pipe.checkpoint()
    list(pipe)
    for change in {"max_batch_length": 90}, {"bucket_by": None, "max_batch_length": None}:
        with pytest.raises(fl.InvalidArgumentError, match=r"another order: it had '.* buckets"):
            rows(seconds, checkpoint=in_epoch, debug=debug, **change).run()
        other = rows(seconds, checkpoint=pipe.checkpoint(), debug=debug, **change)
        assert (other.epoch, len(joined(values(other)))) == (1, 300)


def test_a_clip_over_the_limit_gets_a_batch_to_itself():
    with pytest.warns(fl.Warning, match=r"2 samples are longer than max_batch_length.* with 210"):
        batches = values(rows(np.array([100, 210, 99, 205, 199]), False))
    assert batches == [[1], [3], [4], [0, 2]]


@pytest.mark.parametrize(
    ("seconds", "options", "message"),
    [
        ([1, np.nan], {}, r"bucket_by='seconds': .* has no value there"),
        ([1, -2], {}, "has -2 there, expected a length"),
        ([1, 2], {"bucket_by": "second"}, "bucket_by='second'.*seconds"),
        ([1, 2], {"bucket_by": None}, "'max_batch_length' needs 'bucket_by'"),
        ([1, 2], {"max_batch_length": 0}, "'max_batch_length' is 0"),
        ([1, 2], {"weights": [1, 2]}, "does not go with 'weights'"),
        ([1, 1], {"num_shards": 2, "last_batch": "drop"}, "1 batches are too few"),
    ],
)
def test_mistakes_are_named(seconds, options, message):
    with pytest.raises(fl.Error, match=message):
        rows(np.array(seconds), **options).build()


@pytest.mark.parametrize("debug", [False, True])
def test_a_reader_without_columns_is_refused(tmp_path, debug):
    photo_folder(tmp_path)
    with pytest.raises(fl.InvalidArgumentError, match="needs a reader whose data set has columns"):
        training(tmp_path, bucket_by="width", debug=debug).run()
