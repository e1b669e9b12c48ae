"""samples/python/train.py learns, and after a kill goes on with the same losses."""

import re
import signal
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

STEPS = 13  # In an epoch of `stripes`, with a short last batch.


def command(folder, checkpoint, epochs, *more):
    options = ["--checkpoint", checkpoint, "--epochs", str(epochs), "--verbose", *more]
    return [sys.executable, "-u", find_spec("train").origin, folder, *options]


def train(*arguments):
    result = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result


def losses(text):
    found = re.findall(r"epoch (\d+), step (\d+): loss (\S+)\n", text)
    return {int(epoch) * STEPS + int(step): float(loss) for epoch, step, loss in found}


def accuracies(text):
    return [int(percent) for percent in re.findall(r"accuracy (\d+)%", text)]


@pytest.fixture
def stripes(tmp_path):
    """100 noisy JPEGs whose class is the direction of their stripes, if they have any."""
    rng = np.random.default_rng(0)
    for i in range(100):
        y, x = np.mgrid[: 70 + i % 9, : 90 - i % 7]
        waves = np.sin([x, y, 0 * x][i % 3] * rng.uniform(0.5, 1))
        pixels = 128 + 40 * waves[..., None] + rng.uniform(-60, 60, (*x.shape, 3))
        (folder := tmp_path / "stripes" / str(i % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{i}.jpg")
    return tmp_path / "stripes"


def test_killed_in_mid_epoch_and_resumed_it_gives_the_same_losses(stripes, tmp_path):
    checkpoint, before = tmp_path / "killed.pt", ""
    endless = command(stripes, checkpoint, 10**6, "--batch-size=8")
    with subprocess.Popen(endless, stdout=subprocess.PIPE, text=True) as process:
        try:
            while "epoch 1, step 4:" not in before and (line := process.stdout.readline()):
                before += line
        finally:
            process.kill()
        before += process.stdout.read()
    assert process.returncode == -signal.SIGKILL

    epochs = max(losses(before)) // STEPS + 4
    after = train(stripes, checkpoint, epochs, "--batch-size=8").stdout
    whole = train(stripes, tmp_path / "whole.pt", epochs, "--batch-size=8")
    resumed_at = min(losses(after))
    assert resumed_at > STEPS and resumed_at % STEPS != 0
    assert list(losses(whole.stdout)) == list(range(epochs * STEPS))
    assert losses(before) | losses(after) == losses(whole.stdout)
    assert losses(before).items() <= losses(whole.stdout).items()
    assert accuracies(whole.stdout)[-1] >= 90
    assert f"0/{STEPS}" in whole.stderr  # The progress bar.


def test_it_learns_spoken_digits(data_folder, tmp_path):
    found = accuracies(train(data_folder / "speech/digits", tmp_path / "digits.pt", 20).stdout)
    assert found[0] < 40 and found[-1] >= 90, found
