"""`reductions.*` against NumPy."""

import itertools

import numpy as np
import pytest

import capi
from augment_support import values_of
from capi import Samples
from references import DTYPES, assert_near, assert_same, noise, numpy_cast, refuses

REFERENCES = {
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "mean_square": lambda x, *args, **more: np.mean(x * x, *args, **more),
    "rms": lambda x, *args, **more: np.sqrt(np.mean(x * x, *args, **more)),
}
SHAPES = [(1, 1, 1, 1), (2, 3, 1, 5), (37, 2, 41, 3), (1, 9001, 2, 1), (3, 1, 2, 700)]
ALL_AXES = [axes for count in range(5) for axes in itertools.combinations(range(4), count)]


@pytest.mark.parametrize("axes", ALL_AXES, ids=str)
def test_any_axes_give_numpys_values(apply, axes):
    samples = [noise(*shape, dtype="float64") for shape in SHAPES]
    keeps = len(axes) % 2 == 0
    for name, reference in REFERENCES.items():
        got = apply(f"reductions.{name}", samples, axes=axes, keep_dims=keeps)
        assert got.dtype == "float64"
        assert_near(got, [reference(x, axes, keepdims=keeps) for x in samples], 1e-9, share=1e-13)


@pytest.mark.parametrize("axes", ALL_AXES, ids=str)
def test_sums_do_not_depend_on_the_device(gpu, axes):
    samples = [noise(*shape, dtype="float64") ** 5 for shape in [*SHAPES, (5, 300, 211, 3)]]
    sums = [capi.apply("reductions.sum", samples, axes=axes, device=d) for d in ("cpu", "gpu")]
    assert_same(*sums)


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_type_gives_its_own_type_of_result(apply, dtype):
    samples = Samples([noise(50, 7, dtype=dtype)], dtype=dtype)
    exact = values_of(samples[0], dtype) if "float" in dtype else samples[0]
    real = "float64" if dtype == "float64" else "float32"
    for name in ("min", "max"):
        expected = numpy_cast(REFERENCES[name](exact, 0), dtype)
        assert_same(apply(f"reductions.{name}", samples, axes=0), [expected])
    mean, total = (apply(f"reductions.{name}", samples, axes=0) for name in ("mean", "sum"))
    assert mean.dtype == real
    assert_near(mean, [exact.mean(0, float)], share=1e-7)
    if "float" in dtype:
        assert total.dtype == real
        assert_near(total, [exact.sum(0)], share=1e-7)
    else:
        assert_same(total, [exact.sum(0)])


def test_a_narrow_dtype_is_rounded_once_and_saturates(apply):
    samples = [np.uint8([200, 200, 1])]
    assert_same(apply("reductions.sum", samples, dtype="uint8"), [np.uint8(255)])
    assert_same(apply("reductions.mean", samples, dtype="uint8"), [np.uint8(134)])
    many = [np.float32([2**24, *[1] * 1000])]
    assert_same(apply("reductions.sum", many), [np.float32(2**24 + 1000)])


def test_axes_may_be_named_and_the_others_keep_their_names(apply):
    image = noise(5, 6, 3)
    got = apply("reductions.max", [image], layout="HWC", axis_names="W")
    assert_same(got, [image.max(1)])
    assert got.layout == "HC"
    assert apply("reductions.max", [image], layout="HWC", axes=-1, keep_dims=True).layout == "HWC"
    assert_same(apply("reductions.max", [image]), [image.max()])
    assert_same(apply("reductions.max", [np.int8(-3)]), [np.int8(-3)])


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize("ddof", [0, 1])
def test_the_spread_is_about_the_given_mean(apply, keeps, ddof):
    samples = [noise(n, 4, 3) for n in (2, 500)]
    args = {"axes": (0, 2), "ddof": ddof}
    means = [x.mean((0, 2), keepdims=keeps) for x in samples]
    for name, reference in ("variance", np.var), ("std_dev", np.std):
        got = apply(f"reductions.{name}", samples, means, **args)
        assert_near(got, [reference(x, (0, 2), ddof=ddof) for x in samples], relative=1e-7)
    got = apply("reductions.variance", samples, [np.int32(9)] * 2, **args)
    expected = [((x - 9.0) ** 2).sum((0, 2)) / (3 * len(x) - ddof) for x in samples]
    assert_near(got, expected, relative=1e-7)


@pytest.mark.parametrize("name", REFERENCES)
def test_nan_is_passed_on(apply, name):
    rows = noise(3, 3000, dtype="float32")
    rows[0, 0] = rows[2, 2999] = np.nan
    (got,) = apply(f"reductions.{name}", [rows], axes=1)
    assert list(np.isnan(got)) == [True, False, True]


def test_empty_samples_are_as_in_numpy(apply):
    samples = [np.ones((2, 3), "float32"), np.ones((0, 3), "float32")]
    assert_near(apply("reductions.sum", samples, axes=0), [[2] * 3, [0] * 3])
    assert_near(apply("reductions.mean", samples, axes=0), [[1] * 3, [np.nan] * 3])
    assert_near(apply("reductions.min", samples, axes=1), [[1] * 2, []])
    with refuses("sample 1.*no element to choose"):
        apply("reductions.min", samples, axes=0)


def test_bad_calls_are_refused(apply):
    samples = [noise(2, 3)]
    with refuses("sample 0: the mean has shape"):
        apply("reductions.variance", samples, [noise(2)], axes=0)
    with refuses("'axes' holds 2, but there are 2 axes"):
        apply("reductions.sum", samples, axes=2)
    with refuses("'axes' cannot be combined with 'axis_names'"):
        apply("reductions.sum", samples, axes=0, axis_names="H")
