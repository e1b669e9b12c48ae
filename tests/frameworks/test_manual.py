"""The README's first example and the tutorial, as their pages have them."""

import re

import numpy as np
import torch
from loader_support import STRICT, write_photos
from PIL import Image

from pages import run_page

pytestmark = STRICT


def test_the_readme(tmp_path, capsys):
    write_photos(tmp_path / "photos", 13)
    run_page("README.md", tmp_path)
    assert capsys.readouterr().out == "13 images\n" * 2


def write_stripes(root, count):
    """The class is the direction of the stripes, if there are any."""
    for i in range(count):
        rng = np.random.default_rng([count, i])
        y, x = np.mgrid[: 70 + i % 9, : 90 - i % 7]
        waves = np.sin([x, y, 0 * x][i % 3] * rng.uniform(0.5, 1))
        pixels = 128 + 60 * waves[..., None] + rng.uniform(-40, 40, (*x.shape, 3))
        (folder := root / ["down", "level", "none"][i % 3]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{i}.jpg")


def test_the_tutorial_trains_a_model_and_resumes(tmp_path, capsys, monkeypatch):
    write_stripes(tmp_path / "photos/train", 90)
    write_stripes(tmp_path / "photos/val", 40)
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    page = run_page("docs/tutorial.md", tmp_path)
    printed = capsys.readouterr().out
    assert printed.startswith("90 photos of ['down', 'level', 'none']\n")
    assert int(re.search(r"accuracy: (\d+)%", printed)[1]) >= 90
    assert re.search(r"going on at epoch 10 and step 0\n(consumer|loader)\n$", printed)
    (first, _), (resumed, _) = page["train"].run(), page["resumed"].run()
    assert (first.as_array() == resumed.as_array()).all()
