"""usage: deit.py FOLDER

DeiT's training recipe: RandAugment, random erasing, MixUp and CutMix.
"""

import sys

from feedline import DataNode, fn, pipeline_def

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def augment(images: DataNode, labels: DataNode) -> tuple[DataNode, DataNode]:
    images = fn.random_resized_crop(images, size=224, interp_type="cubic")
    images = fn.flip(images, horizontal=fn.random.coin_flip())
    images = fn.rand_augment(
        images, config="rand-m9-mstd0.5-inc1", interp_type="cubic", fill_value=(124, 116, 104)
    )
    images = fn.crop_mirror_normalize(images, mean=MEAN, std=STD)
    images = fn.random_erasing(images, probability=0.25, mode="pixel")
    images, labels = fn.mix(images, labels, num_classes=1000, mixup_alpha=0.8, cutmix_alpha=1)
    return images, labels


@pipeline_def(batch_size=32, seed=1)
def deit(folder: str) -> tuple[DataNode, DataNode]:
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True)
    return augment(fn.decoders.image(files, device="auto"), labels)


def main(folder: str) -> None:
    for images, labels in deit(folder):
        # A model would take `torch.from_dlpack(images)` here, which copies nothing.
        mean, weight = images.as_array().mean(dtype=float), labels.as_array()[0].max()
        print(f"{len(images)} images with mean {mean:.6f}; the first is {weight:.4f} of one class")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
