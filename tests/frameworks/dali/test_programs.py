"""Programs written for DALI run on both libraries with only their imports differing.

Each has `main(folder, style, device, report)`, and reports its training and validation batches.
"""

import functools
import os
import re
import runpy
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from cases.data import SCRATCH, paths_like, place
from listed import TOLERANCES
from scipy import ndimage

PROGRAMS = Path(__file__).with_name("programs")

pytestmark = [
    pytest.mark.usefixtures("data_folder"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
    pytest.mark.parametrize("style", ["fn", "ops"]),
    pytest.mark.parametrize("name", sorted(path.stem for path in PROGRAMS.glob("*.py"))),
]


def write_photos(folder):
    for path in paths_like("photos/*/*")[::13]:
        (folder / path.parent.name).mkdir(exist_ok=True)
        shutil.copy(path, folder / path.parent.name)


def write_speech(folder):
    clips = paths_like("speech/sentences/[0-9]*.flac")
    for path in clips:
        shutil.copy(path, folder)
    (folder / "clips.txt").write_text("".join(f"{x.name} {i}\n" for i, x in enumerate(clips)))


def write_scans(folder):
    """Smooth noise in two channels, whose peaks are the objects."""
    rng = np.random.default_rng(0)
    for i, shape in enumerate([(30, 40, 50), (16, 44, 38), (24, 31, 47), (19, 27, 35)]):
        scan = ndimage.gaussian_filter(rng.normal(size=(2, *shape)), (0, 2, 2, 2), mode="wrap")
        scan = np.float32(scan / scan.std())
        np.save(folder / f"{i}_x.npy", scan)
        np.save(folder / f"{i}_y.npy", np.uint8(np.digitize(scan[:1], [1, 2])))


@functools.cache
def folder_for(name):
    if name == "ssd":
        return place("coco")
    (folder := SCRATCH / name).mkdir()
    {"rnnt": write_speech, "nnunet": write_scans}.get(name, write_photos)(folder)
    return folder


class Report:
    """The tensors of each step, by name: those with random draws, and those without."""

    def __init__(self):
        self.random, self.exact, self.devices = defaultdict(list), defaultdict(list), set()

    def add(self, steps, tensors):
        for name, tensor in tensors.items():
            steps[name].append(tensor.detach().cpu().numpy().copy())
            self.devices.add(tensor.device.type)

    def drawn(self, **tensors):
        self.add(self.random, tensors)

    def fixed(self, **tensors):
        self.add(self.exact, tensors)

    def outline(self):
        parts = [*self.random.items(), *self.exact.items()]
        return [(name, [(x.dtype, x.shape) for x in steps]) for name, steps in parts]


@functools.cache
def report_of(library, name, style, device="cpu"):
    source = (PROGRAMS / f"{name}.py").read_text()
    ported = re.sub(r"^(from|import) nvidia\.dali", rf"\1 {library}", source, flags=re.MULTILINE)
    (script := SCRATCH / f"{name}_on_{library}.py").write_text(ported)
    report = Report()
    runpy.run_path(os.fspath(script))["main"](os.fspath(folder_for(name)), style, device, report)
    return report


def joined(steps):
    return np.concatenate([step.ravel() for step in steps]).astype(float)


def mean_error(ours, theirs):
    """As a share of the standard deviation."""
    return np.abs(joined(ours) - joined(theirs)).mean() / (joined(theirs).std() or 1)


def test_it_gives_what_dali_gives(name, style):
    pytest.importorskip("nvidia.dali")
    ours, theirs = report_of("feedline", name, style), report_of("nvidia.dali", name, style)
    assert ours.outline() == theirs.outline()
    for key, steps in theirs.exact.items():
        allowed = TOLERANCES.get(f"{name}/{key}", 0)
        assert allowed / 4 <= mean_error(ours.exact[key], steps) <= allowed + 1e-5, key
    for key in theirs.random.keys() - {"loss"}:
        a, b = joined(ours.random[key]), joined(theirs.random[key])
        assert abs(a.mean() - b.mean()) < b.std() / 2, key
        assert 0.5 < a.std() / b.std() < 2, key
    assert all(np.isfinite(joined(steps)).all() for steps in ours.random.values())


def test_the_gpu_gives_what_the_cpu_gives(name, style, gpu):
    on_gpu, on_cpu = report_of("feedline", name, style, "gpu"), report_of("feedline", name, style)
    assert on_gpu.outline() == on_cpu.outline()
    assert "cuda" in on_gpu.devices
    for got, expected in (on_gpu.exact, on_cpu.exact), (on_gpu.random, on_cpu.random):
        for key in expected.keys() - {"loss"}:
            assert mean_error(got[key], expected[key]) < 1e-4, key
