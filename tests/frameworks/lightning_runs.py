"""Runs Lightning over Feedline's iterators or PyTorch's loaders, and notes what each loop sees."""

import os
from collections import defaultdict

import lightning
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader, DistributedSampler

from feedline import fn, pipeline_def
from feedline.plugin.pytorch import ClassificationIterator, LastBatchPolicy

SAMPLES, BATCH, EPOCHS = 43, 8, 3


@pipeline_def(batch_size=BATCH, num_threads=1)
def numbered(files, **reader):
    """Each file's label is its number."""
    return fn.readers.file(files=files, name="Reader", shuffle_seed=7, **reader)


def iterator(files, length=None, **reader):
    return ClassificationIterator(
        numbered(files, **reader),
        last_batch_policy=LastBatchPolicy.PARTIAL,
        **length or {"reader_name": "Reader"},
    )


class Shuffled(DistributedSampler):
    """A rank's share of the orders that a plain loop over one pipeline gives, epoch after epoch."""

    def __init__(self, files, rank, ranks):
        super().__init__(range(SAMPLES), ranks, rank)
        pipe = numbered(files, random_shuffle=True, batch_size=SAMPLES)
        orders = [pipe.run()[1].as_array().flatten().tolist() for _ in range(EPOCHS + 1)]
        assert len(set(map(tuple, orders))) == len(orders)
        self.orders = [order[rank::ranks] for order in orders]

    def __iter__(self):
        return iter(self.orders[self.epoch])

    def __len__(self):
        return len(self.orders[0])


def data_loader(files, random_shuffle=False, shard_id=0, num_shards=1):
    """Lightning itself divides the unshuffled one among ranks."""
    sampler = Shuffled(files, shard_id, num_shards) if random_shuffle else None
    return DataLoader(range(SAMPLES), BATCH, sampler=sampler)


class Recorder(lightning.LightningModule):
    """`seen` has the batches of each stage and epoch. Lightning calls a loader's maker at will."""

    def __init__(self, make_training, make_validation=None):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen = defaultdict(list)
        self.train_dataloader = make_training
        if make_validation is not None:
            self.val_dataloader = self.test_dataloader = make_validation
        else:
            self.validation_step = None

    def note(self, batch):
        numbers = batch if isinstance(batch, torch.Tensor) else batch[0]["label"]
        stage = self.trainer.state.stage.value
        self.seen[stage, self.current_epoch].append(numbers.flatten().tolist())
        return self.weight * numbers.sum()

    def training_step(self, batch):
        return self.note(batch)

    def validation_step(self, batch):
        self.note(batch)

    def test_step(self, batch):
        self.note(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 1e-3)


def trainer(folder, **options):
    """At its defaults, but quiet, on the CPU, and not looking for a cluster."""
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    own = {"default_root_dir": folder, "accelerator": "cpu", "plugins": [LightningEnvironment()]}
    return lightning.Trainer(**quiet | own | {"max_epochs": EPOCHS} | options)


def run_rank(rank, folder, loaders):
    """The ranks meet through a file, and gloo listens on the loopback interface alone."""
    os.environ.update(GLOO_SOCKET_IFNAME="lo", LOCAL_RANK=str(rank), MASTER_PORT="0")
    group = (folder / "group").as_uri()
    torch.distributed.init_process_group("gloo", group, rank=rank, world_size=2)
    seen = {}
    for name, (training, validation) in loaders[rank].items():
        model = Recorder(lambda x=training: x, lambda x=validation: x)
        trainer(folder / name, devices=2, strategy="ddp").fit(model)
        seen[name] = dict(model.seen)
    torch.save(seen, folder / f"rank{rank}.pt")
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
