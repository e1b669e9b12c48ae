"""Inputs for the operators' tests, and what Pillow and NumPy make of them."""

import functools

import numpy as np
import pytest
from PIL import Image, ImageFilter

import capi
from seeds import RNG, seeded

DTYPES = capi.DTYPES[1:]
WIDTHS = ["uint8", "int16", "float32", "int64"]  # Enough for code that only moves elements.
AWKWARD = [(1, 1), (1, 5000), (5000, 1), (1001, 10), (1000, 10), (2, 3), (31, 17), (33, 129)]

PILLOW_FILTERS = {
    "nn": Image.Resampling.NEAREST,
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos3": Image.Resampling.LANCZOS,
}


def noise(*shape, dtype="uint8", rng=RNG):
    """Over the whole range of an integer type; floats lie within 300 of zero."""
    if "float" in dtype:
        return numpy_cast(rng.uniform(-300, 300, shape), dtype)
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return rng.integers(low, high, shape, dtype, endpoint=True)


@functools.cache
@seeded("photo")
def photo():
    """Smooth shading, hard edges, and areas of pure black and white."""
    blobs = Image.fromarray(noise(9, 12, 3)).resize((500, 375), Image.Resampling.BICUBIC)
    edges = np.asarray(blobs.filter(ImageFilter.GaussianBlur(3)), int) * 2 - 128
    return (edges + 60 * (edges[..., :1] > 100)).clip(0, 255).astype("uint8")


def pillow_resize(image, size, interp_type="linear", box=None):
    """`size` is (height, width). Channels go one by one unless they are RGB."""
    if image.ndim == 3 and (image.shape[2], image.dtype) != (3, "uint8"):
        planes = np.moveaxis(image, 2, 0)
        return np.dstack([pillow_resize(plane, size, interp_type, box) for plane in planes])
    size = (int(size[1]), int(size[0]))
    return np.asarray(Image.fromarray(image).resize(size, PILLOW_FILTERS[interp_type], box))


def from_bfloat16(bits):
    return (bits.astype("uint32") << 16).view("float32")


@np.errstate(over="ignore", invalid="ignore")
def numpy_cast(values, dtype):
    """Rounds once and saturates. A long double holds the values of every type exactly."""
    exact = np.asarray(values, np.longdouble)
    if dtype == "bool":
        return exact != 0
    if "int" in dtype:
        low, high = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
        return np.rint(np.nan_to_num(exact)).clip(low, high).astype(dtype)
    digits, least = {"float16": (11, -24), "bfloat16": (8, -133)}.get(dtype, (64, -2000))
    step = np.maximum(np.frexp(exact)[1] - digits, least)
    rounded = np.ldexp(np.rint(np.ldexp(exact, -step)), step)
    if dtype == "bfloat16":
        return (rounded.astype("float32").view("uint32") >> 16).astype("uint16")
    return rounded.astype(dtype)


def assert_same(got, expected):
    """Sample by sample: the shape, the type and every value."""
    assert len(got) == len(expected)
    for i, (a, b) in enumerate(zip(got, expected, strict=True)):
        np.testing.assert_array_equal(a, b, f"sample {i}", strict=True)


def assert_near(got, expected, levels=0, *, share=0, relative=0):
    """Sample by sample: the shape, and every value but for an error.

    That is `levels`, plus a `share` of the sample's finite peak, plus `relative` times the value.
    """
    for i, (a, b) in enumerate(zip(got, expected, strict=True)):
        a, b = np.asarray(a, float), np.asarray(b, float)
        error = levels + share * np.abs(b[np.isfinite(b)]).max(initial=0)
        np.testing.assert_allclose(a, b, relative, error, err_msg=f"sample {i}", strict=True)


def refuses(message):
    return pytest.raises(capi.Error, match=message)
