"""usage: torchrun ... rank.py FOLDER

One rank of a data-parallel job on FOLDER/data. It writes what it saw and learned to FOLDER.
"""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist

from feedline import fn, pipeline_def
from feedline.plugin.pytorch import GenericIterator, LastBatchPolicy


@pipeline_def(batch_size=4, num_threads=1)
def shard(files, rank, ranks):
    data, numbers = fn.readers.file(
        files=files, random_shuffle=True, shard_id=rank, num_shards=ranks, name="Reader"
    )
    images = fn.random_resized_crop(fn.decoders.image(data), size=(8, 8))
    return fn.crop_mirror_normalize(images, std=255), numbers


def main(folder, rank, ranks):
    dist.init_process_group("gloo", (folder / "group").as_uri(), rank=rank, world_size=ranks)
    pipe = shard(sorted((folder / "data").glob("*/*")), rank, ranks, seed=rank)
    partial = LastBatchPolicy.PARTIAL
    loader = GenericIterator(pipe, ["x", "n"], reader_name="Reader", last_batch_policy=partial)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(3, 1, 8))
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    epochs = [[], []]
    for steps in epochs:
        for (batch,) in loader:
            optimizer.zero_grad()
            model(batch["x"]).square().sum().backward()  # Waits for every rank.
            optimizer.step()
            steps.append(batch["n"].flatten().tolist())
    report = {"epochs": epochs, "weights": model.module.weight.flatten().tolist()}
    (folder / f"rank{rank}.json").write_text(json.dumps(report))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
