"""Examples of the operators on boxes and masks."""

import numpy as np

from box_support import annotation, random_boxes, write_coco
from examples import FOLDER, Example
from references import noise
from seeds import RNG

COUNTS = [5, 3, 0, 1, 40, 7]
SHAPE = (60, 80)
PIXELS = [random_boxes(count, 90, 70) for count in COUNTS]
LABELS = [RNG.integers(1, 81, count, "int32") for count in COUNTS]
MASKS = [noise(count, 13, 7, dtype="int16") for count in COUNTS]
KEYPOINTS = [np.float32(RNG.integers(0, (90, 70, 3), (count, 4, 3))) for count in COUNTS]
MATRICES = [np.float32(np.eye(2, 3) + RNG.uniform(-0.2, 0.2, (2, 3))) for _ in COUNTS]
INDICES = [RNG.permutation(count)[: count // 2 + 1] for count in COUNTS]
RELATIVE = [random_boxes(count) for count in COUNTS]
POINTS = [noise(count, 3, dtype="float32") for count in COUNTS]
PICTURES = [noise(*size, 3) for size in [(70, 90), (1, 1), (0, 6), (3, 300), (330, 9), (64, 64)]]
MAPS = [RNG.integers(0, 4, picture.shape[:2], "int32") for picture in PICTURES]
PLANES = [noise(3, *picture.shape[:2], dtype="bool") for picture in PICTURES]
BLOBS = [RNG.integers(0, 5, (6, 7), "uint8").repeat(3, 0).repeat(2, 1) for _ in range(12)]
POLYGONS = [
    np.int32([[k // 2, 3 * k, 3 * k + 3] for k in range(2 * n)]).reshape(-1, 3) for n in COUNTS
]
VERTICES = [noise(6 * count, 2, dtype="float32") for count in COUNTS]
ANCHORS = random_boxes(700).ravel().tolist()
TURN = {"angle": 25.0, "input_shape": SHAPE}
WINDOW = {"crop_shape": (30, 20), "roi_start": (25, 40)}

(FOLDER / "coco").mkdir()
COCO, _ = write_coco(
    FOLDER / "coco",
    {3: (40, 30), 1: (9, 17), 2: (5, 5)},
    [annotation(3, 4, (2, 3, 20, 9), keypoints=[4, 5, 2]), annotation(1, 9, (0, 1, 5, 5.5))],
)
EXTRAS = "polygon_masks pixelwise_masks image_ids instance_masks keypoints crowd_flags"

EXAMPLES = {
    "bb_flip": Example([RELATIVE], {"ltrb": True}),
    "bbox_paste": Example([RELATIVE], {"ratio": 2.5}),
    "bbox_rotate": [
        Example([RELATIVE, LABELS], TURN),
        Example([PIXELS], {**TURN, "size": (50, 40), "bbox_normalized": False, "mode": "halfway"}),
    ],
    "box_encoder": [
        Example([RELATIVE, LABELS], {"anchors": ANCHORS * 2}),
        Example([RELATIVE, LABELS], {"anchors": ANCHORS, "offset": True, "stds": (1, 2, 3, 4)}),
    ],
    "boxes.draw": [
        Example([PICTURES, PIXELS, LABELS], {"class_names": ["a cat"] * 40}),
        Example([[np.float16(image / 99) for image in PICTURES], KEYPOINTS], {"std": 70}),
    ],
    "coord_flip": Example([POINTS], {"flip_y": 1, "flip_z": 1}),
    "random_bbox_crop": [
        Example([RELATIVE, LABELS], {"scaling": (0.3, 1), "output_bbox_indices": True}),
        Example([RELATIVE], {"input_shape": SHAPE, "crop_shape": (30, 50)}),
    ],
    "readers.coco": Example([], {"annotations_file": COCO} | dict.fromkeys(EXTRAS.split(), True)),
    "roi_random_crop": [
        Example([], {**WINDOW, "roi_end": (45, 48), "in_shape": (50, 55)}),
        Example([[noise(70, 90)] * 9], {**WINDOW, "roi_shape": (9, 25)}),
    ],
    "segmentation.draw": [Example([PICTURES, MAPS]), Example([PICTURES, PLANES], {"opacity": 0.3})],
    "segmentation.random_mask_pixel": [
        Example([BLOBS], {"foreground": 1, "threshold": 2.0}),
        Example([BLOBS], {"foreground": 1, "value": 2}),
    ],
    "segmentation.random_object_bbox": [
        Example(
            [BLOBS],
            {"classes": (2, 3), "class_weights": (1, 1), "threshold": 2, "output_class": True},
            other_values={"class_weights": [(1, 0), (0, 1)]},
        ),
        Example([BLOBS], {"background": 2, "format": "start_end"}),
    ],
    "segmentation.select_masks": Example([INDICES, POLYGONS, VERTICES], {"reindex_masks": True}),
    "boxes.convert": Example(
        [PIXELS], {"out_format": "cxcywh", "out_relative": True, "shape": SHAPE}
    ),
    "boxes.sanitize": [
        Example([PIXELS, LABELS, MASKS], {"shape": SHAPE, "min_size": 9, "return_indices": True}),
        Example([PIXELS], {"shape": SHAPE, "clip": False}),
    ],
    "boxes.select": Example([MASKS, INDICES]),
    "boxes.transform": [
        Example([PIXELS, MATRICES, MATRICES[::-1]], {"shape": SHAPE}),
        Example([KEYPOINTS, MATRICES]),
    ],
}
