"""The DataLoader's orders, loops, errors and devices, against PyTorch's loader."""

import copy
import itertools
import subprocess
import sys
import time

import pytest
import torch
from loader_support import (
    FIXED,
    ORDERS,
    RANDOM,
    STRICT,
    assert_alike,
    compare,
    seeded,
    torch_device,
    write_photos,
)
from torch.utils import data
from torch.utils.data import DataLoader as TorchLoader
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import feedline as fl
from feedline.plugin.pytorch import DataLoader
from feedline.plugin.pytorch._loader.run import devices, engine

pytestmark = STRICT


@pytest.fixture
def dataset(tmp_path):
    return ImageFolder(write_photos(tmp_path), FIXED)


WORKERS = [{}, {"num_workers": 1}, {"num_workers": 1, "persistent_workers": True}]


def history(loader):
    """A loop left at once, a whole one, one left later, and two at a time."""
    torch.manual_seed(3)
    seen = [next(iter(loader), None), list(loader)]
    seen += [list(itertools.islice(loader, 2)), torch.rand(1), list(loader)]
    if not loader.persistent_workers and not getattr(loader.sampler, "generator", None):
        seen += zip(loader, loader, strict=True)
    return [*seen, torch.rand(1)]


@pytest.mark.parametrize("options", ORDERS.values(), ids=list(ORDERS))
@pytest.mark.parametrize("workers", WORKERS, ids=["here", "workers", "persistent"])
def test_every_loop_has_the_samples_of_pytorchs(dataset, options, workers):
    ours = history(DataLoader(dataset, **options(dataset), **workers, device="cpu"))
    assert_alike(ours, history(TorchLoader(dataset, **options(dataset), **workers)))


class Noisy(data.Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, index):
        info = data.get_worker_info()
        return index, torch.rand(2), "name", info is None or type(info.dataset) is Noisy


@pytest.mark.parametrize("order", ["shuffle", "generator", "batches"])
@pytest.mark.parametrize("workers", WORKERS, ids=["here", "workers", "persistent"])
def test_any_other_data_set_even_has_pytorchs_draws(order, workers):
    with pytest.warns(fl.Warning, match=r"no faster than PyTorch's.*defer\(transform\)") as caught:
        ours = history(DataLoader(Noisy(), **ORDERS[order](None), **workers))
    assert_alike(ours, history(TorchLoader(Noisy(), **ORDERS[order](None), **workers)))
    assert [x.filename for x in caught if x.category is fl.Warning] == [__file__]


def test_it_has_the_attributes_and_refusals_of_pytorchs(dataset):
    loader = DataLoader(dataset, 5, True, num_workers=2, timeout=9, prefetch_factor=3)
    assert isinstance(loader, TorchLoader) and loader.dataset is dataset
    assert (len(loader), len(iter(loader)), loader.timeout, loader.prefetch_factor) == (3, 3, 9, 3)
    assert type(loader.sampler) is data.RandomSampler and loader.collate_fn is data.default_collate
    with pytest.raises(ValueError, match="mutually exclusive"):
        DataLoader(dataset, shuffle=True, sampler=[0])
    with pytest.raises(RuntimeError, match="gpu"):
        DataLoader(dataset, device="gpu")
    with pytest.warns(fl.Warning, match="batch_size is None"):
        compare(dataset, batch_size=None)


def test_a_sampler_may_be_endless_or_fail(dataset):
    endless = DataLoader(dataset, 5, sampler=itertools.cycle(range(12)), device="cpu")
    labels = torch.cat([labels for _, labels in itertools.islice(endless, 12)])
    assert labels.tolist() == dataset.targets * 5
    batches = iter(DataLoader(dataset, batch_sampler=[[0], [12], [4]], device="cpu"))
    assert next(batches)[1].tolist() == [0]
    with pytest.raises(IndexError, match="list index"):
        next(batches)
    assert [labels.tolist() for _, labels in batches] == [[1]]
    failing = iter(DataLoader(dataset, sampler=(4 // x for x in (1, 0)), device="cpu"))
    assert next(failing)[1].tolist() == [1]
    with pytest.raises(ZeroDivisionError):
        next(failing)


def test_random_transforms_follow_the_seed_and_differ_between_epochs(dataset, device):
    dataset.transform = RANDOM
    loader = DataLoader(dataset, 5, device=torch_device(device))
    torch.manual_seed(0)
    first, second = list(loader), list(loader)
    assert not torch.equal(first[0][0], second[0][0])
    next(iter(loader))
    torch.manual_seed(0)
    assert_alike(list(loader), first, 0)
    torch.manual_seed(0)
    assert_alike(list(DataLoader(dataset, 5, num_workers=1, device="cpu")), first, 0)


@pytest.mark.parametrize("options", [lambda: {"generator": seeded()}, lambda: {"num_workers": 1}])
def test_random_transforms_leave_the_order_of_later_epochs_alone(dataset, options):
    dataset.transform = RANDOM
    dataset.samples = [(path, i) for i, (path, _) in enumerate(dataset.samples)]

    def orders(kind):
        torch.manual_seed(0)
        loader = kind(dataset, 5, True, **options())
        return [labels.tolist() for _ in range(3) for _, labels in loader]

    assert orders(DataLoader) == orders(TorchLoader)


def test_ranks_that_are_seeded_alike_draw_apart_only_if_they_divide_the_data(dataset):
    dataset.transform, dataset.samples = RANDOM, dataset.samples[:1] * 12

    def images_of(rank):
        torch.manual_seed(0)
        return next(iter(DataLoader(dataset, 6, sampler=data.DistributedSampler(dataset, 2, rank))))

    assert_alike(images_of(1), images_of(1), 0)
    assert not torch.equal(images_of(0)[0], images_of(1)[0])


def blot(image):
    image[:, :2] = 0
    return image


@pytest.mark.parametrize("in_place", [v1.Normalize(0.5, 2, inplace=True), v1.Lambda(blot)])
def test_an_image_that_is_changed_in_place_is_changed_for_its_other_uses(dataset, in_place):
    def views(image):
        return torch.stack([in_place(image), image])

    dataset.transform = v1.Compose([FIXED, views])
    with pytest.warns(fl.Warning, match="views.*changed in place"):
        compare(dataset)


def test_changes_between_epochs_count_and_only_a_new_graph_is_built(dataset, monkeypatch):
    built = []
    build = engine.Engine.__init__
    monkeypatch.setattr(engine.Engine, "__init__", lambda *args: built.append(1) or build(*args))
    sampler = data.DistributedSampler(dataset, 2, 1)
    dataset.transform = copy.deepcopy(FIXED)
    loader = DataLoader(dataset, 2, sampler=sampler, device="cpu")
    changes = [
        lambda: sampler.set_epoch(1),
        lambda: next(iter(loader)),
        lambda: dataset.samples.reverse(),
        lambda: setattr(dataset, "target_transform", lambda label: label / 2),
        lambda: setattr(dataset.transform.transforms[0], "size", (5, 6)),
        lambda: setattr(dataset, "transform", v1.Compose([v1.CenterCrop(7), v1.PILToTensor()])),
    ]
    counts = []
    for change in changes:
        change()
        assert_alike(list(loader), list(TorchLoader(dataset, 2, sampler=sampler)))
        counts.append(len(built))
    assert counts == [1, 1, 1, 1, 2, 3]


@pytest.mark.parametrize("num_workers", [0, 1])
@pytest.mark.parametrize(
    "change", [str, lambda label: torch.eye(3)[label], lambda x: {"a": (x, 1.5)}]
)
def test_a_target_transform_may_give_anything(dataset, device, change, num_workers):
    dataset.target_transform = change
    compare(dataset, device, num_workers=num_workers)


def test_batches_are_the_programs_to_keep_and_change(dataset, device):
    loader = DataLoader(dataset, 2, device=torch_device(device))
    kept = [batch for _ in range(4) for batch in loader]
    for images, labels in loader:
        images.zero_(), labels.zero_()
    del loader
    assert_alike(kept, list(TorchLoader(dataset, 2)) * 4)


def test_samples_that_do_not_fit_raise_what_pytorch_raises(dataset, device):
    dataset.transform = v1.ToTensor()
    with pytest.raises(RuntimeError, match="stack expects each tensor to be equal size"):
        list(DataLoader(dataset, 2, device=torch_device(device)))
    dataset.transform = v1.Compose([v1.RandomCrop(34), v1.ToTensor()])
    with pytest.raises(ValueError, match="Required crop size"):
        list(DataLoader(dataset, 2, device=torch_device(device)))


def test_a_warning_that_is_an_error_costs_no_batch(dataset):
    dataset.transform = v1.Compose([FIXED, torch.neg])
    batches = iter(DataLoader(dataset, 5, device="cpu"))
    with pytest.raises(fl.Warning, match="neg"):
        next(batches)
    assert_alike(list(batches), list(TorchLoader(dataset, 5)))


@pytest.mark.parametrize("method", ["feed", "run"])
@pytest.mark.parametrize("is_after", [False, True])
def test_ctrl_c_costs_no_batch_and_keeps_labels_with_their_images(
    dataset, monkeypatch, method, is_after
):
    dataset.transform = RANDOM
    loader, original = DataLoader(dataset, 1, device="cpu"), getattr(engine.Engine, method)
    torch.manual_seed(0)
    expected, calls = list(loader), itertools.count()

    def interrupted(*args, **options):
        if next(calls) != 7:
            return original(*args, **options)
        if is_after:
            original(*args, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(engine.Engine, method, interrupted)
    torch.manual_seed(0)
    batches, seen = iter(loader), []
    with pytest.raises(KeyboardInterrupt):
        seen.extend(batches)
    assert_alike([*seen, *batches], expected, 0)


def test_a_timeout_ends_the_wait_for_a_batch(dataset):
    def slow(image):
        time.sleep(0.5 if data.get_worker_info() else 0)
        return image

    dataset.transform = v1.Compose([FIXED, slow])
    with pytest.warns(fl.Warning, match="slow"), pytest.raises(RuntimeError, match="within"):
        list(DataLoader(dataset, sampler=[0], num_workers=1, timeout=0.1, device="cpu"))


def test_mixup_and_cutmix_in_a_collate_fn(dataset, device):
    mix = v2.RandomChoice([v2.MixUp(num_classes=3), v2.CutMix(num_classes=3)])
    options = {"shuffle": True, "collate_fn": lambda samples: mix(*data.default_collate(samples))}
    compare(dataset, device, batch_size=3, **options)

    def draw_after_an_epoch(loader):
        torch.manual_seed(0)
        assert len({float(labels.max()) for _, labels in loader}) > 1
        return torch.rand(1)

    ours, theirs = (
        kind(dataset, 2, num_workers=1, **options) for kind in (DataLoader, TorchLoader)
    )
    assert draw_after_an_epoch(ours) == draw_after_an_epoch(theirs)


def test_by_default_images_follow_the_program_to_the_gpu_and_labels_stay(dataset, gpu):
    torch.zeros(1, device="cuda")
    mix = v2.MixUp(num_classes=3)
    for collate_fn in None, lambda samples: mix(*data.default_collate(samples)):
        for images, labels in DataLoader(dataset, 5, pin_memory=True, collate_fn=collate_fn):
            assert images.is_cuda and images.cuda() is images
            assert labels.is_pinned() and len(labels.numpy()) == len(images)
    assert all(x.is_cuda for batch in DataLoader(dataset, 5, device="auto") for x in batch)
    images, _ = next(iter(DataLoader(dataset, 5, device="cpu", pin_memory=True)))
    assert images.is_pinned()


def asserting_the_cpu(samples):
    assert all(image.is_cpu for image, _ in samples)
    return data.default_collate(samples)


@pytest.mark.parametrize(
    "collate_fn", [lambda samples: [torch.tensor(x.numpy()) for x, _ in samples], asserting_the_cpu]
)
def test_a_collate_fn_that_needs_the_cpu_gets_it(dataset, gpu, collate_fn):
    with pytest.warns(fl.Warning, match="collate_fn has raised"):
        compare(dataset, "gpu", collate_fn=collate_fn)


def test_any_other_data_set_is_uploaded_if_a_device_is_given(gpu):
    tensors = data.TensorDataset(torch.rand(16, 1 << 17), torch.arange(16))
    with pytest.warns(fl.Warning, match="no faster"):
        loader = compare(tensors, "gpu", num_workers=1)
        assert not next(iter(DataLoader(tensors)))[0].is_cuda
    assert all(x.is_cuda for batch in loader for x in batch)


@pytest.mark.parametrize(
    ("current", "in_use", "local_rank", "expected"),
    [
        (0, [], None, 0),
        (0, [], 2, 2),
        (3, [3], 1, 3),
        (0, [2], 2, 2),
        (0, [0], 1, 0),
        (0, [0, 1], 1, 1),
    ],
)
def test_auto_is_the_ranks_gpu_when_the_loop_begins(
    dataset, monkeypatch, current, in_use, local_rank, expected
):
    loader = DataLoader(dataset, device="auto")
    played = {
        "is_available": True,
        "is_initialized": bool(in_use),
        "device_count": 4,
        "current_device": current,
    }
    for name, value in played.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda index: index in in_use)
    monkeypatch.setattr(devices, "gpu_count", lambda: 4)
    monkeypatch.setenv("LOCAL_RANK", str(local_rank or 0))
    assert f"decoding cuda:{expected}" in " ".join(loader.explain().split())


LEAVES_A_LOOP = """
import os, sys, torch
from torchvision import datasets, transforms as v1
from feedline.plugin.pytorch import DataLoader

transform = v1.Compose([v1.Resize((4, 4)), v1.ToTensor(), torch.neg])
batches = iter(DataLoader(datasets.ImageFolder(sys.argv[1], transform), num_workers=2))
print(len(next(batches)), flush=True)
if sys.argv[2] == "killed":
    os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("how", ["exits", "killed"])
def test_a_program_that_ends_within_a_loop_leaves_no_worker_and_no_noise(dataset, how):
    command = [sys.executable, "-Wignore", "-c", LEAVES_A_LOOP, dataset.root, how]
    # It returns only once every process that has the pipes has ended.
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert (done.stdout, done.stderr, done.returncode) == ("2\n", "", 0 if how == "exits" else -9)


def test_importing_feedline_does_not_import_torch():
    subprocess.run(
        [sys.executable, "-c", "import feedline, sys; assert 'torch' not in sys.modules"],
        check=True,
    )
