"""With PyTorch's and timm's samplers, a pipeline gives the samples that a DataLoader gives."""

import lightning_runs
import pytest
import torch
from timm.data.distributed_sampler import OrderedDistributedSampler, RepeatAugSampler
from torch.utils import data

import feedline as fl
from feedline import fn
from feedline.plugin.pytorch import GenericIterator, LastBatchPolicy
from pipelines import values

SIZE, BATCH = 270, 16
ITEMS = range(SIZE)


class Growing(data.BatchSampler):
    """Its batches have 1, 2, 3 and more indices, whatever `batch_size` says."""

    def __iter__(self):
        indices, size = list(self.sampler), 0
        while indices:
            size += 1
            yield indices[:size]
            del indices[:size]

    def __len__(self):
        return 16


def distributed():
    return data.DistributedSampler(ITEMS, num_replicas=2, rank=1)


def weighted(**options):
    return data.WeightedRandomSampler(torch.arange(SIZE), 100, **options)


SAMPLERS = {
    "distributed": lambda: {"sampler": distributed()},
    "repeated": lambda: {"sampler": RepeatAugSampler(ITEMS, num_replicas=3, rank=2)},
    "ordered": lambda: {"sampler": OrderedDistributedSampler(ITEMS, num_replicas=4, rank=3)},
    "random": lambda: {"sampler": data.RandomSampler(ITEMS)},
    "subset": lambda: {"sampler": data.SubsetRandomSampler(torch.arange(9, 99))},
    "weighted": lambda: {"sampler": weighted()},
    "own generator": lambda: {"sampler": weighted(generator=torch.Generator().manual_seed(1))},
    "batches": lambda: {"batch_sampler": data.BatchSampler(distributed(), 20, drop_last=True)},
    "growing": lambda: {"batch_sampler": Growing(distributed(), 2, drop_last=False)},
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path = tmp_path_factory.mktemp("samplers") / "x.bin"
    path.write_bytes(b"x")
    return [path] * SIZE


@fl.pipeline_def(num_threads=1)
def numbered(files):
    _, number = fn.readers.file(files=files, name="Reader")
    return fn.reshape(number, shape=[]), fn.random.uniform()


def options_of(kind):
    options = SAMPLERS[kind]()
    return options | {"batch_size": BATCH} if "sampler" in options else options


def begin_epoch(options, epoch):
    torch.manual_seed(epoch)
    sampler = options.get("sampler") or options["batch_sampler"].sampler
    if hasattr(sampler, "set_epoch"):
        sampler.set_epoch(epoch)


@pytest.mark.parametrize("kind", SAMPLERS)
@pytest.mark.parametrize("through_iterator", [False, True])
def test_the_plain_loop_gives_a_data_loaders_batches(files, kind, through_iterator):
    theirs, ours = options_of(kind), options_of(kind)
    reference = data.DataLoader(ITEMS, generator=torch.Generator(), **theirs)
    loader = numbered(files, **ours)
    if through_iterator:
        partial = LastBatchPolicy.PARTIAL
        loader = GenericIterator(
            loader, ["n", "x"], reader_name="Reader", last_batch_policy=partial
        )
    for epoch in range(5, 8):
        assert len(loader) == len(reference)
        begin_epoch(theirs, epoch)
        expected = [batch.tolist() for batch in reference]
        begin_epoch(ours, epoch)
        found = [step[0]["n"].tolist() for step in loader] if through_iterator else values(loader)
        assert found == expected


@pytest.mark.parametrize("kind", SAMPLERS)
def test_an_iterator_resumes_in_mid_epoch_whatever_the_global_seed(files, kind):
    def make():
        options = options_of(kind)
        return GenericIterator(
            numbered(files, **options), ["n", "x"], reader_name="Reader"
        ), options

    def rest(loader):
        return [(step["n"].tolist(), step["x"].tolist()) for (step,) in loader]

    loader, options = make()
    rest(loader)
    begin_epoch(options, 1)
    next(iter(loader))
    state, expected = loader.state_dict(), rest(loader)

    loader, options = make()
    loader.load_state_dict(state)
    begin_epoch(options, 1)
    before = torch.manual_seed(99).get_state()
    assert rest(loader) == expected
    assert torch.equal(torch.get_rng_state(), before)


def test_repeated_augmentation_gives_ranks_the_same_images_and_other_draws(files):
    samplers = [RepeatAugSampler(ITEMS, num_replicas=3, rank=rank) for rank in range(3)]
    steps = [numbered(files, batch_size=BATCH, sampler=sampler).run() for sampler in samplers]
    assert values(steps) == values(steps[:1]) * 3
    assert len({draw for step in steps for draw in step[1].as_array().tolist()}) == 3 * BATCH


def test_a_sampler_with_no_rank_takes_that_of_the_process(files, monkeypatch):
    def first_draws(rank):
        monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
        monkeypatch.setattr(torch.distributed, "get_rank", lambda: rank)
        monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
        numbers, draws = numbered(files, batch_size=4, sampler=ITEMS).run()
        assert numbers.as_array().tolist() == [0, 1, 2, 3]
        return set(draws.as_array().tolist())

    assert not first_draws(0) & first_draws(1)


@pytest.mark.filterwarnings("ignore:::lightning")
def test_lightning_tells_the_sampler_its_epoch(files, tmp_path):
    def make(sampler):
        loader = GenericIterator(
            numbered(files, batch_size=BATCH, sampler=sampler),
            ["label", "x"],
            reader_name="Reader",
            last_batch_policy=LastBatchPolicy.PARTIAL,
        )
        return loader

    def seen(make_loader):
        model = lightning_runs.Recorder(make_loader)
        lightning_runs.trainer(tmp_path, limit_train_batches=3).fit(model)
        return model.seen

    expected = seen(lambda **_: data.DataLoader(ITEMS, BATCH, sampler=distributed()))
    assert seen(lambda **_: make(distributed())) == expected
