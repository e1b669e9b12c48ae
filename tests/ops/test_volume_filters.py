"""Resizing, warping and blurring volumes, and `tensor_resize`, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from capi import Samples
from references import DTYPES, assert_near, assert_same, noise, numpy_cast, pillow_resize, refuses
from volume_support import LAYOUTS, laid_out, volumes

KERNELS = {
    "linear": lambda x: np.maximum(1 - x, 0),
    "cubic": lambda x: np.select(
        [x < 1, x < 2], [1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2]
    ),
    "lanczos3": lambda x: np.sinc(x) * np.sinc(x / 3) * (x < 3),
    "gaussian": lambda x: np.exp(-4 * x**2) * (x < 1),
}


def resampled(array, axis, size, kernel="linear", region=None):
    """One axis, antialiased, as a product with a dense matrix."""
    extent = array.shape[axis]
    start, end = region or (0, extent)
    if (start, end, size) == (0, extent, extent):
        return array
    centres = start + (np.arange(size) + 0.5) * (end - start) / size
    places = np.arange(-4 * extent - 9, 5 * extent + 9)
    weights = KERNELS[kernel](
        np.abs(places + 0.5 - centres[:, None]) / max(abs(end - start) / size, 1)
    )
    padded = np.take(array.astype(float), places, axis, mode="clip")
    return np.moveaxis(np.tensordot(weights / weights.sum(1)[:, None], padded, (1, axis)), 0, axis)


def resized(volume, size, kernel="linear"):
    for axis, side in enumerate(size, 1):
        volume = resampled(volume, axis, side, kernel)
    return volume


@pytest.mark.parametrize("layout", LAYOUTS)
def test_linear_resizing_is_scipys_zoom(apply, layout):
    samples, size = volumes(layout), (9, 4, 70)
    got = apply("resize", laid_out(samples, layout), layout=layout, size=size, antialias=False)
    zooms = [(1, *np.divide(size, v.shape[1:4]), 1) for v in samples]
    expected = [
        ndimage.zoom(v, zoom, order=1, mode="nearest", grid_mode=True)
        for v, zoom in zip(samples, zooms, strict=True)
    ]
    assert got.layout == layout
    assert_near(got, laid_out(expected, layout), share=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_filter_is_antialiased(apply, kernel):
    samples, size = volumes("DHWC"), (8, 4, 16)
    got = apply("resize", laid_out(samples, "DHWC"), layout="DHWC", size=size, interp_type=kernel)
    assert_near(got, [resized(v, size, kernel)[0] for v in samples], 1e-3)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "bfloat16"])
def test_labels_survive_and_other_values_are_rounded_once(apply, dtype):
    volume = noise(5, 6, 7, dtype=dtype)
    if dtype.endswith("int64"):
        volume >>= 11  # A double holds these.
    picks = [(2 * np.arange(new) + 1) * old // (2 * new) for old, new in [(5, 9), (6, 3), (7, 4)]]
    got = apply("resize", [volume], layout="DHW", size=(9, 3, 4), interp_type="nn")
    assert_same(got, [volume[np.ix_(*picks)]])
    small = numpy_cast(noise(5, 6, 7) // 2, dtype)  # Halving and doubling are exact for these.
    expected = resized(small[None], (10, 3, 14))[0]
    assert_same(
        apply("resize", [small], layout="DHW", size=(10, 3, 14)), [numpy_cast(expected, dtype)]
    )


@pytest.mark.parametrize(
    ("args", "shape"),
    [
        ({"size": 7}, (7, 7, 7)),
        ({"resize_z": 5}, (5, 10, 21)),
        ({"resize_z": 5, "mode": "stretch"}, (5, 20, 41)),
        ({"size": (40, 20, 0)}, (40, 20, 82)),
        ({"resize_shorter": 20}, (20, 40, 82)),
        ({"resize_shorter": 20, "max_size": 41}, (10, 20, 41)),
        ({"resize_longer": 82}, (20, 40, 82)),
        ({"size": (5, 5, 0), "mode": "not_larger"}, (3, 5, 10)),
        ({"resize_x": 82, "max_size": (0, 30, 0)}, (20, 30, 82)),
    ],
)
def test_sizes(apply, args, shape):
    (got,), (attrs,) = apply("resize", [noise(10, 20, 41)], layout="DHW", save_attrs=True, **args)
    assert (got.shape, attrs.tolist()) == (shape, [10, 20, 41])


def test_a_region_may_be_flipped_and_reach_outside(apply):
    volume, regions, size = noise(5, 6, 7, dtype="float32"), [(4.5, 1), (-3, 8), (2, 5)], (6, 5, -3)
    starts, ends = zip(*regions, strict=True)
    got = apply("resize", [volume], layout="DHW", size=size, roi_start=starts, roi_end=ends)
    for axis in range(3):
        volume = resampled(volume, axis, abs(size[axis]), region=regions[axis])
    assert_near(got, [volume[..., ::-1]], 1e-3)


def test_resize_crop_mirror_is_those_three(apply):
    samples = laid_out(volumes("CDHW"), "CDHW")
    size, crop = (
        {"size": (9, 8, 12), "interp_type": "cubic"},
        {"crop": (4, 8, 7), "crop_pos_z": 0.2},
    )
    got = apply("resize_crop_mirror", samples, layout="CDHW", mirror=5, **size, **crop)
    steps = apply("crop", apply("resize", samples, layout="CDHW", **size), **crop)
    assert_near(got, apply("flip", steps, depthwise=1), 1e-3)


def test_a_nan_reaches_only_the_voxels_that_it_has_weight_in(apply):
    volume = np.zeros((3, 4, 5), "float32")
    volume[1, 1, 1] = np.nan
    (got,) = apply("resize", [volume], layout="DHW", size=(3, 4, 15))
    assert np.argwhere(np.isnan(got)).tolist() == [[1, 1, x] for x in range(2, 7)]


@pytest.mark.parametrize(
    ("shape", "axes", "sizes"),
    [
        ((3000,), [0], [701]),
        ((3, 4, 5, 2, 6), [4, 0, 2, 1, 3], [4, 5, 2, 9, 3]),
        ((70, 9, 3), [-3], [80]),
    ],
)
def test_tensor_resize_takes_any_axes(apply, shape, axes, sizes):
    expected = tensor = noise(*shape, dtype="float64")
    for axis, size in zip(axes, sizes, strict=True):
        expected = resampled(expected, axis % len(shape), size)
    assert_near(apply("tensor_resize", [tensor], axes=axes, sizes=sizes), [expected], 1e-9)


@pytest.mark.parametrize(("rounding", "size"), [("round", 8), ("truncate", 7), ("ceil", 8)])
@pytest.mark.parametrize("alignment", [0, 0.5, 1])
def test_a_scale_is_kept_where_its_size_is_rounded(apply, rounding, size, alignment):
    line, start = noise(11, dtype="float32"), alignment * (11 - size / 0.7)
    args = {"scales": 0.7, "size_rounding": rounding}
    got = apply("tensor_resize", [line], alignment=alignment, **args)
    assert_near(got, [resampled(line, 0, size, region=(start, start + size / 0.7))], 1e-3)
    got = apply("tensor_resize", [line], subpixel_scale=False, **args)
    assert_near(got, [resampled(line, 0, size)], 1e-3)
    (got,) = apply("tensor_resize", [line[:10]], **args | {"scales": Samples([np.float32(0.7)])})
    assert got.shape == (7,)


def test_what_tensor_resize_refuses(apply):
    for sample, args, message in [
        (np.float32(1), {"sizes": 2}, "scalars"),
        (
            noise(3, 4, 5),
            {"sizes": (2, 2)},
            "'sizes' has 2 values, expected 1 or one for each of the 3",
        ),
        (noise(3), {}, "'sizes' or 'scales' is required"),
        (noise(3), {"scales": 2**29}, "a side of 1.6"),
        (noise(3), {"sizes": 2, "roi_start": 0, "roi_end": 1e9}, "at most 10 times"),
    ]:
        with refuses(message):
            apply("tensor_resize", [sample], **args)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_images_take_the_gaussian_filter_and_a_subpixel_scale(apply, dtype):
    image = noise(21, 40, dtype=dtype)
    (got,) = apply("resize", [image], size=(50, 16), interp_type="gaussian")
    expected = resized(image[None], (50, 16), "gaussian")[0]
    assert_near([got[2:-2, 1:-1]], [expected[2:-2, 1:-1]], 1 if dtype == "uint8" else 1e-3)
    # The height of 10.25 becomes 10, which shows 20 of the 20.5 rows.
    region = {"roi_start": (0, 0), "roi_end": (20.5, 40)}
    got = apply("resize", [image], resize_x=20, subpixel_scale=True, **region)
    assert_near(got, [pillow_resize(image, (10, 20), box=(0, 0.25, 40, 20.25))], 1e-3)


@pytest.mark.parametrize("kernel", ["nn", *KERNELS])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_beyond_an_image_its_edge_repeats(apply, kernel, dtype):
    image = noise(20, 30, 3, dtype=dtype)
    args = {"interp_type": kernel, "size": (80, 20), "roi_start": (-10, -15), "roi_end": (30, 45)}
    (got,) = apply("resize", [image], **args)
    if kernel != "gaussian":
        assert_near([got[20:-20, 5:-5]], [pillow_resize(image, (40, 10), kernel)], 1e-3)
    assert (got[:20, :5] == image[0, 0]).all()
    assert (got[-20:, -5:] == image[-1, -1]).all()
    (got,) = apply("resize", [image], **args | {"roi_start": (-90, 50), "roi_end": (-40, 99)})
    assert (got == image[0, -1]).all()


def warped(volume, matrix, size, order=1, fill=None):
    """`matrix` takes (x, y, z, 1) in the output to the input, both counted from their corners."""
    linear = matrix[::-1, 2::-1]
    offset = matrix[::-1, 3] + linear.sum(1) / 2 - 0.5
    border = {"mode": "nearest"} if fill is None else {"mode": "grid-constant", "cval": fill}
    each = [
        [ndimage.affine_transform(v, linear, offset, size, order=order, **border) for v in frame]
        for frame in np.moveaxis(volume, -1, 1)
    ]
    return np.moveaxis(np.array(each), 1, -1)


MATRIX = np.array([[0.913, 0.207, 0.011, 1.003], [-0.101, 1.117, 0.303, 0], [0.209, 0, 0.811, -1]])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("interp_type", "fill"), [("linear", None), ("linear", 9), ("nn", 9)])
def test_warp_affine_is_scipys(apply, layout, interp_type, fill):
    samples, size = volumes(layout), (6, 5, 40)
    args = {"size": size, "interp_type": interp_type} | ({"fill_value": fill} if fill else {})
    args["matrix"] = MATRIX.ravel().tolist()
    got = apply("warp_affine", laid_out(samples, layout), layout=layout, **args)
    expected = [warped(v, MATRIX, size, interp_type == "linear", fill) for v in samples]
    assert_near(got, laid_out(expected, layout), 1e-3)


@pytest.mark.parametrize(
    ("dtype", "to"), [("uint8",) * 2, ("uint8", "float32"), ("int16", "float64")]
)
def test_a_forward_matrix_and_other_types(apply, dtype, to):
    (volume,) = volumes("FDHWC", dtype, [(5, 6, 7)])
    forward = np.linalg.inv(np.vstack([MATRIX, [0, 0, 0, 1]]))[:3]
    got = apply("warp_affine", [volume], [forward], inverse_map=False, dtype=to)
    assert got.dtype == to
    assert_near(
        got, [warped(volume.astype(float), MATRIX, (5, 6, 7))], 0.5 * (to == "uint8"), share=1e-5
    )


@pytest.mark.parametrize("args", [{}, {"keep_size": True}, {"size": (3, 20, 8)}])
def test_rotate_turns_about_the_axis_and_the_centre(apply, args):
    samples, axis = volumes("FDHWC"), np.array([1, -2, 3])
    got = apply("rotate", samples, angle=35, axis=axis.tolist(), fill_value=0, **args)
    turn = Rotation.from_rotvec(35 * axis / np.linalg.norm(axis), degrees=True).as_matrix()
    for result, volume in zip(got, samples, strict=True):
        before, after = np.array(volume.shape[3:0:-1]), np.array(result.shape[3:0:-1])
        if args:
            assert result.shape[1:4] == args.get("size", volume.shape[1:4])
        else:  # It holds the whole volume, with less than two voxels to spare.
            assert (np.abs(after - np.abs(turn) @ before - 0.99) <= 1).all()
        matrix = np.column_stack([turn.T, (before - turn.T @ after) / 2])
        assert_near([result], [warped(volume, matrix, result.shape[1:4], fill=0)], 1e-3)


@pytest.mark.parametrize(
    ("axis", "plane"), [((0, 0, 5), (2, 1)), ((0, 1, 0), (0, 2)), ((1, 0, 0), (1, 0))]
)
def test_right_angles_are_exact(apply, axis, plane):
    for dtype, interp_type in [("int64", "nn"), ("float32", "linear")]:
        volume, angles = noise(4, 5, 6, dtype=dtype), Samples(np.arange(4.0) * 90)
        got = apply(
            "rotate", [volume] * 4, layout="DHW", angle=angles, axis=axis, interp_type=interp_type
        )
        assert_same(got, [np.rot90(volume, k, plane) for k in range(4)])


def test_what_warps_of_volumes_refuse(apply):
    for op, args, message in [
        ("rotate", {"angle": 1}, "'axis' is required for volumes"),
        ("rotate", {"angle": 1, "axis": (0, 0, 0)}, "a vector that has a direction"),
        ("rotate", {"angle": 1, "axis": (0, 0, 1), "size": (2, 2)}, "'size' has 2 values"),
        ("warp_affine", {"matrix": [1] * 6}, "expected 12 for a volume"),
        ("warp_affine", {"matrix": [1] * 9}, "expected 6, or 12"),
        ("warp_affine", {"matrix": [1] * 12, "inverse_map": False}, "has no inverse"),
    ]:
        with refuses(message):
            apply(op, [noise(2, 3, 4)], layout="DHW", **args)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "int32"])
def test_blur_is_scipys(apply, layout, dtype):
    samples, sigma = volumes(layout, dtype), (3, 0.6, 1.3)
    got = apply("gaussian_blur", laid_out(samples, layout), layout=layout, sigma=sigma)
    args = {"mode": "mirror", "radius": (9, 2, 4), "axes": (1, 2, 3)}
    expected = [ndimage.gaussian_filter(v.astype(float), sigma, **args) for v in samples]
    assert got.dtype == dtype
    assert_near(got, laid_out(expected, layout), 0.5 * ("int" in dtype), share=1e-6)


@pytest.mark.parametrize(
    ("layout", "axes"), [("", [0]), ("WC", [0]), ("FHW", [1, 2]), ("FDHW", [1, 2, 3])]
)
def test_blur_takes_any_axes_but_frames_and_channels(apply, layout, axes):
    tensor = noise(*[50, 4, 5, 6][: len(layout) or 1], dtype="float32")
    got = apply("gaussian_blur", [tensor], layout=layout, sigma=2, window_size=7)
    assert_near(got, [ndimage.gaussian_filter(tensor, 2, mode="mirror", radius=3, axes=axes)], 1e-3)
