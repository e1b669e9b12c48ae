"""Pillow's colour operations and `color_jitter`, against Pillow and torchvision."""

import collections
import itertools

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import capi
from augment_support import LAYOUTS, assert_layout_is_immaterial
from capi import Samples
from photo_support import named, replayed, varied_images
from references import assert_same, noise, photo, refuses

FACTORS = (0, 0.1, 0.55, 1, 1.3, 1.9, 40)
OPERATORS = {
    "autocontrast": ("AutoContrast", None, [0]),
    "equalize": ("Equalize", None, [0]),
    "experimental.equalize": ("Equalize", None, [0]),
    "invert": ("Invert", None, [0]),
    "posterize": ("Posterize", "bits", range(9)),
    "solarize": ("Solarize", "threshold", (-5, 0, 1, 127.5, 128, 255, 256, 1e30)),
    "sharpness": ("Sharpness", "factor", (*FACTORS, -0.8)),
    "adjust_brightness": ("Brightness", "factor", FACTORS),
    "adjust_contrast": ("Contrast", "factor", FACTORS),
    "adjust_saturation": ("Color", "factor", FACTORS),
    "adjust_hue": ("Hue", "factor", (-0.5, -0.13, -0.001, 0, 0.02, 1 / 3, 0.5)),
}
JITTER = {"brightness": 0.4, "contrast": 0.4, "saturation": 0.2, "hue": 0.1}


def assert_as_pillow(apply, op, images):
    """Every image with every value, in one batch."""
    kind, argument, values = OPERATORS[op]
    images, values = zip(*itertools.product(images, values), strict=True)
    got = apply(op, images, **({argument: Samples(map(float, values))} if argument else {}))
    assert_same(got, [replayed(a, [(kind, v)]) for a, v in zip(images, values, strict=True)])


@pytest.mark.parametrize("gray", [False, True], ids=["rgb", "gray"])
@pytest.mark.parametrize("op", OPERATORS)
def test_the_bytes_are_pillows(apply, op, gray):
    assert_as_pillow(apply, op, varied_images(gray))


@pytest.mark.parametrize("op", OPERATORS)
def test_the_bytes_of_real_photos_are_pillows(apply, op, data_folder):
    paths = sorted((data_folder / "photos").rglob("*.[jJ][pP]*[gG]"))[:3]
    assert_as_pillow(apply, op, [np.asarray(Image.open(path).convert("RGB")) for path in paths])


def test_hue_is_pillows_for_a_million_colours(apply):
    colours = noise(1000, 1000, 3)
    colours[:300] = colours[:300] // 16 + colours[:300, :, :1] // 2  # Dull ones often tie.
    assert_same(apply("adjust_hue", [colours], factor=0.21), [replayed(colours, [("Hue", 0.21)])])


def test_autocontrast_is_pillows_for_every_width_of_range(apply):
    ramps = [np.arange(low, high, dtype="uint8")[None] for high in range(9, 257) for low in (0, 7)]
    assert_as_pillow(apply, "autocontrast", ramps)


@pytest.mark.parametrize("op", ["autocontrast", "equalize"])
def test_a_histogram_counts_all_of_a_large_image(apply, op):
    image = np.tile(photo() // 2 + 20, (4, 3, 1))
    image[0, 0], image[-1, -1] = 3, 250
    assert_as_pillow(apply, op, [image, image[:9, :9].copy()])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("op", ["adjust_contrast", "adjust_hue", "sharpness"])
def test_each_frame_is_an_image_in_any_layout(apply, op, layout):
    assert_layout_is_immaterial(apply, op, layout, factor=0.4)


def test_equalize_takes_any_channels_and_gray_frames(apply):
    planes = noise(5, 30, 40) // np.arange(1, 6, dtype="uint8")[:, None, None]
    expected = np.stack([replayed(plane, [("Equalize",)]) for plane in planes])
    for layout in ("FHW", "CHW"):
        assert_same(apply("equalize", [planes], layout=layout), [expected])
    assert_same(apply("equalize", [np.dstack(planes)]), [np.dstack(expected)])


def test_more_frames_than_one_grid_has_rows(apply):
    clip = np.tile(noise(7, 2, 2, 1), (9500, 1, 1, 1))
    expected = np.stack([replayed(frame[..., 0], [("AutoContrast",)]) for frame in clip[:7]])
    assert_same(apply("autocontrast", [clip]), [np.tile(expected[..., None], (9500, 1, 1, 1))])


def test_other_types_and_channels_are_refused(apply):
    with refuses("type float32, expected uint8") as refusal:
        apply("invert", [noise(4, 4, 3, dtype="float32")])
    assert refusal.value.status == capi.WRONG_TYPE
    with refuses(r"sample 1.*\(4, 5, 4\).*expected 1 or 3 channels"):
        apply("invert", [noise(4, 4, 3), noise(4, 5, 4)])


@pytest.mark.parametrize("gray", [False, True], ids=["rgb", "gray"])
def test_jitter_is_its_draws_applied_by_pillow(apply, gray):
    images = varied_images(gray) * 8
    chances = {"probability": 0.8, "grayscale_probability": 0.3}
    got, draws = apply("color_jitter", images, return_draws=True, **JITTER, **chances)
    assert_same(got, [replayed(a, named(rows)) for a, rows in zip(images, draws, strict=True)])


def jitter_draws(count, **args):
    images = [np.zeros((0, 0, 3), "uint8")] * count
    return [*map(named, capi.apply("color_jitter", images, return_draws=True, seed=1, **args)[1])]


def test_jitter_draws_all_orders_and_factors_evenly():
    draws = jitter_draws(2400, brightness=1.5, contrast=(0.2, 0.7), saturation=0.2, hue=0.1)
    orders = collections.Counter(tuple(kind for kind, *_ in each) for each in draws)
    assert len(orders) == 24
    assert stats.chisquare(list(orders.values())).pvalue > 1e-3
    ranges = {
        "Brightness": (0, 2.5),
        "Contrast": (0.2, 0.7),
        "Color": (0.8, 1.2),
        "Hue": (-0.1, 0.1),
    }
    for name, (low, high) in ranges.items():
        factors = [value for each in draws for kind, value, _ in each if kind == name]
        assert low <= min(factors) < max(factors) <= high
        assert stats.kstest(factors, stats.uniform(low, high - low).cdf).pvalue > 1e-3


def test_jitter_and_gray_have_independent_chances():
    draws = jitter_draws(2000, hue=0.1, probability=0.8, grayscale_probability=0.3)
    seen = collections.Counter(tuple(kind for kind, *_ in each) for each in draws)
    shares = {(): 0.14, ("Hue",): 0.56, ("Color",): 0.06, ("Hue", "Color"): 0.24}
    assert stats.chisquare([seen[k] for k in shares], [2000 * p for p in shares.values()])[1] > 1e-3
    assert {value for each in draws for kind, value, _ in each if kind == "Color"} == {0}


def test_jitter_leaves_out_what_has_no_range(apply):
    assert {kind for each in jitter_draws(9, contrast=0.1, hue=0) for kind, *_ in each} == {
        "Contrast"
    }
    assert_same(apply("color_jitter", [photo()]), [photo()])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"hue": -0.1}, "'hue' is -0.1, expected a distance"),
        ({"contrast": (2, 1)}, "lower end first"),
    ],
)
def test_jitter_refuses_bad_ranges(args, message):
    with refuses(message):
        jitter_draws(1, **args)


def test_jitter_gives_torchvisions_bytes(apply):
    functional = pytest.importorskip("torchvision.transforms.v2.functional")

    def operation(image, kind, value, *_, **__):
        name = "saturation" if kind == "Color" else kind.lower()
        return getattr(functional, f"adjust_{name}")(image, value)

    images = varied_images() * 4
    got, draws = apply("color_jitter", images, return_draws=True, **JITTER)
    pairs = zip(images, map(named, draws), strict=True)
    assert_same(got, [replayed(*pair, operation=operation) for pair in pairs])
