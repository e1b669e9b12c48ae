"""`dump_image` writes files that Pillow reads."""

import numpy as np
from PIL import Image

from references import assert_same, noise, refuses


def test_it_writes_each_sample_and_passes_it_on(apply, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = [noise(5, 7, 3), noise(9, 2, 1)]
    assert_same(apply("dump_image", images, suffix="crop"), images)
    files = sorted(tmp_path.iterdir())
    assert [path.name for path in files] == ["0-crop-0.ppm", "1-crop-0.ppm"]
    assert_same([np.atleast_3d(Image.open(path)) for path in files], images)


def test_mistakes(apply, tmp_path):
    with refuses("cannot write '.*missing/0--0.ppm': No such file"):
        args = {"file_root": str(tmp_path / "missing"), "options": {"on_error": "skip"}}
        apply("dump_image", [noise(5, 7)], **args)
    with refuses("'suffix' holds a slash"):
        apply("dump_image", [noise(5, 7)], suffix="a/b")
    with refuses("2 channels, expected 1 or 3"):
        apply("dump_image", [noise(5, 7, 2)], file_root=str(tmp_path))
