"""samples/python/deit.py and multi_crop.py give what their recipes promise."""

import numpy as np
from PIL import Image

from pipelines import photo_folder, sample_script


def test_deit_gives_mixed_images_and_soft_labels(tmp_path, capsys):
    photo_folder(tmp_path, 10)
    sample = sample_script("deit.py")
    ((images, labels),) = [
        [batch.as_array() for batch in step] for step in sample["deit"](tmp_path)
    ]
    assert (images.shape, images.dtype, labels.shape) == ((10, 3, 224, 224), "float32", (10, 1000))
    np.testing.assert_allclose(labels[:, 2:], 0.1 / 1000, rtol=1e-5)
    np.testing.assert_allclose(labels.sum(1), 1, rtol=1e-5)
    assert (labels[:, :2] > 0.001).all(1).any()
    sample["main"](str(tmp_path))
    assert capsys.readouterr().out.startswith(f"10 images with mean {images.mean(dtype=float):.6f}")


def test_multi_crop_gives_ten_views_with_dinos_probabilities(tmp_path, capsys):
    for index in range(40):
        Image.new("RGB", (30, 20), (110, 60, 40)).save(tmp_path / f"{index}.png")
    sample = sample_script("multi_crop.py")
    (views,) = [[b.as_array() for b in step] for step in sample["multi_crop"](tmp_path, seed=1)]
    assert [view.shape for view in views] == [(40, 3, 224, 224)] * 2 + [(40, 3, 96, 96)] * 8
    colours = np.rint([view[..., 0, 0] * sample["STD"] + sample["MEAN"] for view in views])
    gray = (np.ptp(colours, axis=2) == 0).mean()
    unchanged = (colours == (110, 60, 40)).all(2).mean()
    np.testing.assert_allclose([gray, unchanged], [0.2, 0.2 * 0.8], atol=0.06)

    for index in range(2, 40):
        (tmp_path / f"{index}.png").unlink()
    sample["main"](str(tmp_path))
    assert capsys.readouterr().out == "2 photos:" + " (3, 224, 224)" * 2 + " (3, 96, 96)" * 8 + "\n"
