"""The colour operators against their formulas, Pillow, torchvision and DALI."""

import itertools

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from augment_support import (
    LAYOUTS,
    assert_layout_is_immaterial,
    assert_rounded,
    dali,
    mixed_batch,
    small_photo,
    torchvision,
    values_of,
)
from capi import Samples
from references import DTYPES, assert_near, assert_same, noise, refuses

LUMA = np.array([0.299, 0.587, 0.114])
YIQ = np.array([LUMA, [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
# As ITU-R BT.601 is usually tabulated, for RGB from 0 to 1.
YCBCR = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
SPACES = ["RGB", "BGR", "GRAY", "YCbCr"]
COLORS = np.uint8(list(itertools.product(range(0, 256, 15), repeat=3))).reshape(54, -1, 3)


def twisted(image, hue=0, saturation=1, contrast=1, brightness=1, middle=128):
    gray = (image @ LUMA)[..., None]
    y, i, q = np.moveaxis((gray + saturation * (image - gray)) @ YIQ.T, -1, 0)
    chroma = (i + 1j * q) * np.exp(-1j * np.radians(hue))
    rgb = np.stack([y, chroma.real, chroma.imag], -1) @ np.linalg.inv(YIQ).T
    return brightness * (middle + contrast * (rgb - middle))


def test_color_twist_follows_its_formula_with_arguments_per_sample(apply):
    images = mixed_batch()
    rng = np.random.default_rng(1)
    args = {
        name: rng.uniform(0, 2, len(images)) for name in ("saturation", "contrast", "brightness")
    }
    args["hue"] = rng.uniform(-720, 720, len(images))
    got = apply("color_twist", images, **{name: Samples(args[name]) for name in args})
    exact = [twisted(image, **{k: args[k][i] for k in args}) for i, image in enumerate(images)]
    assert_rounded(got, exact, scale=1000)


def test_bytes_at_every_alignment(apply):
    images = [noise(1, width, 3) for width in [*range(1, 50), 2047, 2048, 2049, 9000]]
    got = apply("hsv", images, hue=40, value=0.8)
    assert_rounded(got, [twisted(image, hue=40, brightness=0.8) for image in images], scale=500)
    assert_rounded(apply("brightness", images, brightness=1.1), [image * 1.1 for image in images])
    gray = apply("color_space_conversion", images, image_type="rgb", output_type="gray")
    assert_rounded(gray, [image @ LUMA[:, None] for image in images])
    rgb = apply("color_space_conversion", gray, image_type="gray", output_type="rgb")
    assert_same(rgb, [image.repeat(3, 2) for image in gray])


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32"])
@pytest.mark.parametrize("op", ["color_twist", "hsv", "brightness_contrast"])
def test_the_defaults_change_nothing(apply, op, dtype):
    images = mixed_batch(dtype=dtype)
    assert_same(apply(op, images), images)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_levels_follow_the_types(apply, dtype):
    images = Samples([noise(9, 11, 3, dtype=dtype)], dtype=dtype)
    values = values_of(images[0], dtype)
    white = np.iinfo(dtype).max if "int" in dtype else 1
    middle = (white + 1) / 2 if "int" in dtype else 0.5
    args = {"contrast": 0.6, "brightness": 0.9}
    exact, scale = 0.9 * (middle + 0.6 * (values - middle)), np.abs(values).max()
    shifted = {"brightness_shift": 0.125, **args}
    assert_rounded(apply("brightness_contrast", images, **shifted), [exact + white / 8], scale)
    got = apply("brightness_contrast", images, dtype="float32", **shifted)
    assert_rounded(got, [exact + 0.125], scale)
    exact = twisted(values, hue=10, middle=middle, **args)
    assert_rounded(apply("color_twist", images, hue=10, **args), [exact], scale)


def test_bytes_round_to_even_and_saturate(apply):
    levels = [np.uint8([0, 1, 3, 5, 255])]
    for factor, expected in [(0.5, [0, 0, 2, 2, 128]), (1e6, [0, *[255] * 4]), (-1e6, [0] * 5)]:
        assert_same(apply("brightness", levels, brightness=factor), [np.uint8(expected)])
    args = {"brightness": 1e6, "contrast": -1e6, "contrast_center": 1e19}
    assert_same(apply("brightness_contrast", levels, **args), [np.uint8([255] * 5)])


@pytest.mark.parametrize("factor", [0, 0.3, 1.7])
def test_single_adjustments_are_pillows(apply, factor):
    image = small_photo()

    def pillow(enhancer):
        return [np.asarray(enhancer(Image.fromarray(image)).enhance(factor))]

    mean = round((image @ LUMA).mean())
    assert_near(apply("brightness", [image], brightness=factor), pillow(ImageEnhance.Brightness), 1)
    assert_near(apply("saturation", [image], saturation=factor), pillow(ImageEnhance.Color), 1)
    got = apply("contrast", [image], contrast=factor, contrast_center=mean)
    assert_near(got, pillow(ImageEnhance.Contrast), 1)


def test_no_saturation_is_gray_and_a_third_of_a_turn_takes_red_to_green(apply):
    gray = apply("hsv", [COLORS], saturation=0)[0]
    assert (gray == gray[..., :1]).all()
    assert apply("hue", [np.uint8([[[200, 50, 50]]])], hue=120)[0].argmax() == 1


def test_bgr_is_rgb_reversed(apply):
    args = {"hue": 50, "saturation": 0.5}
    got = apply("color_twist", [COLORS[..., ::-1]], image_type="bgr", **args)
    assert_rounded(got, [twisted(COLORS, **args)[..., ::-1]])


def converted(image, source, target):
    """Through unclipped RGB."""
    offset = np.array([16, 128, 128])
    rgb = {
        "RGB": lambda: image.astype(float),
        "BGR": lambda: image[..., ::-1],
        "GRAY": lambda: image.repeat(3, -1),
        "YCbCr": lambda: (image - offset) @ np.linalg.inv(YCBCR / 255).T,
    }[source]()
    return {
        "RGB": rgb,
        "BGR": rgb[..., ::-1],
        "GRAY": rgb @ LUMA[:, None],
        "YCbCr": rgb @ YCBCR.T / 255 + offset,
    }[target]


@pytest.mark.parametrize("target", SPACES)
@pytest.mark.parametrize("source", SPACES)
def test_color_spaces(apply, source, target):
    images = mixed_batch((1 if source == "GRAY" else 3,))
    exact = [converted(image, source, target) for image in images]
    args = {"image_type": source, "output_type": target}
    got = apply("color_space_conversion", images, **args)
    assert_near(got, [values.clip(0, 255) for values in exact], 0.51)
    got = apply("color_space_conversion", [np.float32(image / 255) for image in images], **args)
    assert_near(got, [values / 255 for values in exact], 1e-5)


def test_gray_is_pillows_and_may_lack_its_channel_axis(apply):
    gray = np.asarray(Image.fromarray(COLORS).convert("L"))
    got = apply("color_space_conversion", [COLORS], image_type="rgb", output_type="gray")
    assert_near(got, [gray[..., None]], 1)
    got = apply("color_space_conversion", [gray], image_type="gray", output_type="bgr")
    assert got.layout == "HWC"
    assert_same(got, [np.dstack([gray] * 3)])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(apply, layout):
    assert_layout_is_immaterial(apply, "color_twist", layout, hue=30, contrast=1.2)
    assert_layout_is_immaterial(apply, "contrast", layout, contrast=1.2)
    args = {"image_type": "bgr", "output_type": "gray"}
    assert_layout_is_immaterial(apply, "color_space_conversion", layout, **args)


@pytest.mark.parametrize("op", ["brightness", "contrast", "brightness_contrast"])
@pytest.mark.parametrize("layout", ["", "ft"])
def test_levels_keep_the_layout_or_its_absence(apply, op, layout):
    assert apply(op, [noise(4, 5)], layout=layout).layout == layout


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_nan_and_infinity_stay_out_of_channels_in_which_they_have_no_weight(apply, dtype):
    image = np.array([[[np.nan, 1, 2], [3, np.inf, 4], [5, 6, -np.inf]]], dtype)
    for op in ("color_twist", "hsv", "hue", "saturation"):
        assert_same(apply(op, [image]), [image])
    assert_same(apply("color_twist", [image], brightness=2), [2 * image])
    assert_same(apply("brightness", [image], brightness=0), [np.zeros_like(image)])
    got = apply("color_space_conversion", [image], image_type="rgb", output_type="bgr")
    assert_same(got, [image[..., ::-1]])


def test_the_wrong_number_of_channels_is_refused(apply):
    with refuses("sample 1: the image has shape.*expected 3 channels"):
        apply("hsv", [noise(2, 2, 3), noise(2, 2, 4)])
    with refuses("layout 'HW', expected 3 channels"):
        apply("color_twist", [noise(2, 3)])
    with refuses("expected 1 channel"):
        apply("color_space_conversion", [noise(2, 2, 3)], image_type="gray", output_type="rgb")


@pytest.mark.parametrize("factor", [0.0, 0.3, 1.7])
def test_single_adjustments_are_torchvisions(apply, factor):
    """On floats, as torchvision truncates bytes both before and after blending them."""
    image = np.float32(COLORS / 255)
    mean = {"contrast_center": (COLORS @ LUMA).mean()}
    for op, args in [("brightness", {}), ("saturation", {}), ("contrast", mean)]:
        expected = 255 * torchvision(f"adjust_{op}", image, factor)
        assert_near(apply(op, [COLORS], **{op: factor}, **args), [expected], 0.55)
    got = apply("color_space_conversion", [COLORS], image_type="rgb", output_type="gray")
    assert_near(got, [torchvision("rgb_to_grayscale", COLORS)], 1)


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("hue", {"hue": 77.0}),
        ("hue", {"hue": -540.0}),
        ("saturation", {"saturation": 0.0}),
        ("saturation", {"saturation": 2.0}),
        ("hsv", {"hue": 200.0, "saturation": 0.5, "value": 1.4}),
        ("color_twist", {"hue": -18.0, "saturation": 1.4, "contrast": 1.4, "brightness": 0.6}),
        ("brightness_contrast", {"brightness": 1.2, "brightness_shift": -0.2, "contrast": 0.5}),
        ("contrast", {"contrast": 1.9, "contrast_center": 60.0}),
        *[
            ("color_space_conversion", {"image_type": source, "output_type": target})
            for source, target in itertools.permutations(SPACES, 2)
        ],
    ],
)
def test_all_are_dalis(apply, op, args):
    image = COLORS[..., 2:] if args.get("image_type") == "GRAY" else COLORS
    assert_near(apply(op, [image], **args), [dali(op, image, **args)], 1)
