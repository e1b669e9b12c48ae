"""Cases of the operators on any tensors, of arithmetic and of random numbers."""

import operator

import numpy as np

from cases import case, drawn, each, expression, ints, types
from cases.data import FLOAT_PATCHES, GRAYS, LABELS, MASKS, PATCHES, PHOTOS, SPECTRA, SPEECH

SIGNED = PATCHES.map(lambda patch: np.int32(patch) - 128, "HWC")
HALVES = SIGNED.map(lambda patch: np.float32(patch / 2), "HWC")
SHARES = PATCHES.map(lambda patch: np.float32((patch + 0.5) / 256), "HWC")
CLASSES = ints([3], [0], [9])
ROWS = PATCHES.map(lambda patch: patch[:1, :5, :1])

SHAPES = [
    case("cast", SPEECH.map(lambda clip: clip * np.float32(999.9)), dtype=types.INT8),
    case("cast/ties", HALVES, dtype=types.INT16),
    case("cast/half", SPEECH, dtype=types.FLOAT16),
    case("cast/bool", SIGNED, dtype=types.BOOL),
    case("cast_like", PHOTOS, SPEECH),
    case("copy", PHOTOS),
    case("cat", PATCHES, PATCHES),
    case("cat/name", PHOTOS, GRAYS, axis_name="C"),
    case("cat/last", PHOTOS, GRAYS, axis=-1),
    case("stack", PATCHES, PATCHES),
    case("stack/name", PATCHES, PATCHES, axis=1, axis_name="F"),
    case("transpose", PHOTOS, perm=[2, 0, 1]),
    case("transpose/reversed", PHOTOS),
    case("transpose/layout", PHOTOS, perm=[1, 0, 2], transpose_layout=False),
    case("transpose/named", PHOTOS, perm=[1, 0, 2], output_layout="XYZ"),
    case("reshape", PHOTOS, shape=[-1, 3]),
    case("reshape/rank", PATCHES, shape=[64, 48, 3]),
    case("reshape/input", PATCHES, ints([48, 192], [96, 96], [-1, 3]), layout="AB"),
    case("reshape/shares", PATCHES, rel_shape=[0.5, -2]),
    case("reshape/dims", GRAYS, src_dims=[-1, 1, 0], rel_shape=[1, 1, 1]),
    case("reinterpret", PATCHES, dtype=types.UINT32, shape=[48, -1]),
    case("squeeze", GRAYS, axis_names="C"),
    case("squeeze/axes", ROWS, axes=[0, 2]),
    case("expand_dims", PHOTOS, axes=[0, 4], new_axis_names="FX"),
    case("expand_dims/unnamed", SPEECH, axes=[1]),
    case("pad", PHOTOS),
    case("pad/aligned", PHOTOS, axes=[0, 1], align=[32, 16], fill_value=each(1, 2, 3)),
    case("pad/shape", SPECTRA, axis_names="t", shape=[50]),
    case("slice", PHOTOS, each(*[[0.1, 0.25]] * 3), each(*[[0.5, 0.33]] * 3)),
    case("slice/pixels", PHOTOS, ints(*[[5, 9]] * 3), ints(*[[50, 70]] * 3), axis_names="HW"),
    case(
        "slice/floats",
        SPEECH,
        each([5], [9], [0]),
        each([50], [70], [999]),
        axes=[0],
        normalized_anchor=False,
        normalized_shape=False,
    ),
    case(
        "slice/pad",
        PATCHES,
        start=[-5, 9],
        end=[70, 60],
        out_of_bounds_policy="pad",
        fill_values=[1, 2, 3],
        dtype=types.FLOAT,
    ),
    case(
        "slice/trim",
        PHOTOS,
        rel_start=[0.5],
        rel_shape=[0.9],
        axes=[0],
        out_of_bounds_policy="trim_to_shape",
    ),
    case("slice/mixed", PHOTOS, start=[9], rel_end=[0.77], axes=ints([0], [1], [0])),
    expression(
        "subscripts", lambda dali, x: [x[5], x[-9:, ::-2, 1], x[:, 3, dali.newaxis]], PHOTOS
    ),
    expression("subscripts/each", lambda _, x, k: [x[k], x[k:-k]], SPEECH, ints(1, 7, 99)),
    case("shapes", PHOTOS, dtype=types.FLOAT),
    expression("shape", lambda _, x: x.shape(), PHOTOS),
    case("permute_batch", PHOTOS, indices=[2, 2, 0]),
    case("one_hot", CLASSES, num_classes=10),
    case("one_hot/masks", MASKS, num_classes=3, axis=0, on_value=5, off_value=1, dtype=types.UINT8),
    case(
        "one_hot/named",
        GRAYS.map(lambda gray: gray[..., 0] // 64, "HW"),
        num_classes=4,
        axis_name="C",
    ),
    case("lookup_table", LABELS, keys=[1, 3], values=[0.5, 7], default_value=-1),
    case(
        "lookup_table/bytes",
        PHOTOS,
        keys=list(range(256)),
        values=list(range(255, -1, -1)),
        dtype=types.UINT8,
    ),
    case("zeros", shape=[2, 3]),
    case("zeros/scalar", dtype=types.FLOAT),
    case("ones", shape=ints([1, 2], [3, 4], [0, 5]), layout="HW"),
    case("zeros_like", PHOTOS),
    case("ones_like", SPEECH, dtype=types.INT8),
    case("full", each([1, 2], [3, 4], [5, 6]), shape=[3, 2], layout="HW"),
    case("full/bare", each([1, 2], [3, 4], [5, 6])),
    case("full_like", PHOTOS, ints(1, 2, 3)),
    case("constant", fdata=[1.5, 2, 3, 4], shape=[2, 2], layout="HW"),
    case("constant/integers", idata=[7], dtype=types.UINT8),
]

SUMS = [
    case("normalize", PHOTOS),
    case("normalize/axes", SPECTRA, axes=[1], ddof=1, epsilon=1e-5),
    case("normalize/batch", PHOTOS, axis_names="HW", batch=True),
    case("normalize/given", PATCHES, mean=100, stddev=50, scale=64, shift=128, dtype=types.UINT8),
    case("normalize/each", PATCHES, mean=each(*[[[[90, 100, 110]]]] * 3), axes=[0, 1]),
    *(
        one
        for name in ("min", "max", "sum", "mean", "mean_square", "rms")
        for one in [
            case(f"reductions.{name}", PATCHES),
            case(f"reductions.{name}/axes", SPECTRA, axes=[0], keep_dims=True),
            case(f"reductions.{name}/names", FLOAT_PATCHES, axis_names="HW"),
        ]
    ),
    case("reductions.sum/dtype", PATCHES, dtype=types.FLOAT),
    case("reductions.mean/dtype", PATCHES, dtype=types.UINT8, axes=[2]),
    *(
        one
        for name in ("variance", "std_dev")
        for one in [
            case(f"reductions.{name}", PATCHES, each(90, 100, 110)),
            case(
                f"reductions.{name}/axes",
                SPECTRA,
                SPECTRA.map(lambda x: x.mean(1, keepdims=True)),
                axes=[1],
                keep_dims=True,
                ddof=1,
            ),
        ]
    ),
]


def binary(names, *inputs):
    return [
        expression(
            f"arithmetic/{name}", lambda _, a, b, name=name: getattr(operator, name)(a, b), *inputs
        )
        for name in names.split()
    ]


def of_math(names, *inputs):
    return [
        expression(
            f"math.{name}", lambda dali, *x, name=name: getattr(dali.math, name)(*x), *inputs
        )
        for name in names.split()
    ]


ARITHMETIC = [
    *binary("add sub mul truediv floordiv and_ or_ xor eq ne lt le gt ge", SIGNED, ints(3, -7, 50)),
    expression("arithmetic/bytes", lambda _, x: [x + x, x * 2, x * 0.5, -x, x // 3, x**2], PATCHES),
    expression("arithmetic/floats", lambda _, x: [x // 0.75, 2**x, 1 / (x + 0.25)], HALVES),
    expression("arithmetic/wide", lambda _, x: x - np.array([1.0, 2, 3]), PATCHES),
    expression("arithmetic/channels", lambda _, x: x - np.float32([1, 2, 3]), PHOTOS),
    expression("arithmetic/choice", lambda _, x: (x > 99) * x + ((x > 99) ^ True) * 7, PATCHES),
    *of_math(
        "sqrt rsqrt cbrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh atanh",
        SHARES,
    ),
    *of_math("acosh", SHARES.map(lambda x: x + 1)),
    *of_math("abs fabs floor ceil", HALVES),
    *of_math("min max pow fpow atan2", SHARES, each(0.2, 0.5, 3)),
    *of_math("clamp", SIGNED, ints(-9, 0, 5), ints(9, 50, 6)),
]

RANDOM = [
    drawn("random.uniform"),
    drawn("random.uniform/shape", range=[2, 5], shape=[2, 3]),
    drawn("random.uniform/values", values=[1, 2, 9]),
    drawn("random.uniform/integers", range=[0, 3], dtype=types.INT32),
    drawn("random.normal"),
    drawn("random.normal/like", ROWS, mean=5, stddev=3, dtype=types.FLOAT64),
    drawn("random.coin_flip"),
    drawn("random.coin_flip/bool", probability=0.2, dtype=types.BOOL, shape=[2]),
    drawn("random.beta", alpha=0.4, beta=2.0),
    drawn("random.choice", ints(5, 5, 5)),
    drawn("random.choice/weights", each(*[[1, 2, 9]] * 3), p=[0.5, 0.2, 0.3], shape=[2]),
    drawn("batch_permutation"),
    drawn("batch_permutation/repeats", allow_repetitions=True, no_fixed_points=True),
]

# What programs do less often.
RARE = [
    case("random.coin_flip/beyond", probability=1.5),
    case("stack/scalars", each(1, 2, 3), each(4, 5, 6)),
    case("slice/no-layout", PHOTOS.map(np.copy), start=[3, 9], shape=[20, 30]),
    case("pad/open", PHOTOS, axes=[0, 1], shape=[-1, 600]),
    case("reshape/scalar", CLASSES, shape=[]),
    case("normalize/flat", PATCHES.map(np.zeros_like)),
    case("reductions.sum/no-axes", PATCHES, axes=[]),
    expression(
        "arithmetic/mixed",
        lambda _, x, y: [x + y, x * y, x / y],
        PATCHES,
        each(1, 2, 3, dtype="int8"),
    ),
]

CASES = SHAPES + SUMS + ARITHMETIC + RANDOM + RARE
