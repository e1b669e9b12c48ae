"""The operators `math.*` against NumPy."""

import itertools

import numpy as np
import pytest

from capi import Graph, Samples
from references import DTYPES, assert_same, from_bfloat16, noise, numpy_cast, refuses

NUMPY_TYPES = [dtype for dtype in DTYPES if dtype != "bfloat16"]
SPECIAL = [0, -0.0, 1, -1, 2, -2, 3, 7, -7, 0.1, -2.5, 1e-40, 1e30, np.inf, -np.inf, np.nan]

COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
ANY_TYPE = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum, **COMPARISONS}
NUMBERS = {"sub": np.subtract, "floor_div": np.floor_divide, "mod": np.remainder}
BITS = {"bit_and": np.bitwise_and, "bit_or": np.bitwise_or, "bit_xor": np.bitwise_xor}
SHIFTS = {"shift_left": np.left_shift, "shift_right": np.right_shift}
EXACT_FLOATS = {"fabs": np.fabs, "floor": np.floor, "ceil": np.ceil, "sqrt": np.sqrt}
EXACT_FLOATS["rsqrt"] = lambda x: 1 / np.sqrt(x)
ROUNDED = "cbrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def edges(dtype):
    """The ends of an integer type, or a float's infinities, with ordinary values."""
    return np.concatenate([numpy_cast(SPECIAL, dtype), noise(20, dtype=dtype)])


def promoted(a, b):
    """DALI's table."""
    a, b = sorted([np.dtype(a), np.dtype(b)], key=lambda t: ("buif".index(t.kind), t.itemsize))
    if (a.kind, b.kind) == ("u", "i") and b.itemsize <= a.itemsize:
        return np.dtype(f"i{min(2 * a.itemsize, 8)}")
    return b


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
def test_exact_functions_on_every_pair_of_edge_values(apply, dtype):
    a, b = edges(dtype)[:, None], edges(dtype)
    functions = ANY_TYPE | ({} if dtype == "bool" else NUMBERS)
    functions |= {"div": np.divide} if "float" in dtype else BITS
    functions |= SHIFTS if "int" in dtype else {}
    for name, function in functions.items():
        assert_same(apply(f"math.{name}", [a], [b]), [function(a, b)])
    if "float" not in dtype:
        assert_same(apply("math.bit_not", [b]), [~b])
    assert_same(apply("math.abs", [b]), [np.abs(b)])
    assert_same(apply("math.clamp", [a[..., None]], [a], [b]), [np.clip(a[..., None], a, b)])
    if dtype != "bool":
        assert_same(apply("math.neg", [b]), [-b])


@pytest.mark.parametrize("left", NUMPY_TYPES)
def test_promotion(apply, left):
    for right in NUMPY_TYPES:
        a, b, common = edges(left)[:, None], edges(right), promoted(left, right)
        working = "float32" if common == "float16" else common
        x, y = a.astype(working), b.astype(working)
        assert_same(apply("math.mul", [a], [b]), [(x * y).astype(common)])
        less = x < y if common.kind == "f" else a.astype(object) < b.astype(object)
        assert_same(apply("math.lt", [a], [b]), [less])


def test_literal_values(apply):
    def one(name, *operands):
        (got,) = apply(f"math.{name}", *([operand] for operand in operands))
        return got.dtype.name, got.tolist()

    least = -(2**31)
    assert one("floor_div", np.int32([-7, 7, 7, least]), np.int32([2, -2, 0, -1])) == (
        "int32",
        [-4, -4, 0, least],
    )
    assert one("floor_div", np.float64(1), np.float64(0.1)) == ("float64", 9)
    assert one("div", np.int64(7), np.uint8(2)) == ("float32", 3.5)
    assert one("add", np.uint8(200), np.uint8(100)) == ("uint8", 44)
    assert one("add", np.uint8(200), np.int32(100)) == ("int32", 300)
    assert one("pow", np.int8([2, 1, -1, -1, 0]), np.int8([-1, -3, -3, -2, -1]))[1] == [
        0,
        1,
        -1,
        1,
        0,
    ]
    assert one("fpow", np.int8(2), np.int8(-1)) == ("float32", 0.5)
    assert one("sqrt", np.uint8(9)) == ("float32", 3)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if "int" in dtype])
def test_integer_powers_wrap(apply, dtype):
    base, exponent = edges(dtype)[:, None], np.array([0, 1, 2, 3, 13, 64, 127], dtype)
    assert_same(apply("math.pow", [base], [exponent]), [base**exponent])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_functions(apply, dtype):
    x = np.concatenate([edges(dtype), noise(999, dtype=dtype) / 300, noise(999, dtype=dtype) / 9])
    for name, function in EXACT_FLOATS.items():
        assert_same(apply(f"math.{name}", [x]), [function(x)])
    pair = [x[:300, None], x[:300]]
    for name, operands in [*((n, [x]) for n in ROUNDED.split()), ("pow", pair), ("atan2", pair)]:
        (got,) = apply(f"math.{name}", *([operand] for operand in operands))
        function = getattr(np, {"pow": "power"}.get(name, name.replace("a", "arc", name[0] == "a")))
        exact = function(*(operand.astype(np.longdouble) for operand in operands)).astype(dtype)
        limits = np.finfo(dtype)
        np.testing.assert_allclose(got, exact, 4 * limits.eps, limits.tiny, True, name, strict=True)


def test_bfloat16_is_computed_as_float32(apply):
    a, b = (Samples([noise(500, dtype="bfloat16")], dtype="bfloat16") for _ in range(2))
    got = apply("math.mul", a, b)
    assert got.dtype == "bfloat16"
    assert_same(got, [numpy_cast(from_bfloat16(a[0]) * from_bfloat16(b[0]), "bfloat16")])
    assert apply("math.add", a, [np.float16(1)]).dtype == "float32"


def test_every_way_to_broadcast(apply):
    full = (3, 7, 2, 5, 13)
    shapes = list(itertools.product(*((1, extent) for extent in full)))
    pairs = list(itertools.product(shapes, shapes))[::3]
    a, b = ([noise(*pair[side], dtype="int16") for pair in pairs] for side in (0, 1))
    assert_same(apply("math.sub", a, b), [x - y for x, y in zip(a, b, strict=True)])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([(301, 500, 3), (0, 4, 3), (1, 1, 1)], [(3,), (1,), (0,)]),
        ([(301, 500, 3), (2, 2, 7)], [(301, 500, 1), (2, 1, 7)]),
        ([(2, 3, 2, 3, 2, 3, 2, 3)] * 2, [(2, 1, 2, 1, 2, 1, 2, 1), (1, 3, 1, 3, 1, 3, 1, 3)]),
        ([(), ()], [(5000,), (0,)]),
        ([(0,), (0,)], [(0,), (1,)]),
    ],
)
def test_ragged_batches(apply, left, right):
    a, b = [noise(*s) for s in left], [noise(*s, dtype="float32") for s in right]
    assert_same(apply("math.sub", a, b), [x - y for x, y in zip(a, b, strict=True)])


def test_a_host_scalar_follows_the_data_and_is_not_uploaded(device):
    samples, factors = [noise(n) for n in (3000, 0, 7)], list(np.float32([2, 3, 4]))
    graph = Graph(batch_size=3)
    data = graph.add("external_source", name="data", device=device)
    half = graph.add("constant", fdata=0.5, shape=())
    each = graph.add("external_source", name="factors")
    pipeline = graph.build(graph.add("math.sub", half, data), graph.add("math.mul", data, each))
    pipeline.feed("data", samples)
    pipeline.feed("factors", factors)
    differences, products = pipeline.run()
    assert differences.device == products.device == device
    assert_same(differences, [np.float32(0.5) - sample for sample in samples])
    assert_same(products, [sample * f for sample, f in zip(samples, factors, strict=True)])
    assert pipeline.stats()["bytes_copied"]["host_to_device"] == (3007 if device == "gpu" else 0)


def test_layouts(apply):
    image = Samples([noise(2, 2, 2)], "HWC")
    assert apply("math.mul", [noise(2)], image).layout == "HWC"
    assert apply("math.mul", Samples([noise(2)], "C"), [noise(2, 2)]).layout == ""
    with refuses("layouts 'HWC' and 'HW'"):
        apply("math.mul", image, Samples([noise(2, 2)], "HW"))


def test_refusals(apply):
    with refuses(r"sample 1: the shapes \(2, 3\) and \(2\) cannot be broadcast"):
        apply("math.add", [noise(2, 2), noise(2, 3)], [noise(2), noise(2)])
    with refuses("an operand is float32, expected integers"):
        apply("math.bit_and", [np.float32(1)], [np.int32(1)])
    with refuses("operands are bool"):
        apply("math.sub", [True], [False])
