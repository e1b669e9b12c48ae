"""Boxes, keypoints and masks stay on their objects through random chains of geometry."""

from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import feedline as fl
from feedline import fn
from image_files import exif_with, saved
from seeds import RNG

MARK = (255, 0, 255)


class Scene(NamedTuple):
    """All is in the coordinates of the file's stored pixels."""

    file: np.ndarray
    mask: np.ndarray  # Object k has the label k + 1.
    boxes: np.ndarray
    points: np.ndarray  # One for each object, on a spot that is marked in the image.


def scene_of(pixels, mask, boxes, orientation):
    pixels, points = pixels.copy(), np.zeros((len(boxes), 1, 3), "float32")
    for k, point in enumerate(points):
        depth = ndimage.distance_transform_cdt(np.pad(mask == k + 1, 1))[1:-1, 1:-1]
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        reach = depth[y, x] - 1
        if reach >= max(mask.shape) // 24:
            pixels[y - reach : y + reach + 1, x - reach : x + reach + 1] = MARK
            point[0] = x + 0.5, y + 0.5, 2
    file = saved(Image.fromarray(pixels), "JPEG", subsampling=0, exif=exif_with(orientation))
    return Scene(np.frombuffer(file, "uint8"), mask, np.array(boxes, "float32"), points)


def made_up(orientation):
    height, width = RNG.integers(100, 140, 2)
    mask, boxes = np.zeros((height, width), "uint8"), []
    for k in range(4):
        left, top = RNG.integers(0, 20, 2) + np.array([k % 2, k // 2]) * 50
        right, bottom = RNG.integers(18, 30, 2) + np.array([left, top])
        mask[top:bottom, left:right] = k + 1
        boxes.append((left, top, right, bottom))
    return scene_of(np.dstack([mask * 40] * 3), mask, boxes, orientation)


def uniform(low, high, **args):
    return fn.random.uniform(range=(low, high), **args)


def shear():
    return uniform(-0.15, 0.15, shape=6) + np.array([1, 0, 4, 0, 1, -3], "float32")


def position():
    return {"crop_pos_x": uniform(0, 1), "crop_pos_y": uniform(0, 1)}


# Each operator's arguments. Those of the first group sample, and take `interp_type`.
SAMPLING = {
    "resize": lambda: {"size": uniform(90, 150, shape=2)},
    "random_resized_crop": lambda: {"size": (110, 128), "random_area": (0.5, 1), "seed": 9},
    "resize_crop_mirror": lambda: {"resize_shorter": 128, "crop": 112, "mirror": 3, **position()},
    "letterbox": lambda: {"size": (128, 144), "fill_value": 0},
    "rotate": lambda: {"angle": uniform(-180, 180), "fill_value": 0},
    "warp_affine": lambda: {"matrix": shear(), "fill_value": 0},
}
COPYING = {
    "crop": lambda: {"crop": (105, 120), "out_of_bounds_policy": "pad", **position()},
    "flip": lambda: {"horizontal": fn.random.coin_flip(), "vertical": fn.random.coin_flip()},
    "paste": lambda: {"ratio": uniform(1, 1.3), "paste_x": uniform(0, 1), "fill_value": 0},
}
DECODERS = [
    (fn.decoders.image, {}),
    (fn.decoders.image_random_crop, {"random_area": (0.6, 1)}),
    (fn.decoders.image_crop, {"crop": 96}),
    (fn.decoders.image_slice, {"rel_start": (0.1, 0.05)}),
]


@fl.pipeline_def(num_threads=2, prefetch_queue_depth=1)
def follow(scenes, decoder, ops, device):
    columns = [list(column) for column in zip(*scenes, strict=True)]
    files, mask, boxes, points = fn.external_source(lambda: columns, num_outputs=4)
    image, matrix = decoder[0](files, device=device, return_matrix=True, **decoder[1])
    size = image.shape()[:2]
    mask = fn.warp_affine(
        mask, matrix, inverse_map=False, size=size, interp_type="nn", device=device
    )
    boxes, points = fn.boxes.transform([boxes, points], matrix, shape=size)
    matrices = []
    for op in ops:
        function, args = getattr(fn, op), (SAMPLING | COPYING)[op]()
        image, *_, matrix = function(image, return_matrix=True, **args)
        nearest = {"interp_type": "nn"} if op in SAMPLING else {}
        mask = function(mask, return_matrix=True, **args, **nearest)[0]
        boxes, points = fn.boxes.transform([boxes, points], matrix, shape=image.shape())
        matrices.append(matrix)
    return image.cpu(), mask.cpu(), boxes, points, *matrices


def check_chain(scenes, number, ops, device, *, boxes_are_full):
    """Gives for each visible point whether it lies on its mark and on its object's mask."""
    decoder = DECODERS[number % len(DECODERS)]
    outputs = follow(scenes, decoder, ops, device, batch_size=len(scenes), seed=number).run()
    is_upright = not {"rotate", "warp_affine"} & set(ops)
    hits = []
    for sample in zip(*outputs, strict=True):
        image, mask, boxes, points, *matrices = map(np.asarray, sample)
        assert mask.shape == image.shape[:2]
        # COCO's masks reach up to a pixel past their boxes, and each nearest pixel adds to that.
        slack = 0 if boxes_are_full else 1
        for op, matrix in zip(ops, matrices, strict=True):
            slack = (slack + 0.71 * (op in SAMPLING)) * np.linalg.norm(matrix[:, :2], 2) + 1e-3
        for label, (box, [(x, y, visibility)]) in enumerate(zip(boxes, points, strict=True), 1):
            centres = np.argwhere(mask == label)[:, ::-1] + 0.5
            assert ((box[:2] - slack <= centres) & (centres <= box[2:] + slack)).all(), ops
            if boxes_are_full and is_upright and len(centres):
                span = np.hstack([centres.min(axis=0), centres.max(axis=0)])
                assert np.abs(span - box).max() <= slack + 1, ops
            if visibility:
                at = min(int(y), len(mask) - 1), min(int(x), mask.shape[1] - 1)
                hits.append(mask[at] == label and np.abs(image[at] - np.array(MARK)).max() < 90)
    return hits


def check_chains(scenes, count, device, **options):
    names, hits = [*SAMPLING, *COPYING], []
    for number in range(count):
        ops = [names[number % len(names)], *map(str, RNG.choice(names, 3))]
        hits += check_chain(scenes, number, ops, device, **options)
    assert len(hits) > count * 4
    # A point on the very edge of a crop may lie in a pixel of the next operator's padding.
    assert np.mean(hits) > 0.98


def test_made_up_objects(device):
    check_chains([made_up(k + 1) for k in range(8)], 27, device, boxes_are_full=True)


def test_cocos_objects(device, data_folder):
    folder = data_folder / "coco"
    coco = pytest.importorskip("pycocotools.coco").COCO(folder / "instances_val2017.json")
    scenes = []
    for k, (image_id, described) in enumerate(sorted(coco.imgs.items()) * 2):
        pixels = np.asarray(Image.open(folder / "images" / described["file_name"]).convert("RGB"))
        mask, boxes = np.zeros(pixels.shape[:2], "uint8"), []
        for label, annotation in enumerate(coco.imgToAnns[image_id], 1):
            mask[coco.annToMask(annotation) != 0] = label
            left, top, width, height = annotation["bbox"]
            boxes.append((left, top, left + width, top + height))
        scenes.append(scene_of(pixels, mask, np.reshape(boxes, (-1, 4)), k % 8 + 1))
    check_chains(scenes, 18, device, boxes_are_full=False)
