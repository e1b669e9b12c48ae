"""usage: evaluate.py FOLDER

Loads a folder of images as an ImageNet model is evaluated, and prints a checksum of the batches.
"""

import sys
import zlib

from feedline import DataNode, fn, pipeline_def, types


@pipeline_def(batch_size=32)
def evaluation(folder: str) -> tuple[DataNode, DataNode]:
    files, labels = fn.readers.file(file_root=folder)
    images = fn.decoders.image(files, device="auto")
    images = fn.resize(images, resize_shorter=256)
    images = fn.crop_mirror_normalize(
        images,
        crop=(224, 224),
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        dtype=types.FLOAT,
        output_layout="CHW",
    )
    return images, labels


def main(folder: str) -> None:
    pipeline = evaluation(folder)
    print(f"{pipeline.num_samples} images in {len(pipeline)} steps on {pipeline.device_name}")
    checksum = 0
    for images, labels in pipeline:
        # A model would take `torch.from_dlpack(images)` here, which copies nothing.
        checksum = zlib.crc32(images.as_array().data, checksum)
        checksum = zlib.crc32(labels.as_array().data, checksum)
    print(f"checksum: {checksum:08x}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
