"""The operators on volumes, `tensor_resize` and their kin, against DALI's CPU code and PyTorch."""

import importlib

import numpy as np
import pytest
from scipy import ndimage

from capi import apply
from references import assert_near, assert_same, noise

torch = pytest.importorskip("torch")

SIZES = [(12, 17, 23), (5, 31, 8), (20, 6, 9)]


def scans(layout, dtype="float32"):
    """Noise that is smooth over a voxel or two, from 0 to 255."""
    made = []
    for size in SIZES:
        extents = dict(zip("FDHWC", (2, *size, 3), strict=True))
        rough = noise(*(extents[letter] for letter in layout)).astype("float32")
        made.append(ndimage.uniform_filter(rough, 2).astype(dtype))
    return made


def run(library, op, samples, layout, args):
    pytest.importorskip(library)
    dali = importlib.import_module(library)
    named = {
        name: getattr(dali.types, value) if name in ("interp_type", "dtype") else value
        for name, value in args.items()
    }

    @dali.pipeline_def(batch_size=len(SIZES), num_threads=1, device_id=None)
    def pipeline():
        if op == "readers.numpy":
            return dali.fn.readers.numpy(files=samples, **named)
        return getattr(dali.fn, op)(
            dali.fn.external_source(lambda: samples, layout=layout), **named
        )

    (batch,) = pipeline().run()
    return [np.array(batch[i]) for i in range(len(batch))], str(batch.layout())


def compare(op, samples, layout, args, levels):
    ours, our_layout = run("feedline", op, samples, layout, args)
    theirs, their_layout = run("nvidia.dali", op, samples, layout, args)
    assert (our_layout, ours[0].dtype) == (their_layout, theirs[0].dtype)
    assert_near(ours, theirs, levels)


WINDOW = {"crop": (7, 9, 10), "crop_pos_z": 0.3, "crop_pos_y": 0.8, "crop_pos_x": 0.1}
PADDED = {**WINDOW, "out_of_bounds_policy": "pad", "fill_values": 5.0}
NORMAL = {"mean": [10.0, 20.0, 30.0], "std": [3.0, 4.0, 5.0], "mirror": 1, "output_layout": "CDHW"}
EXACT = {"subpixel_scale": True}
REGION = {"roi_start": (0.9, -0.2, 0.25), "roi_end": (0.1, 1.3, 0.75), "roi_relative": True}
SHEAR = [0.913, 0.207, 0.011, 1.003, -0.101, 1.117, 0.303, 0, 0.209, 0, 0.811, -1]
BOX = {"axis_names": "DW", "start": (-9, 3), "end": (30, 29)}

# The last number is the largest difference. DALI takes its wider filters from tables.
CASES = [
    ("crop", "CDHW", PADDED, 0),
    ("crop", "DHWC", {**WINDOW, "out_of_bounds_policy": "trim_to_shape"}, 0),
    ("crop", "FHWC", {"crop": (1, 3, 4), "crop_pos_z": 1.0, "rounding": "truncate"}, 0),
    ("crop_mirror_normalize", "DHWC", PADDED | NORMAL, 1e-4),
    ("flip", "FCDHW", {"depthwise": 1, "vertical": 1, "horizontal": 0}, 0),
    ("erase", "DHWC", {"anchor": (1, 2, 3), "shape": (3, 3, 4)}, 0),
    ("resize", "DHWC", {"size": (9, 20, 14)}, 0.01),
    ("resize", "CDHW", {"size": (32, 40, 48), "interp_type": "INTERP_NN"}, 0),
    ("resize", "CDHW", {"size": (9, 20, 14), "interp_type": "INTERP_CUBIC"}, 0.5),
    ("resize", "DHWC", {"size": (9, 20, 14), "interp_type": "INTERP_LANCZOS3"}, 0.5),
    ("resize", "DHWC", {"size": (9, 20, 14), "interp_type": "INTERP_GAUSSIAN"}, 4),
    ("resize", "FDHWC", {"resize_z": 9.0, "resize_x": -14.0, **EXACT}, 0.01),
    ("resize", "CFDHW", {"resize_shorter": 9.0, "max_size": 40.0, **EXACT}, 0.01),
    ("resize", "DHWC", {"size": (9, 20, 14), "antialias": False, **REGION}, 0.01),
    ("resize", "HWC", {"resize_shorter": 41.3, **EXACT}, 0.01),
    ("resize_crop_mirror", "DHWC", {"size": (14, 20, 16), "mirror": 5, **WINDOW}, 0.01),
    ("tensor_resize", "DHW", {"scales": (0.7, 1.3, 2.1)}, 0.01),
    ("tensor_resize", "DHWC", {"scales": 0.7, "axes": 1, "alignment": 0.0}, 0.01),
    ("tensor_resize", "DHW", {"scales": -1.3, "alignment": 0.2, "size_rounding": "ceil"}, 0.01),
    ("tensor_resize", "DHW", {"sizes": (7.6, 0, 9), "size_rounding": "truncate"}, 0.01),
    ("tensor_resize", "CDHW", {"scales": 2.0, "axis_names": "DHW", **REGION}, 0.01),
    ("rotate", "DHWC", {"angle": 35.0, "axis": (1, -2, 3), "fill_value": 0.0}, 0.01),
    ("rotate", "FDHWC", {"angle": -100.0, "axis": (0, 1, 0)}, 0.01),
    ("warp_affine", "DHWC", {"matrix": SHEAR, "size": (9, 8, 20), "fill_value": 3.0}, 0.01),
    ("warp_affine", "DHWC", {"matrix": SHEAR, "inverse_map": False}, 0.01),
    ("gaussian_blur", "CDHW", {"sigma": (0.6, 1.5, 1.1)}, 0.001),
    ("gaussian_blur", "FDHWC", {"window_size": 5}, 0.001),
    ("reinterpret", "DHWC", {"dtype": "INT16"}, 0),
    ("reinterpret", "DHWC", {"dtype": "UINT8", "shape": (-1, 4)}, 0),
    *(
        ("slice", "DHWC", {**BOX, "out_of_bounds_policy": policy}, 0)
        for policy in [
            "constant",
            "edge",
            "clamp",
            "reflect",
            "reflect_1001",
            "reflect_101",
            "wrap",
        ]
    ),
]


@pytest.mark.parametrize(("op", "layout", "args", "levels"), CASES)
def test_it_gives_what_dali_gives(op, layout, args, levels):
    compare(op, scans(layout), layout, args, levels)


@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("resize", {"size": (9, 20, 14)}),
        ("rotate", {"angle": 35.0, "axis": (1, -2, 3)}),
        ("gaussian_blur", {"sigma": 1.0}),
    ],
)
def test_bytes_are_within_a_level_of_dalis(op, args):
    compare(op, scans("DHWC", "uint8"), "DHWC", args, 1)


@pytest.mark.parametrize(
    "args",
    [
        {"roi_start": (1, 2, 3), "roi_end": (4, 6, 8)},
        {"rel_roi_start": (0.33, 0.2), "rel_roi_shape": (0.41, 0.62), "roi_axes": (2, 0)},
        {"rel_roi_end": 0.77, "roi_axes": 1},
        {
            "roi_start": (-2, 4, 3),
            "roi_shape": (9, 9, 9),
            "out_of_bounds_policy": "pad",
            "fill_value": 7.0,
        },
        {"roi_start": (-2, 4, 3), "roi_end": (9, 9, 9), "out_of_bounds_policy": "trim_to_shape"},
    ],
)
def test_regions_are_dalis(tmp_path, args):
    files = [str(tmp_path / f"{i}.npy") for i in range(len(SIZES))]
    for path, scan in zip(files, scans("DHW"), strict=True):
        np.save(path, scan)
    compare("readers.numpy", files, "", args, 0)


# No centre falls on an edge at these sizes, where rounding errors would decide the nearest voxel.
@pytest.mark.parametrize("size", [(32, 40, 48), (4, 4, 8)])
def test_resizing_is_pytorchs(size):
    def interpolated(mode):
        tensors = (torch.from_numpy(scan)[None] for scan in samples)
        return [torch.nn.functional.interpolate(t, size, mode=mode)[0].numpy() for t in tensors]

    samples = scans("CDHW")
    args = {"sizes": size, "axes": (1, 2, 3), "antialias": False}
    assert_near(apply("tensor_resize", samples, **args), interpolated("trilinear"), 1e-3)
    assert_same(
        apply("tensor_resize", samples, interp_type="nn", **args), interpolated("nearest-exact")
    )
