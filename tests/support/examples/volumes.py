"""Examples of the operators on volumes, and of resizing and reinterpreting any tensor."""

import numpy as np

from capi import Samples
from examples import FOLDER, IMAGES, Example
from references import noise

SIZES = [(7, 9, 11), (1, 1, 1), (0, 4, 3), (2, 3, 70), (13, 6, 2), (8, 8, 8)]
DHWC = Samples([noise(*size, 3) for size in SIZES], "DHWC")
CDHW = Samples([noise(2, *size, dtype="float32") for size in SIZES], "CDHW")
SEQUENCES = [noise(2, *size, 1, dtype="int32") for size in SIZES]  # FDHWC by default.

PADDED = {"crop": (5, 4, 9), "out_of_bounds_policy": "pad"}
SIDES = {"crop_d": 3, "crop_h": 4, "crop_w": 5, "out_of_bounds_policy": "trim_to_shape"}
REGION = {"roi_start": (0.1, -0.2, 0.8), "roi_end": (0.7, 1.2, 0.3), "roi_relative": True}
SHEAR = (0.9, 0.2, 0, 1, -0.1, 1.1, 0.3, 0, 0.2, 0, 0.8, -1)
FILTERS = {"min_filter": "lanczos3", "mag_filter": "cubic"}

RESIZES = [
    Example([CDHW], {"size": (5, 12, 6), "return_matrix": True, **FILTERS}),
    Example([DHWC], {"resize_z": 6, "resize_y": 5, "resize_x": 9, "save_attrs": True}),
    Example([SEQUENCES], {"resize_shorter": 5, "max_size": 12, "subpixel_scale": True}),
    Example([DHWC], {"resize_longer": 9, "interp_type": "nn", **REGION}),
]
TENSOR_RESIZES = [
    Example([CDHW], {"sizes": (3, 5, 4, 9), **FILTERS}),
    Example([DHWC], {"scales": (0.7, 1.3), "axis_names": "WD", "dtype": "float16"}),
    Example([SEQUENCES], {"sizes": 9, "axes": (1, 2, 3), "max_size": 7, **REGION}),
]

ARRAYS = [FOLDER / f"volume{i}.npy" for i in range(16)]
for i, path in enumerate(ARRAYS):
    np.save(path, noise(9 + i, 12, 10, dtype="int16"))
READ = {"files": ARRAYS, "out_of_bounds_policy": "pad", "fill_value": 7}

EXAMPLES = {
    "crop": [Example([DHWC], PADDED), Example([CDHW], {**SIDES, "return_matrix": True})],
    "crop_mirror_normalize": [
        Example([DHWC], {**PADDED, "mirror": 1, "mean": (1, 2, 3), "std": 7}),
        Example([SEQUENCES], {**SIDES, "output_layout": "CFDHW"}),
    ],
    "flip": Example([CDHW], {"depthwise": 1}, other_values={"depthwise": [0]}),
    "resize": [
        *RESIZES,
        Example([IMAGES], {"resize_x": 20.4, "interp_type": "gaussian", "subpixel_scale": True}),
    ],
    "experimental.resize": RESIZES,
    "resize_crop_mirror": [
        Example([DHWC], {"resize_z": 12, "mode": "stretch", "crop_d": 4, "mirror": 4}),
        Example([CDHW], {"size": (5, 12, 6), **FILTERS}),
    ],
    "letterbox": Example([IMAGES], {"size": 100, **FILTERS}),
    "random_resized_crop": Example([IMAGES], {"size": 30, **FILTERS}),
    "tensor_resize": TENSOR_RESIZES,
    "experimental.tensor_resize": TENSOR_RESIZES,
    "rotate": [
        Example([DHWC], {"angle": 25, "axis": (1, 2, 3), "fill_value": 9}),
        Example([SEQUENCES], {"angle": 70, "axis": (0, 1, 0), "size": 6, "interp_type": "nn"}),
    ],
    "warp_affine": Example([CDHW], {"matrix": SHEAR, "size": (4, 9, 7), "return_matrix": True}),
    "gaussian_blur": [
        Example([CDHW], {"sigma": (0.6, 1.5, 1)}),
        Example([SEQUENCES], {"window_size": 5}),
    ],
    "slice": Example(
        [[v for v in CDHW if v.size]],
        {"axes": 3, "start": -4, "end": 9, "out_of_bounds_policy": "reflect"},
    ),
    "color_twist": Example([DHWC], {"hue": 40}),
    "reinterpret": [
        Example([CDHW], {"dtype": "int16"}),
        Example(
            [CDHW],
            {"dtype": "uint8", "src_dims": (0, 1, 2, 3)},
            other_values={"src_dims": [(2, 1, 0, 3)]},
        ),
        Example(
            [[noise(4 * count, 6) for count in (3, 0, 1, 6)]], {"dtype": "int32", "shape": (2, -1)}
        ),
        Example(
            [[noise(8, 12) for _ in range(3)]],
            {"dtype": "uint16", "rel_shape": (0.5, -1)},
            other_values={"rel_shape": [(0.25, -1), (1, -1)]},
        ),
    ],
    "readers.numpy": [
        Example([], {**READ, "roi_start": (2, -1, 3), "roi_end": (12, 5, 8)}),
        Example([], {**READ, "rel_roi_start": 0.3, "rel_roi_end": 0.8, "roi_axes": 1}),
        Example([], {**READ, "roi_shape": (3, 4, 5)}),
        Example([], {**READ, "rel_roi_shape": (0.5, 0.6), "roi_axes": (2, 0)}),
    ],
}
