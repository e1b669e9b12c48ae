"""usage: multi_crop.py FOLDER

DINO's multi-crop: two large and eight small views of each photo, which is decoded once.
"""

import sys

from feedline import DataNode, fn, pipeline_def

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def view(
    image: DataNode, size: int, area: tuple[float, float], blur: float, solarize: float = 0
) -> DataNode:
    image = fn.random_resized_crop(image, size=size, random_area=area, interp_type="cubic")
    image = fn.color_jitter(
        image,
        brightness=0.4,
        contrast=0.4,
        saturation=0.2,
        hue=0.1,
        probability=0.8,
        grayscale_probability=0.2,
    )
    sigma = fn.random.uniform(range=(0.1, 2)) * fn.random.coin_flip(probability=blur)
    image = fn.gaussian_blur(image, sigma=sigma)  # A sigma of 0 changes nothing.
    if solarize and fn.random.coin_flip(probability=solarize):
        image = fn.solarize(image)
    image = fn.crop_mirror_normalize(image, mirror=fn.random.coin_flip(), mean=MEAN, std=STD)
    return image


@pipeline_def(batch_size=128, enable_conditionals=True)
def multi_crop(folder: str) -> list[DataNode]:
    files, _ = fn.readers.file(file_root=folder, random_shuffle=True)
    image = fn.decoders.image(files, device="auto")
    large = [view(image, 224, (0.4, 1), blur=1), view(image, 224, (0.4, 1), blur=0.1, solarize=0.2)]
    return large + [view(image, 96, (0.05, 0.4), blur=0.5) for _ in range(8)]


def main(folder: str) -> None:
    for views in multi_crop(folder):
        # A model would take `torch.from_dlpack(batch)` of each, which copies nothing.
        print(len(views[0]), "photos:", *(batch.shape()[0] for batch in views))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
