"""The DataLoader under Lightning, Accelerate and several ranks, and what a model learns."""

import itertools
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning_runs import trainer
from loader_runs import Noting, photos_for, run_rank, under_accelerate, under_lightning
from loader_support import MEAN, STD, STRICT, assert_alike, write_photos
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader as TorchLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

from feedline.plugin.pytorch import DataLoader

pytestmark = [STRICT, pytest.mark.filterwarnings("ignore:::lightning")]


@pytest.fixture
def root(tmp_path):
    return write_photos(tmp_path / "photos", 13)


@pytest.mark.parametrize("options", [{}, {"num_workers": 1, "persistent_workers": True}])
@pytest.mark.parametrize(
    "of_trainer",
    [
        {},
        {"limit_train_batches": 3, "reload_dataloaders_every_n_epochs": 1},
        {"overfit_batches": 2},
    ],
)
def test_lightning_sees_what_it_sees_from_pytorchs(root, tmp_path, device, options, of_trainer):
    ours, theirs = (
        under_lightning(kind, root, tmp_path, options, accelerator=device, devices=1, **of_trainer)
        for kind in (DataLoader, TorchLoader)
    )
    assert_alike(ours, theirs)


@pytest.mark.parametrize("step", [3, 7, 10])
def test_lightning_resumes_with_the_next_batch(root, tmp_path, step):
    def fit(seed, **how):
        torch.manual_seed(seed)
        model = Noting(DataLoader, root, generator=torch.Generator().manual_seed(seed))
        saving = ModelCheckpoint(
            tmp_path / str(seed), "{step}", save_top_k=-1, every_n_train_steps=1
        )
        trainer(tmp_path, max_epochs=2, limit_val_batches=0, callbacks=[saving]).fit(model, **how)
        return model.seen

    whole = fit(0)
    assert_alike(fit(1, ckpt_path=tmp_path / f"0/step={step}.ckpt"), whole[step:])


@pytest.mark.parametrize("when", [{}, {"every_n_train_steps": 5}], ids=["epoch", "step"])
def test_lightning_resumes_with_a_new_epoch_after_one_that_it_cut_short(root, tmp_path, when):
    def fit(seed, **how):
        torch.manual_seed(seed)
        model = Noting(DataLoader, root, generator=torch.Generator().manual_seed(seed))
        saving = ModelCheckpoint(tmp_path / str(seed), "{step}", save_top_k=-1, **when)
        limits = {"max_epochs": 3, "limit_train_batches": 5, "limit_val_batches": 0}
        trainer(tmp_path, callbacks=[saving], **limits).fit(model, **how)
        return model.seen

    whole, rest = fit(0), fit(1, ckpt_path=tmp_path / "0/step=5.ckpt")
    assert len(rest) == 10
    if when:  # Lightning loads no loader's state from a checkpoint between epochs.
        assert_alike(rest, whole[5:])


def test_lightning_resumes_with_the_batch_that_it_had_taken_ahead(root, tmp_path):
    class Endless(Noting):
        def train_dataloader(self):
            return DataLoader(self.photos, 2, sampler=itertools.cycle(range(13)))

    def fit(name, **how):
        model = Endless(DataLoader, root)
        saving = ModelCheckpoint(tmp_path / name, "{step}", save_top_k=-1, every_n_train_steps=2)
        trainer(tmp_path, max_steps=5, limit_val_batches=0, callbacks=[saving]).fit(model, **how)
        return model.seen

    whole = fit("whole")
    assert_alike(fit("rest", ckpt_path=tmp_path / "whole/step=2.ckpt"), whole[2:])


@pytest.mark.parametrize("config", [{}, {"use_seedable_sampler": True}, {"dispatch_batches": True}])
def test_accelerate_keeps_the_graph_and_sees_the_same(root, config):
    pytest.importorskip("accelerate")
    cpu = not torch.cuda.is_available()
    assert_alike(
        *(under_accelerate(kind, root, cpu, **config) for kind in (DataLoader, TorchLoader))
    )


def test_accelerate_leaves_other_loaders_alone():
    accelerate = pytest.importorskip("accelerate")
    ours, theirs = accelerate.Accelerator().prepare(DataLoader([1], device="cpu"), TorchLoader([1]))
    assert isinstance(ours, DataLoader) and ours.base_dataloader.device == "cpu"
    assert not isinstance(theirs, DataLoader)


def test_accelerates_constructor_may_have_other_arguments(root, monkeypatch):
    module = pytest.importorskip("accelerate.data_loader")

    class Adapter:
        def __init__(self, novelty, dataset, batch_size, timeout):
            self.base_dataloader = TorchLoader(dataset, batch_size, timeout=timeout)

    monkeypatch.setattr(module, "DataLoaderAdapter", Adapter)
    ours = DataLoader(photos_for(DataLoader, root))
    theirs = Adapter("new", photos_for(TorchLoader, root), 5, 0).base_dataloader
    assert_alike(list(Adapter("new", ours.dataset, 5, ours.timeout).base_dataloader), list(theirs))
    assert type(Adapter("new", [1], 5, 0).base_dataloader) is TorchLoader


def test_two_ranks_under_ddp_lightning_and_accelerate(root, tmp_path):
    crop = transforms.Compose([transforms.RandomResizedCrop(4), transforms.ToTensor()])
    sent = DataLoader(ImageFolder(root, crop), 4, device="cpu")
    list(sent)
    given = (root, tmp_path, sent, all(map(find_spec, ("accelerate", "torchdata"))))
    torch.multiprocessing.spawn(run_rank, given, nprocs=2)
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2))
    for seen in first, second:
        assert_alike(seen["ours"], seen["theirs"])
        assert_alike(*seen["resumed"])
    assert not torch.equal(first["ours"][1][-1][0], second["ours"][1][-1][0])
    assert torch.equal(first["sent"], second["sent"])  # As ranks that divide a model need.


def final_loss(kind, folder, seed):
    torch.manual_seed(seed)
    crop = [transforms.RandomResizedCrop(16, (0.5, 1)), transforms.RandomHorizontalFlip()]
    preset = transforms.Compose([*crop, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    photos = ImageFolder(folder, preset)
    layers = [nn.Conv2d(3, 16, 4, 4), nn.ReLU(), nn.Flatten(), nn.Linear(256, len(photos.classes))]
    model = nn.Sequential(*layers)
    optimizer, loader = torch.optim.Adam(model.parameters(), 0.01), kind(photos, 16, shuffle=True)
    losses = []
    for _ in range(16):
        for images, labels in loader:
            optimizer.zero_grad()
            (loss := nn.functional.cross_entropy(model(images.cpu()), labels)).backward()
            optimizer.step()
            losses.append(loss.item())
    return np.mean(losses[-len(loader) :]) / np.mean(losses[: len(loader)])


def test_a_small_network_reaches_the_same_loss(data_folder, tmp_path):
    for path in (data_folder / "photos").glob("*/*"):  # Smaller, as PyTorch's loader is slow.
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        with Image.open(path) as image:
            image.thumbnail((48, 48))
            image.convert("RGB").save(tmp_path / path.parent.name / f"{path.stem}.jpg")
    ours, theirs = (
        [final_loss(kind, tmp_path, seed) for seed in range(4)]
        for kind in (DataLoader, TorchLoader)
    )
    assert max(ours + theirs) < 0.8
    assert abs(np.mean(ours) - np.mean(theirs)) < max(np.ptp(ours), np.ptp(theirs))
