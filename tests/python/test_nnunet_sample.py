"""samples/python/nnunet.py keeps its labels on the objects, and seeks those out."""

import numpy as np

from pipelines import sample_script


def test_patches_and_their_labels_agree(tmp_path, capsys):
    rng = np.random.default_rng(0)
    for case in range(48):
        labels = np.zeros((1, 12 if case == 0 else 40, 44, 48), "uint8")
        z, y, x = rng.integers(0, np.subtract(labels.shape[1:], 8))
        labels[0, z : z + 8, y : y + 7, x : x + 6] = 1
        np.save(tmp_path / f"{case:02}_y.npy", labels)
        np.save(tmp_path / f"{case:02}_x.npy", np.concatenate([labels, labels]) * np.float32(20))
    sample = sample_script("nnunet.py")
    steps = [[b.as_array() for b in step] for step in sample["nnunet"](tmp_path, 16, seed=3)]
    images, labels = map(np.concatenate, zip(*steps, strict=True))
    assert (images.shape, images.dtype) == ((48, 2, 16, 16, 16), "float32")
    assert (labels.shape, labels.dtype) == ((48, 1, 16, 16, 16), "uint8")
    assert ((images > 8) != labels).mean((1, 2, 3, 4)).max() < 0.05
    # Of patches that were placed anywhere, one in twenty would hold a whole object.
    assert (labels.sum((1, 2, 3, 4)) >= 8 * 7 * 6).mean() > 0.3
    assert 0.2 < np.isin(images, (0, 20)).all((1, 2, 3, 4)).mean() < 0.9

    sample["main"](str(tmp_path), "8")
    assert capsys.readouterr().out == "2 patches of (2, 8, 8, 8), labels of (1, 8, 8, 8)\n" * 24
