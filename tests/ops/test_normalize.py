"""`normalize` against NumPy in double precision."""

import itertools

import numpy as np
import pytest

from capi import Samples
from references import DTYPES, assert_near, assert_same, from_bfloat16, noise, numpy_cast, refuses


def normalized(sample, axes=None, mean=None, stddev=None, ddof=0, epsilon=0, scale=1, shift=0):
    x = sample.astype(float)
    if x.size == 0:
        return x
    x = x - (x.mean(axes, keepdims=True) if mean is None else mean)
    squares = (x**2).sum(axes, keepdims=True)
    variance = squares / (x.size / squares.size - ddof) if stddev is None else np.square(stddev)
    divisor = np.sqrt(variance + epsilon)
    return x * scale / np.where(divisor == 0, np.inf, divisor) + shift


def assert_float32s(got, exact):
    assert got.dtype == "float32"
    rounded = [sample.astype("float32") for sample in exact]
    assert_near(got, rounded, 1e-10, relative=2 * np.finfo("float32").eps)


@pytest.mark.parametrize(
    "axes", [a for n in (1, 2, 3) for a in itertools.combinations(range(3), n)]
)
def test_every_choice_of_axes(apply, axes):
    shapes = [(301, 257, 3), (1, 1, 1), (0, 4, 3), (2, 80, 333), (5000, 1, 2), (1, 7, 1)]
    samples = [noise(*shape, dtype="float32") for shape in shapes]
    assert_float32s(apply("normalize", samples, axes=axes), [normalized(s, axes) for s in samples])


def test_alternating_axes_and_scalars(apply):
    sample = noise(2, 3, 4, 2, 3, 2, 5, 2)
    for axes in [(0, 2, 4, 6), (1, 3, 5, 7)]:
        assert_float32s(apply("normalize", [sample], axes=axes), [normalized(sample, axes)])
    assert_same(apply("normalize", [5.0], mean=1, stddev=2), [np.float32(2)])


def moments_in_the_fixed_order(members, most_lanes):
    """A group's mean and sum of squared distances, by the rule in core/ops/tensor/normalize.h."""
    depth = min(-(-len(members) // 8), most_lanes)
    part_size = max(32 * depth, -(-len(members) // 64))
    count = mean = spread = 0.0
    for start in range(0, len(members), part_size):
        part = members[start : start + part_size] - members[0]
        dealt = np.append(part, np.zeros(-len(part) % depth)).reshape(-1, depth)
        lanes = np.cumsum([dealt, dealt * dealt], axis=1)[:, -1]
        while (left := lanes.shape[1]) > 1:
            lanes, upper = np.split(lanes, [(left + 1) // 2], axis=1)
            lanes[:, : left // 2] += upper
        linear, square = lanes[:, 0]
        distance = members[0] + linear / len(part) - mean
        share = len(part) / (count + len(part))
        spread += square - linear * (linear / len(part)) + distance * (count * share) * distance
        mean, count = mean + distance * share, count + len(part)
    return mean, spread


@pytest.mark.parametrize("shape", [(20011, 3), (3, 20011), (700, 40), (5, 2), (1, 600_001)])
@pytest.mark.parametrize("axis", [0, 1])
def test_both_devices_sum_in_one_order(apply, shape, axis):
    sample = noise(*shape, dtype="float64")
    (got,) = apply("normalize", [sample], axes=axis, dtype="float64")
    groups, got = (np.moveaxis(array, axis, 1) for array in (sample, got))
    most_lanes = 256 // (min(len(groups), 32) if axis == 0 else 1)
    for g in {0, len(groups) // 2, len(groups) - 1}:
        mean, spread = moments_in_the_fixed_order(groups[g], most_lanes)
        factor = 1 / np.sqrt(spread / len(groups[g])) if spread else 0
        np.testing.assert_array_equal(got[g], (groups[g] - mean) * factor)


def test_a_large_mean_does_not_cancel(apply):
    sample = 1e9 + noise(1_000_000, dtype="float64") / 300
    (got,) = apply("normalize", [sample], dtype="float64")
    np.testing.assert_allclose(got, normalized(sample - 1e9), 0, 1e-6)


@pytest.mark.parametrize(
    "args",
    [
        {"ddof": 1},
        {"epsilon": 5000, "scale": 3, "shift": -2},
        {"mean": 100},
        {"stddev": 7},
        {"mean": 100, "stddev": 2, "epsilon": 5},
        {"stddev": 0, "shift": 4},
    ],
)
def test_arguments(apply, args):
    samples = [noise(20, 30), np.full((3, 3), 100, "uint8")]
    assert_float32s(apply("normalize", samples, **args), [normalized(s, **args) for s in samples])


def test_given_statistics_decide_the_axes(apply):
    image, mean = noise(3, 20, 3), np.array([10.0, 20, 30])
    planar, rows = mean.reshape(3, 1, 1), noise(20, 1) + 1.0
    for args, expected in [
        ({"mean": mean}, normalized(image, (0, 1), mean)),
        ({"mean": mean, "layout": "CHW"}, normalized(image, (1, 2), planar)),
        ({"mean": mean, "axes": (1, 2)}, normalized(image, (1, 2), planar)),
        ({"mean": Samples([planar])}, normalized(image, (1, 2), planar)),
        ({"mean": Samples([planar]), "axes": 2}, normalized(image, 2, planar)),
        ({"mean": mean, "stddev": Samples([rows])}, normalized(image, None, mean, rows)),
    ]:
        assert_float32s(apply("normalize", [image], **args), [expected])
    with refuses("'mean' has 2 values"):
        apply("normalize", [image], mean=(1, 2))
    with refuses(r"sample 0: argument 'mean' has the shape \(3, 1, 1\)"):
        apply("normalize", [image], mean=Samples([planar]), axes=0)


def test_across_the_batch(apply):
    samples = [noise(n, 3) // (i + 1) for i, n in enumerate((9000, 0, 1, 50))]
    expected = np.split(normalized(np.concatenate(samples), 0, ddof=1), [9000, 9000, 9001])
    got = apply("normalize", samples, layout="TC", axis_names="T", batch=True, ddof=1)
    assert_float32s(got, expected)
    with refuses(r"sample 1: with 'batch', its statistics have the shape \(1, 2\)"):
        apply("normalize", [noise(2, 3), noise(2, 2)], axes=0, batch=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_in_and_out(apply, dtype):
    sample = noise(300, dtype=dtype)
    numbers = from_bfloat16(sample) if dtype == "bfloat16" else sample
    assert_float32s(apply("normalize", Samples([sample], dtype=dtype)), [normalized(numbers)])
    levels = noise(300)
    got = apply("normalize", [levels], mean=100, stddev=2, scale=5, shift=1, dtype=dtype)
    assert_same(got, [numpy_cast((levels - 100.0) * 2.5 + 1, dtype)])


def test_nan_stays_in_its_group(apply):
    (got,) = apply("normalize", [np.float32([[1, 3], [1, np.nan]])], axes=1)
    assert_same([got], [np.float32([[-1, 1], [np.nan, np.nan]])])
