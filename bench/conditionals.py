"""usage: conditionals.py FOLDER

image-train with a blur after the crop: with no branch, and in one that a share of the samples take.
"""

import sys

import feedline as fl
from bench import listing
from feedline import fn
from timing import MEAN, STD, images_per_second


@fl.pipeline_def(batch_size=256, enable_conditionals=True)
def training(files, probability):
    data, labels = fn.readers.file(files=files, random_shuffle=True)
    images = fn.random_resized_crop(fn.decoders.image(data, device="gpu"), size=(224, 224))
    if probability is None or fn.random.coin_flip(probability=probability):
        images = fn.gaussian_blur(images, window_size=23, sigma=fn.random.uniform(range=(0.1, 2)))
    mirror = fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD), labels


def rate_of(pipeline):
    def step():
        images, _ = pipeline.run()
        images.wait()
        return len(images)

    return images_per_second(step)


def main(folder):
    files = listing(folder)
    for label, probability in {"p=0": 0, "p=0.5": 0.5, "p=1": 1, "no-branch": None}.items():
        result = rate_of(training(files, probability)) if fl.gpu_count() else "skipped: no GPU"
        print(f"{label:32} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
