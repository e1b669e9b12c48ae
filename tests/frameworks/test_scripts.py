"""Whole training scripts: one written for DALI, and two ranks under torchrun."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from PIL import Image

from pipelines import photo_folder

HERE = Path(__file__).parent


def python(*arguments, **variables):
    # Unlike a kill, the signal of `timeout` lets torchrun stop its ranks.
    command = ["timeout", "300", sys.executable, *arguments]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_a_resnet_script_for_dali_runs_with_only_its_imports_changed(device, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for path in photo_folder(folder, 20):
        Image.open(path).resize((160, 120)).save(path.with_suffix(".jpg"))
        path.unlink()
    original = (HERE / "resnet50_for_dali.py").read_text()
    ported = re.sub(r"^(from|import) nvidia\.dali", r"\1 feedline", original, flags=re.MULTILINE)
    (script := tmp_path / "resnet50.py").write_text(ported)
    crop = 224 if device == "gpu" else 64

    lines = python(script, folder, device, str(crop), RANK="1", WORLD_SIZE="2")
    steps = [f"{i}/3 {[n, 3, crop, crop]}" for i, n in enumerate([4, 4, 2], 1)]
    assert lines == [*(f"train {step} finite=True" for step in steps), "validate [10, 2]"] * 2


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
