"""Cropping, flipping, erasing and recolouring volumes, against NumPy."""

import numpy as np
import pytest

import capi
from capi import Samples
from reader_support import warnings_of
from references import WIDTHS, assert_same, noise, refuses
from volume_support import LAYOUTS, SIZES, laid_out, volumes


def window(volume, size, positions, fill=0):
    """Of an FDHWC volume, with rounding="truncate"."""
    margin = max(size)
    padded = np.empty(np.add(volume.shape, [0, *[2 * margin] * 3, 0]), volume.dtype)
    padded[:] = fill
    padded[:, margin:-margin, margin:-margin, margin:-margin] = volume
    starts = margin + np.trunc(np.subtract(volume.shape[1:4], size) * positions).astype(int)
    return padded[
        :, *(slice(start, start + side) for start, side in zip(starts, size, strict=True))
    ]


def placed(positions):
    return dict(zip(["crop_pos_z", "crop_pos_y", "crop_pos_x"], positions, strict=True)) | {
        "rounding": "truncate",
        "out_of_bounds_policy": "pad",
    }


def warnings_from(op, samples, layout, **args):
    graph = capi.Graph(batch_size=len(samples))
    pipeline = graph.build(graph.add(op, graph.add("external_source", name="x"), **args))
    pipeline.feed("x", Samples(samples, layout))
    pipeline.run()
    return warnings_of(pipeline)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", WIDTHS)
def test_crop_cuts_and_pads_each_axis(apply, layout, dtype):
    samples, size, positions = volumes(layout, dtype), (4, 5, 6), (0.75, 0.25, 1)
    fill = (7, 8, 9) if "C" in layout else 7
    args = {"crop": size, "fill_values": fill, **placed(positions)}
    got = apply("crop", laid_out(samples, layout), layout=layout, **args)
    assert got.layout == layout
    assert_same(got, laid_out([window(v, size, positions, fill) for v in samples], layout))


def test_the_ways_to_give_a_window(apply):
    volume = noise(6, 8, 10, 2)
    for args, expected in [
        ({"crop": 4}, volume[1:5, 2:6, 3:7]),
        ({"crop": (4, 2)}, volume[:, 2:6, 4:6]),
        ({"crop_d": 2.9}, volume[2:4]),
        ({"crop": (9, 0, 2), "out_of_bounds_policy": "trim_to_shape"}, volume[:, :, 4:6]),
    ]:
        assert_same(apply("crop", [volume], layout="DHWC", **args), [expected])
    with refuses("7 deep, but the input is 6 deep"):
        apply("crop", [volume], layout="DHWC", crop_d=7)
    empty = {"crop": 2, "out_of_bounds_policy": "constant", "fill_values": 5}
    assert_same(
        apply("crop", [volume[:0]], layout="DHWC", **empty), [np.full((2,) * 4, 5, "uint8")]
    )


def test_a_depth_cuts_the_frames_of_images(apply):
    clip = noise(6, 8, 10, 2)
    sizes = Samples([np.array(size, float) for size in [(2, 4, 6), (4, 6), (4,)]])
    expected = [clip[2:4, 2:6, 2:8], clip[:, 2:6, 2:8], clip[:, 2:6, 3:7]]
    assert_same(apply("crop", [clip] * 3, crop=sizes), expected)


@pytest.mark.parametrize("layout", ["DHWC", "CFDHW"])
@pytest.mark.parametrize("wanted", ["CHW", "DHWC", ""])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_crop_mirror_normalize(apply, layout, wanted, dtype):
    samples, size, positions = volumes(layout, dtype), (8, 7, 9), (0.5, 1, 0.25)
    mean, std = np.float32([1, 20, 300]), np.float32([3, 5, 7])
    args = {"crop": size, "mirror": 1, "mean": mean.tolist(), "std": std.tolist()}
    args |= {"output_layout": wanted, "fill_values": -1, **placed(positions)}
    got = apply("crop_mirror_normalize", laid_out(samples, layout), layout=layout, **args)
    assert got.layout == ("F" * ("F" in layout) + wanted.replace("CH", "CDH") if wanted else layout)
    expected = [window((v - mean) / std, size, positions, -1)[:, :, :, ::-1] for v in samples]
    assert_same(got, laid_out(expected, got.layout))


def test_channels_are_padded(apply):
    volume = noise(2, 3, 4, 3)
    args = {"pad_output": True, "output_layout": "", "dtype": "uint8"}
    got = apply("crop_mirror_normalize", [volume], layout="DHWC", **args)
    assert_same(got, [np.pad(volume, [(0, 0)] * 3 + [(0, 1)])])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_flip_takes_each_set_of_axes(apply, layout):
    flags = np.indices((2, 2, 2)).reshape(3, 8)
    samples = volumes(layout, "int16", [(3, 4, 5)] * 8 + SIZES)
    flags = np.pad(flags, [(0, 0), (0, len(SIZES))], constant_values=1)
    args = dict(zip(["depthwise", "vertical", "horizontal"], map(Samples, flags), strict=True))
    expected = [np.flip(v, 1 + np.flatnonzero(f)) for v, f in zip(samples, flags.T, strict=True)]
    got = apply("flip", laid_out(samples, layout), layout=layout, **args)
    assert_same(got, laid_out(expected, layout))


def test_more_volumes_than_a_grid_has_rows(apply):
    sequence = noise(70_000, 2, 1, 2, 1)
    assert_same(apply("flip", [sequence], depthwise=1), [sequence[:, ::-1, :, ::-1]])


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("crop", {"crop": (5, 6, 7), "crop_pos_z": 0.2}),
        ("flip", {"depthwise": 1}),
        ("resize", {"size": (18, -30, 11), "interp_type": "nn"}),
        (
            "resize_crop_mirror",
            {"size": (18, 10, 22), "crop": (16, 8, 20), "mirror": 6, "interp_type": "nn"},
        ),
        ("rotate", {"angle": 90, "axis": (1, 0, 0)}),
        ("warp_affine", {"matrix": (0, 1, 0, 0, 0, 0, 1, 1, 1, 0, 0, -1)}),
    ],
)
def test_the_matrix_says_where_a_voxel_has_gone(apply, op, args):
    volume = np.zeros((9, 10, 11), "uint8")
    volume[3, 4, 6] = 1
    (moved,), (matrix,) = apply(op, [volume], layout="DHW", return_matrix=True, **args)
    centre = np.argwhere(moved).mean(0)[::-1] + 0.5
    np.testing.assert_allclose(matrix @ [6.5, 4.5, 3.5, 1], centre, atol=1e-5)


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_colours_change_as_those_of_the_slices(apply, layout):
    samples = volumes(layout, "uint8")
    slices = [v.reshape(-1, *v.shape[2:]) for v in samples]
    gray = {"image_type": "rgb", "output_type": "gray"}
    for op, args in [("hsv", {"hue": 50}), ("color_space_conversion", gray)]:
        changed = zip(apply(op, slices, **args), samples, strict=True)
        expected = laid_out([frames.reshape(*v.shape[:4], -1) for frames, v in changed], layout)
        assert_same(apply(op, laid_out(samples, layout), layout=layout, **args), expected)


def test_erase_takes_a_box_in_a_volume(apply):
    volume = noise(2, 5, 6, 7)
    expected = volume.copy()
    expected[:, 1:3, 2:5, 3:7] = 0
    got = apply("erase", [volume], layout="CDHW", anchor=(1, 2, 3), shape=(2, 3, 4))
    assert_same(got, [expected])
    (warning,) = warnings_from("erase", [volume], "CDHW", anchor=[1] * 6, shape=[1] * 6)
    assert "axis_names='DHW'" in warning


@pytest.mark.parametrize(
    ("op", "args", "name"),
    [
        ("flip", {"depthwise": 1}, "depthwise"),
        ("crop", {"crop_d": 1}, "crop_d"),
        ("resize", {"resize_z": 2, "resize_x": 4}, "resize_z"),
        ("rotate", {"angle": 9, "axis": (0, 0, 1)}, "axis"),
    ],
)
def test_a_depth_for_images_gives_a_warning(op, args, name):
    (warning,) = warnings_from(op, [noise(4, 5, 3)], "HWC", **args)
    assert f"'{name}' has no effect, as the layout 'HWC' has no depth" in warning
    assert warnings_from(op, [noise(4, 5, 3)], "DHW", **args) == []


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("crop", {"crop": (1, 2, 3)}),
        ("crop_mirror_normalize", {"output_layout": "CDHW"}),
        ("resize", {"size": (1, 2, 3)}),
        ("resize", {"size": 3, "roi_start": (0, 0, 0), "roi_end": (1, 1, 1)}),
        ("resize_crop_mirror", {"size": 9, "crop": (1, 2, 3)}),
        ("rotate", {"angle": 9, "size": (1, 2, 3)}),
        ("warp_affine", {"matrix": [1] * 12}),
        ("gaussian_blur", {"sigma": (1, 2, 3)}),
    ],
)
def test_three_sides_for_images_are_refused(apply, op, args):
    with refuses("layout 'HWC' has no depth"):
        apply(op, [noise(4, 5, 3)], **args)


def test_other_layouts_with_a_depth_are_refused(apply):
    with refuses("'HWD', expected volumes with one of the layouts DHW, DHWC"):
        apply("flip", [noise(4, 5, 3)], layout="HWD")
