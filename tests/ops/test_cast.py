"""`cast` between every pair of types."""

import numpy as np
import pytest

from capi import Samples
from references import DTYPES, assert_same, from_bfloat16, noise, numpy_cast

POWERS = [2**bits + step for bits in (7, 8, 15, 16, 24, 31, 32, 53, 63, 64) for step in (-1, 0, 1)]
# The last are just past a tie of a narrow float, and come out wrong if rounded twice.
INTEGERS = [0, 1, 2, 100, 65504, 65519, 65520, *POWERS, 2**30 + 2**22 + 1, 2**62 + 2**38 + 1]
FRACTIONS = [0.4, 0.5, 1.5, 2.5, 127.5, 254.5, 255.5, 1e-7, 1e-40, 1e-300, 1e30, 1e300, np.inf]
FRACTIONS += [1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40]


def edge_values(dtype):
    values = np.array([*map(str, INTEGERS + FRACTIONS), "nan"], np.longdouble)
    return numpy_cast(np.concatenate([values, -values]), dtype)


@pytest.mark.parametrize("source", DTYPES)
def test_every_pair_rounds_and_saturates(apply, source):
    def numbers(arrays, dtype):
        return [from_bfloat16(array) if dtype == "bfloat16" else array for array in arrays]

    samples = Samples([edge_values(source), noise(300, dtype=source)], dtype=source)
    for dtype in DTYPES:
        expected = [numpy_cast(sample, dtype) for sample in numbers(samples, source)]
        assert_same(numbers(apply("cast", samples, dtype=dtype), dtype), numbers(expected, dtype))


def test_literal_values(apply):
    values = np.float32([-1, 0.5, 1.5, 2.5, 254.6, 1e9, np.nan])
    assert apply("cast", [values], dtype="uint8")[0].tolist() == [0, 0, 2, 2, 255, 255, 0]


@pytest.mark.parametrize("shapes", [[(), ()], [(0, 3), (1, 1), (2100, 2001), (5, 0), (3, 7)]])
def test_shapes_are_kept(apply, shapes):
    samples = [noise(*shape) for shape in shapes]
    got = apply("cast", samples, dtype="float32")
    assert_same(got, [sample.astype("f4") for sample in samples])
