"""`transforms.*` and `coord_transform` against NumPy, SciPy and DALI."""

import functools

import numpy as np
import pytest

import capi
import feedline as fl
from capi import Samples
from feedline import fn
from references import assert_near, assert_same, noise, numpy_cast, refuses

MATRIX = np.float32([[2, 0.5, -3], [1, 4, 7]])


def matrix(name, *inputs, **args):
    got = capi.apply(f"transforms.{name}", *([each] for each in inputs), **args)
    assert got.dtype == "float32"
    return got[0]


def square(affine):
    return np.vstack([affine, np.eye(len(affine) + 1)[-1]])


def around(linear, center):
    return np.column_stack([linear, center - np.dot(linear, center)])


CASES = [
    ("translation", {"offset": (3, -4)}, [[1, 0, 3], [0, 1, -4]]),
    ("scale", {"scale": (2, 3), "center": (1, 5)}, around(np.diag([2, 3]), (1, 5))),
    ("scale", {"scale": 2, "ndim": 2}, [[2, 0, 0], [0, 2, 0]]),
    ("rotation", {"angle": 90, "center": (1, 2)}, around([[0, -1], [1, 0]], (1, 2))),
    ("shear", {"shear": (2, 3), "center": (1, 4)}, around([[1, 2], [3, 1]], (1, 4))),
    ("shear", {"angles": (45, -60)}, [[1, 1, 0], [-(3**0.5), 1, 0]]),
    ("crop", {"from_start": (3, 1), "from_end": (1, 5)}, [[-0.5, 0, 1.5], [0, 0.25, -0.25]]),
    (
        "crop",
        {"from_start": (3, 1), "from_end": (1, 5), "to_end": (10, -10), "absolute": True},
        [[5, 0, -5], [0, 2.5, -12.5]],
    ),
]


@pytest.mark.parametrize(("name", "args", "expected"), CASES)
def test_a_matrix_alone_and_combined_with_an_input(name, args, expected):
    own, given = square(expected), square(MATRIX)
    got = [
        matrix(name, **args),
        matrix(name, MATRIX, **args),
        matrix(name, MATRIX, reverse_order=True, **args),
    ]
    assert_near(got, [expected, (own @ given)[:2], (given @ own)[:2]], 1e-6, relative=1e-7)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        *(case[:2] for case in CASES),
        ("rotation", {"angle": 33, "axis": (1, -2, 3), "center": (4, 5, 6)}),
        ("shear", {"shear": (2, 3, 4, 5, 6, 7), "center": (4, 5, 6)}),
    ],
)
def test_the_matrices_are_dalis(name, args):
    dali = pytest.importorskip("nvidia.dali")
    with dali.Pipeline(batch_size=1, num_threads=1, device_id=None) as pipeline:
        pipeline.set_outputs(getattr(dali.fn.transforms, name)(**args))
    assert_near([matrix(name, **args)], [np.array(pipeline.run()[0][0])], share=1e-6)


def test_a_turn_in_three_dimensions_is_scipys():
    rotation = pytest.importorskip("scipy.spatial.transform").Rotation
    axis = np.array([1.0, -2, 3])
    linear = rotation.from_rotvec(axis / np.linalg.norm(axis) * 33, degrees=True).as_matrix()
    got = matrix("rotation", angle=33, axis=tuple(axis), center=(4, 5, 6))
    assert_near([got], [around(linear, (4, 5, 6))], 1e-6)


def test_one_number_stands_for_each_of_the_inputs_dimensions():
    assert_same([matrix("scale", MATRIX, scale=2)], [MATRIX * 2])
    assert_same([matrix("crop", MATRIX, to_end=3)], [MATRIX * 3])


def test_combine_applies_its_inputs_in_turn():
    inputs = [noise(3, 4, dtype="float32") / 100 for _ in range(3)]
    for reverses, factors in (False, inputs[::-1]), (True, inputs):
        expected = functools.reduce(np.matmul, map(square, factors))[:3]
        assert_near([matrix("combine", *inputs, reverse_order=reverses)], [expected], share=1e-7)


@pytest.mark.parametrize(
    ("name", "inputs", "args", "message"),
    [
        ("translation", [MATRIX], {"offset": (1, 2, 3)}, "2 dimensions cannot be combined"),
        ("combine", [MATRIX, MATRIX.T], {}, "sample 0: an input has shape"),
        ("rotation", [], {"angle": 1, "axis": (0, 0, 0)}, "'axis' has no length"),
        ("rotation", [], {"angle": 1, "center": (1, 2, 3)}, "each of the 2 dimensions"),
        ("shear", [], {}, "'shear' or 'angles' is required"),
        ("shear", [], {"shear": (1, 2, 3)}, "expected 2, or 6"),
        ("shear", [], {"angles": (0, 90)}, "less than a right angle"),
        ("crop", [], {"from_end": (1, 0)}, "both 0 in dimension 1"),
    ],
)
def test_bad_transforms_are_refused(name, inputs, args, message):
    with refuses(message):
        matrix(name, *inputs, **args)


@pytest.mark.parametrize("source", ["uint8", "int32", "float32", "float64"])
@pytest.mark.parametrize(
    ("args", "linear", "offset"),
    [
        ({}, np.eye(2), 0),
        ({"M": 2, "T": (1, -1)}, 2 * np.eye(2), (1, -1)),
        ({"MT": 3}, 3 * np.eye(2), 0),
        ({"M": (1, 2, 3, 4, 5, 6), "T": 0.5}, [[1, 2], [3, 4], [5, 6]], 0.5),
        ({"MT": (1, 2, 3, 4, 5, 6)}, [[1, 2], [4, 5]], (3, 6)),
    ],
)
def test_coord_transform_is_a_product_and_a_sum(apply, source, args, linear, offset):
    samples = [noise(n, 3, 2, dtype=source) for n in (1, 0, 700)]
    got = apply("coord_transform", samples, layout="HWC", dtype="float64", **args)
    assert got.layout == "HWC"
    assert_near(got, [x @ np.float64(linear).T + offset for x in samples], share=1e-15)


def test_coord_transform_rounds_and_saturates(apply):
    image = noise(9, 9, 3)
    got = apply("coord_transform", [image], M=(0.5, 0.25, 1), T=-60, dtype="uint8")
    assert_same(got, [numpy_cast(image @ [[0.5], [0.25], [1]] - 60, "uint8")])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"M": (1, 2, 3, 4)}, "expected rows of 3 values"),
        ({"M": Samples([np.ones((3, 2))])}, "expected rows of 3 values"),
        ({"T": (1, 2)}, "one for each of the 3 rows"),
        ({"MT": 1, "T": 1}, "cannot be combined"),
    ],
)
def test_a_matrix_that_does_not_suit_the_vectors_is_refused(args, message):
    with refuses(message):
        capi.apply("coord_transform", [noise(5, 3)], **args)


def test_a_point_follows_its_pixel_through_a_random_warp(device):
    image = np.zeros((41, 41), "float32")
    image[12, 25] = 1

    @fl.pipeline_def(batch_size=5, num_threads=1)
    def pipeline():
        turn = fn.transforms.rotation(angle=fn.random.uniform(range=(0, 360)), center=(20, 20))
        both = fn.transforms.translation(turn, offset=fn.random.uniform(range=(-5, 5), shape=2))
        point = fn.coord_transform(np.float32([25.5, 12.5]), MT=both, device=device)
        return fn.warp_affine(image, both, inverse_map=False, device=device), point

    images, points = (batch.as_cpu().as_array() for batch in pipeline().run())
    for warped, point in zip(images, points, strict=True):
        centre = (np.indices(warped.shape) * warped).sum((1, 2)) / warped.sum() + 0.5
        np.testing.assert_allclose(centre[::-1], point, atol=0.2)
