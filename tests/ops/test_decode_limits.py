"""Small files that hold huge images: the option `max_pixels`, and timeouts."""

import functools

import numpy as np
import pytest

import capi
import feedline as fl
from feedline import _native as native
from feedline._values.outputs import outputs_of
from image_files import as_batch, exif_with, picture, pillow, png_of, saved
from named_files import decode_named
from references import assert_same, refuses

DECODERS = ["decoders.image", "decoders.image_random_crop"]


@functools.cache
def black_png(side, depth):
    return png_of(side, side, depth, 0, [bytes(-(-side * depth // 8))] * side)


@pytest.mark.parametrize("op", DECODERS)
def test_a_tiny_png_just_under_the_librarys_limit_is_refused_by_name(device, op):
    files = {"photo.jpg": saved(picture(), "JPEG"), "huge.png": black_png(13377, 1)}
    assert len(files["huge.png"]) < 23_000
    with refuses(r"huge\.png.*13377 x 13377 pixels.* 50000000 .*max_pixels") as refusal:
        decode_named(op, files, {"max_pixels": 50_000_000}, device=device)
    assert refusal.value.status == capi.BAD_DATA


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM"])
def test_the_limit_is_exact_and_larger_files_can_be_skipped(device, kind):
    files = {
        "over": saved(picture("RGB", 1201, 1), kind),
        "at": saved(picture("RGB", 40, 30), kind),
    }
    options = {"max_pixels": 1200, "on_error": "skip"}
    images, _ = decode_named("decoders.image", files, options, device=device)
    assert_same(images, [pillow(files["at"])])


def test_the_whole_image_counts_however_small_the_window(device):
    files = {"a.jpg": saved(picture("RGB", 100, 100), "JPEG")}
    with refuses("100 x 100 pixels.*max_pixels"):
        decode_named(
            DECODERS[1], files, {"max_pixels": 9999}, device=device, random_area=(0.1, 0.1)
        )


def test_peeking_is_not_refused():
    files = {"huge.png": black_png(13377, 1), "a.jpg": saved(picture(), "JPEG", exif=exif_with(6))}
    shapes, _ = decode_named("peek_image_shape", files, {"max_pixels": 100})
    assert np.array(shapes).tolist() == [[13377, 13377, 3], [45, 31, 3]]


@pytest.mark.parametrize("crops", [False, True], ids=["whole", "window"])
def test_a_timeout_holds_for_a_huge_image_after_small_ones(device, crops):
    """Short steps are computed by the thread that calls `run`, which cannot give up midway."""
    huge = black_png(6000, 8)
    small = saved(picture("RGB", 8, 8), "PNG").ljust(len(huge), b"\0")
    graph = capi.Graph(batch_size=1, num_threads=1)
    encoded = graph.add("external_source", name="x")
    images = graph.add("decoders.image", encoded, device=device, output_type="gray")
    pipeline = graph.build(graph.add("crop", images, crop=(8, 8)) if crops else images)
    for _ in range(20):
        pipeline.feed("x", as_batch([small]))
        pipeline.run_batches()
    on_caller = pipeline.stats()["iterations_on_caller"]
    pipeline.feed("x", as_batch([huge]))
    try:
        (batch,) = outputs_of(native.fdl_pipeline_run(pipeline.handle, 1))
    except fl.TimedOutError:
        (batch,) = pipeline.run_batches()
    else:  # That is right only if this thread stalled while a lane made a try of its own.
        stats = pipeline.stats()
        assert stats["nodes"][0]["runs"] - 20 == stats["iterations_on_caller"] - on_caller + 1
    assert_same(capi.fetch(batch), [np.zeros((8, 8, 1) if crops else (6000, 6000, 1), "uint8")])
