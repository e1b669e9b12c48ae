"""The output `matrix` says where the pixels have gone, and agrees with torchvision."""

import numpy as np
import pytest

import capi
from capi import Samples
from image_files import as_batch, exif_with, picture, pillow, saved
from references import assert_near, assert_same, noise, refuses

SIZES = [(41, 57), (64, 23), (30, 30), (35, 201)]
SHARP = {"antialias": False}
PAD = {"out_of_bounds_policy": "pad"}
SHEAR = (0.9, 0.2, -3, -0.1, 1.2, 2.5)
EACH_POSITION = {"crop_pos_x": Samples([0.0, 0.3, 0.5, 1.0]), "crop_pos_y": 0.8}
EACH_FLIP = {"horizontal": Samples([0, 1, 0, 1]), "vertical": Samples([0, 0, 1, 1])}

CALLS = [
    ("resize", {"size": (50, 19), **SHARP}),
    ("resize", {"resize_shorter": 37, **SHARP}),
    ("resize", {"size": (-20, 70), "roi_start": (3.5, 21), "roi_end": (28, 2.25), **SHARP}),
    ("random_resized_crop", {"size": (33, 48), **SHARP}),
    (
        "resize_crop_mirror",
        {"size": (50, -61), "crop": 24, "mirror": Samples([0, 1, 2, 3]), **SHARP},
    ),
    ("crop", {"crop": (33, 40), **PAD, **EACH_POSITION}),
    (
        "crop_mirror_normalize",
        {"crop": 40, "mirror": 1, "output_layout": "", **PAD, **EACH_POSITION},
    ),
    ("flip", EACH_FLIP),
    ("rotate", {"angle": Samples([17, 90, -135, 180])}),
    ("rotate", {"angle": 31, "keep_size": True}),
    ("rotate", {"angle": -8, "size": (50, 44)}),
    ("warp_affine", {"matrix": SHEAR}),
    ("warp_affine", {"matrix": SHEAR, "inverse_map": False, "size": 60}),
    ("paste", {"ratio": 2.3, "fill_value": 0, "paste_x": 0.2, "paste_y": 0.9}),
    ("letterbox", {"size": (96, 80), **SHARP}),
    ("letterbox", {"size": 64, "center": False, "scale_up": False, **SHARP}),
]


def centres(height, width):
    """An image whose pixels hold their own x and y."""
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype("float32") + 0.5


def moved(points, matrix):
    return points @ matrix[:, :2].T.astype(float) + matrix[:, 2]


def inverted(matrix):
    return np.linalg.inv(np.vstack([matrix, (0, 0, 1)]))[:2]


def is_inside(points, shape):
    return ((points >= 0) & (points <= shape[1::-1])).all(axis=-1)


@pytest.mark.parametrize(("op", "args"), CALLS)
def test_each_pixel_comes_from_where_the_matrix_says(apply, op, args):
    images = [centres(*size) for size in SIZES]
    got, *_, matrices = apply(op, images, **args, return_matrix=True)
    assert (matrices.dtype, matrices.device) == ("float32", "cpu")
    plain = apply(op, images, **args)
    assert_same(got, plain[0] if op == "letterbox" else plain)
    for image, output, matrix in zip(images, got, matrices, strict=True):
        sources = moved(centres(*output.shape[:2]), inverted(matrix))
        # At an edge the filter has no neighbour to blend with.
        around = sources[..., None, :] + np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) * 0.499
        inner = is_inside(around, image.shape) & is_inside(moved(around, matrix), output.shape)
        inner = inner.all(axis=-1)
        assert inner.sum() > 100
        assert_near([output[inner]], [sources[inner]], 1e-3)


DECODERS = {
    "decoders.image": {},
    "decoders.image_random_crop": {},
    "decoders.image_crop": {"crop": (9, 14), "crop_pos_x": 0.9, "crop_pos_y": 0.2},
    "decoders.image_slice": {"start": (3, 7), "shape": (20, 11)},
}


@pytest.mark.parametrize("upright", [True, False])
@pytest.mark.parametrize("op", DECODERS)
def test_a_decoders_matrix_starts_from_the_stored_pixels(apply, op, upright):
    files = [
        saved(picture(), kind, exif=exif_with(k + 1)) for kind in ("JPEG", "PNG") for k in range(8)
    ]
    args = {"adjust_orientation": upright, "return_matrix": True, **DECODERS[op]}
    for file, image, matrix in zip(files, *apply(op, as_batch(files), **args), strict=True):
        sources = moved(centres(*image.shape[:2]), inverted(matrix))
        assert (sources % 1 == 0.5).all()
        x, y = np.moveaxis(sources.astype(int), -1, 0)
        assert_same([image], [pillow(file, adjust_orientation=False)[y, x]])


@pytest.mark.parametrize("layout", ["HW", "CHW", "FHWC", "CFHW"])
def test_the_layout_does_not_change_the_matrix(apply, layout):
    shape = [{"H": 12, "W": 30}.get(axis, 2) for axis in layout]
    _, sizes, matrices = apply(
        "resize", [noise(*shape)], layout=layout, size=(6, 90), save_attrs=True, return_matrix=True
    )
    assert_same(sizes, [np.array([12, 30], "int32")])
    assert_same(matrices, [np.array([[3, 0, 0], [0, 0.5, 0]], "float32")])


def test_an_empty_image_is_not_moved_by_resizing(apply):
    _, matrices = apply("resize", [noise(0, 4, 3)], size=8, return_matrix=True)
    assert_same(matrices, [np.eye(2, 3, dtype="float32")])


def test_a_warp_without_an_inverse_has_no_matrix(apply):
    with refuses("sample 0.*has no inverse.*'return_matrix'"):
        apply("warp_affine", [noise(4, 4)], matrix=(1, 1, 0, 1, 1, 0), return_matrix=True)


@pytest.mark.parametrize("flag", ["save_attrs", "return_matrix"])
def test_an_override_cannot_change_which_outputs_there_are(flag):
    graph = capi.Graph()
    images = graph.add("external_source", name="x")
    outputs = graph.add("resize", images, size=4, return_matrix=True, name="small")
    with refuses(f"'small.{flag}' cannot be overridden"):
        graph.build(*outputs, **{f"small.{flag}": flag == "save_attrs"})


def test_torchvision_moves_points_alike(apply):
    torch = pytest.importorskip("torch")
    tensors = pytest.importorskip("torchvision.tv_tensors")
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    height, width = 41, 57
    corners = np.array([[15, 12, 31, 25], [20.5, 17.25, 40, 29]], "float32")
    boxes = tensors.BoundingBoxes(
        torch.from_numpy(corners), format="XYXY", canvas_size=(height, width)
    )

    def matrix_of(op, **args):
        return apply(op, [noise(height, width, 3)], **args, return_matrix=True)[-1][0]

    [[top, left]], [[rows, columns]] = apply(
        "random_crop_generator", [np.array([height, width])], seed=3, random_area=(0.9, 1)
    )
    window = map(int, (top, left, rows, columns))
    drawn = matrix_of("random_resized_crop", size=(30, 70), seed=3, random_area=(0.9, 1))
    shift = (1.2, 0, 3 - 0.2 * width / 2, 0, 1.2, -2 - 0.2 * height / 2)
    for matrix, expected in [
        (matrix_of("resize", resize_shorter=100), functional.resize(boxes, [100])),
        (matrix_of("resize", size=(20, 90)), functional.resize(boxes, [20, 90])),
        (drawn, functional.resized_crop(boxes, *window, [30, 70])),
        (matrix_of("crop", crop=(30, 42)), functional.center_crop(boxes, [30, 42])),
        # With odd padding or `expand`, torchvision's boxes are up to a pixel from its own image.
        (matrix_of("crop", crop=(51, 63), **PAD), functional.center_crop(boxes, [51, 63])),
        (matrix_of("flip"), functional.horizontal_flip(boxes)),
        (matrix_of("flip", horizontal=0, vertical=1), functional.vertical_flip(boxes)),
        (matrix_of("rotate", angle=25, keep_size=True), functional.rotate(boxes, 25)),
        (
            matrix_of("warp_affine", matrix=shift, inverse_map=False),
            functional.affine(boxes, 0, [3, -2], 1.2, [0, 0]),
        ),
        (matrix_of("paste", ratio=2, fill_value=0), functional.pad(boxes, [28, 20, 29, 21])),
        (
            matrix_of("letterbox", size=114),
            functional.pad(functional.resize(boxes, [82, 114]), [0, 16]),
        ),
    ]:
        points = moved(corners[:, [[0, 1], [0, 3], [2, 1], [2, 3]]], matrix)
        assert_near([np.hstack([points.min(1), points.max(1)])], [expected.numpy()], 0.01)
