"""usage: nnunet.py FOLDER [SIDE]

Loads 3-D patches as nnU-Net is trained. FOLDER has a pair of files for each case: NAME_x.npy with
the float32 image as [channels, depth, height, width], and NAME_y.npy with its integer labels as
[1, depth, height, width]. A patch is a cube of SIDE voxels, by default 128.
"""

import sys
from pathlib import Path

from feedline import DataNode, fn, math, pipeline_def

FOREGROUND_SHARE = 0.4  # This share of the patches is placed over an object.


def sometimes(probability: float = 0.15) -> DataNode:
    is_chosen: DataNode = fn.random.coin_flip(probability=probability)
    return is_chosen


def read_cases(folder: str, side: int) -> tuple[DataNode, DataNode]:
    """A patch of each case. Only the labels are read whole, as they decide where it lies."""
    label_files = sorted(Path(folder).glob("*_y.npy"))
    image_files = [
        path.with_name(path.name.removesuffix("y.npy") + "x.npy") for path in label_files
    ]
    labels = fn.readers.numpy(files=label_files, random_shuffle=True)
    labels = fn.pad(labels, axes=[1, 2, 3], shape=side)
    start, end = fn.segmentation.random_object_bbox(
        labels, format="start_end", foreground_prob=FOREGROUND_SHARE
    )
    patch = [side] * 3
    corner = fn.roi_random_crop(labels, roi_start=start, roi_end=end, crop_shape=[1, *patch])[1:]
    images = fn.readers.numpy(
        files=image_files,
        random_shuffle=True,
        roi_start=corner,
        roi_shape=patch,
        roi_axes=[1, 2, 3],
        out_of_bounds_policy="pad",
    )
    labels = fn.slice(labels, start=corner, shape=patch, axes=[1, 2, 3])
    return (
        fn.reshape(images, layout="CDHW", device="auto"),
        fn.reshape(labels, layout="CDHW", device="auto"),
    )


@pipeline_def(batch_size=2, enable_conditionals=True)
def nnunet(folder: str, side: int = 128) -> tuple[DataNode, DataNode]:
    images, labels = read_cases(folder, side)
    if sometimes():
        kept = side * fn.random.uniform(range=[0.7, 1.0])
        images = fn.resize(fn.crop(images, crop=kept), size=side, interp_type="cubic")
        labels = fn.resize(fn.crop(labels, crop=kept), size=side, interp_type="nn")
    flips = {axis: sometimes(0.5) for axis in ("horizontal", "vertical", "depthwise")}
    images, labels = fn.flip(images, **flips), fn.flip(labels, **flips)

    if sometimes():
        images = fn.noise.gaussian(images, stddev=fn.random.uniform(range=[0.0, 0.33]))
    if sometimes():
        images = fn.gaussian_blur(images, sigma=fn.random.uniform(range=[0.5, 1.5]))
    if sometimes():
        images = images * fn.random.uniform(range=[0.7, 1.3])
    if sometimes():
        mean, least, most = (
            fn.reductions.mean(images),
            fn.reductions.min(images),
            fn.reductions.max(images),
        )
        stretched = mean + (images - mean) * fn.random.uniform(range=[0.65, 1.5])
        images = math.clamp(stretched, least, most)
    return images, labels


def main(folder: str, side: str = "128") -> None:
    for images, labels in nnunet(folder, int(side)):
        # A model would take `torch.from_dlpack(images)` and `torch.from_dlpack(labels)` here.
        print(f"{len(images)} patches of {images.shape()[0]}, labels of {labels.shape()[0]}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
