"""`noise.*`, `random.beta` and `random.choice` against NumPy's distributions."""

import numpy as np
import pytest

import capi
import feedline as fl
from capi import Samples
from distributions import assert_drawn_alike, assert_share
from feedline import fn
from references import assert_same, noise, numpy_cast, refuses
from seeds import RNG

COUNT = 60000


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32", "float64"])
def test_gaussian_noise_adds_the_draws_of_random_normal(apply, dtype):
    samples = [noise(n, 3, dtype=dtype) for n in (700, 0, 1)]
    args = {"mean": 3, "stddev": 40}
    added = apply("random.normal", samples, dtype="float64", **args)
    expected = [numpy_cast(x + y, dtype) for x, y in zip(samples, added, strict=True)]
    assert_same(apply("noise.gaussian", samples, **args), expected)


@pytest.mark.parametrize("mean", [0.05, 1, 9.9, 10, 14, 300, 1e7, 1e13])
def test_shot_noise_is_poissons(apply, mean):
    (got,) = apply("noise.shot", [np.full(COUNT, mean / 4)], factor=0.25)
    assert_drawn_alike(got * 4, RNG.poisson(mean, COUNT))
    assert abs(got.mean() * 4 - mean) < 4.5 * np.sqrt(mean / COUNT)
    assert got.var() * 16 == pytest.approx(mean, 4.5 * np.sqrt((2 + 1 / mean) / COUNT))


def test_shot_noise_on_unusual_values(apply):
    values = np.float32([-5, 0, np.inf, np.nan, -np.inf])
    assert_same(apply("noise.shot", [values]), [np.float32([0, 0, np.inf, np.nan, 0])])
    assert_same(apply("noise.shot", [values], factor=0), [values])
    (got,) = apply("noise.shot", [np.full(999, 250, "uint8")])
    assert {*got[got < 255] % 20} == {0}
    assert got.max() == 255


@pytest.mark.parametrize(
    ("dtype", "salt", "pepper"), [("uint8", 255, 0), ("int16", 32767, -32768), ("float32", 1, -1)]
)
@pytest.mark.parametrize("layout", ["", "HWC", "CHW"])
def test_salt_and_pepper_sets_whole_pixels(apply, dtype, salt, pepper, layout):
    image = np.full((3, 90, 70) if layout == "CHW" else (90, 70, 3), 9, dtype)
    (got,) = apply("noise.salt_and_pepper", [image], layout=layout, prob=0.4, salt_vs_pepper=0.25)
    planes = got if layout == "CHW" else got.transpose(2, 0, 1)
    assert (planes == planes[0]).all()
    for value, chance in (salt, 0.1), (pepper, 0.3), (9, 0.6):
        assert_share(planes[0] == value, chance)


def test_salt_and_pepper_for_each_element(apply):
    args = {"prob": 1, "salt_val": 2, "pepper_val": 3}
    (image,) = apply("noise.salt_and_pepper", [noise(90, 70, 3)], per_channel=True, **args)
    (gray,) = apply("noise.salt_and_pepper", [noise(4000, 2)], **args)
    for got in image, gray:
        assert {*got.flat} == {2, 3}
        assert_share(got[..., 0] == got[..., 1], 0.5)


@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (0.2, 0.2), (0.02, 3), (5, 0.7), (900, 400)])
def test_beta_is_numpys(alpha, beta):
    (got,) = capi.apply("random.beta", alpha=alpha, beta=beta, shape=COUNT, dtype="float64")
    assert_drawn_alike(got, RNG.beta(alpha, beta, COUNT))


def test_beta_with_extreme_parameters():
    (got,) = capi.apply("random.beta", alpha=3e-30, beta=1e-30, shape=4000)
    assert got.dtype == "float32"
    assert {*got} == {0, 1}
    assert_share(got, 0.75)
    assert capi.apply("random.beta", alpha=1e300, beta=1e300)[0] == 0.5
    with refuses("'beta' is 0, expected a positive number"):
        capi.apply("random.beta", beta=0)


@pytest.mark.parametrize("p", [None, (0, 0.7, 0, 0.3, 0), (1, 1, 2, 4, 8)])
@pytest.mark.parametrize("items", [np.int16(5), np.float32([7, 2.5, -1, 0, 9])], ids=np.ndim)
def test_choice_draws_each_item_by_its_weight(items, p):
    (got,) = capi.apply("random.choice", [items], shape=(100, 90), **({"p": p} if p else {}))
    assert (got.dtype, got.shape) == (items.dtype, (100, 90))
    weights = np.array(p or [1] * 5)
    for item, weight in zip(items if items.ndim else range(5), weights, strict=True):
        assert_share(got == item, weight / weights.sum())


def test_choice_draws_whole_rows_in_the_shape_of_another_input():
    rows = np.arange(12).reshape(4, 3)
    (got,) = capi.apply("random.choice", [rows], Samples([noise(5, 6)], "HW"))
    assert got.shape == (5, 6, 3)
    np.testing.assert_array_equal(got, rows[got[..., 0] // 3])
    assert len(np.unique(got)) == 12


def test_choice_takes_plain_python_values():
    pipe = fl.pipeline_def(batch_size=60)(lambda: (fn.random.choice(3), fn.random.choice([4, 7])))()
    assert [{*batch.as_array()} for batch in pipe.run()] == [{0, 1, 2}, {4, 7}]


@pytest.mark.parametrize(
    ("items", "args", "message"),
    [
        (np.int32(0), {}, "sample 0: there are 0 items"),
        (noise(0, 2), {}, "sample 0: there are 0 items"),
        (np.float32(3), {}, "float32 scalar, expected an integer"),
        (np.int32(3), {"p": (1, 1)}, "one for each of the 3 items"),
        (np.int32(2), {"p": (0, 0)}, "'p' adds up to 0"),
    ],
)
def test_choice_refuses_what_it_cannot_draw_from(items, args, message):
    with refuses(message):
        capi.apply("random.choice", [items], **args)
