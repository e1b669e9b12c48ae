"""samples/python/ssd.py and segmentation.py keep their targets on the objects."""

import numpy as np
import pytest
from PIL import Image

from box_support import annotation, write_coco
from pipelines import sample_script
from seeds import RNG

COUNT = 6


@pytest.fixture
def white_boxes(tmp_path):
    """The annotations of black images that each have one white rectangle."""
    boxes = RNG.integers((5, 5, 50, 40), (60, 40, 90, 70), (COUNT, 4)).tolist()
    objects = [annotation(i, 4, box) for i, box in enumerate(boxes)]
    path, _ = write_coco(tmp_path, dict.fromkeys(range(COUNT), (160, 120)), objects)
    for i, (x, y, width, height) in enumerate(boxes):
        image = Image.new("RGB", (160, 120))
        image.paste("white", (x, y, x + width, y + height))
        image.save(tmp_path / f"{i}.png")
    return str(path)


def test_the_ssd_sample(white_boxes, tmp_path, capsys):
    sample = sample_script("ssd.py")
    outputs = sample["ssd"](white_boxes, str(tmp_path)).run()
    images, offsets, classes, boxes, _ = (output.as_array() for output in outputs)
    assert (images.shape, offsets.shape) == ((COUNT, 3, 300, 300), (COUNT, 8732, 4))
    for image, targets, (box,) in zip(images, classes, boxes, strict=True):
        ys, xs = np.nonzero(image[0] > 0)
        found = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        np.testing.assert_allclose(box * 300, found, atol=5)  # A pixel of the file is up to 8.
        assert set(targets) == {0, 2}
    sample["main"](white_boxes, str(tmp_path), str(tmp_path / "sheet.png"))
    assert capsys.readouterr().out.startswith(
        f"{COUNT} images, {np.count_nonzero(classes)} anchors"
    )
    assert np.ptp(np.asarray(Image.open(tmp_path / "sheet.png")), axis=2).max() > 150  # Colour.


def test_the_segmentation_sample(white_boxes, tmp_path):
    sample = sample_script("segmentation.py")
    outputs = sample["segmentation"](white_boxes, str(tmp_path)).run()
    images, masks = (output.as_array() for output in outputs)
    assert (images.shape, masks.shape) == ((COUNT, 3, 480, 480), (COUNT, 480, 480, 1))
    assert set(np.unique(masks)) <= {0, 2, 255}
    assert ((images[:, 0] > 0.06) == (masks[..., 0] == 2)).mean() > 0.995
    assert ((images[:, 0] == 0) == (masks[..., 0] == 255)).all()
    sample["main"](white_boxes, str(tmp_path), str(tmp_path / "sheet.png"))
    assert np.ptp(np.asarray(Image.open(tmp_path / "sheet.png")), axis=2).max() > 80
