"""Readers that draw at random, apart from the epoch."""

import numpy as np
import pytest
from scipy import stats

import feedline as fl
from feedline import fn
from reader_support import write_files


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """In both folders, file i has the label i."""
    folder = tmp_path_factory.mktemp("independent")
    write_files(folder / "clips", [f"{i:02}/x.wav" for i in range(30)])
    write_files(folder / "noise", [f"{i}/x.wav" for i in range(7)])
    return folder


def labels_of(folder, **args):
    return fn.readers.file(file_root=folder, **args)[1]


@fl.pipeline_def(batch_size=6, num_threads=1)
def mixed(root, noise=None, shard=None, corpus="noise"):
    first = labels_of(root / corpus, independent=True, **noise or {})
    clips = labels_of(root / "clips", random_shuffle=True, shuffle_seed=1, **shard or {})
    second = labels_of(root / corpus, independent=True, **noise or {})
    return clips, first, second, fn.random.uniform()


def columns(steps):
    rows = [[batch.as_array().ravel().tolist() for batch in outputs] for outputs in steps]
    return [np.concatenate(column).tolist() for column in zip(*rows, strict=True)]


def test_it_leaves_the_epoch_and_the_other_draws_as_they_were(root):
    @fl.pipeline_def(batch_size=6, num_threads=1)
    def plain():
        return labels_of(root / "clips", random_shuffle=True, shuffle_seed=1), fn.random.uniform()

    pipe = mixed(root)
    assert (len(pipe), pipe.num_samples, len(pipe.class_names)) == (5, 30, 30)
    assert list(pipe.epoch_size().values()) == [30]
    clips, first, second, draws = columns(pipe)
    assert [clips, draws] == columns(plain())
    assert first != second
    assert columns(pipe)[1] != first
    assert columns(mixed(root, seed=1))[1] != first
    assert columns(mixed(root, batch_size=4, prefetch_queue_depth=1))[1] == first
    assert columns(mixed(root, debug=True)) == [clips, first, second, draws]


def test_readers_with_one_seed_draw_alike_whatever_the_pipelines(root):
    _, first, second, _ = columns(mixed(root, {"seed": 3}))
    assert first == second == columns(mixed(root, {"seed": 3}, seed=9))[1]


@pytest.mark.parametrize("weights", [None, [1, 0, 2, 3, 0, 1, 3]])
def test_alone_it_never_ends_and_draws_evenly_or_by_weights(root, weights):
    @fl.pipeline_def(batch_size=500, num_threads=1)
    def alone(rank):
        args = {"weights": weights, "shard_id": rank, "num_shards": 2}
        return labels_of(root / "noise", independent=True, **args)

    pipe = alone(0)
    steps = [pipe.run() for _ in range(4)]
    assert (pipe.epoch, pipe.num_samples) == (0, None)
    counts, shares = np.bincount(columns(steps)[0], minlength=7), np.array(weights or [1] * 7)
    assert not counts[shares == 0].any()
    assert stats.chisquare(counts[shares > 0], 2000 * shares[shares > 0] / sum(shares))[1] > 1e-3
    assert columns([alone(1).run()]) != columns(steps[:1])


def test_a_sample_gets_the_same_partner_on_any_number_of_shards(root):
    expected = columns(mixed(root))
    for rank in range(3):
        shard = {"shard_id": rank, "num_shards": 3}
        assert columns(mixed(root, shard, shard)) == [column[rank::3] for column in expected]


def test_it_resumes_and_a_checkpoint_knows_its_corpus(root):
    pipe = mixed(root, seed=4)
    for _ in range(7):
        pipe.run()
    checkpoint = pipe.checkpoint()
    rest = columns(pipe)
    assert columns(mixed(root, checkpoint=checkpoint)) == rest
    with pytest.raises(fl.InvalidArgumentError, match="the samples of an independent reader"):
        mixed(root, corpus="clips", checkpoint=checkpoint).build()
    changed = mixed(root, corpus="clips", checkpoint=checkpoint, allow_changed_graph=True)
    assert columns(changed)[0] == rest[0]


def test_it_goes_with_a_batch_sampler_and_with_feeds(root):
    @fl.pipeline_def(batch_size=6, num_threads=1)
    def beside(fed):
        main = fn.external_source(name="x") if fed else labels_of(root / "clips")
        return main, labels_of(root / "noise", independent=True)

    assert [len(noise) for _, noise in beside(False, batch_sampler=[[29], [0, 9]])] == [1, 2]
    pipe = beside(True)
    assert [len(pipe.run(x=np.zeros(count))[1]) for count in (5, 2)] == [5, 2]


def test_eager_calls_go_on_drawing(root):
    def draw():
        with fl.eager(seed=2):
            batches = [labels_of(root / "noise", independent=True, batch_size=20) for _ in range(2)]
        return [batch.as_array().ravel().tolist() for batch in batches]

    first, second = draw()
    assert (len(first), len(second)) == (20, 20)
    assert first != second
    assert draw() == [first, second]


def test_two_eager_readers_of_one_length_draw_apart_unless_they_share_a_seed(root, tmp_path):
    def draw(folder, **args):
        return labels_of(folder, independent=True, batch_size=20, **args).as_array().tolist()

    write_files(tmp_path, [f"{i}/x.wav" for i in range(7)])
    with fl.eager(seed=2):
        alone = fn.random.uniform(batch_size=4).as_array().tolist()
    with fl.eager(seed=2):
        assert draw(root / "noise") != draw(tmp_path)
        assert draw(root / "noise", seed=5) == draw(tmp_path, seed=5)
        assert fn.random.uniform(batch_size=4).as_array().tolist() == alone


def test_mistakes_are_named(root):
    with pytest.warns(fl.Warning, match="'pad_last_batch' has no effect with 'independent'"):
        assert len(columns(mixed(root, {"pad_last_batch": True}, batch_size=8))[0]) == 30
    with (
        fl.Pipeline(batch_size=1),
        pytest.raises(fl.InvalidArgumentError, match="not for an input"),
    ):
        fn.external_source(length=3, independent=True)
