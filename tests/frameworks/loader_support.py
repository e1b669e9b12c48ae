"""Small photos, transforms and orders, and comparing our DataLoader's batches with PyTorch's."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils import data
from torch.utils.data import DataLoader as TorchLoader
from torchvision import transforms as v1

from feedline.plugin.pytorch import DataLoader

# A test that expects one of the loader's warnings says so. The rest are about this machine.
STRICT = pytest.mark.filterwarnings(
    "error::feedline.Warning",
    "ignore:.*decoded on the (CPU|host):feedline.Warning",
    "ignore:.*has not used CUDA yet:feedline.Warning",
    "ignore:This DataLoader will create",
    "ignore:.*pin_memory",
    "ignore:.*fork",
    "ignore:The transform `ToTensor",
)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
LEVEL = 1 / 255 + 1e-6

FIXED = v1.Compose([v1.Resize((8, 8)), v1.ToTensor()])
RANDOM = v1.Compose([v1.RandomResizedCrop(8), v1.RandomHorizontalFlip(), v1.ToTensor()])


def seeded(seed=5):
    return torch.Generator().manual_seed(seed)


class EagerBatches:
    """It draws when its iterator is made, and has no length."""

    def __iter__(self):
        return iter(torch.randperm(12).split([1, 7, 4]))


# Each gives a loader's options for a data set of 12 samples.
ORDERS = {
    "shuffle": lambda _: {"batch_size": 5, "shuffle": True},
    "generator": lambda _: {"batch_size": 2, "shuffle": True, "generator": seeded()},
    "drop-last": lambda _: {"batch_size": 5, "shuffle": True, "drop_last": True},
    "weights": lambda _: {"batch_size": 4, "sampler": data.WeightedRandomSampler(range(12), 9)},
    "replacement": lambda x: {
        "batch_size": 30,
        "sampler": data.RandomSampler(x, True, 200, seeded()),
    },
    "subset": lambda _: {"batch_size": 2, "sampler": data.SubsetRandomSampler(torch.arange(3, 8))},
    "negative": lambda _: {"batch_size": 2, "sampler": [-1, 0, -12]},
    "batches": lambda _: {"batch_sampler": EagerBatches()},
    "empty": lambda _: {"sampler": []},
}


def photo(seed, height=36, width=48):
    """Smooth, with detail, and different in every direction and channel."""
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(20, 236, (3, 4, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BILINEAR))
    return Image.fromarray((smooth + rng.integers(-12, 13, smooth.shape)).astype(np.uint8))


def write_photos(root, count=12, classes=3):
    """In a folder for each class. No two have one size."""
    for i in range(count):
        folder = root / f"class{i % classes}"
        folder.mkdir(parents=True, exist_ok=True)
        size = (31 + i, 52 - i) if i % 2 else (50 + i, 33 + i)
        photo(i, *size).save(folder / f"{i:02}.jpg", quality=92)
    return root


def torch_device(device):
    return {"cpu": "cpu", "gpu": "cuda"}[device]


def assert_alike(ours, theirs, tolerance=1e-5):
    """In structure, types and values, wherever the tensors are."""
    assert type(ours) is type(theirs)
    if isinstance(theirs, torch.Tensor):
        assert (ours.dtype, ours.shape, vars(ours)) == (theirs.dtype, theirs.shape, vars(theirs))
        ours, theirs = (x.as_subclass(torch.Tensor).cpu().double() for x in (ours, theirs))
        torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_alike(list(ours.values()), list(theirs.values()), tolerance)
    elif isinstance(theirs, list | tuple):
        for mine, other in zip(ours, theirs, strict=True):
            assert_alike(mine, other, tolerance)
    else:
        assert ours == theirs


def compare(dataset, device="cpu", tolerance=1e-5, batch_size=5, **options):
    """One epoch of each loader from the same seed. Returns ours."""
    loader = DataLoader(dataset, batch_size, device=torch_device(device), **options)
    torch.manual_seed(1)
    ours = list(loader)
    torch.manual_seed(1)
    assert_alike(ours, list(TorchLoader(dataset, batch_size, **options)), tolerance)
    assert len(ours) > 0
    return loader
