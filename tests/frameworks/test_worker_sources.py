"""PyTorch's data sets and transforms as sources in worker processes."""

import pytest
import torch

import feedline as fl
from feedline import fn
from feedline.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

pytestmark = pytest.mark.filterwarnings("error::feedline.Warning", "ignore:.*fork")


class Noisy(torch.utils.data.Dataset):
    def __len__(self):
        return 10

    def __getitem__(self, index):
        large = torch.ones(1 << 20).sum()  # OpenMP's threads, which hang in a careless fork.
        return (torch.rand(2, 3, dtype=torch.float64) + large * 0).T, index


def epochs(workers):
    @fl.pipeline_def(batch_size=4, num_threads=1, py_num_workers=workers)
    def pipeline():
        order = {"length": 10, "random_shuffle": True, "name": "Reader"}
        return fn.external_source(Noisy(), 2, batch=False, parallel=True, **order)

    torch.manual_seed(3)
    loader = DALIGenericIterator(
        pipeline(), ["x", "y"], reader_name="Reader", last_batch_policy=LastBatchPolicy.PARTIAL
    )
    assert len(loader) == 3
    steps = [step for _ in range(2) for (step,) in loader]
    return [torch.cat([step[name] for step in steps]) for name in "xy"]


def test_a_data_set_in_workers():
    Noisy()[0]
    x, y = epochs(3)
    assert x.shape == (20, 3, 2)
    assert sorted(y[:10].tolist()) == sorted(y[10:].tolist()) == list(range(10))
    assert y[:10].tolist() != y[10:].tolist()
    assert len(x.unique()) == x.numel()
    assert torch.equal(epochs(1)[0], x)
