"""A whole training script, on two ranks under torchrun."""

import json
import os
import subprocess
import sys
from pathlib import Path

from pipelines import photo_folder

HERE = Path(__file__).parent


def python(*arguments, **variables):
    # Unlike a kill, the signal of `timeout` lets torchrun stop its ranks.
    command = ["timeout", "300", sys.executable, *arguments]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_two_ranks_see_each_sample_once_and_stay_in_step(tmp_path):
    (tmp_path / "data").mkdir()
    photo_folder(tmp_path / "data", 17)
    # The ranks meet through files, and gloo listens on the loopback interface alone.
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launch += ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file"]
    launch += [f"--rdzv-endpoint={tmp_path / 'rendezvous'}"]
    variables = {"GLOO_SOCKET_IFNAME": "lo", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    python(*launch, HERE / "rank.py", tmp_path, **variables)

    first, second = (json.loads((tmp_path / f"rank{i}.json").read_text()) for i in range(2))
    for mine, yours in zip(first["epochs"], second["epochs"], strict=True):
        assert (list(map(len, mine)), list(map(len, yours))) == ([4, 4, 1], [4, 4, 0])
        assert sorted(n for step in mine + yours for n in step) == list(range(17))
    assert first["epochs"][0] != first["epochs"][1]
    assert first["weights"] == second["weights"]
