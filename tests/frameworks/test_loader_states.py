"""The DataLoader resumes from its `state_dict`, and can be pickled, copied and forked."""

import copy
import io
import itertools
import os
import pickle
import warnings

import pytest
import torch
from loader_support import (
    FIXED,
    ORDERS,
    RANDOM,
    STRICT,
    assert_alike,
    seeded,
    write_photos,
)
from torch.utils import data
from torchvision.datasets import ImageFolder

from feedline.plugin.pytorch import DataLoader

pytestmark = STRICT


@pytest.fixture
def dataset(tmp_path):
    return ImageFolder(write_photos(tmp_path), FIXED)


def stored(state):
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


@pytest.mark.parametrize("order", ["shuffle", "generator", "replacement", "batches"])
@pytest.mark.parametrize("taken", [0, 1, 2])
@pytest.mark.parametrize("num_workers", [0, 1])
def test_a_state_gives_the_rest_of_its_epoch_with_the_same_draws(
    dataset, order, taken, num_workers
):
    dataset.transform = RANDOM
    first, second = (
        DataLoader(dataset, **ORDERS[order](dataset), num_workers=num_workers, device="cpu")
        for _ in "ab"
    )
    list(first)
    batches = iter(first)
    list(itertools.islice(batches, taken))
    state = stored(first.state_dict())
    rest = list(batches)
    torch.manual_seed(9)
    following = list(first)
    second.load_state_dict(state)
    assert_alike(list(second), rest, 0)
    torch.manual_seed(9)
    assert_alike(list(second), following, 0)


@pytest.mark.parametrize("steps", [None, 6, 7], ids=["before", "last-batch", "ended"])
def test_a_state_from_between_epochs_gives_a_whole_one(dataset, steps):
    first, second = (
        DataLoader(dataset, 2, True, generator=seeded(x), device="cpu") for x in (1, 2)
    )
    if steps:
        list(itertools.islice(first, steps))
    second.load_state_dict(stored(first.state_dict()))
    assert_alike(list(second), list(first), 0)


def test_a_state_knows_the_samplers_epoch_and_refuses_another_loader(dataset):
    def make(batch_size=2):
        return DataLoader(
            dataset, batch_size, sampler=data.DistributedSampler(dataset, 2, 0), device="cpu"
        )

    first, second = make(), make()
    first.sampler.set_epoch(4)
    next(batches := iter(first))
    second.load_state_dict(first.state_dict())
    with pytest.raises(ValueError, match="'batch_size': 2"):
        make(3).load_state_dict(first.state_dict())
    with pytest.raises(ValueError, match="not from the state_dict"):
        make().load_state_dict({"_num_yielded": 1})
    sent, rest = pickle.loads(pickle.dumps(second)), list(batches)
    assert_alike([list(second), list(sent)], [rest, rest], 0)


class Stream(data.IterableDataset):
    def __iter__(self):
        return iter(torch.rand(9).tolist() if data.get_worker_info() else range(9))


@pytest.mark.parametrize("num_workers", [0, 1])
@pytest.mark.parametrize("source", [Stream(), list(range(9))])
def test_any_other_data_set_resumes_too(source, num_workers):
    first, second = (
        DataLoader(source, 2, isinstance(source, list), num_workers=num_workers) for _ in "ab"
    )
    with warnings.catch_warnings(action="ignore"):
        next(batches := iter(first)), next(batches)
        second.load_state_dict(stored(first.state_dict()))
        assert_alike(list(second), list(batches), 0)


def test_a_sampler_with_a_state_goes_on_from_it_as_in_torchdata(dataset):
    stateful = pytest.importorskip("torchdata.stateful_dataloader")
    from torchdata.stateful_dataloader.sampler import StatefulDistributedSampler

    def rest_after_resuming(kind):
        first, second = (
            kind(dataset, 2, sampler=StatefulDistributedSampler(dataset, 1, 0)) for _ in "ab"
        )
        list(first)
        next(batches := iter(first)), next(batches)
        second.load_state_dict(first.state_dict())
        return list(second), list(second)

    assert_alike(rest_after_resuming(DataLoader), rest_after_resuming(stateful.StatefulDataLoader))


def test_a_loader_in_use_is_pickled_copied_and_forked(dataset):
    loader = DataLoader(dataset, 5, device="cpu")
    expected = list(loader)
    next(batches := iter(loader))
    for other in pickle.loads(pickle.dumps(loader)), copy.deepcopy(loader):
        assert_alike(list(other), expected, 0)
    assert len(list(batches)) == 2
    if (child := os.fork()) == 0:
        try:
            os._exit(sum(len(labels) for _, labels in loader))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 12
