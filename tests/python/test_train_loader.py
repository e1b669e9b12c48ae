"""The sample that the demo runs."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

SAMPLE = Path(os.environ["FEEDLINE_LIBRARY"]).parent.parent / "bin/train_loader"


def test_the_sample_draws_the_folder_and_reports_bad_files(tmp_path):
    for name in ["red", "blue"]:
        Image.new("RGB", (60, 40), name).save(tmp_path / f"{name}.png")
    (tmp_path / "broken.jpg").write_bytes(b"")
    sheet = tmp_path / ".sheet.png"
    result = subprocess.run([SAMPLE, tmp_path, sheet], capture_output=True, text=True, check=True)
    assert re.search(r"device: \w+.*speed: +[1-9]\d* images/s", result.stdout, re.S)
    assert result.stderr.count("broken.jpg") == 1
    colours, counts = np.unique(
        np.asarray(Image.open(sheet)).reshape(-1, 3), axis=0, return_counts=True
    )
    assert colours.tolist() == [[0, 0, 0], [0, 0, 255], [255, 0, 0]]
    assert counts[1:].tolist() == [224 * 224] * 2


def test_the_sample_names_a_missing_folder(tmp_path):
    result = subprocess.run(
        [SAMPLE, tmp_path / "typo"], capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert "typo': No such file or directory" in result.stderr
