"""`gaussian_blur` against SciPy, torchvision and DALI."""

import numpy as np
import pytest
from scipy import ndimage

from augment_support import (
    LAYOUTS,
    assert_layout_is_immaterial,
    assert_rounded,
    dali,
    mixed_batch,
    torchvision,
    values_of,
)
from capi import Samples
from references import DTYPES, assert_near, assert_same, noise, refuses


def scipy_blur(image, sigma, radius):
    args = {"radius": radius, "mode": "mirror", "axes": (0, 1)}
    return ndimage.gaussian_filter(image.astype(float), sigma, **args)


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize(
    ("args", "sigma", "radius"),
    [
        ({"sigma": 1.1}, 1.1, 4),
        ({"window_size": 7}, 1.4, 3),
        ({"sigma": 0.1, "window_size": 23}, 0.1, 11),
        ({"sigma": (3, 0), "window_size": (0, 3)}, (3, 0.8), (9, 1)),
        ({"sigma": 15}, 15, 45),
    ],
)
def test_it_is_scipys(apply, args, sigma, radius, channels):
    images = mixed_batch(channels)
    got = apply("gaussian_blur", images, **args)
    assert_rounded(got, [scipy_blur(image, sigma, radius) for image in images])


def test_long_rows_and_arguments_per_sample(apply):
    """The GPU keeps rows of up to 1536 values in shared memory, and longer ones elsewhere."""
    images = [noise(*size, 3) for size in [(20, 512), (19, 513), (3, 900), (41, 700), (9, 9)]]
    sigmas = [0.5, 1.0, 2.0, 1.0, 4.0]
    got = apply("gaussian_blur", images, sigma=Samples(sigmas), window_size=9)
    assert_rounded(got, [scipy_blur(*pair, 4) for pair in zip(images, sigmas, strict=True)])


def test_the_widest_window_on_tiny_images(apply):
    images = [noise(1, 1, 3), noise(2, 2, 3), noise(5, 12, 3)]
    got = apply("gaussian_blur", images, sigma=1000, window_size=8191)
    assert_near(got, [scipy_blur(image, 1000, 4095) for image in images], 0.51)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_any_type(apply, dtype):
    images = Samples([noise(13, 17, 2, dtype=dtype)], dtype=dtype)
    values = values_of(images[0], dtype)
    exact, scale = [scipy_blur(values, 1, 3)], np.abs(values).max()
    assert_rounded(apply("gaussian_blur", images, sigma=1), exact, scale)
    assert_rounded(apply("gaussian_blur", images, sigma=1, dtype="float32"), exact, scale)


@pytest.mark.parametrize("args", [{"window_size": 1}, {"sigma": 0}, {"sigma": 1e-300}])
def test_the_narrowest_windows_change_nothing(apply, args):
    images = mixed_batch()
    assert_same(apply("gaussian_blur", images, **args), images)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(apply, layout):
    assert_layout_is_immaterial(apply, "gaussian_blur", layout, sigma=(1, 2))


def test_an_even_or_missing_window_is_refused(apply):
    with refuses("'window_size' is 4, expected an odd number"):
        apply("gaussian_blur", [noise(4, 4)], window_size=(3, 4))
    with refuses("'sigma', 'window_size' or both"):
        apply("gaussian_blur", [noise(4, 4)])


def test_it_is_torchvisions(apply):
    image = noise(40, 57, 3)
    got = apply("gaussian_blur", [image], window_size=(23, 5), sigma=(2, 0.7))
    assert_near(got, [torchvision("gaussian_blur", image, [5, 23], [0.7, 2.0])], 1)
    got = apply("gaussian_blur", [image], window_size=9)
    assert_near(got, [torchvision("gaussian_blur", image, [9, 9])], 1)


@pytest.mark.parametrize("args", [{"sigma": (1.2, 30.0)}, {"window_size": (3, 11)}])
def test_it_is_dalis(apply, args):
    image = noise(40, 57, 3)
    assert_near(apply("gaussian_blur", [image], **args), [dali("gaussian_blur", image, **args)], 1)
