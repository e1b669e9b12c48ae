"""The shared library as a file, and the sample that the demo runs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

LIBRARY = Path(os.environ["FEEDLINE_LIBRARY"])
SAMPLE = LIBRARY.parent.parent / "bin/train_loader"

# Released functions. The list only ever grows.
FUNCTIONS = {
    "": "version abi_version last_error gpu_count schemas",
    "args_": "create set_ints set_floats set_strings set_batch release",
    "batch_": "create wrap from_dlpack to_dlpack info sample event wait copy_to render retain "
    "release",
    "graph_": "create add set_outputs to_json from_json to_dot release",
    "pipeline_": "create set_external_input end_input run info set_epoch checkpoint restore "
    "end_step stats cancel release",
    "op_": "create run release",
    "outputs_": "info get skipped release",
}


def readelf(*options):
    tool = shutil.which(os.environ.get("READELF", "readelf")) or pytest.skip("no readelf")
    return subprocess.check_output([tool, "--wide", *options, LIBRARY], text=True)


def test_exports_are_the_released_functions_and_no_more_than_fifty():
    exported = set(re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\w+)", readelf("--dyn-syms")))
    assert exported == {
        f"fdl_{k}{verb}" for k, verbs in FUNCTIONS.items() for verb in verbs.split()
    }
    assert len(exported) <= 50


def test_it_needs_no_cuda_library():
    needed = re.findall(r"NEEDED.*\[(.*)\]", readelf("--dynamic"))
    assert needed
    assert not [name for name in needed if re.search("libcu|libnv", name)]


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
