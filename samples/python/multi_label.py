"""usage: multi_label.py TABLE IMAGES [NAME_COLUMN LABELS_COLUMN [SUFFIX]]

Loads the JPEG photos of the folder IMAGES, each with any number of labels from a table such as:

    image_name,tags
    0001,haze road
    0002,water

It goes through one epoch, and prints how often each class occurs.
"""

import sys

import numpy as np

from feedline import DataNode, fn, pipeline_def

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


@pipeline_def(batch_size=64)
def tagged(table: str, folder: str, name: str, tags: str, suffix: str) -> tuple[DataNode, DataNode]:
    files, targets = fn.readers.table(
        paths=table,
        columns=[name, tags],
        read_files=name,
        file_root=folder,
        file_suffix=suffix,
        multi_label=tags,
        random_shuffle=True,
    )
    images = fn.random_resized_crop(fn.decoders.image(files, device="auto"), size=224)
    mirror = fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD), targets


def main(
    table: str, folder: str, name: str = "image_name", tags: str = "tags", suffix: str = ".jpg"
) -> None:
    pipeline = tagged(table, folder, name, tags, suffix)
    seen, counts = 0, np.zeros(len(pipeline.class_names))
    for images, targets in pipeline:
        # A model would take `torch.from_dlpack` of both here, for BCEWithLogitsLoss.
        seen += len(images)
        counts += targets.as_array().sum(axis=0)
    print(f"{seen} images of 224 x 224")
    for class_name, count in zip(pipeline.class_names, counts, strict=True):
        print(f"{class_name}: {count:.0f}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 5, 6):
        sys.exit(__doc__)
    main(*sys.argv[1:])
