"""The filters and distortions against OpenCV and DALI's CPU operators, on real photos."""

import numpy as np
import pytest

import capi
from augment_support import real_photos
from references import assert_near, assert_same, noise

cv2 = pytest.importorskip("cv2")

TILT = [0.9137, 0.2113, -9.3, -0.1031, 1.1071, 2.7, 0.00041, 0.00013, 1]
BORDERS = ["constant", "replicate", "reflect", "reflect_101", "wrap"]
GRID = {"tiles_x": 8, "tiles_y": 5, "clip_limit": 3.0}


@pytest.fixture
def photos(data_folder):
    return real_photos(data_folder, 3)


def assert_mostly_near(got, expected, levels, share=0):
    """All values but a share of them are within so many levels."""
    for a, b in zip(got, expected, strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        assert (np.abs(a.astype(float) - b) > levels).mean() <= share


@pytest.mark.parametrize("op", ["dilate", "erode"])
@pytest.mark.parametrize("border", BORDERS[:-1])
def test_morphology_is_opencvs(apply, photos, op, border):
    args = {"anchor": (1, 2), "iterations": 2}
    mask, code = np.ones((3, 6), "uint8"), getattr(cv2, f"BORDER_{border.upper()}")
    expected = [getattr(cv2, op)(photo, mask, borderType=code, **args) for photo in photos]
    assert_same(apply(op, photos, mask_size=(6, 3), border_mode=border, **args), expected)


@pytest.mark.parametrize("size", [3, 5, 21])
def test_median_blur_is_opencvs(apply, photos, size):
    expected = [cv2.medianBlur(photo, size) for photo in photos]
    assert_same(apply("median_blur", photos, window_size=size), expected)


@pytest.mark.parametrize("interp", ["nn", "linear", "cubic"])
def test_remap_is_opencvs(apply, photos, interp):
    # Older versions of OpenCV round places to a 32nd of a pixel, and ties to even.
    y, x = ((noise(90, 80, dtype="uint16") % 5000 * 2 - 99).astype("float32") / 32 for _ in "yx")
    code = getattr(cv2, f"INTER_{interp.replace('nn', 'nearest').upper()}")
    maps = [x] * len(photos), [y] * len(photos)
    got = apply("remap", photos, *maps, interp=interp, pixel_origin="center")
    assert_near(got, [cv2.remap(photo, x, y, code) for photo in photos], int(interp != "nn"))


def test_clahe_is_opencvs(apply, photos):
    clahe = cv2.createCLAHE(GRID["clip_limit"], (GRID["tiles_x"], GRID["tiles_y"]))
    grays = [photo[:, 3:, 1].copy() for photo in photos] + [photos[0][:100, :96, 0].copy()]
    assert_same(apply("clahe", grays, **GRID), [clahe.apply(gray) for gray in grays])
    labs = [cv2.cvtColor(photo, cv2.COLOR_RGB2Lab) for photo in photos]
    for lab in labs:
        lab[..., 0] = clahe.apply(lab[..., 0].copy())
    expected = [cv2.cvtColor(lab, cv2.COLOR_Lab2RGB) for lab in labs]
    assert_mostly_near(apply("clahe", photos, **GRID), expected, 1, 1e-3)


def in_dali(op, inputs, layout, args):
    dali = pytest.importorskip("nvidia.dali")
    names = {"float32": "FLOAT"} | {k: f"INTERP_{k.upper()}" for k in ("nn", "linear", "cubic")}
    args = {name: getattr(dali.types, names.get(str(v), ""), v) for name, v in args.items()}
    function = getattr(dali.fn, op, None) or getattr(dali.fn.experimental, op)
    with dali.Pipeline(batch_size=len(inputs[0]), num_threads=1, device_id=None) as pipeline:
        sources = [
            dali.fn.external_source([batch], cycle=True, layout=layout if k == 0 else None)
            for k, batch in enumerate(inputs)
        ]
        pipeline.set_outputs(function(*sources, **args))
    return [np.array(sample) for sample in pipeline.run()[0]]


def assert_as_in_dali(op, inputs, args, levels, share=0, layout="HWC"):
    got = capi.apply(op, capi.Samples(inputs[0], layout), *inputs[1:], **args)
    assert_mostly_near(got, in_dali(op, inputs, layout, args), levels, share)


@pytest.mark.parametrize(
    ("op", "args", "levels", "share"),
    [
        ("laplacian", {}, 0, 0),
        ("laplacian", {"window_size": [3, 5], "dtype": "float32"}, 0, 0),
        ("laplacian", {"window_size": 11, "normalized_kernel": True, "dtype": "float32"}, 1e-3, 0),
        ("laplacian", {"window_size": 5, "smoothing_size": [1, 3], "scale": [0.5, 2]}, 1, 0),
        ("clahe", {**GRID, "luma_only": False}, 0, 0),
        ("clahe", GRID, 1, 1e-3),
        ("jpeg_compression_distortion", {}, 0, 0),
        ("jpeg_compression_distortion", {"quality": 7}, 0, 0),
        ("water", {}, 0, 0.02),
        ("water", {"phase_x": 0.3, "phase_y": 1.1, "freq_y": 0.11, "ampl_x": 3}, 0, 1e-3),
        ("water", {"interp_type": "linear", "fill_value": 99}, 1, 0),
        ("sphere", {}, 0, 1e-3),
        ("sphere", {"interp_type": "linear", "fill_value": 99}, 1, 0),
        ("grid_mask", {"tile": 32}, 0, 0),
        ("grid_mask", {"tile": 41, "angle": 0.4, "shift_x": 7.3, "shift_y": -2.2}, 0, 1e-3),
        ("warp_perspective", {"matrix": TILT, "interp_type": "nn"}, 0, 1e-3),
        ("warp_perspective", {"matrix": TILT, "interp_type": "cubic"}, 1, 0),
        ("warp_perspective", {"matrix": TILT, "size": [99.6, 400], "fill_value": [1, 2, 3]}, 1, 0),
        (
            "warp_perspective",
            {"matrix": TILT, "inverse_map": False, "pixel_origin": "center"},
            1,
            0,
        ),
        *[("warp_perspective", {"matrix": TILT, "border_mode": name}, 1, 0) for name in BORDERS],
    ],
)
def test_it_is_dalis(photos, op, args, levels, share):
    assert_as_in_dali(op, [photos], args, levels, share)


@pytest.mark.parametrize(
    "args",
    [
        {},
        {"mode": "valid"},
        {"anchor": [3, 0], "dtype": "float32"},
        *[{"border": name} for name in ("reflect_1001", "clamp", "constant")],
    ],
)
def test_filter_is_dalis(photos, args):
    filters = [noise(4, 5, dtype="float32") / 3000 + 0.05 for _ in photos]
    fills = [[np.array(77, "uint8")] * len(photos)] * (args.get("border") == "constant")
    assert_as_in_dali("filter", [photos, filters, *fills], args, 1e-3 if "dtype" in args else 1)


@pytest.mark.parametrize("layout", ["DHWC", "CDHW", "FDHW"])
def test_the_laplacian_of_volumes_is_dalis(layout):
    args = {"window_size": [3, 7, 5], "normalized_kernel": True}
    assert_as_in_dali("laplacian", [[noise(8, 9, 10, 11, dtype="float32")]], args, 1e-3, 0, layout)
