"""`remap`, `warp_perspective` and the distortions against SciPy, Pillow and their formulas."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, stats

from augment_support import (
    LAYOUTS,
    assert_layout_is_immaterial,
    assert_rounded,
    mixed_batch,
    real_photos,
    small_photo,
    values_of,
)
from capi import Samples
from references import DTYPES, assert_near, assert_same, noise, refuses

TILT = np.array([[0.9137, 0.2113, -9.3], [-0.1031, 1.1071, 2.7], [0.00021, 0.00013, 1]])
MODES = {
    "constant": "grid-constant",
    "replicate": "nearest",
    "reflect": "reflect",
    "reflect_101": "mirror",
    "wrap": "grid-wrap",
}


def sampled(image, x, y, order=1, border="constant", fill=0):
    """At places that count from the corner."""
    if image.size == 0:
        return np.zeros((*x.shape, *image.shape[2:])) + fill
    places = [y - 0.5, x - 0.5] if order else [np.floor(y), np.floor(x)]
    fills = np.broadcast_to(fill, image.shape[2])
    planes = zip(np.moveaxis(image.astype(float), 2, 0), fills, strict=True)
    return np.dstack(
        [ndimage.map_coordinates(p, places, None, order, MODES[border], f) for p, f in planes]
    )


def centres(image):
    y, x = np.indices(image.shape[:2]) + 0.5
    return x, y


def projected(matrix, x, y):
    u, v, w = np.tensordot(matrix, [x, y, np.ones_like(x)], 1)
    return u / w, v / w


def assert_nearly_all_same(got, expected):
    """But for the few places that lie on the line between two pixels."""
    for a, b in zip(got, expected, strict=True):
        assert a.shape == b.shape
        assert (a != b).sum() <= a.size / 1000


@pytest.mark.parametrize(("interp", "order"), [("nn", 0), ("linear", 1)])
@pytest.mark.parametrize(("origin", "shift"), [("corner", 0), ("center", 0.5)])
def test_remap(apply, interp, order, origin, shift):
    images = mixed_batch()
    xs, ys = (
        [(noise(19, 67) / 200 * image.shape[axis] - 1.51).astype("float32") for image in images]
        for axis in (1, 0)
    )
    got = apply("remap", images, xs, ys, interp=interp, pixel_origin=origin)
    triples = zip(images, xs, ys, strict=True)
    shift = np.float64(shift)
    assert_near(got, [sampled(i, x + shift, y + shift, order) for i, x, y in triples], 0.501)


def test_places_that_are_not_finite_lie_outside(apply):
    x = np.array([[np.nan, np.inf, -np.inf, 1e30, 1.5]], "float32")
    for interp in ("nn", "linear", "cubic"):
        [got] = apply("remap", [np.full((4, 4), 7, "uint8")], [x], [x], interp=interp)
        assert got.tolist() == [[0, 0, 0, 0, 7]]


def test_cubic_is_keyss_with_opencvs_parameter(apply):
    image, x = noise(1, 30, dtype="float32"), np.linspace(-3, 33, 200, dtype="float32")[None]
    t = np.abs(x.T.astype(float) - np.arange(30))
    weights = np.where(
        t < 1, np.polyval([1.25, -2.25, 0, 1], t), np.polyval([-0.75, 3.75, -6, 3], t)
    )
    exact = image @ np.where(t < 2, weights, 0).T
    args = {"interp": "cubic", "pixel_origin": "center"}
    assert_near(apply("remap", [image], [x], [0 * x], **args), [exact], 1e-3)
    assert_near(apply("remap", [image.T], [0 * x], [x], **args), [exact], 1e-3)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_any_type(apply, dtype):
    images = Samples([noise(9, 11, 2, dtype=dtype)], dtype=dtype)
    x, y = centres(images[0])
    assert_same(apply("remap", images, [x[:, ::-1]], [y], interp="nn"), [images[0][:, ::-1]])
    exact = sampled(values_of(images[0], dtype), x + 0.25, y - 0.5)
    assert_rounded(apply("remap", images, [x + 0.25], [y - 0.5]), [exact])
    assert_same(apply("water", images, mask=0, interp_type="linear"), images)


def test_maps_and_matrices_for_each_frame(apply):
    clips = Samples([noise(3, 12, 14, 3)], "FHWC")
    matrices = np.array([TILT + k * np.eye(3, k=2) for k in range(3)])
    xs, ys = np.stack([projected(matrix, *centres(clips[0][0])) for matrix in matrices], 1)
    exact = [np.stack([sampled(*each) for each in zip(clips[0], xs, ys, strict=True)])]
    maps = Samples([xs], "F**"), Samples([ys[..., None]], "FHWC")
    assert_near(apply("remap", clips, *maps), exact, 0.501)
    assert_near(apply("warp_perspective", clips, Samples([matrices], "F**")), exact, 0.501)
    assert_near(apply("warp_perspective", clips, matrix=Samples([matrices], "F**")), exact, 0.501)
    with refuses("'mapx' has values for 2 frames, expected 3"):
        apply("remap", clips, Samples([xs[:2]], "F**"), maps[1])


@pytest.mark.parametrize("border", MODES)
def test_warp_perspective(apply, border):
    images = mixed_batch()
    args = {"matrix": TILT.ravel().tolist(), "border_mode": border, "size": (45, 70)}
    args |= {"fill_value": (9, 99, 199)} if border == "constant" else {}
    x, y = projected(TILT, *centres(np.empty((45, 70))))
    fill = args.get("fill_value", 0)
    got = apply("warp_perspective", images, **args)
    assert_near(got, [sampled(image, x, y, 1, border, fill) for image in images], 0.501)
    got = apply("warp_perspective", images, interp_type="nn", **args)
    assert_nearly_all_same(got, [sampled(image, x, y, 0, border, fill) for image in images])


def test_a_forward_matrix_that_counts_from_centres(apply):
    image = small_photo()
    x, y = projected(np.linalg.inv(TILT), *np.subtract(centres(image), 0.5))
    got = apply("warp_perspective", [image], [TILT], inverse_map=False, pixel_origin="center")
    assert_near(got, [sampled(image, x + 0.5, y + 0.5)], 0.501)


def test_warp_perspective_is_pillows_on_real_photos(apply, data_folder):
    photos, matrix = real_photos(data_folder), TILT.ravel().tolist()
    args = Image.Transform.PERSPECTIVE, matrix[:8], Image.Resampling.NEAREST
    expected = [np.asarray(Image.fromarray(p).transform(p.shape[1::-1], *args)) for p in photos]
    got = apply("warp_perspective", photos, matrix=matrix, interp_type="nn")
    assert_nearly_all_same(got, expected)


def water_places(image):
    x, y = np.subtract(centres(image), 0.5)
    return x + 3.3 * np.sin(0.2 * y + 0.7), y - 5.1 * np.cos(2 * np.pi / 128 * x + 2)


def sphere_places(image):
    middle = np.reshape(image.shape[1::-1], (2, 1, 1)) / 2
    away = centres(image) - middle
    return middle + away * np.hypot(*away) / max(1, max(image.shape[:2]) // 2)


WAVES = {"ampl_x": 3.3, "freq_x": 0.2, "phase_x": 0.7, "ampl_y": -5.1, "phase_y": 2}


@pytest.mark.parametrize(
    ("op", "args", "places"), [("water", WAVES, water_places), ("sphere", {}, sphere_places)]
)
def test_fixed_distortions(apply, op, args, places):
    images = [*mixed_batch(), small_photo()]
    got = apply(op, images, interp_type="linear", fill_value=50, **args)
    assert_near(got, [sampled(image, *places(image), fill=50) for image in images], 0.501)
    got = apply(op, images[-3:], **args)
    assert_nearly_all_same(got, [sampled(image, *places(image), 0) for image in images[-3:]])


@pytest.mark.parametrize(("degree", "shifts"), [(1, [0]), (2, [-1, 0]), (5, range(-2, 3))])
def test_jitter_moves_each_pixel_by_its_own_even_draw(apply, degree, shifts):
    places = np.dstack(np.indices((90, 120), "int32"))
    first, second, masked = apply(
        "jitter", [places] * 3, nDegree=degree, mask=Samples([1, 1, 0]), seed=3
    )
    assert_same([masked], [places])
    assert degree == 1 or (first != second).any()
    assert (np.abs(first - places) <= degree // 2).all()
    pairs, counts = np.unique(
        (first - places)[2:-2, 2:-2].reshape(-1, 2), axis=0, return_counts=True
    )
    assert pairs.tolist() == [[y, x] for y in shifts for x in shifts]
    assert degree == 1 or stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize(
    ("tile", "ratio", "side"), [(10, 0.3, 3), (49, 0.5, 25), (7, 0, 0), (7, 1, 7)]
)
def test_an_upright_grid_has_equal_squares(apply, tile, ratio, side):
    images = [*mixed_batch(), small_photo()]
    expected = [image.copy() for image in images]
    for image in expected:
        y, x = np.indices(image.shape[:2])
        image[((x - 4) % tile < side) & ((y + 103) % tile < side)] = 0
    got = apply("grid_mask", images, tile=tile, ratio=ratio, shift_x=4, shift_y=-103)
    assert_same(got, expected)


def test_a_grid_turns_counterclockwise(apply):
    image = np.ones((150, 130), "float16")
    y, x = np.indices(image.shape)
    turned = (x + 1j * y) * np.exp(0.4j) - (3.3 + 1.1j)
    expected = (turned.real % 17 >= 10.2) | (turned.imag % 17 >= 10.2)
    got = apply("grid_mask", [image], tile=17, ratio=0.6, angle=0.4, shift_x=3.3, shift_y=1.1)
    assert_nearly_all_same(got, [expected])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("op", "args"),
    [
        (
            "warp_perspective",
            {"matrix": TILT.ravel().tolist(), "fill_value": (1, 2, 3), "size": 30},
        ),
        ("water", {"interp_type": "linear"}),
        ("grid_mask", {"tile": 5}),
    ],
)
def test_layouts(apply, op, args, layout):
    assert_layout_is_immaterial(apply, op, layout, **args)


def test_jitter_moves_all_frames_and_channels_alike(apply):
    image = noise(20, 30)
    [got] = apply("jitter", [np.tile(image, (2, 3, 1, 1))], layout="FCHW", seed=1)
    assert (got == apply("jitter", [image], seed=1)[0]).all()


@pytest.mark.parametrize(
    ("op", "inputs", "args", "message"),
    [
        ("remap", [np.ones((3, 3)), np.ones((3, 4))], {}, "expected one size"),
        ("remap", [np.ones((3, 3, 2))] * 2, {}, "'mapx' has shape"),
        ("remap", [np.ones((30, 30))] * 2, {"options": {"max_pixels": 899}}, "max_pixels"),
        ("warp_perspective", [TILT], {"size": 30, "options": {"max_pixels": 899}}, "max_pixels"),
        ("warp_perspective", [], {}, "either the argument 'matrix' or"),
        ("warp_perspective", [TILT[:2]], {}, "the matrix has shape"),
        ("warp_perspective", [TILT * np.nan], {}, "expected finite floats"),
        ("warp_perspective", [np.ones(9)], {"inverse_map": False}, "has no inverse"),
        ("warp_perspective", [TILT], {"fill_value": (1, 2)}, "'fill_value' has 2 values"),
    ],
)
def test_mistakes(apply, op, inputs, args, message):
    with refuses(message):
        apply(op, [noise(6, 7, 3)], *([array] for array in inputs), **args)
