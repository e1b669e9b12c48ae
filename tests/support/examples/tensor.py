"""Examples of the tensor, arithmetic and random operators."""

import numpy as np

from capi import Samples
from examples import IMAGES, Example
from references import noise

LABELLED = Samples(IMAGES, "HWC")
OTHERS = [noise(*image.shape) for image in IMAGES]
COLOURS = [noise(3, dtype="float32") for _ in IMAGES]
SCALARS = [np.int32(n) for n in (3, -2, 0, 1, 7, 2)]
FRACTIONS = [noise(*image.shape, dtype="float32") / 301 for image in IMAGES]
CLIPS = [noise(n, dtype="float32") for n in (5000, 1, 0, 333, 17, 4096)]
BOX = {"start": (-1, 2), "shape": (40, 9), "axes": (1, 0), "out_of_bounds_policy": "pad"}

EXAMPLES = {
    "cast": Example([IMAGES], {"dtype": "int8"}),
    "cat": Example([LABELLED, FRACTIONS, OTHERS], {"axis": 1}),
    "constant": [
        Example([], {"fdata": (1.5, -np.inf, 3), "shape": (3, 1), "layout": "CW"}),
        Example([], {"idata": 7, "shape": (), "dtype": "uint8"}),
    ],
    "copy": Example([IMAGES]),
    "expand_dims": Example([LABELLED], {"axes": 0, "new_axis_names": "F"}),
    "normalize": [
        Example([LABELLED], {"axes": (0, 1), "mean": (120, 110, 100)}),
        Example([CLIPS], {"dtype": "float64"}),
        Example([FRACTIONS], {"axes": 1, "stddev": 3, "dtype": "float64"}),
        Example([IMAGES], {"axes": (0, 1), "batch": True, "dtype": "float64"}, whole_batch=True),
    ],
    "one_hot": [
        Example([IMAGES], {"num_classes": 5, "axis": 1}),
        Example([[[n] for n in SCALARS]], {"num_classes": 10}),
    ],
    "pad": [
        Example([LABELLED], {"axes": (0, 1), "align": 4, "fill_value": 9}, whole_batch=True),
        Example([CLIPS], {"shape": 400}),
    ],
    "random.coin_flip": [
        Example([IMAGES], {"probability": 0.4}),
        Example([], {"shape": 9, "dtype": "bool"}),
    ],
    "random.normal": [
        Example([IMAGES], {"stddev": 3, "dtype": "float64"}),
        Example([], {"shape": (4, 5)}),
    ],
    "random.uniform": [
        Example([], {"range": (2, 9), "shape": (50, 3)}),
        Example([IMAGES], {"values": (1, 5, 9), "dtype": "uint8"}),
    ],
    "reshape": [
        Example([IMAGES], {"src_dims": [1, 0, 2]}, other_values={"src_dims": [[2, 1, 0]]}),
        Example(
            [IMAGES],
            {"shape": (-1, 3), "layout": "PC"},
            other_values={"shape": [(3, -1), (-1, 1), (1, -1)]},
        ),
        Example(
            [[noise(4 * n, 6) for n in (1, 3, 2)]],
            {"rel_shape": (0.5, 2)},
            other_values={"rel_shape": [(2, 0.5), (0.25, 4)]},
        ),
        Example([[noise(1) for _ in range(4)]], {"shape": ()}),
    ],
    "select": Example([SCALARS, LABELLED, OTHERS[::-1]]),
    "shapes": Example([IMAGES]),
    "slice": [
        Example([LABELLED], {**BOX, "fill_values": (1, 2, 3)}),
        Example([IMAGES], {**BOX, "dtype": "float16"}),
        Example([CLIPS], {"rel_start": 0.2, "rel_end": 0.7}),
        Example([CLIPS], {"rel_shape": 0.4}),
        Example([CLIPS], {"end": 12, "out_of_bounds_policy": "trim_to_shape"}),
        Example([CLIPS, [len(c) // 3 for c in CLIPS], [len(c) // 2 for c in CLIPS]]),
    ],
    "squeeze": Example([[image[None, ..., :1].copy() for image in IMAGES]], {"axes": -1}),
    "merge": Example([LABELLED, OTHERS], {"condition": True}),
    "stack": Example([LABELLED, OTHERS], {"axis": 2, "axis_name": "F"}),
    "subscript": [
        Example([LABELLED, SCALARS], {"index": "?:, ::-2, -1"}),
        Example([[noise(n, 2) for n in (1, 5, 3)]], {"index": "0, 1"}),
    ],
    "transpose": Example([LABELLED], {"perm": (2, 0, 1)}),
    "math.clamp": Example([LABELLED, SCALARS, COLOURS]),
    "math.pow": Example([IMAGES, SCALARS]),
    "math.fpow": Example([IMAGES, SCALARS], tolerance=1e-6),
    "math.atan2": Example([FRACTIONS, COLOURS], tolerance=1e-6),
    "math.acosh": Example([IMAGES], tolerance=1e-6),
}
for names, inputs, tolerance in [
    ("add eq ge bit_and bit_or bit_xor shift_left shift_right", [LABELLED, OTHERS], 0),
    ("bit_not", [LABELLED], 0),
    ("sub floor_div gt min", [IMAGES, SCALARS], 0),
    ("mul div mod ne lt le max", [FRACTIONS, COLOURS], 0),
    ("neg abs fabs floor ceil sqrt rsqrt", [CLIPS], 0),
    ("cbrt exp log log2 log10 sin cos tan asin acos atan", [FRACTIONS], 1e-6),
    ("sinh cosh tanh asinh atanh", [FRACTIONS], 1e-6),
]:
    EXAMPLES |= {f"math.{name}": Example(inputs, tolerance=tolerance) for name in names.split()}
