"""usage: detection.py FOLDER {feedline|dali}[:encode]...

The workload detection, which is one script for both libraries. `encode` adds box_encoder with
8,732 anchors on the GPU.
"""

import json
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image

from data_sets import photos_in
from timing import MEAN, REPEATS, STD, images_per_second

BATCH, BOXES, ANCHORS = 64, 7, 8732


def random_boxes(count, rng):
    """Left, top, width and height, as shares of the image."""
    sizes = rng.uniform(0.05, 0.6, (count, 2))
    return np.hstack([rng.uniform(0, 0.99 - sizes), sizes])


def write_annotations(folder, path):
    rng, images, objects = np.random.default_rng(0), [], []
    for number, photo in enumerate(photos_in(folder) * REPEATS):
        with Image.open(photo) as image:
            width, height = image.size
        name = str(photo.relative_to(folder))
        images.append({"id": number, "file_name": name, "width": width, "height": height})
        for box in random_boxes(BOXES, rng) * (width, height, width, height):
            label = int(rng.integers(1, 81))
            objects.append({"image_id": number, "category_id": label, "bbox": box.tolist()})
    categories = [{"id": label, "name": str(label)} for label in range(1, 81)]
    path.write_text(
        json.dumps({"images": images, "annotations": objects, "categories": categories})
    )


def detection(fn, folder, annotations, device, encode):
    files, boxes, labels = fn.readers.coco(
        file_root=folder, annotations_file=annotations, ratio=True, ltrb=True, random_shuffle=True
    )
    anchor, shape, boxes, labels = fn.random_bbox_crop(
        boxes,
        labels,
        thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9],
        scaling=[0.3, 1.0],
        aspect_ratio=[0.5, 2.0],
        num_attempts=50,
    )
    images = fn.resize(
        fn.decoders.image_slice(files, anchor, shape, device=device), size=(300, 300)
    )
    images = fn.color_twist(
        images,
        brightness=fn.random.uniform(range=[0.875, 1.125]),
        contrast=fn.random.uniform(range=[0.5, 1.5]),
        saturation=fn.random.uniform(range=[0.5, 1.5]),
        hue=fn.random.uniform(range=[-18.0, 18.0]),
    )
    mirror = fn.random.coin_flip()
    images = fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD)
    boxes = fn.bb_flip(boxes, horizontal=mirror, ltrb=True)
    return (images, *encode(boxes, labels))


def step_of(request, folder, annotations, device="mixed"):
    name, _, option = request.partition(":")
    library = import_module({"feedline": "feedline", "dali": "nvidia.dali"}[name])
    anchors = random_boxes(ANCHORS, np.random.default_rng(1))
    anchors[:, 2:] += anchors[:, :2]

    def encode(*targets):
        if option != "encode":
            return targets
        # DALI wants the inputs where the operator runs.
        inputs = [each.gpu() for each in targets] if name == "dali" else targets
        args = {"anchors": anchors.ravel().tolist(), "offset": True}
        return library.fn.box_encoder(*inputs, device="cpu" if device == "cpu" else "gpu", **args)

    settings = (
        {"num_threads": len(os.sched_getaffinity(0)), "device_id": 0} if name == "dali" else {}
    )
    with library.Pipeline(batch_size=BATCH, **settings) as pipeline:
        pipeline.set_outputs(*detection(library.fn, folder, annotations, device, encode))

    def step():
        outputs = pipeline.run()
        for output in outputs if name == "feedline" else ():
            output.wait()
        return len(outputs[0])

    return step


def main(folder, *requests):
    with tempfile.TemporaryDirectory() as scratch:
        write_annotations(folder, annotations := Path(scratch, "instances.json"))
        for request in requests:
            try:
                has_gpu = import_module("feedline").gpu_count() > 0
                step = has_gpu and step_of(request, folder, str(annotations))
                result = images_per_second(step) if step else "skipped: no GPU"
            except ModuleNotFoundError as error:
                result = f"skipped: {error}"
            print(f"{request:32} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
