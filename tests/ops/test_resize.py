"""`resize` against Pillow's pixels and torchvision's sizes."""

import numpy as np
import pytest
from PIL import Image

import capi
import feedline as fl
from capi import Samples
from feedline import fn, types
from references import AWKWARD, assert_same, noise, photo, pillow_resize, refuses

FILTERS = ["nn", "linear", "cubic", "lanczos3"]


def shapes(batch):
    return [sample.shape for sample in batch]


@pytest.mark.parametrize("interp_type", FILTERS)
@pytest.mark.parametrize("size", [(224, 224), (1, 1), (7, 75), (33, 401), (375, 31), (3, 500)])
def test_bytes_are_pillows(apply, interp_type, size):
    images = [photo(), noise(375, 500, 3), *(noise(*shape, 3) for shape in AWKWARD)]
    assert_same(
        apply("resize", images, size=size, interp_type=interp_type),
        [pillow_resize(image, size, interp_type) for image in images],
    )


@pytest.mark.parametrize("interp_type", FILTERS)
@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (4,), (37,)])
def test_random_sizes_and_any_channels(apply, interp_type, channels):
    rng = np.random.default_rng(len(channels))
    images = [noise(*rng.integers(1, 90, 2), *channels) for _ in range(24)]
    sizes = rng.integers(1, 90, (len(images), 2))
    assert_same(
        apply("resize", images, size=Samples(sizes), interp_type=interp_type),
        [pillow_resize(*pair, interp_type) for pair in zip(images, sizes, strict=True)],
    )


@pytest.mark.parametrize("interp_type", FILTERS)
def test_narrower_vectors_give_pillows_bytes(use_narrower_vectors, interp_type):
    use_narrower_vectors()
    images = [photo(), *(noise(*shape, 3) for shape in AWKWARD)]
    assert_same(
        capi.apply("resize", images, device="cpu", size=(70, 45), interp_type=interp_type),
        [pillow_resize(image, (70, 45), interp_type) for image in images],
    )


def test_nearest_breaks_ties_as_pillow_does(apply):
    pairs = [(before, after) for before in range(1, 65) for after in range(1, 65)]
    ramps = [np.arange(before, dtype=np.uint8)[None] for before, _ in pairs]
    sizes = [(1, after) for _, after in pairs]
    assert_same(
        apply("resize", ramps, size=Samples(sizes), interp_type="INTERP_NN"),
        [pillow_resize(*pair, "nn") for pair in zip(ramps, sizes, strict=True)],
    )


@pytest.mark.parametrize("layout", ["CHW", "FHWC", "FCHW", "CFHW"])
def test_layouts(apply, layout):
    clips = [noise(2 if "F" in layout else 1, *shape, 3) for shape in [(40, 61), (303, 3), (5, 4)]]

    def arranged(clip):
        return np.einsum(f"FHWC->{layout}", clip)

    expected = [np.stack([pillow_resize(frame, (23, 50)) for frame in clip]) for clip in clips]
    assert_same(
        apply("resize", [arranged(clip) for clip in clips], layout=layout, size=(23, 50)),
        [arranged(clip) for clip in expected],
    )


@pytest.mark.parametrize("interp_type", FILTERS)
@pytest.mark.parametrize(
    ("source", "dtype"), [("float32", "float32"), ("uint8", "float32"), ("int32", "int32")]
)
def test_floats_and_integers_are_pillows_modes_f_and_i(apply, interp_type, source, dtype):
    images = [noise(*shape, 2, dtype=source) for shape in [(50, 71), (20, 16), (400, 3), (1, 1)]]
    if source == "int32":
        images = [image >> 8 for image in images]  # Pillow's overshoot would wrap around.
    got = apply("resize", images, size=(40, 32), interp_type=interp_type, dtype=dtype)
    expected = [pillow_resize(image.astype(dtype), (40, 32), interp_type) for image in images]
    if interp_type != "lanczos3":
        assert_same(got, expected)
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=1 if source == "int32" else 1e-4)


@pytest.mark.parametrize("interp_type", ["linear", "cubic"])
@pytest.mark.parametrize("source", ["float32", "int16"])
def test_other_types_become_bytes_through_doubles_in_both_passes(apply, interp_type, source):
    """Halving and doubling give many ties, which fixed point would settle otherwise."""
    images = [noise(*shape).astype("i4") for shape in [(120, 64), (30, 64), (77, 91), (90, 48)]]
    for size in [(60, 32), (45, 96), (100, 50)]:
        expected = []
        for image in images:
            rows = pillow_resize(image, (len(image), size[1]), interp_type).clip(0, 255)
            expected.append(pillow_resize(rows, size, interp_type).clip(0, 255).astype("u1"))
        inputs = [image.astype(source) for image in images]
        got = apply("resize", inputs, size=size, interp_type=interp_type, dtype="uint8")
        assert_same(got, expected)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int16", "uint32", "int64", "float16"])
def test_nearest_keeps_the_labels_of_any_type(apply, dtype):
    mask = noise(45, 67, dtype="int32" if dtype == "int64" else dtype).astype(dtype)
    places = pillow_resize(np.arange(mask.size, dtype="i4").reshape(mask.shape), (60, 31), "nn")
    assert_same(apply("resize", [mask], size=(60, 31), interp_type="nn"), [mask.ravel()[places]])


def test_sixteen_bits_round_and_saturate(apply):
    image = noise(30, 41, dtype="uint16")
    assert_same(
        apply("resize", [image], size=(50, 20)),
        [pillow_resize(image.astype("i4"), (50, 20)).astype("u2")],
    )
    edge = np.array([[0, 0, 65535, 65535]], "u2")
    overshot = pillow_resize(edge.astype("i4"), (1, 16), "cubic")
    assert overshot.min() < 0 < 65535 < overshot.max()
    assert_same(
        apply("resize", [edge], size=(1, 16), interp_type="cubic"),
        [overshot.clip(0, 65535).astype("u2")],
    )


@pytest.mark.parametrize("interp_type", FILTERS)
def test_a_region_is_pillows_box(apply, interp_type):
    rng = np.random.default_rng(0)
    images = [noise(60, 83, 3)] * 30 + [noise(700, 5, 3)] * 4
    corners = [np.sort(rng.random((2, 2)), axis=0) * image.shape[:2] for image in images]
    corners[:3] = np.array([[[0, 0], [60, 83]], [[5, 9], [36, 49]], [[5, 9.5], [36, 49.5]]])
    got = apply(
        "resize",
        images,
        size=(31, 40),
        roi_start=Samples([start for start, _ in corners]),
        roi_end=Samples([end for _, end in corners]),
        interp_type=interp_type,
    )
    expected = [
        pillow_resize(image, (31, 40), interp_type, box=(x0, y0, x1, y1))
        for image, ((y0, x0), (y1, x1)) in zip(images, corners, strict=True)
    ]
    assert_same(got, expected)


def test_a_relative_region_sets_the_aspect_ratio(apply):
    image = noise(80, 120, 3)
    region = {"roi_start": (0.25, 0.5), "roi_end": (0.75, 1), "roi_relative": True}
    assert_same(
        apply("resize", [image], resize_shorter=20, **region),
        [pillow_resize(image, (20, 30), box=(60, 20, 120, 60))],
    )


@pytest.mark.parametrize("interp_type", ["nn", "cubic"])
def test_negative_sizes_and_reversed_regions_flip(apply, interp_type):
    image = noise(50, 70, 3)
    upright = pillow_resize(image, (20, 90), interp_type)
    backwards = {"roi_start": (50, 0), "roi_end": (0, 70)}
    for args, expected in [
        ({"size": (20, -90)}, upright[:, ::-1]),
        ({"size": (20, 90), **backwards}, upright[::-1]),
        ({"size": (-20, 90), **backwards}, upright),
    ]:
        assert_same(apply("resize", [image], interp_type=interp_type, **args), [expected])


def test_each_axis_takes_the_filter_of_its_direction(apply):
    image = noise(50, 70, 3)
    expected = pillow_resize(pillow_resize(image, (50, 30), "cubic"), (80, 30), "nn")
    for filters in [
        {"min_filter": "cubic", "mag_filter": "nn"},
        {"interp_type": "nn", "min_filter": "INTERP_CUBIC"},
    ]:
        assert_same(apply("resize", [image], size=(80, 30), **filters), [expected])


def test_without_antialiasing_linear_blends_two_neighbours(apply):
    row = noise(100, dtype="float32")
    expected = np.interp((np.arange(13) + 0.5) * 100 / 13, np.arange(100) + 0.5, row)
    (got,) = apply("resize", [row[None]], size=(1, 13), antialias=False, interp_type="triangular")
    np.testing.assert_allclose(got[0], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"size": 224}, (224, 224)),
        ({"size": (99.5, 0.2)}, (100, 1)),
        ({"size": (0, 0)}, (375, 500)),
        ({"size": (0, 100)}, (75, 100)),
        ({"size": (400, 400), "max_size": (0, 300)}, (400, 300)),
        ({"size": 300, "mode": "not_larger"}, (225, 300)),
        ({"size": 300, "mode": "not_smaller"}, (300, 400)),
        ({"size": (30, 400), "mode": "not_larger"}, (30, 40)),
        ({"size": (30, 400), "mode": "not_smaller", "max_size": (150, 390)}, (150, 200)),
        ({"resize_shorter": 256}, (256, 341)),
        ({"resize_shorter": 257}, (257, 342)),
        ({"resize_shorter": 256, "max_size": 300}, (225, 300)),
        ({"resize_longer": 250}, (187, 250)),
        ({"resize_longer": 1}, (1, 1)),
        ({"resize_x": 100}, (75, 100)),
        ({"resize_y": 75}, (75, 100)),
        ({"resize_x": 10, "resize_y": 20}, (20, 10)),
        ({"resize_x": 100, "mode": "stretch"}, (375, 100)),
    ],
)
def test_output_sizes(apply, args, expected):
    assert shapes(apply("resize", [noise(375, 500)], **args)) == [expected]


@pytest.mark.parametrize("max_size", [None, 50])
def test_resize_shorter_is_torchvisions(apply, max_size):
    functional = pytest.importorskip("torchvision.transforms.functional")
    rng = np.random.default_rng(0)
    images = [noise(*rng.integers(8, 200, 2), 3) for _ in range(200)]
    assert_same(
        apply("resize", images, resize_shorter=37, max_size=max_size or 0),
        [np.asarray(functional.resize(Image.fromarray(i), 37, max_size=max_size)) for i in images],
    )


def test_empty_images_stay_empty_among_others(apply):
    images = [noise(0, 5, 3), noise(9, 9, 3), noise(4, 0, 3), noise(4, 4, 0)]
    got = apply("resize", images, size=(6, 7))
    assert shapes(got) == [(0, 0, 3), (6, 7, 3), (0, 0, 3), (6, 7, 0)]
    assert_same([got[1]], [pillow_resize(images[1], (6, 7))])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({}, "given in 0 ways"),
        ({"size": 4, "resize_x": 4}, "given in 2 ways"),
        ({"resize_shorter": 4, "resize_longer": 4}, "given in 2 ways"),
        ({"resize_shorter": 4, "mode": "stretch"}, "'mode' cannot be combined"),
        ({"size": 4, "roi_start": (0, 0)}, "must be given together"),
        (
            {"size": 4, "roi_start": (0, 0), "roi_end": (8, 100)},
            "sample 0.*0 to 100 of an axis of 9",
        ),
        ({"size": 4, "roi_start": (2, 0), "roi_end": (2, 9)}, "span 2 to 2"),
        ({"resize_shorter": 2**30}, "the output would be"),
        ({"size": 2**30}, "expected at most 1073741824 values"),
        ({"size": 4, "layout": "WHC"}, "layout 'WHC'"),
    ],
)
def test_refusals(apply, args, message):
    with refuses(message):
        apply("resize", [noise(8, 9, 3)], **args)


def test_each_sample_has_its_own_filter(device):
    image, kinds = noise(20, 30, 3), [types.INTERP_NN, types.INTERP_CUBIC, types.INTERP_LANCZOS3]

    @fl.pipeline_def(batch_size=24, seed=1)
    def pipeline():
        images, drawn = types.Constant(image, device=device), fn.random.choice(kinds)
        fixed = fn.cast(types.Constant(types.INTERP_CUBIC, device="cpu"), dtype=types.INTERP_TYPE)
        return drawn, *(fn.resize(images, size=(9, 41), interp_type=k) for k in (drawn, fixed))

    drawn, images, cubic = (batch.as_cpu().as_array() for batch in pipeline().run())
    expected = {int(kind): pillow_resize(image, (9, 41), kind) for kind in kinds}
    assert set(drawn) == expected.keys() == {0, 2, 3}
    assert_same(images, [expected[number] for number in drawn])
    assert_same(cubic, [expected[2]] * 24)
