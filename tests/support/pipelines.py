"""Small pipelines, arrays, data sets and child processes for the tests of the package."""

import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from PIL import Image

import feedline as fl
from feedline import fn
from waiting import wait_until


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def sample_script(name):
    """The globals of one of samples/python."""
    return runpy.run_path(str(Path(__file__).parents[2] / "samples/python" / name))


def photo_folder(root, count=10):
    """Two classes of noise in different sizes. Returns the files in the reader's order."""
    rng = np.random.default_rng(count)
    paths = sorted(root / ("cat", "dog")[i % 2] / f"{i:02}.png" for i in range(count))
    for i, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (12 + i, 20 - i % 5, 3), np.uint8)).save(path)
    return paths


# A function with a ** parameter would get these itself.
LATER_OPTIONS = dict.fromkeys(["bucket_by", "max_pixels", "max_skipped", "skip_unfit"])


@fl.pipeline_def(batch_size=4, num_threads=2, **LATER_OPTIONS)
def training(root, device="cpu", **reader):
    data, labels = fn.readers.file(file_root=root, name="Reader", **reader)
    images = fn.random_resized_crop(fn.decoders.image(data, device=device), size=(8, 8))
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), std=255), labels


@fl.pipeline_def(batch_size=4, num_threads=1, **LATER_OPTIONS)
def echo(source=None, **args):
    return fn.external_source(source, **{"name": "x"} | args)


def contents(outputs):
    """Everything about a step that two equal pipelines share."""
    data = [[(a.dtype, a.shape, a.tobytes()) for a in map(np.asarray, b)] for b in outputs]
    return data, outputs.epoch, outputs.step, outputs.last_in_epoch, outputs.num_padding


def values(steps):
    return [outputs[0].as_array().tolist() for outputs in steps]


def assert_bottleneck(pipe, name):
    """It goes by shares of the time, so the steps go on until they outweigh any stall."""

    def verdict():
        for _ in range(6):
            pipe.run()
        return pipe.stats()["bottleneck"]

    wait_until(lambda: verdict() == name, pipe.stats)


CHILD_IMPORTS = f"""
import os, signal, sys, threading, time, numpy as np, feedline as fl
from feedline import fn
sys.path.append({str(Path(__file__).parent)!a})
from waiting import once_feedline_waits, wait_until
"""


def in_child(code, *arguments):
    """Runs the code in a new interpreter, which must end cleanly. Returns what it printed."""
    program = CHILD_IMPORTS + textwrap.dedent(code)
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stderr) == (0, ""), f"{result.returncode}: {result.stderr}"
    return result.stdout.split()
