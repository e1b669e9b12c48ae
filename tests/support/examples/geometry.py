"""Examples of the operators that place images on canvases, and of the output `matrix`."""

import numpy as np

from examples import IMAGES, Example
from examples.decoders import FILES
from examples.image import PADDED, REGION
from references import noise

MATRIX = {"return_matrix": True}
LARGE_FILES = FILES[:2] + FILES[-2:]
SHAPES = [np.array(image.shape) for image in IMAGES]
ANCHORS = [np.array([k, 2 * k]) for k in range(4)]
EXTENTS = [np.array([9 + k, 20]) for k in range(4)]
TILES = [noise(20 + k, 30 - k, 3) for k in range(5)]
BOXES = [np.array([[1, 2, 9, 9], [4, 5, 25, 19]], "float32")[: k % 3] for k in range(5)]
LABELS = [np.arange(len(boxes)) + 10 * k for k, boxes in enumerate(BOXES)]
POINTS = [np.dstack([b[:, ::2], b[:, 1::2], np.ones((len(b), 2))]) for b in BOXES]
PIXELS = {"in_anchors": (3, 4, 0, 0), "shapes": (9, 8, 5, 12), "out_anchors": (1, 2, 6, 7)}
SHARES = {
    "in_anchors_rel": (0.2, 0.3, 0.1, 0.1),
    "shapes_rel": (0.5, 0.4, 0.3, 0.6),
    "out_anchors_rel": (0.1, 0.2, 0.3, 0.25),
}

EXAMPLES = {
    "crop": Example([IMAGES], {**PADDED, "fill_values": 40, **MATRIX}),
    "decoders.image_crop": [
        Example([LARGE_FILES], {"crop": (20, 31), **MATRIX}),
        Example([LARGE_FILES], {"crop_h": 9, "crop_w": 14}),
    ],
    "decoders.image_slice": [
        Example(
            [LARGE_FILES],
            {"axes": (0, 1), "start": (3, 5), "end": (20, 30), **MATRIX},
            other_values={"axes": [(1, 0)]},
        ),
        Example([LARGE_FILES], {"rel_start": (0.2, 0.3), "rel_end": (0.7, 0.8)}),
        Example([LARGE_FILES], {"shape": (11, 12)}),
        Example([LARGE_FILES], {"rel_shape": (0.5, 0.4)}),
        Example([LARGE_FILES, ANCHORS, EXTENTS]),
    ],
    "flip": Example([IMAGES], MATRIX),
    "letterbox": Example([IMAGES], {"size": (40, 48), **MATRIX}),
    "mosaic": Example([TILES, BOXES, LABELS, POINTS], {"size": (40, 48)}, whole_batch=True),
    "multi_paste": [
        Example([TILES], {"in_ids": (0, 0), "output_size": (33, 40), **PIXELS}, whole_batch=True),
        Example([TILES, TILES[::-1]], {"output_size": 40, "dtype": "float32", **SHARES}),
    ],
    "paste": Example([IMAGES], {"ratio": 1.7, "fill_value": 9, "min_canvas_size": 30, **MATRIX}),
    "random_crop_generator": Example([SHAPES]),
    "resize": Example([IMAGES], {"size": 30, "save_attrs": True, **MATRIX}),
    "resize_crop_mirror": [
        Example([IMAGES], {"size": (30, 40), "crop": (12, 17), "mirror": 1, **MATRIX}),
        Example([IMAGES], {"resize_x": 31, "resize_y": 18, "crop_h": 9, "crop_w": 14}),
        Example([IMAGES], {"resize_shorter": 20, "max_size": 50}),
        Example([IMAGES], {"resize_longer": 40, **REGION}),
    ],
    "rotate": Example([IMAGES], {"angle": 20, **MATRIX}),
}
