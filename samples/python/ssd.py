"""usage: ssd.py ANNOTATIONS IMAGES [SHEET]

Loads a COCO data set as SSD300 is trained, and draws the first batch, by default into ssd.png.
"""

import itertools
import math
import sys

import numpy as np

from feedline import DataNode, fn, pipeline_def

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def default_boxes() -> list[float]:
    """SSD300's 8,732 anchors: left, top, right and bottom of each."""
    sides, anchors = [21, 45, 99, 153, 207, 261, 315], []
    for k, (cells, step) in enumerate([(38, 8), (19, 16), (10, 32), (5, 64), (3, 100), (1, 300)]):
        ratios = [1, 2, 1 / 2, 3, 1 / 3] if 1 <= k <= 3 else [1, 2, 1 / 2]
        sizes = [(sides[k] * math.sqrt(r), sides[k] / math.sqrt(r)) for r in ratios]
        sizes.insert(1, (math.sqrt(sides[k] * sides[k + 1]),) * 2)
        centres = [(i + 0.5) * step for i in range(cells)]
        for (w, h), y, x in itertools.product(sizes, centres, centres):
            anchors += [x - w / 2, y - h / 2, x + w / 2, y + h / 2]
    return [min(max(number / 300, 0.0), 1.0) for number in anchors]


@pipeline_def(batch_size=32)
def ssd(annotations: str, folder: str) -> tuple[DataNode, ...]:
    files, boxes, labels = fn.readers.coco(
        annotations_file=annotations,
        file_root=folder,
        ratio=True,
        ltrb=True,
        include_iscrowd=False,
        skip_empty=True,
        random_shuffle=True,
    )
    anchor, shape, boxes, labels = fn.random_bbox_crop(
        boxes,
        labels,
        thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9],
        scaling=[0.3, 1],
        aspect_ratio=[0.5, 2],
    )
    images = fn.resize(fn.decoders.image_slice(files, anchor, shape, device="auto"), size=300)
    images = fn.color_twist(
        images,
        brightness=fn.random.uniform(range=[0.875, 1.125]),
        contrast=fn.random.uniform(range=[0.5, 1.5]),
        saturation=fn.random.uniform(range=[0.5, 1.5]),
        hue=fn.random.uniform(range=[-18, 18]),
    )
    mirror = fn.random.coin_flip()
    images = fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD)
    boxes = fn.bb_flip(boxes, horizontal=mirror, ltrb=True)
    offsets, classes = fn.box_encoder(
        boxes,
        labels,
        anchors=default_boxes(),
        offset=True,
        stds=[0.1, 0.1, 0.2, 0.2],
        device="auto",
    )
    return images, offsets, classes, boxes, labels


def main(annotations: str, folder: str, sheet: str = "ssd.png") -> None:
    pipeline = ssd(annotations, folder)
    for step, (images, _offsets, classes, boxes, labels) in enumerate(pipeline):
        # A model would take the images, offsets and classes here, through `torch.from_dlpack`.
        print(f"{len(images)} images, {np.count_nonzero(classes.as_array())} anchors with a box")
        if step == 0:
            drawn = fn.boxes.draw(
                images,
                boxes,
                labels,
                relative=True,
                mean=MEAN,
                std=STD,
                class_names=pipeline.class_names,
            )
            drawn.save(sheet)
    print(f"wrote {sheet}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
