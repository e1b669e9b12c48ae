"""The operators that give what two or three others would: they are compared with those."""

import numpy as np
import pytest

import capi
from augment_support import assert_layout_is_immaterial
from capi import Samples
from image_files import as_batch, exif_with, picture, pillow, saved
from references import PILLOW_FILTERS, assert_same, noise, pillow_resize, refuses
from seeds import RNG

FILES = [saved(picture("RGB", 75, 52), "JPEG", exif=exif_with(k + 1)) for k in range(8)]
FILES += [saved(picture("RGB", 41, 40), kind) for kind in ("PNG", "BMP", "WEBP")]
IMAGES = [pillow(file) for file in FILES]


def test_image_crop_cuts_the_upright_image(apply):
    x = RNG.uniform(size=len(FILES))
    got = apply(
        "decoders.image_crop", as_batch(FILES), crop=(17, 30), crop_pos_x=Samples(x), crop_pos_y=1
    )
    lefts = [round(at * (image.shape[1] - 30)) for at, image in zip(x, IMAGES, strict=True)]
    assert_same(got, [a[-17:, k : k + 30] for a, k in zip(IMAGES, lefts, strict=True)])


def test_image_slice_cuts_the_upright_image(apply):
    got = apply("decoders.image_slice", as_batch(FILES), start=(3, 7), end=(40, 8))
    assert_same(got, [image[7:8, 3:40] for image in IMAGES])
    got = apply("decoders.image_slice", as_batch(FILES), axis_names="H", start=9)
    assert_same(got, [image[9:] for image in IMAGES])

    anchors = RNG.uniform(0, 0.5, (len(FILES), 2)).astype("float32")
    extents = RNG.uniform(0.1, 0.5, (len(FILES), 2)).astype("float32")
    got = apply("decoders.image_slice", as_batch(FILES), anchors, extents)
    assert_same(got, apply("slice", Samples(IMAGES, "HWC"), anchors, extents))


def test_windows_of_real_photos(apply, data_folder):
    files = [path.read_bytes() for path in sorted((data_folder / "photos").glob("*/*"))[::8]]
    box = {"rel_start": (0.31, 0.17), "rel_shape": (0.5, 0.62)}
    expected = apply("slice", Samples(map(pillow, files), "HWC"), **box)
    assert_same(apply("decoders.image_slice", as_batch(files), **box), expected)


@pytest.mark.parametrize(
    ("op", "args", "message"),
    [
        ("image_crop", {"crop": 41}, "the window is 41 high.*'crop' can pad"),
        ("image_slice", {"start": (0, -1)}, "rows -1 to 40"),
        ("image_slice", {"end": (42, 5)}, "columns 0 to 42.*image's 41"),
        ("image_slice", {"shape": (0, 5)}, "columns 0 to 0, expected at least one"),
        ("image_slice", {"axis_names": "C", "end": 2}, "channels 0 to 2, expected all 3"),
    ],
)
def test_a_window_that_does_not_fit_is_refused(apply, op, args, message):
    with refuses(f"sample 0.*{message}"):
        apply(f"decoders.{op}", as_batch(FILES[-1:]), **args)


def test_a_small_image_can_be_skipped(apply):
    options = {"on_error": "skip", "skip_unfit": True}
    got = apply("decoders.image_crop", as_batch(FILES), crop=50, options=options)
    assert [image.shape for image in got] == [(50, 50, 3)] * 8


def test_the_generator_draws_the_windows_of_the_decoder(apply):
    args = {"seed": 7, "random_area": (0.2, 0.7)}
    anchors, shapes = apply("random_crop_generator", [np.array(a.shape) for a in IMAGES], **args)
    assert (anchors.dtype, anchors.device) == ("int32", "cpu")
    got = apply("decoders.image_slice", as_batch(FILES), anchors, shapes, axes=(0, 1))
    assert_same(got, apply("decoders.image_random_crop", as_batch(FILES), **args))
    assert len({image.shape for image in got}) > 5


@pytest.mark.parametrize(
    ("shape", "message"), [([4], "expected a height"), ([-4, 3], "-4"), ([2.5, 3], "2.5")]
)
def test_the_generator_refuses_what_is_no_shape(apply, shape, message):
    with refuses(f"sample 0.*{message}"):
        apply("random_crop_generator", [np.array(shape)])


@pytest.mark.parametrize("interp_type", PILLOW_FILTERS)
def test_resize_crop_mirror_gives_pillows_pixels(apply, interp_type):
    images = [noise(*size, 3) for size in [(1, 1), (300, 211), (1001, 7), (31, 17)]]
    got = apply(
        "resize_crop_mirror",
        images,
        size=(64, 90),
        crop=(20, 33),
        crop_pos_y=0.25,
        crop_pos_x=1,
        mirror=Samples([0, 1, 2, 3]),
        interp_type=interp_type,
    )
    windows = [pillow_resize(image, (64, 90), interp_type)[11:31, -33:] for image in images]
    flips = [(), 1, 0, (0, 1)]
    assert_same(got, [np.flip(a, axes) for a, axes in zip(windows, flips, strict=True)])


@pytest.mark.parametrize("layout", ["CHW", "FHWC", "CFHW"])
def test_resize_crop_mirror_takes_any_layout(apply, layout):
    assert_layout_is_immaterial(apply, "resize_crop_mirror", layout, size=30, crop=(7, 9), mirror=3)


def test_only_the_window_of_a_crop_around_boxes_is_decoded(device):
    graph = capi.Graph(batch_size=len(FILES), num_threads=2, prefetch_queue_depth=1)
    files, boxes = (graph.add("external_source", name=name) for name in ("files", "boxes"))
    anchor, shape, _ = graph.add(
        "random_bbox_crop", boxes, bbox_layout="xyXY", scaling=(0.3, 0.6), allow_no_crop=False
    )
    windows = graph.add("decoders.image_slice", files, anchor, shape, device=device)
    pipeline = graph.build(windows, anchor, shape)
    pipeline.feed("files", as_batch(FILES))
    pipeline.feed("boxes", np.full((len(FILES), 1, 4), (0.3, 0.3, 0.7, 0.7), "float32"))
    got, anchors, shapes = pipeline.run()
    assert_same(got, capi.apply("slice", Samples(IMAGES, "HWC"), anchors, shapes))
    decoded = pipeline.stats()["nodes"][-1]["counters"]["decoded_pixels"]
    assert decoded == sum(image[..., 0].size for image in got)


def test_one_number_fixes_the_area_and_the_aspect_ratio():
    shapes = [np.int32([200, 400])] * 5
    _, extents = capi.apply(
        "random_crop_generator", shapes, random_area=0.25, random_aspect_ratio=2
    )
    assert [list(each) for each in extents] == [[100, 200]] * 5
