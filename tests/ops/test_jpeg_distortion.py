"""`jpeg_compression_distortion` against Pillow's save and load."""

import io

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from augment_support import mixed_batch, real_photos, small_photo
from capi import Samples
from feedline import fn
from references import assert_same, noise, refuses

OP = "jpeg_compression_distortion"


def saved_and_loaded(image, quality):
    if image.size == 0:
        return image
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=int(quality))
    return np.asarray(Image.open(file))


def assert_is_pillows(apply, images, qualities):
    expected = [saved_and_loaded(*pair) for pair in zip(images, qualities, strict=True)]
    assert_same(apply(OP, images, quality=Samples(qualities)), expected)


@pytest.mark.parametrize("channels", [(), (3,)])
def test_every_size_within_a_block_and_awkward_ones(apply, channels):
    images = [noise(y, x, *channels) for y in range(1, 19) for x in range(1, 19)]
    images += mixed_batch(channels)
    assert_is_pillows(apply, images, [90 - i % 60 for i in range(len(images))])


def test_every_quality_with_the_hardest_edges(apply):
    image = np.vstack([small_photo()[:24, :64], (noise(24, 64, 3) & 1) * 255])
    assert_is_pillows(apply, [image] * 100, range(1, 101))


def test_real_photos(apply, data_folder):
    assert_is_pillows(apply, real_photos(data_folder, 4), [5, 50, 75, 95])


def test_a_quality_for_each_frame(apply):
    clip = noise(2, 20, 30, 3)
    [got] = apply(OP, [clip], quality=Samples([[10, 80]], "F"))
    assert_same(got, [saved_and_loaded(clip[0], 10), saved_and_loaded(clip[1], 80)])


def test_a_quality_beyond_the_range_warns():
    image = small_photo()

    @fl.pipeline_def(batch_size=1, num_threads=1)
    def too_good():
        return fn.jpeg_compression_distortion(fl.types.Constant(image), quality=150)

    with pytest.warns(match="'quality' is 150, which is taken as 100"):
        [got] = too_good().run()
    assert_same(got.as_array(), [saved_and_loaded(image, 100)])


def test_mistakes(apply):
    with refuses("4 channels, expected 1 or 3"):
        apply(OP, [noise(9, 9, 4)])
    with refuses("expected sides of at most 65500"):
        apply(OP, [noise(1, 65501)])
