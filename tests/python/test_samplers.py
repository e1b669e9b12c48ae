"""A program's own sampler or batch sampler as the order of a pipeline."""

import copy
import itertools
import json
import pickle
import random

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from pipelines import values
from reader_support import write_files
from shards import write_shard

SIZE = 23
both_modes = pytest.mark.parametrize("debug", [False, True], ids=["graph", "debug"])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """File i has the label i."""
    folder = tmp_path_factory.mktemp("samplers")
    write_files(folder, [f"{i:02}/x.jpg" for i in range(SIZE)])
    return folder


@fl.pipeline_def(num_threads=1)
def labelled(root, reader=None):
    draws = fn.random.uniform(range=(0, 1))  # Before the reader, which a debug body must allow.
    _, labels = fn.readers.file(file_root=root, name="Reader", **reader or {})
    return fn.reshape(labels, shape=[]), draws


def flat(steps):
    return list(itertools.chain.from_iterable(values(steps)))


def whole(steps):
    return [[batch.as_array().tolist() for batch in outputs] for outputs in steps]


def in_batches(items, size):
    return [list(items[i : i + size]) for i in range(0, len(items), size)]


class Epochs:
    """Shaped like PyTorch's DistributedSampler."""

    def __init__(self, rank=0, num_replicas=1, seed=0):
        self.rank, self.num_replicas, self.seed = rank, num_replicas, seed
        self.epoch = self.passes = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def of(self, epoch):
        order = np.random.default_rng([self.seed, epoch]).permutation(SIZE)
        return np.resize(order, len(self) * self.num_replicas)[self.rank :: self.num_replicas]

    def __len__(self):
        return -(-SIZE // self.num_replicas)

    def __iter__(self):
        self.passes += 1
        return iter(self.of(self.epoch))


class Uneven:
    """Six batches of a sampler's indices, whose sizes differ from rank to rank. It has no len."""

    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        indices = np.array(list(self.sampler))
        rng = np.random.default_rng([self.sampler.rank, self.sampler.epoch])
        cuts = np.sort(rng.choice(np.arange(1, len(indices)), 5, replace=False))
        return iter([batch.tolist() for batch in np.split(indices, cuts)])


class Random:
    """Each pass draws more indices than there are samples, from a generator."""

    def __init__(self, generator=None, draw=None):
        self.generator, self.draw = generator, draw

    def __len__(self):
        return 40

    def __iter__(self):
        return (self.draw(self.generator) for _ in range(40))


@both_modes
def test_each_loop_has_the_epoch_that_was_set_just_before_it(root, debug):
    sampler = Epochs()
    pipe = labelled(root, batch_size=4, sampler=sampler, debug=debug)
    assert (len(pipe), pipe.num_samples) == (6, SIZE)
    passes_to_learn = sampler.passes
    assert passes_to_learn == debug
    for epoch in 7, 3, 4:
        sampler.set_epoch(epoch)
        steps = list(pipe)
        assert values(steps) == in_batches(sampler.of(epoch), 4)
        assert [outputs.last_in_epoch for outputs in steps] == [False] * 5 + [True]
    assert sampler.passes == 3 + passes_to_learn


@both_modes
def test_run_goes_on_from_epoch_to_epoch_and_loops_may_be_left(root, debug):
    sampler = Epochs()
    pipe = labelled(root, batch_size=12, sampler=sampler, debug=debug)
    for epoch in range(2):
        sampler.set_epoch(epoch)
        assert flat([pipe.run(), pipe.run()]) == list(sampler.of(epoch))
    for epoch in range(2, 5):
        sampler.set_epoch(epoch)
        assert flat([next(iter(pipe))]) == list(sampler.of(epoch)[:12])
    pipe.set_epoch(1)
    assert (sampler.epoch, flat(pipe), pipe.epoch) == (1, list(sampler.of(1)), 2)

    loop = iter(pipe)  # It has begun to prefetch.
    sampler.set_epoch(9)
    assert flat(loop) == list(sampler.of(9))


@pytest.mark.parametrize(
    ("last_batch", "expected"),
    [("partial", [[5, 5, 0], [22]]), ("drop", [[5, 5, 0]]), ("pad", [[5, 5, 0], [22, 22, 22]])],
)
@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_any_iterable_serves_and_the_last_batch_is_as_asked(root, kind, last_batch, expected):
    pipe = labelled(root, batch_size=3, sampler=kind([5, 5, 0, 22]), last_batch=last_batch)
    assert len(pipe) == len(expected)
    assert pipe.shard_samples == (3 if last_batch == "drop" else 4)
    assert values(pipe) == values(pipe) == expected


def test_draws_are_those_of_the_readers_own_order_and_shards(root):
    plain = whole(labelled(root, batch_size=4))
    assert whole(labelled(root, batch_size=4, sampler=range(SIZE))) == plain
    assert whole(labelled(root, batch_sampler=in_batches(range(SIZE), 4))) == plain
    shard = {"shard_id": 1, "num_shards": 3}
    pipe = labelled(root, shard, batch_size=2, sampler=range(SIZE))
    assert len(pipe) == 4
    assert whole(pipe) == whole(labelled(root, shard, batch_size=2))


@both_modes
@pytest.mark.parametrize("batches", [False, True])
def test_repeats_of_an_index_and_ranks_draw_differently(root, batches, debug):
    class Repeats(list):
        num_replicas = 3

    draws = []
    for rank in range(3):
        sampler = Repeats([[4] * (rank + 1), [4] * (3 - rank)] if batches else [4] * 4)
        sampler.rank = rank
        given = {"batch_sampler" if batches else "sampler": sampler}
        steps = whole(labelled(root, batch_size=3, debug=debug, **given))
        assert [label for labels, _ in steps for label in labels] == [4] * 4
        draws += [draw for _, of_step in steps for draw in of_step]
    assert len(set(draws)) == 12


@both_modes
def test_a_batch_sampler_makes_the_batches_and_needs_no_batch_size(root, debug):
    sampler = Epochs()
    pipe = labelled(root, batch_sampler=Uneven(sampler), last_batch="pad", debug=debug)
    for epoch in range(1, 3):
        assert len(pipe) == 6
        sampler.set_epoch(epoch)
        assert values(pipe) == list(Uneven(sampler))


@pytest.mark.parametrize(
    ("last_batch", "last"), [("partial", [[]]), ("drop", []), ("pad", [[7]])], ids=str
)
def test_shards_divide_batches_and_take_equal_steps(root, last_batch, last):
    batches = [[0, 1], [2], [3, 4, 5], [6], [7, 8]]
    pipes = [
        labelled(
            root, {"shard_id": i, "num_shards": 2}, batch_sampler=batches, last_batch=last_batch
        )
        for i in range(2)
    ]
    assert len(pipes[0]) == len(pipes[1]) == 2 + len(last)
    assert pipes[1].shard_samples == 2
    assert values(pipes[0]) == batches[::2][: len(pipes[1])]
    steps = list(pipes[1])
    assert values(steps) == [[2], [6], *last]
    assert steps[-1].num_padding == (last_batch == "pad")


def test_a_share_is_not_divided_twice(root):
    shard = {"shard_id": 1, "num_shards": 2}
    pipe = labelled(root, shard, batch_size=4, sampler=Epochs(1, 2))
    assert flat(pipe) == list(Epochs(1, 2).of(0))
    with pytest.raises(fl.InvalidArgumentError, match=r"rank 0 of 2, but .* is shard 1 of 2"):
        iter(labelled(root, shard, batch_size=4, sampler=Epochs(0, 2)))
    with pytest.warns(fl.Warning, match="look like one rank's share already"):
        iter(labelled(root, shard, batch_size=4, sampler=range(1, SIZE, 2)))


# ---- Resuming ----


def train(pipe, sampler, epochs=3):
    """The steps from the pipeline's place on, and a checkpoint before each."""
    steps, checkpoints = [], [pipe.checkpoint()]
    for epoch in range(pipe.epoch, epochs):
        sampler.set_epoch(epoch)
        for outputs in pipe:
            steps += whole([outputs])
            checkpoints.append(pipe.checkpoint())
    return steps, checkpoints


@both_modes
@pytest.mark.parametrize("batches", [False, True])
def test_every_rank_resumes_exactly_from_the_checkpoint_of_rank_0(root, batches, debug):
    def make(rank, **options):
        sampler = Epochs(rank, 2)
        given = {"batch_sampler": Uneven(sampler)} if batches else {"sampler": sampler}
        return labelled(root, batch_size=9 if batches else 2, **given, **options), sampler

    _, checkpoints = train(*make(0, seed=5))
    for rank in range(2):
        expected, _ = train(*make(rank, seed=5))
        assert len(expected) == 18
        for done in 0, 2, 6, 11:
            pipe, sampler = make(rank, checkpoint=checkpoints[done], debug=debug)
            assert len(pipe) == 6
            assert train(pipe, sampler)[0] == expected[done:]
        pipe.restore(checkpoints[8])
        assert train(pipe, sampler)[0] == expected[8:]


def test_resuming_allows_other_shards_and_batch_sizes(root):
    indices = [*range(SIZE), *range(SIZE)]
    pipe = labelled(root, batch_size=15, sampler=indices)
    pipe.run(), pipe.run()
    for rank in range(3):
        shard = {"shard_id": rank, "num_shards": 3}
        other = labelled(root, shard, batch_size=2, sampler=indices, checkpoint=pipe.checkpoint())
        assert flat(other) == indices[30 + rank :: 3]


def test_a_rest_that_is_dropped_at_a_larger_batch_size_ends_the_epoch(root):
    pipe = labelled(root, batch_size=6, sampler=range(9))
    pipe.run()
    options = {"sampler": range(9), "last_batch": "drop", "checkpoint": pipe.checkpoint()}
    assert list(labelled(root, batch_size=4, **options)) == []
    step = labelled(root, batch_size=4, **options).run()
    assert (step.epoch, flat([step])) == (1, [0, 1, 2, 3])


def test_a_checkpoint_notices_other_indices(root):
    sampler = Epochs(0, 2)
    steps, checkpoints = train(labelled(root, batch_size=2, sampler=sampler), sampler)
    for other in Epochs(0, 2, seed=1), Epochs(0, 3), Epochs():
        other.set_epoch(1)
        with pytest.raises(fl.InvalidArgumentError, match="middle of an epoch in another order"):
            labelled(root, batch_size=2, sampler=other, checkpoint=checkpoints[8]).run()
        pipe = labelled(root, batch_size=2, sampler=other, checkpoint=checkpoints[6])
        assert (pipe.epoch, flat(pipe)) == (1, list(other.of(1)))

    forgotten = Epochs(0, 2)
    pipe = labelled(root, batch_size=2, sampler=forgotten, checkpoint=checkpoints[8])
    with pytest.raises(fl.InvalidArgumentError, match=r"was in epoch 1 then.* call its set_epoch"):
        iter(pipe)
    assert json.loads(pipe.checkpoint()) == json.loads(checkpoints[8])
    assert train(pipe, forgotten)[0] == steps[8:]

    plain = labelled(root, batch_size=2)
    with pytest.raises(fl.InvalidArgumentError, match="this pipeline has 'a reader's s"):
        plain.restore(checkpoints[8])
    plain.run()
    with pytest.raises(fl.InvalidArgumentError, match="it had 'a reader's s"):
        labelled(root, batch_size=2, sampler=sampler, checkpoint=plain.checkpoint()).run()
    with pytest.raises(fl.InvalidArgumentError, match="'sampler' is damaged"):
        pipe.restore(json.dumps(json.loads(checkpoints[8]) | {"sampler": "abcd"}))


GENERATORS = {
    "random": (lambda _: None, lambda _: random.randrange(SIZE)),
    "numpy": (lambda _: None, lambda _: np.random.randint(SIZE)),
    "own Random": (random.Random, lambda generator: generator.randrange(SIZE)),
    "own RandomState": (np.random.RandomState, lambda generator: generator.randint(SIZE)),
    "own Generator": (np.random.default_rng, lambda generator: generator.integers(SIZE)),
}


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_sampler_that_draws_from_a_generator_resumes_exactly(root, kind):
    seeded, draw = GENERATORS[kind]
    pipe = labelled(root, batch_size=8, sampler=Random(seeded(1), draw))
    first = whole(pipe.run() for _ in range(9))
    in_epoch = pipe.checkpoint()
    rest = whole(pipe)
    between = pipe.checkpoint()
    following = whole(pipe)
    assert first[0][0] != first[5][0]

    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    resumed = labelled(root, batch_size=8, sampler=Random(seeded(2), draw), checkpoint=in_epoch)
    assert whole(resumed) == rest
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )
    if kind.startswith("own"):
        assert whole(resumed) == following
        resumed.restore(between)
        assert whole(resumed) == following


def test_a_rank_does_not_take_another_ranks_generator(root):
    def make(rank, **options):
        sampler = Random(*(np.random.default_rng(rank), GENERATORS["own Generator"][1]))
        sampler.rank, sampler.world_size = rank, 2
        return labelled(root, batch_size=8, sampler=sampler, **options)

    pipe = make(0)
    pipe.run()
    other = make(1, checkpoint=pipe.checkpoint())
    with pytest.warns(fl.Warning, match="give each rank its own checkpoint"):
        assert flat(other) == flat(make(1))[8:]


def test_a_copy_goes_on_from_the_same_step_and_a_stored_graph_takes_a_sampler(root):
    pipe = labelled(root, batch_size=4, sampler=Epochs())
    pipe.set_epoch(2)
    pipe.run()
    copies = pickle.loads(pickle.dumps(pipe)), copy.deepcopy(pipe)
    assert whole(copies[0]) == whole(copies[1]) == whole(pipe)

    assert values(fl.Pipeline.deserialize(pipe.serialize(), sampler=[3, 1])) == [[3, 1]]
    with pytest.raises(fl.InvalidArgumentError, match="needs a 'sampler'"):
        fl.Pipeline.deserialize(pipe.serialize()).build()


# ---- Sources ----


@both_modes
@pytest.mark.parametrize("parallel", [False, True])
def test_a_source_with_a_length_follows_the_sampler(parallel, debug):
    @fl.pipeline_def(batch_size=4, num_threads=1, debug=debug)
    def squares():
        data = np.arange(SIZE) ** 2
        return fn.external_source(data, batch=False, length=SIZE, parallel=parallel)

    sampler = Epochs()
    steps, checkpoints = train(squares(sampler=sampler), sampler)
    expected = [[batch] for e in range(3) for batch in in_batches(sampler.of(e) ** 2, 4)]
    assert steps == expected
    assert train(squares(sampler=sampler, checkpoint=checkpoints[8]), sampler)[0] == expected[8:]


def test_an_iterable_beside_the_reader_starts_over_with_each_epoch(root):
    @fl.pipeline_def(batch_size=2, num_threads=1)
    def pairs():
        counts = fn.external_source([np.full(2, i) for i in range(3)])
        return counts, fn.readers.file(file_root=root)[1]

    pipe = pairs(sampler=range(6))
    assert values(pipe) == values(pipe) == values(pipe) == [[0, 0], [1, 1], [2, 2]]


# ---- Mistakes ----


@both_modes
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": [0, 1, SIZE]}, r"place 2 is 23, expected 0 to 22, as .*Reader.* has 23"),
        ({"sampler": [-1]}, "place 0 is -1"),
        ({"sampler": [1 << 70]}, "too large an index"),
        ({"sampler": []}, "gave no indices for epoch 0"),
        ({"sampler": [0.5]}, "gave a float in the place of an index"),
        ({"sampler": np.arange(SIZE) > 3}, "gave a bool in the place of an index"),
        ({"sampler": [[0, 1]]}, "use 'batch_sampler'"),
        ({"sampler": 3}, "is a int, expected an iterable"),
        ({"sampler": [0], "last_batch": "drop"}, "leaves nothing"),
        ({"sampler": [0], "batch_sampler": [[0]]}, "not both"),
        ({"sampler": [0], "bucket_by": "x"}, "does not go with a sampler"),
        ({"sampler": [0], "reader": {"random_shuffle": True}}, "must not shuffle"),
        ({"sampler": [0], "reader": {"independent": True}}, "needs a reader that is not indep"),
        ({"batch_sampler": [0, 1]}, "use 'sampler'"),
        ({"batch_sampler": [[0], []]}, "batch 1 of 'batch_sampler' is empty"),
        ({"batch_sampler": [[0], [1] * 5]}, "batch 1 has 5 indices, but .* batch_size is 4"),
    ],
)
def test_mistakes_are_named(root, options, message, debug):
    with pytest.raises((fl.InvalidArgumentError, fl.WrongTypeError), match=message):
        labelled(root, batch_size=4, debug=debug, **options).run()


def test_samplers_that_end_never_or_only_once_are_named(root):
    with pytest.raises(fl.InvalidArgumentError, match="seems to be endless"):
        labelled(root, batch_size=4, sampler=itertools.repeat(0)).run()
    pipe = labelled(root, batch_size=4, sampler=iter([2, 1]))
    assert (len(pipe), values(pipe)) == (1, [[2, 1]])
    with pytest.raises(fl.InvalidArgumentError, match="an iterator serves one epoch only"):
        pipe.run()


def test_a_source_that_cannot_follow_is_refused():
    @fl.pipeline_def(batch_size=1, num_threads=1, sampler=[1, 0])
    def stream():
        return fn.external_source([np.zeros(1)] * 2, length=2)

    with pytest.raises(fl.InvalidArgumentError, match="'sampler' needs a source that can give any"):
        stream().run()


@pytest.mark.parametrize("independent", [False, True])
def test_a_stream_takes_another_order_only_if_it_fits_its_window(tmp_path, independent):
    for shard in range(3):
        members = [(f"{n}.bin", bytes([n])) for n in range(4 * shard, 4 * shard + 4)]
        write_shard(tmp_path / f"{shard}.tar", members)

    @fl.pipeline_def(batch_size=50, num_threads=1, sampler=None if independent else [11, 0, 5, 5])
    def streamed(window):
        args = {"samples_per_shard": 4, "shuffle_window": window, "independent": independent}
        return fn.readers.webdataset(paths=tmp_path / "*.tar", ext="bin", stream=True, **args)

    with pytest.raises(fl.InvalidArgumentError, match=r"shuffle_window=12 allows.*stream=false"):
        streamed(8).build()
    numbers = streamed(12).run()[0].as_array().ravel().tolist()
    assert len(set(numbers)) > 8 if independent else numbers == [11, 0, 5, 5]
