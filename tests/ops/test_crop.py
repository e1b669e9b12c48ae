"""`crop`, `crop_mirror_normalize` and `flip` against NumPy and torchvision."""

import numpy as np
import pytest

import capi
from capi import Samples
from references import AWKWARD, assert_same, noise, numpy_cast, photo, refuses

LAYOUTS = ["HW", "HWC", "CHW", "FHWC", "FCHW", "CFHW"]
MEAN = np.float32([123.675, 116.28, 103.53])
STD = np.float32([58.395, 57.12, 57.375])


def arranged(layout, height, width, dtype="uint8"):
    extents = {"F": 2, "H": height, "W": width, "C": 3}
    return noise(*(extents[axis] for axis in layout), dtype=dtype)


def centre(image, height, width):
    top, left = round((image.shape[0] - height) / 2), round((image.shape[1] - width) / 2)
    return image[top : top + height, left : left + width]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
def test_flip(apply, layout, dtype):
    sizes = [*AWKWARD, (0, 4), (3, 0)]
    images = [arranged(layout, *size, dtype) for size in sizes for _ in range(4)]
    horizontal, vertical = [0, 1, 0, 1] * len(sizes), [0, 0, 1, 1] * len(sizes)
    expected = [
        np.flip(image, [layout.index("W")] * h + [layout.index("H")] * v)
        for image, h, v in zip(images, horizontal, vertical, strict=True)
    ]
    got = apply(
        "flip", images, layout=layout, horizontal=Samples(horizontal), vertical=Samples(vertical)
    )
    assert_same(got, expected)


def test_flip_is_horizontal_by_default(apply):
    assert_same(apply("flip", [photo()]), [photo()[:, ::-1]])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_crop_at_each_samples_own_place(apply, layout, dtype):
    images = [arranged(layout, 50, 301, dtype)] * 4
    sizes = [(10, 1), (50, 301), (1, 201), (30, 101)]
    ys, xs = np.array([[0, 1, 1, 0.25], [1, 0, 0.13, 0.5]])
    windows = [(0, 300), (0, 0), (49, 13), (5, 100)]
    expected = [
        image.take(range(y, y + h), layout.index("H")).take(range(x, x + w), layout.index("W"))
        for image, (h, w), (y, x) in zip(images, sizes, windows, strict=True)
    ]
    assert_same(
        apply(
            "crop",
            images,
            layout=layout,
            crop=Samples(sizes),
            crop_pos_y=Samples(ys),
            crop_pos_x=Samples(xs),
        ),
        expected,
    )


def test_centring_rounds_to_even_or_truncates(apply):
    rows = [np.arange(width, dtype="u1")[None] for width in range(4, 12)]
    assert [r[0, 0] for r in apply("crop", rows, crop_w=4)] == [0, 0, 1, 2, 2, 2, 3, 4]
    truncated = apply("crop", rows, crop_w=4.9, rounding="truncate")
    assert [r[0, 0] for r in truncated] == [0, 0, 1, 1, 2, 2, 3, 3]


def test_centring_and_padding_are_torchvisions(apply):
    torch = pytest.importorskip("torch")
    functional = pytest.importorskip("torchvision.transforms.functional")
    images = [noise(3, height, width) for height in range(1, 16) for width in range(1, 16)]
    assert_same(
        apply("crop", images, layout="CHW", crop=(8, 7), out_of_bounds_policy="pad"),
        [functional.center_crop(torch.from_numpy(image), [8, 7]).numpy() for image in images],
    )


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64"])
def test_padding_has_a_value_for_each_channel(apply, dtype):
    images = [noise(*size, 3, dtype=dtype) for size in [(5, 9), (21, 4), (0, 0)]]
    expected = [np.full((12, 8, 3), [1, 2, 3], dtype) for _ in images]
    expected[0][3:8] = images[0][:, :8]
    expected[1][:, 2:6] = images[1][4:16]
    got = apply("crop", images, crop=(12, 8), out_of_bounds_policy="pad", fill_values=(1, 2, 3))
    assert_same(got, expected)


@pytest.mark.parametrize("op", ["crop", "crop_mirror_normalize"])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_padding_may_be_nan_or_infinite(apply, op, dtype):
    image, fill = noise(3, 2, 2), [np.nan, np.inf, -np.inf]
    expected = numpy_cast(np.tile(np.reshape(fill, (3, 1, 1)), (4, 4)), dtype)
    expected[:, 1:3, 1:3] = image
    args = {"layout": "CHW", "crop": 4, "out_of_bounds_policy": "pad", "dtype": dtype}
    for values in (fill, Samples([fill])):
        assert_same(apply(op, [image], fill_values=values, **args), [expected])


def test_trimming_and_another_type(apply):
    image = noise(5, 20, 3)
    got = apply("crop", [image], crop=8, out_of_bounds_policy="trim_to_shape", dtype="int8")
    assert_same(got, [image[:, 6:14].clip(0, 127).astype("int8")])


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64", "int8", "uint16"])
@pytest.mark.parametrize("output_layout", ["CHW", "HWC"])
def test_normalized_crops_are_numpys(apply, dtype, output_layout):
    images = [photo(), noise(224, 224, 3), noise(225, 231, 3)]
    mirror = [1, 0, 1]
    scale, shift = (1, 0) if "float" in dtype else (70, 3.5)
    got = apply(
        "crop_mirror_normalize",
        images,
        crop=(224, 224),
        mirror=Samples(mirror),
        mean=MEAN.tolist(),
        std=STD.tolist(),
        scale=scale,
        shift=shift,
        dtype=dtype,
        output_layout=output_layout,
    )
    crops = [centre(i, 224, 224)[:, :: -1 if m else 1] for i, m in zip(images, mirror, strict=True)]
    expected = [numpy_cast((crop - MEAN) / STD * scale + shift, dtype) for crop in crops]
    assert_same(got, [np.einsum(f"HWC->{output_layout}", image) for image in expected])


@pytest.mark.parametrize("dtype", ["uint8", "bool", "int16", "uint32", "float16", "float64"])
def test_any_input_with_each_samples_own_statistics(apply, dtype):
    images = [noise(*size, 1 + i, dtype=dtype) for i, size in enumerate([*AWKWARD, (0, 3)])]
    means = [noise(image.shape[2], dtype="float32") for image in images]
    assert_same(
        apply("crop_mirror_normalize", images, mean=Samples(means), std=-3),
        [
            ((i.astype("f4") - m) / -3 + 0).transpose(2, 0, 1)
            for i, m in zip(images, means, strict=True)
        ],
    )


@pytest.mark.parametrize(
    ("layout", "asked", "made"),
    [
        ("HW", "", "HW"),
        ("CHW", "HWC", "HWC"),
        ("CHW", "", "CHW"),
        ("FHWC", "CHW", "FCHW"),
        ("FHWC", "CFHW", "CFHW"),
        ("FCHW", "FHWC", "FHWC"),
    ],
)
def test_output_layouts(apply, layout, asked, made):
    image = arranged(layout, 19, 33)
    got = apply("crop_mirror_normalize", [image], layout=layout, output_layout=asked)
    assert_same(got, [np.einsum(f"{layout}->{made}", image).astype("f4")])
    assert got.layout == made


def test_an_image_without_channels_gains_one(apply):
    image = noise(5, 7)
    assert_same(apply("crop_mirror_normalize", [image]), [image[None].astype("f4")])


@pytest.mark.parametrize(
    ("fill_values", "padding"), [(9, (9, 9, 9, 9)), ((5, 6, 7), (5, 6, 7, 0)), ((5, 6, 7, 8),) * 2]
)
@pytest.mark.parametrize("height", [2, 99])
def test_padding_is_mirrored_but_not_normalized(apply, fill_values, padding, height):
    image = noise(height, 5, 3)
    expected = np.full((height + 3, 8, 4), padding, "f4")
    expected[1:-2, 1:-2, :3] = (image - np.float32(100)) / 2
    got = apply(
        "crop_mirror_normalize",
        [image],
        crop=(height + 3, 8),
        out_of_bounds_policy="pad",
        fill_values=fill_values,
        pad_output=True,
        mirror=1,
        mean=100,
        std=2,
        output_layout="HWC",
    )
    assert_same(got, [expected[:, ::-1]])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"crop": (8, 9)}, "sample 1.*window is 8 high and 9 wide.*image is 8 high and 7 wide"),
        ({"crop": 4, "crop_w": 4}, "'crop' cannot be combined"),
        ({"mean": (1, 2)}, "'mean' has 2 values.*3 channels"),
        ({"fill_values": (1, 2, 3, 4)}, "'fill_values' has 4 values"),
        ({"std": (1, 0, 1)}, "'std' holds 0"),
        ({"output_layout": "FCHW"}, "has no frames"),
    ],
)
def test_refusals(apply, args, message):
    with refuses(message):
        apply("crop_mirror_normalize", [noise(9, 9, 3), noise(8, 7, 3)], **args)


def test_what_is_not_an_image_is_refused(apply):
    with refuses("flip.*rank 1"):
        apply("flip", [noise(5)])


def test_a_window_in_fractions_is_refused(apply):
    with refuses("0.875, expected pixels"):
        apply("crop", [noise(9, 9, 3)], crop=0.875)


def test_crop_does_not_lose_digits_in_a_conversion(apply):
    with refuses("int32 input through float32.*use cast"):
        apply("crop", [np.full((2, 2), 2**24 + 1, "int32")], dtype="int64")


@pytest.mark.parametrize("mirror", [0, 1])
def test_narrower_vectors_normalize_as_numpy_does(use_narrower_vectors, mirror):
    use_narrower_vectors()
    images = [noise(3, width, 3) for width in range(1, 36)]
    args = {"mirror": mirror, "mean": MEAN.tolist(), "std": STD.tolist()}
    assert_same(
        capi.apply("crop_mirror_normalize", images, device="cpu", **args),
        [((image[:, :: -1 if mirror else 1] - MEAN) / STD).transpose(2, 0, 1) for image in images],
    )
