"""Cameras' formats and Bayer mosaics, by their definitions. tests/frameworks has OpenCV's."""

import numpy as np
import pytest
from scipy import ndimage

import feedline as fl
from references import assert_near, assert_same, noise, refuses

SHARES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}


def rgb_of(y, cb, cr, matrix, full):
    red, blue = SHARES[matrix]
    y = y.astype(float) if full else (y.clip(16) - 16.0) * 255 / 219
    cb, cr = ((part - 128.0) * (1 if full else 255 / 224) for part in (cb, cr))
    r, b = y + 2 * (1 - red) * cr, y + 2 * (1 - blue) * cb
    return np.dstack([r, (y - red * r - blue * b) / (1 - red - blue), b]).clip(0, 255)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("matrix", SHARES)
def test_yuv_formats(matrix, full, apply):
    y, cb, cr = noise(6, 70), noise(3, 35), noise(3, 35)
    expected = rgb_of(y, *(part.repeat(2, 0).repeat(2, 1) for part in (cb, cr)), matrix, full)
    pairs = np.dstack([cb, cr]).reshape(3, 70)
    for kind, frame in {
        "nv12": np.vstack([y, pairs]),
        "i420": np.concatenate([y, cb, cr], None).reshape(9, 70),
        "yuyv": np.dstack([y, pairs.repeat(2, 0)]),
    }.items():
        pitched = np.concatenate([frame, frame], 1)[:, :70]
        args = {"image_type": kind, "matrix": matrix, "range": "full" if full else "limited"}
        got = apply("color_space_conversion", [pitched], output_type="bgr", **args)
        assert got.layout == "HWC"
        assert_near(got, [expected[..., ::-1]], 0.501)


@pytest.mark.parametrize("output", ["rgb", "gray", "ycbcr"])
def test_bgra_is_bgr_without_its_alpha(output, apply):
    clip = noise(2, 5, 9, 4)
    got = apply("color_space_conversion", [clip], image_type="bgra", output_type=output)
    expected = apply(
        "color_space_conversion", [clip[..., :3]], image_type="bgr", output_type=output
    )
    assert_near(got, expected, int(output != "rgb"))


def test_a_frame_of_another_shape_is_refused(apply):
    with refuses(r"4 rows, 6 columns and 1 channels, but nv12 is \[H \* 3 / 2, W\]"):
        apply("color_space_conversion", [noise(4, 6)], image_type="nv12", output_type="rgb")
    with refuses("at least 3 rows and columns"):
        apply("debayer", [noise(2, 6)], blue_position=[0, 0])


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("blue", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_debayer_takes_the_mean_of_the_nearest_of_each_color(blue, dtype, apply):
    mosaic = noise(7, 10, dtype=dtype)
    rows, columns = (np.indices(mosaic.shape) - 1) % 2
    colors = (rows == blue[0]).astype(int) + (columns == blue[1])
    planes = []
    for has in (colors == c for c in range(3)):
        total, count = (
            ndimage.convolve(a, np.ones((3, 3))) for a in (has * 1.0 * mosaic, has * 1.0)
        )
        planes.append(np.pad(np.where(has, mosaic, total / count + 0.5)[1:-1, 1:-1], 1, "edge"))
    assert_same(apply("debayer", [mosaic], blue_position=blue), [np.dstack(planes).astype(dtype)])


def test_debayer_gives_the_gray_of_its_colors(apply):
    mosaics = [noise(7, 10, dtype="uint16")]
    [colors] = apply("debayer", mosaics, blue_position=[0, 1])
    gray = apply("debayer", mosaics, blue_position=[0, 1], algorithm="gray_ocv")
    assert_near(gray, [colors @ [[0.299], [0.587], [0.114]]], 0.501)


def test_the_edge_aware_green_keeps_gray_stripes_sharp(apply):
    stripes = np.repeat(np.uint8([[0, 0, 200, 9, 9, 9, 255, 70]]), 6, axis=0)
    mosaics = [stripes, stripes.T.copy()]
    images = apply("debayer", mosaics, blue_position=[1, 1], algorithm="edgeaware_ocv")
    assert_same([image[1:-1, 1:-1, 1] for image in images], [x[1:-1, 1:-1] for x in mosaics])


@pytest.mark.parametrize(
    ("asked", "given"), [("vng_ocv", "edgeaware"), ("default_npp", "bilinear")]
)
def test_an_algorithm_that_another_stands_for_is_named(asked, given):
    mosaic = fl.as_batch([noise(7, 10)])
    with pytest.warns(fl.Warning, match=f"'{asked}' gives the pixels of '{given}_ocv'"):
        images = fl.fn.debayer(mosaic, blue_position=[0, 0], algorithm=asked)
    expected = fl.fn.debayer(mosaic, blue_position=[0, 0], algorithm=f"{given}_ocv")
    assert_same([images.at(0)], [expected.at(0)])
