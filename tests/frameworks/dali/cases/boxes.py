"""Cases of the operators on boxes, points, matrices and masks."""

import numpy as np

from cases import case, drawn, each, ints
from cases.data import BOXES, LABELS, MASKS, POINTS, SIZED_BOXES

CELLS = np.indices((8, 8)).reshape(2, -1).T / 8
ANCHORS = [
    float(x) for side in (0.11, 0.23, 0.47) for x in np.c_[CELLS, CELLS + side].clip(0, 1).flat
]
MATRICES = each(*[[[1, 0.2, 3], [0.5, 2, -1]]] * 3)
OBJECTS = MASKS.map(lambda _: np.pad(np.int32([[1, 1, 0, 2], [1, 0, 0, 2], [0, 0, 1, 0]]), 2))
POLYGONS = ints(*[[[0, 0, 3], [1, 3, 7], [2, 7, 10], [3, 10, 13], [3, 13, 16]]] * 3)
SSD = {"aspect_ratio": [0.5, 2], "thresholds": [0, 0.1, 0.3], "scaling": [0.3, 1], "quiet": True}
PICTURE = {"input_shape": [480, 640]}

CASES = [
    case("bb_flip", SIZED_BOXES),
    case("bb_flip/corners", BOXES, ltrb=True, horizontal=ints(0, 1, 1), vertical=ints(1, 0, 1)),
    case("bbox_paste", SIZED_BOXES, ratio=each(1, 2, 3)),
    case("bbox_paste/corners", BOXES, ratio=1.5, paste_x=0.1, paste_y=0.9, ltrb=True),
    case("bbox_rotate", BOXES, LABELS, angle=each(10, -30, 90), **PICTURE),
    case(
        "bbox_rotate/kept",
        SIZED_BOXES,
        LABELS,
        angle=40,
        keep_size=True,
        mode="halfway",
        bbox_layout="xyWH",
        remove_threshold=0.5,
        **PICTURE,
    ),
    case(
        "bbox_rotate/pixels",
        BOXES.map(lambda boxes: boxes * 400),
        angle=40,
        mode="fixed",
        bbox_normalized=False,
        input_shape=[400, 500],
        shape_layout="WH",
        size=[600, 600],
    ),
    case("box_encoder", BOXES, LABELS, anchors=ANCHORS),
    case(
        "box_encoder/offsets",
        BOXES,
        LABELS,
        anchors=ANCHORS,
        criteria=0.3,
        offset=True,
        scale=300,
        means=[0.1, 0, 0, 0],
        stds=[0.1, 0.1, 0.2, 0.2],
    ),
    drawn("random_bbox_crop", BOXES, LABELS, bbox_layout="xyXY", num_attempts=5, **SSD),
    drawn(
        "random_bbox_crop/fixed",
        BOXES,
        crop_shape=[200, 300],
        shape_layout="HW",
        allow_no_crop=False,
        output_bbox_indices=True,
        bbox_prune_threshold=0.5,
        **PICTURE,
    ),
    drawn(
        "random_bbox_crop/overlap",
        SIZED_BOXES,
        ltrb=False,
        threshold_type="overlap",
        all_boxes_above_threshold=False,
        total_num_attempts=20,
        **SSD,
    ),
    case("coord_flip", POINTS),
    case("coord_flip/each", POINTS, flip_x=0, flip_y=ints(1, 0, 1), center_y=0.3, layout="yx"),
    case("coord_transform", POINTS, MT=MATRICES),
    case("coord_transform/parts", POINTS, M=[100, 0, 0, 200], T=[3, 4]),
    case("transforms.translation", offset=[2, 3]),
    case("transforms.scale", MATRICES, scale=[2, 3], center=[5, 6], reverse_order=True),
    case("transforms.scale/even", scale=2, ndim=3),
    case("transforms.rotation", angle=each(10, 20, 30), center=[5, 6]),
    case("transforms.rotation/axis", angle=33, axis=[1, -2, 3]),
    case("transforms.shear", shear=[0.2, 0.3], center=[5, 6]),
    case("transforms.shear/angles", MATRICES, angles=[10, 20]),
    case("transforms.crop", from_start=[0.1, 0.2], from_end=[0.9, 0.5], to_end=[300, 200]),
    case(
        "transforms.crop/absolute",
        from_start=[3, 1],
        from_end=[1, 2],
        to_start=[-1, -1],
        absolute=True,
    ),
    case("transforms.combine", MATRICES, MATRICES.map(np.fliplr), reverse_order=True),
    drawn(
        "roi_random_crop",
        crop_shape=[20, 30],
        roi_start=[5, 40],
        roi_end=[15, 90],
        in_shape=[50, 99],
    ),
    drawn("roi_random_crop/input", MASKS, crop_shape=[20, 30], roi_start=[5, 9], roi_shape=[9, 9]),
    drawn("segmentation.random_mask_pixel", OBJECTS),
    drawn("segmentation.random_mask_pixel/value", OBJECTS, foreground=1, value=2),
    drawn("segmentation.random_mask_pixel/above", OBJECTS, foreground=1, threshold=0.5),
    drawn("segmentation.random_object_bbox", OBJECTS),
    drawn(
        "segmentation.random_object_bbox/classes",
        OBJECTS,
        format="start_end",
        classes=[1, 2],
        class_weights=[1, 3],
        output_class=True,
        foreground_prob=0.7,
    ),
    drawn(
        "segmentation.random_object_bbox/largest",
        OBJECTS,
        format="box",
        ignore_class=True,
        k_largest=2,
        threshold=[2, 1],
        background=0,
    ),
    case("segmentation.select_masks/several", ints([3], [3], [3]), POLYGONS, POINTS),
    case("segmentation.select_masks", ints([1], [0, 2], [2, 1]), POLYGONS, POINTS),
    case(
        "segmentation.select_masks/reindex",
        ints([1], [0, 2], [2, 1]),
        POLYGONS,
        POINTS,
        reindex_masks=True,
    ),
]
