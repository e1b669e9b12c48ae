"""Two ranks under torchrun that read from S3, and are killed and resumed."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from feedline import fn
from remote_support import epoch_of, reading
from shards import write_shard
from web_server import Answer


def torchrun(folder, path, steps):
    # The ranks meet through files, and gloo listens on the loopback interface alone.
    command = ["timeout", "300", sys.executable, "-m", "torch.distributed.run"]
    command += ["--nproc-per-node=2", "--local-addr=127.0.0.1", "--rdzv-backend=c10d"]
    command += ["--rdzv-conf=store_type=file", f"--rdzv-endpoint={folder}/rendezvous{steps}"]
    command += [Path(__file__).with_name("remote_rank.py"), folder, path, str(steps)]
    variables = {"GLOO_SOCKET_IFNAME": "lo", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.parametrize("streams", [False, True])
def test_killed_ranks_go_on_where_they_stopped(s3, s3_proxy, tmp_path, streams):
    names = [f"{i:02}.jpg" for i in range(60)]
    args = {"random_shuffle": True, "num_shards": 2}
    if streams:
        shards = [write_shard(tmp_path / f"{i}.tar", names[10 * i :][:10]) for i in range(6)]
        objects = {shard.name: shard.read_bytes() for shard in shards}
        path = s3.upload("private/stream", objects) + "/{0..5}.tar"
        args |= {"reader": fn.readers.webdataset, "paths": shards, "ext": "jpg"}
        args |= {"stream": True, "samples_per_shard": 10, "shuffle_window": 8}
    else:
        args["file_root"] = path = s3.upload("private/ranks", {n: n.encode() for n in names})
    faults = itertools.cycle([None] * 6 + [Answer(503)])
    s3_proxy.tamper = lambda *_: next(faults)

    killed = torchrun(tmp_path, path, 3)
    assert "SIGKILL" in killed.stderr, killed.stderr
    assert len((tmp_path / "rank1").read_text().splitlines()) == 3
    resumed = torchrun(tmp_path, path, 1000)
    assert resumed.returncode == 0, resumed.stderr

    notes = [(tmp_path / f"rank{rank}").read_text().splitlines() for rank in range(2)]
    assert len(notes[0]) == len(notes[1]) == 16
    unbroken = [reading(**args, shard_id=rank) for rank in range(2)]
    for epoch in range(2):
        read = [
            [name for at, step in map(json.loads, lines) if at == epoch for name in step]
            for lines in notes
        ]
        assert sorted(read[0] + read[1]) == names
        assert read == [[name.decode() for name in epoch_of(pipe)] for pipe in unbroken]
