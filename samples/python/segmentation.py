"""usage: segmentation.py ANNOTATIONS IMAGES [SHEET]

Loads a COCO data set as semantic segmentation is trained: a random size, mirror and crop, alike for
images and labels. It draws the first batch, by default into segmentation.png.
"""

import sys

from feedline import DataNode, fn, pipeline_def

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
BASE, CROP, IGNORED = 520, 480, 255


@pipeline_def(batch_size=16)
def segmentation(annotations: str, folder: str) -> tuple[DataNode, DataNode]:
    files, _, _, masks = fn.readers.coco(
        annotations_file=annotations, file_root=folder, pixelwise_masks=True, random_shuffle=True
    )
    side = fn.random.uniform(range=[BASE // 2, BASE * 2], dtype="int32")
    images = fn.resize(fn.decoders.image(files, device="auto"), resize_shorter=side)
    masks = fn.resize(masks, resize_shorter=side, interp_type="nn", device="auto")

    x, y = fn.random.uniform(range=[0, 1]), fn.random.uniform(range=[0, 1])
    mirror = fn.random.coin_flip()
    window = {"crop": (CROP, CROP), "crop_pos_x": x, "crop_pos_y": y, "out_of_bounds_policy": "pad"}
    images = fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD, **window)
    masks = fn.flip(fn.crop(masks, fill_values=IGNORED, **window), horizontal=mirror)
    return images, masks


def main(annotations: str, folder: str, sheet: str = "segmentation.png") -> None:
    for step, (images, masks) in enumerate(segmentation(annotations, folder)):
        # A model would take `torch.from_dlpack(images)` and `torch.from_dlpack(masks)` here.
        print(f"{len(images)} images of {images.shape()[0]}, masks of {masks.shape()[0]}")
        if step == 0:
            fn.segmentation.draw(images, masks, mean=MEAN, std=STD).save(sheet)
    print(f"wrote {sheet}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
