"""`zeros`, `ones`, `full`, their `_like` forms, `cast_like` and `lookup_table` against NumPy."""

import numpy as np
import pytest

from capi import Samples
from references import DTYPES, WIDTHS, assert_same, noise, numpy_cast, refuses

SHAPES = [(3, 5), (0, 2), (1, 1), (70, 129)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "value"), [("zeros", 0), ("ones", 1)])
def test_zeros_and_ones(apply, name, value, dtype):
    expected = [numpy_cast(np.full(shape, value), dtype) for shape in SHAPES]
    shaped = apply(name, shape=Samples(SHAPES), dtype=dtype)
    models = Samples([noise(*shape, dtype=dtype) for shape in SHAPES], "HW", dtype)
    like = apply(f"{name}_like", models)
    assert (shaped.dtype, like.dtype, like.layout) == (dtype, dtype, "HW")
    assert_same(shaped, expected)
    assert_same(like, expected)


def test_the_default_is_an_int32_scalar(apply):
    assert_same(apply("ones"), [np.int32(1)])


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("small", [(), (1,), (37,), (9, 1), (40, 1, 37), (40, 9, 1), (40, 9, 37)])
def test_full_broadcasts_as_numpy_does(apply, dtype, small):
    values = [noise(*small, dtype=dtype) for _ in range(3)]
    expected = [np.full((40, 9, 37), value) for value in values]
    assert_same(apply("full", values, shape=(40, 9, 37)), expected)
    assert_same(apply("full_like", expected[::-1], values), expected)
    assert_same(apply("full", values), values)


def test_full_like_converts_as_cast_does(apply):
    got = apply("full_like", Samples([noise(2, 3)], "WC"), [np.float32([2.5, -1, 300])])
    assert_same(got, [np.uint8([[2, 0, 255]] * 2)])
    assert got.layout == "WC"


def test_a_value_that_does_not_broadcast_is_refused(apply):
    with refuses("sample 1: the fill value has shape .* does not broadcast"):
        apply("full", [noise(3), noise(2)], shape=(2, 3))
    with refuses("does not broadcast"):
        apply("full", [noise(4, 3)], shape=(1, 3))


@pytest.mark.parametrize("dtype", DTYPES)
def test_cast_like_takes_only_the_type_of_its_second_input(apply, dtype):
    data = noise(9, 4, dtype="float32")
    got = apply("cast_like", Samples([data], "WC"), Samples([noise(2, dtype=dtype)], dtype=dtype))
    assert (got.dtype, got.layout) == (dtype, "WC")
    assert_same(got, [numpy_cast(data, dtype)])


@pytest.mark.parametrize("source", ["uint8", "int8", "uint16", "int32", "int64", "uint64"])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_lookup_table_is_a_dictionary_with_a_default(apply, source, dtype):
    keys, values = [0, 2, 3, 65535, 127, 3], [9, 8, 7, 6, 5, 4]
    table = dict(zip(keys, values, strict=True))
    near = numpy_cast([-1, *range(5), 126, 127, 128, 65534, 65535, 65536, 2**32 + 2], source)
    samples = [near, noise(3001, dtype=source), near[:0]]
    got = apply("lookup_table", samples, keys=keys, values=values, default_value=77, dtype=dtype)
    assert_same(got, [np.array([table.get(k, 77) for k in x.tolist()], dtype) for x in samples])


def test_lookup_table_without_keys_or_with_bad_ones(apply):
    assert_same(apply("lookup_table", [noise(4)]), [np.zeros(4, "float32")])
    with refuses("one for each of the 2 'keys'"):
        apply("lookup_table", [noise(4)], keys=(1, 2), values=1)
    with refuses("float32, expected integers"):
        apply("lookup_table", [noise(4, dtype="float32")])
