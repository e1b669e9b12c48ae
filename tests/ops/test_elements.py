"""The element loops, through the operators that use them: every type, size and alignment."""

import itertools

import numpy as np
import pytest

import capi
from capi import Samples
from references import DTYPES, assert_same, from_bfloat16, noise, numpy_cast

# Packed one after another, these start at every offset, and end around pieces, groups and tiles.
SIZES = [*range(18), 1023, 1024, 1025, 4095, 4097, 0, 70_001]
TUNED = [("uint8", "uint8"), ("uint8", "float32"), ("float32", "float32")]


def check_map(apply, source, dtype, sizes):
    samples = Samples([noise(size, dtype=source) for size in sizes], dtype=source)
    factors = np.linspace(-0.5, 2.5, len(sizes), dtype="float32")
    got = apply("brightness", samples, brightness=Samples(factors), dtype=dtype)
    floats = [from_bfloat16(s) if source == "bfloat16" else s.astype("float32") for s in samples]
    assert got.dtype == dtype
    assert_same(got, [numpy_cast(s * f + 0, dtype) for s, f in zip(floats, factors, strict=True)])


@pytest.mark.parametrize(("source", "dtype"), [*TUNED, ("int16", "float16")])
def test_a_map_reaches_every_element(apply, source, dtype):
    check_map(apply, source, dtype, SIZES)


def test_a_map_takes_every_pair_of_types(apply):
    for source, dtype in itertools.product(DTYPES, DTYPES):
        check_map(apply, source, dtype, [3, 0, 1100])


@pytest.mark.parametrize(("source", "dtype"), TUNED)
def test_a_batch_that_fills_the_gpu_several_times(gpu, source, dtype):
    samples = [noise(size, dtype=source) for size in (5, 30_000_001, 9_000_003)]
    args = {"brightness": 0.7, "brightness_shift": 0.1, "dtype": dtype}
    got = capi.apply("brightness", samples, device="gpu", **args)
    assert_same(got, capi.apply("brightness", samples, **args))


def test_bytes_round_to_even_and_saturate(apply):
    levels = np.arange(256, dtype="uint8")
    for factor in (0.5, 1.5, -1, 1e6):
        expected = numpy_cast(levels.astype(float) * factor, "uint8")
        assert_same(apply("brightness", [levels], brightness=factor), [expected])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_generating_reaches_every_element(apply, dtype):
    clips = [noise(size, dtype="float32") for size in [*SIZES, 2_200_000]]
    got = apply("preemphasis_filter", clips, preemph_coeff=0.75, border="zero", dtype=dtype)
    exact = [np.append(clip[:1], clip[1:] - np.float32(0.75) * clip[:-1]) for clip in clips]
    assert_same(got, [numpy_cast(clip, dtype) for clip in exact])
