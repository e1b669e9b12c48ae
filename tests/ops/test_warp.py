"""`rotate` and `warp_affine` against SciPy, Pillow, torchvision and DALI, and on masks."""

import math

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import capi
from augment_support import (
    LAYOUTS,
    assert_layout_is_immaterial,
    assert_rounded,
    dali,
    mixed_batch,
    small_photo,
    torchvision,
    values_of,
)
from capi import Samples
from references import DTYPES, assert_near, assert_same, noise, refuses

IDENTITY = (1, 0, 0, 0, 1, 0)
SHEAR = (0.913, 0.3271, -4.1037, -0.2113, 1.1719, 5.3001)  # No pixel lands on a tie.


def scipy_warp(image, matrix, size=None, fill=None, order=1):
    """Unrounded. SciPy counts (y, x) from the centre of the first pixel."""
    size = size or image.shape[:2]
    if image.ndim == 3:
        planes = zip(np.moveaxis(image, 2, 0), np.broadcast_to(fill, image.shape[2]), strict=True)
        return np.dstack([scipy_warp(plane, matrix, size, value, order) for plane, value in planes])
    if image.size == 0:
        return np.full(size, fill or 0.0)
    a, b, c, d, e, f = matrix
    offset = ((d + e - 1) / 2 + f, (a + b - 1) / 2 + c)
    border = {"mode": "nearest"} if fill is None else {"mode": "grid-constant", "cval": fill}
    return ndimage.affine_transform(
        image.astype(float), [[e, d], [b, a]], offset, size, order=order, **border
    )


@pytest.mark.parametrize("size", [None, (37, 50)])
@pytest.mark.parametrize(("channels", "fill"), [((3,), None), ((3,), (9, 99, 250)), ((), 200)])
@pytest.mark.parametrize("interp_type", ["nn", "linear"])
def test_warp_affine_is_scipys(apply, interp_type, channels, fill, size):
    images = mixed_batch(channels)
    args = {name: value for name, value in [("size", size), ("fill_value", fill)] if value}
    got = apply("warp_affine", images, matrix=SHEAR, interp_type=interp_type, **args)
    order = int(interp_type == "linear")
    assert_rounded(got, [scipy_warp(image, SHEAR, size, fill, order) for image in images])


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_any_type_is_blended(apply, dtype):
    images = Samples([noise(21, 30, 2, dtype=dtype)], dtype=dtype)
    exact = [scipy_warp(values_of(images[0], dtype), SHEAR, fill=1)]
    assert_rounded(apply("warp_affine", images, matrix=SHEAR, fill_value=1), exact)
    assert_rounded(apply("warp_affine", images, matrix=SHEAR, fill_value=1, dtype="float32"), exact)


def test_the_fill_value_has_the_outputs_type(apply):
    args = {"matrix": (1, 0, 1.5, 0, 1, 0), "fill_value": -3.5, "dtype": "float32"}
    got = apply("warp_affine", [np.uint8([[7, 10]])], **args)
    assert_same(got, [np.float32([[3.25, -3.5]])])


def test_positions_are_exact_far_from_the_origin(apply):
    line = noise(1, 3_000_000)
    matrix = (1, 0, 2_999_900.3, 0, 1, 0)
    got = apply("warp_affine", [line], matrix=matrix, size=(1, 50))
    assert_rounded(got, [0.7 * line[:, -100:-50] + 0.3 * line[:, -99:-49]])


def test_matrices_come_per_sample_as_an_argument_or_an_input(apply):
    images = [noise(20, 30, 3), noise(9, 4, 3)]
    matrices = np.reshape([SHEAR, (0, 1, 0, 1, 0, 0)], (2, 2, 3))
    exact = [scipy_warp(i, m.ravel()) for i, m in zip(images, matrices, strict=True)]
    assert_rounded(apply("warp_affine", images, matrix=Samples(matrices)), exact)
    assert_rounded(apply("warp_affine", images, list(matrices)), exact)


def test_a_forward_map_is_inverted(apply):
    forward = np.linalg.inv(np.reshape([*SHEAR, 0, 0, 1], (3, 3)))[:2].ravel()
    got = apply("warp_affine", [small_photo()], matrix=forward, inverse_map=False)
    assert_rounded(got, [scipy_warp(small_photo(), SHEAR)])


@pytest.mark.parametrize("interp_type", ["nn", "linear"])
def test_degenerate_and_huge_matrices(apply, interp_type):
    image = noise(6, 7, 3)

    def warped(*matrix, **args):
        return apply("warp_affine", [image], matrix=matrix, interp_type=interp_type, **args)[0]

    assert (warped(0, 0, 2.5, 0, 0, 4.5) == image[4, 2]).all()
    assert (warped(1, 0, 0, 0, 0, 1.5) == image[1]).all()
    assert (warped(3e38, 3e38, 3e38, -3e38, -3e38, -3e38) == image[0, -1]).all()
    assert (warped(1, 0, 2.0**32, 0, 1, 0, fill_value=9) == 9).all()


def test_bad_matrices_and_fills_are_refused(apply):
    images = [noise(4, 4, 3)]
    for singular in [(1, 2, 0, 2, 4, 0), (0,) * 6, (1e-200, 0, 0, 0, 1, 0)]:
        with refuses("has no inverse.*'inverse_map'"):
            apply("warp_affine", images, matrix=singular, inverse_map=False)
    for matrix, message in [(np.eye(3), "has shape"), (np.full(6, np.nan), "expected finite")]:
        with refuses(f"sample 0: the matrix.*{message}"):
            apply("warp_affine", images, [matrix])
    with refuses("either the argument 'matrix' or a second input"):
        apply("warp_affine", images)
    with refuses("either the argument 'matrix' or a second input"):
        apply("warp_affine", images, [np.ones(6)], matrix=IDENTITY)
    with refuses("'fill_value' has 2 values.*3 channels"):
        apply("warp_affine", images, matrix=IDENTITY, fill_value=(1, 2))
    with refuses("'size' and 'keep_size'"):
        apply("rotate", images, angle=1, size=4, keep_size=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("interp_type", ["nn", "linear"])
def test_layouts(apply, layout, interp_type):
    args = {"angle": 33, "fill_value": (1, 2, 3), "interp_type": interp_type}
    assert_layout_is_immaterial(apply, "rotate", layout, **args)


@pytest.mark.parametrize("angle", [0.01, 30, -100.5, 225])
def test_rotate_is_scipys(apply, angle):
    images = [image for image in mixed_batch() if image.size]
    got = apply("rotate", images, angle=angle, keep_size=True, fill_value=40)
    args = {"reshape": False, "order": 1, "mode": "grid-constant", "cval": 40}
    assert_rounded(got, [ndimage.rotate(image.astype(float), angle, **args) for image in images])


@pytest.mark.parametrize("size", [(1, 1), (1, 300), (37, 50), (40, 31), (64, 64)])
def test_the_canvas_and_the_nearest_pixels_are_pillows(apply, size):
    mask = noise(*size, dtype="int32")
    angles = [0, 1e-3, 10, 41, 80, 90, 133, 180, 270, -17, 359]
    args = {"angle": Samples(np.float64(angles)), "interp_type": "nn", "fill_value": -1}
    for angle, got in zip(angles, apply("rotate", [mask] * len(angles), **args), strict=True):
        expected = np.asarray(Image.fromarray(mask).rotate(angle, expand=True, fillcolor=-1))
        assert got.shape == expected.shape, angle
        # Pillow steps through the image in 16-bit fixed point, so it may miss near a tie.
        assert (got != expected).mean() < 0.005, angle


@pytest.mark.parametrize("quarters", [0, 1, 2, 3, -1, 4 * 10**12 + 1])
def test_right_angles_are_exact(apply, quarters):
    images = mixed_batch()
    got = apply("rotate", images, angle=90.0 * quarters, fill_value=0)
    assert_same(got, [np.rot90(image, quarters) for image in images])


@pytest.mark.parametrize("angle", [1e15 + 0.125, -1e300])
def test_huge_angles_lose_nothing(apply, angle):
    images = [noise(30, 41, 3)]
    expected = apply("rotate", images, angle=math.fmod(angle, 360))
    assert_same(apply("rotate", images, angle=angle), expected)


def test_a_size_is_centred_and_an_empty_image_stays_empty(apply):
    image, empty = noise(4, 6), noise(0, 6)
    got = apply("rotate", [image, empty], angle=0, size=(7.6, 2), fill_value=5)
    padded = np.pad(image[:, 2:4], [(2, 2), (0, 0)], constant_values=5)
    assert_same(got, [padded, np.full((8, 2), 5, "uint8")])
    assert_same(apply("rotate", [empty], angle=30), [empty])


@pytest.mark.parametrize("channels", [(), (1,), (3,)])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16", "int32", "int64"])
def test_nearest_keeps_every_bit_of_a_label(apply, dtype, channels):
    mask = noise(33, 47, *channels, dtype=dtype)
    indices = scipy_warp(np.arange(33 * 47).reshape(33, 47), SHEAR, order=0).astype(int)
    expected = mask.reshape(-1, *channels)[indices]
    args = {"matrix": SHEAR, "interp_type": "nn"}
    assert_same(apply("warp_affine", [mask], **args), [expected])
    assert_same(apply("warp_affine", [mask], dtype="int64", **args), [expected.astype("int64")])


@pytest.mark.parametrize("share", [({"seed": 7}, {"seed": 7}), ({}, {"repeat_draws": True})])
def test_an_image_and_its_mask_move_alike(device, tmp_path, share):
    """Each image is painted by its mask's labels, so the two must agree after any geometry."""
    colors, labels, ignored = noise(5, 3), np.uint16([1, 300, 301, 40000, 65534]), 65535
    for kind in ("images", "masks"):
        (tmp_path / kind).mkdir()
    for i in range(6):
        classes = np.kron(noise(4 + i, 6) % 5, np.ones((16, 16), "uint8"))
        Image.fromarray(colors[classes]).save(tmp_path / f"images/{i}.png")
        Image.fromarray(labels[classes]).save(tmp_path / f"masks/{i}.png")

    graph = capi.Graph(batch_size=6, num_threads=2)
    files = [
        graph.add("readers.file", file_root=tmp_path / kind, random_shuffle=True)[0]
        for kind in ("images", "masks")
    ]
    image = graph.add("decoders.image", files[0], device=device)
    mask = graph.add("decoders.image", files[1], device=device, output_type="any_data")
    image = graph.add("random_resized_crop", image, size=96, **share[0])
    mask = graph.add("random_resized_crop", mask, size=96, interp_type="nn", **share[1])
    angle = graph.add("external_source", name="angle")
    image = graph.add("rotate", image, angle=angle, fill_value=0)
    mask = graph.add("rotate", mask, angle=angle, fill_value=ignored, interp_type="nn")
    flips = [graph.add("random.coin_flip", **args) for args in share]
    image = graph.add("flip", image, horizontal=flips[0])
    pipeline = graph.build(image, graph.add("flip", mask, horizontal=flips[1]))

    palette = np.zeros((65536, 3), "uint8")
    palette[labels] = colors
    for epoch in range(2):
        pipeline.feed("angle", list(np.linspace(-170, 140, 6) + epoch))
        for image, mask in zip(*pipeline.run(), strict=True):
            mask = mask.squeeze(2)
            assert set(np.unique(mask)) <= {*labels, ignored}
            inner = ndimage.minimum_filter(mask, 9) == ndimage.maximum_filter(mask, 9)
            inner[[0, -1]] = inner[:, [0, -1]] = False
            assert (inner & (mask != ignored)).sum() > 1000
            np.testing.assert_array_equal(image[inner], palette[mask][inner])


@pytest.mark.parametrize("expand", [False, True])
@pytest.mark.parametrize("angle", [12.5, -140])
def test_rotate_is_torchvisions(apply, angle, expand):
    image = noise(57, 80, 3)
    expected = torchvision("rotate", image, angle, interpolation=2, expand=expand)
    got = apply("rotate", [image], angle=angle, keep_size=not expand, fill_value=0)
    assert_near(got, [expected], 1)


@pytest.mark.parametrize("border", [{}, {"fill_value": 77.0}])
@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("rotate", {"angle": 25.0, "keep_size": True}),
        ("rotate", {"angle": -200.0, "size": (70.0, 41.0)}),
        ("warp_affine", {"matrix": SHEAR}),
        ("warp_affine", {"matrix": SHEAR, "inverse_map": False, "size": (70.0, 41.0)}),
    ],
)
def test_both_are_dalis(apply, op, args, border):
    image = noise(57, 80, 3)
    assert_near(apply(op, [image], **args, **border), [dali(op, image, **args, **border)], 1)


def test_a_hole_in_a_float_image_stays_one_pixel(apply):
    image = np.ones((3, 3, 1), np.float32)
    image[1, 1] = np.nan
    np.testing.assert_array_equal(apply("rotate", [image], angle=0)[0], image)
