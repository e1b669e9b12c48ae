"""usage: torchrun ... remote_rank.py FOLDER PATH STEPS

One rank of a job that reads two epochs from S3: a folder of files, or shards as a stream. It goes
on from FOLDER's checkpoint, notes there what it has read, and is killed after STEPS steps.
"""

import json
import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as dist

from feedline import fn, pipeline_def


@pipeline_def(batch_size=4, num_threads=1)
def samples(path, **args):
    if path.endswith(".tar"):
        streaming = {"stream": True, "samples_per_shard": 10, "shuffle_window": 8}
        return fn.readers.webdataset(paths=path, ext="jpg", **streaming, **args)
    return fn.readers.file(file_root=path, **args)[0]


def main(folder, path, steps, rank, ranks):
    dist.init_process_group(
        "gloo", (folder / f"group{steps}").as_uri(), rank=rank, world_size=ranks
    )
    stored = folder / "checkpoint"
    pipe = samples(
        path,
        random_shuffle=True,
        shard_id=rank,
        num_shards=ranks,
        disk_cache=folder / "cache",
        checkpoint=stored.read_text() if stored.exists() else None,
    )
    with (folder / f"rank{rank}").open("a") as notes:
        while pipe.epoch < 2:
            outputs = pipe.run()
            dist.all_reduce(torch.ones(1))  # Waits for every rank.
            print(json.dumps([outputs.epoch, outputs[0].as_strings()]), file=notes, flush=True)
            if rank == 0:
                stored.write_text(pipe.checkpoint())
            dist.barrier()
            if (steps := steps - 1) == 0:
                os.kill(os.getpid(), signal.SIGKILL)
    dist.destroy_process_group()


if __name__ == "__main__":
    ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), *ranks)
