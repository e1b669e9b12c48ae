"""Small jobs that note the batches which they get, from either class of loader."""

import os
import warnings

import lightning
import pytest
import torch
from lightning_runs import trainer
from torch.utils.data import DataLoader as TorchLoader
from torch.utils.data import DistributedSampler
from torchvision import transforms
from torchvision.datasets import ImageFolder

import feedline as fl
from feedline.plugin.pytorch import DataLoader

FIXED = transforms.Compose([transforms.Resize((4, 4)), transforms.ToTensor()])


def photos_for(kind, root):
    """For our loader they have a `__getitems__` that fails, so only a graph can make a batch."""
    photos = ImageFolder(root, FIXED)
    if kind is DataLoader:
        photos.__getitems__ = pytest.fail
    return photos


class Noting(lightning.LightningModule):
    def __init__(self, kind, root, **options):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(48, 3), []
        self.kind, self.photos, self.options = kind, photos_for(kind, root), options

    def train_dataloader(self):
        return self.kind(self.photos, 2, shuffle=True, **self.options)

    def val_dataloader(self):
        return self.kind(self.photos, batch_size=5, **self.options)

    def training_step(self, batch):
        self.seen.append([x.cpu() for x in batch])
        return torch.nn.functional.cross_entropy(self.layer(batch[0].flatten(1)), batch[1])

    def validation_step(self, batch):
        self.training_step(batch)

    def predict_step(self, batch):
        self.training_step(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def under_lightning(kind, root, folder, options=None, **of_trainer):
    torch.manual_seed(0)
    model = Noting(kind, root, **options or {})
    fitting = trainer(folder, max_epochs=2, **of_trainer)
    fitting.fit(model)
    fitting.predict(model, kind(model.photos, 5))
    return model.seen


def under_accelerate(kind, root, cpu=True, **config):
    import accelerate

    torch.manual_seed(0)
    config = accelerate.DataLoaderConfiguration(**config)
    accelerator = accelerate.Accelerator(cpu=cpu, dataloader_config=config)
    loader = accelerator.prepare(kind(photos_for(kind, root), 5, shuffle=True))
    loops = [loader, loader, accelerator.skip_first_batches(loader, 1)]
    return [accelerator.gather_for_metrics(batch) for loop in loops for batch in loop]


def resumed_under_accelerate(root):
    """The rest of an epoch whose batches the first rank deals out, with and without a break."""
    import accelerate

    config = accelerate.DataLoaderConfiguration(dispatch_batches=True, use_stateful_dataloader=True)
    accelerator = accelerate.Accelerator(cpu=True, dataloader_config=config)
    first, second = (accelerator.prepare(DataLoader(photos_for(DataLoader, root))) for _ in "ab")
    next(batches := iter(first)), next(batches)
    state, rest = first.state_dict(), list(batches)
    second.load_state_dict(state)
    return list(second)[:-1], rest[:-1]  # It fills the last step up with its loop's first batch.


def under_ddp(kind, root):
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(48, 3))
    optimizer, photos = torch.optim.SGD(model.parameters(), 0.1), photos_for(kind, root)
    loader = kind(
        photos,
        4,
        sampler=DistributedSampler(photos),
        **{"device": "cpu"} if kind is DataLoader else {},
    )
    for epoch in range(2):
        loader.sampler.set_epoch(epoch)
        for images, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images.flatten(1)), labels).backward()
            optimizer.step()
    return model.module.weight.detach()


def run_rank(rank, root, folder, sent, has_accelerate):
    """The ranks meet through a file, and gloo listens on the loopback interface alone."""
    numbers = {
        "RANK": rank,
        "LOCAL_RANK": rank,
        "WORLD_SIZE": 2,
        "LOCAL_WORLD_SIZE": 2,
        "MASTER_PORT": 0,
    }
    os.environ.update({name: str(number) for name, number in numbers.items()})
    os.environ.update(GLOO_SOCKET_IFNAME="lo", MASTER_ADDR="127.0.0.1", CUDA_VISIBLE_DEVICES="")
    warnings.simplefilter("error", fl.Warning)
    torch.distributed.init_process_group(
        "gloo", (folder / "group").as_uri(), rank=rank, world_size=2
    )
    torch.manual_seed(0)
    seen = {"sent": next(iter(sent))[0]}
    for name, kind in ("ours", DataLoader), ("theirs", TorchLoader):
        seen[name] = [
            under_ddp(kind, root),
            under_lightning(kind, root, folder / name, devices=2, strategy="ddp"),
        ]
        seen[name] += under_accelerate(kind, root) if has_accelerate else []
    seen["resumed"] = resumed_under_accelerate(root) if has_accelerate else ([], [])
    torch.save(seen, folder / f"rank{rank}.pt")
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
