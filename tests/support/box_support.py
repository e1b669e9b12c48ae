"""Boxes and COCO files for the tests, and DALI as their reference."""

import functools
import json

import numpy as np
import pytest
from PIL import Image

from capi import Samples
from references import noise
from seeds import RNG


def random_boxes(count, width=1.0, height=1.0):
    """As left, top, right and bottom, each at least a twentieth of the image's side."""
    sizes = RNG.uniform(0.05, 0.7, (count, 2))
    corners = RNG.uniform(0, 1 - sizes)
    return np.float32(np.hstack([corners, corners + sizes]) * (width, height, width, height))


def annotation(image_id, category_id, bbox, **more):
    """Its mask is its box, unless it is given one."""
    x, y, w, h = bbox
    polygon = [x, y, x + w, y, x + w, y + h, x, y + h]
    made = {"image_id": image_id, "category_id": category_id, "bbox": list(bbox), "iscrowd": 0}
    return made | {"area": w * h, "segmentation": [polygon]} | more


def write_coco(
    folder, sizes, annotations, categories=((9, "cat"), (4, "dog"), (6, "traffic cone"))
):
    """Writes noise of each width and height in `sizes`, by id. Returns the file and its content."""
    images = []
    for image_id, (width, height) in sizes.items():
        name = f"{image_id}.png"
        Image.fromarray(noise(height, width, 3)).save(folder / name)
        images.append({"id": image_id, "file_name": name, "width": width, "height": height})
    content = {
        "images": images,
        "annotations": [{"id": 1000 - i} | each for i, each in enumerate(annotations)],
        "categories": [{"id": number, "name": name} for number, name in categories],
    }
    (path := folder / "instances.json").write_text(json.dumps(content))
    return path, content


def dali_apply(op, *inputs, batch_size=None, **args):
    """As capi.apply, on DALI's CPU backend, and always a list of outputs. Skips without DALI."""
    dali = pytest.importorskip("nvidia.dali")
    function = functools.reduce(getattr, op.split("."), dali.fn)

    def source(samples):
        return dali.fn.external_source([list(samples)])

    with dali.Pipeline(batch_size or len(inputs[0]), 1, None, 1, prefetch_queue_depth=1) as graph:
        args = {
            name: source(arg) if isinstance(arg, Samples) else arg for name, arg in args.items()
        }
        result = function(*map(source, inputs), **args)
        graph.set_outputs(*(result if isinstance(result, list | tuple) else [result]))
    return [[np.array(sample) for sample in batch] for batch in graph.run()]
