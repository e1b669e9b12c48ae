"""Examples of the filters and distortions."""

import numpy as np

from capi import Samples
from examples import FOLDER, IMAGES, Example
from references import noise

FLOATS = [image.astype("float32") / 255 for image in IMAGES]
PLANAR = Samples([image.transpose(2, 0, 1).astype("int16") - 99 for image in IMAGES], "CHW")
VOLUMES = Samples([noise(*size, 2) for size in [(5, 9, 11), (1, 1, 1), (8, 2, 3)]], "DHWC")
WEIGHTS = [noise(3 + i % 2, 5 - i % 3, dtype="float32") / 900 for i in range(len(IMAGES))]
CUBES = [noise(2, 3, 4, dtype="float32") / 900] * 3
MAPS = [[noise(9, 70, dtype="float32") / 9 for _ in IMAGES] for _ in "xy"]
TILT = (0.9, 0.2, -3, -0.1, 1.1, 2, 0.002, -0.001, 1)
# A multiple of the matrix, which the contract test would try, is the same perspective.
TILTS = {"matrix": [(*TILT[:8], 1 + k / 9) for k in range(1, 6)]}
MORPHOLOGY = [
    Example([IMAGES], {"mask_size": (4, 3)}),
    Example([FLOATS], {"mask_size": 5, "anchor": (1, 3), "iterations": 2, "border_mode": "wrap"}),
]

EXAMPLES = {
    "filter": [
        Example([IMAGES, WEIGHTS]),
        Example([PLANAR, WEIGHTS, list(np.arange(6.0))], {"border": "constant", "anchor": (2, 0)}),
        Example([VOLUMES, CUBES], {"border": "wrap", "dtype": "float32"}),
    ],
    "laplacian": [
        Example([IMAGES], {"dtype": "float32"}),
        Example([VOLUMES], {"window_size": (3, 5, 7), "smoothing_size": 3, "scale": 0.01}),
    ],
    "dilate": MORPHOLOGY,
    "erode": MORPHOLOGY,
    "median_blur": [Example([IMAGES]), Example([PLANAR], {"window_size": (5, 3)})],
    "remap": [Example([IMAGES, *MAPS]), Example([PLANAR, *MAPS], {"interp": "cubic"})],
    "warp_perspective": [
        Example(
            [IMAGES],
            {"matrix": TILT, "size": (24, 80), "fill_value": (1, 2, 3)},
            other_values=TILTS,
        ),
        Example([FLOATS], {"matrix": TILT, "border_mode": "reflect", "interp_type": "cubic"}),
    ],
    "water": [Example([IMAGES]), Example([FLOATS], {"interp_type": "linear", "fill_value": 0.5})],
    "sphere": Example([IMAGES], {"interp_type": "linear", "fill_value": 9}),
    "jitter": Example([IMAGES], {"nDegree": 5}),
    "grid_mask": Example([IMAGES], {"tile": 9, "angle": 0.3}),
    "clahe": [
        Example([IMAGES], {"tiles_x": 3, "tiles_y": 2, "clip_limit": 2}),
        Example([IMAGES], {"tiles_x": 1, "tiles_y": 8, "clip_limit": 0, "luma_only": False}),
    ],
    "jpeg_compression_distortion": Example([IMAGES]),
    "dump_image": Example([IMAGES], {"file_root": str(FOLDER)}),
}
EXAMPLES |= {
    f"experimental.{op}": EXAMPLES[op]
    for op in ("filter", "dilate", "erode", "median_blur", "remap", "warp_perspective")
}
