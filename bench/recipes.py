"""usage: recipes.py FOLDER WORKLOAD[:OPTION=VALUE...]...

Today's training recipes, in Feedline and, with a prefix, in other libraries.
"""

import runpy
import sys
from importlib import import_module
from pathlib import Path

import feedline as fl
import peers
from data_sets import photos_in
from feedline import fn
from timing import CORES, MEAN, REPEATS, STD, images_per_second, parse, rate_and_cores

SAMPLES = Path(__file__).resolve().parents[1] / "samples/python"
DEIT_CONFIG = "rand-m9-mstd0.5-inc1"
# DINO's views: the side, the range of the area, and the chances of blurring and of solarizing.
VIEWS = [(224, (0.4, 1), 1, 0), (224, (0.4, 1), 0.1, 0.2), *[(96, (0.05, 0.4), 0.5, 0)] * 8]


def decoded(files):
    classes = [index % 1000 for index in range(len(files))]
    data, labels = fn.readers.file(files=files, labels=classes, random_shuffle=True)
    return fn.decoders.image(data, device="auto"), labels


def normalized(images, fn=fn):
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), mean=MEAN, std=STD)


@fl.pipeline_def(batch_size=256)
def rand_augment(files):
    images, labels = decoded(files)
    return normalized(fn.rand_augment(fn.random_resized_crop(images, size=224))), labels


@fl.pipeline_def(batch_size=256)
def deit(files):
    return runpy.run_path(SAMPLES / "deit.py")["augment"](*decoded(files))


@fl.pipeline_def(batch_size=128, enable_conditionals=True)
def multi_crop(files):
    images, _ = decoded(files)
    view = runpy.run_path(SAMPLES / "multi_crop.py")["view"]
    return [view(images, *settings) for settings in VIEWS]


def twisted_views(images, fn, cubic):
    """Multi-crop with no branches, and DALI's colour arithmetic."""
    for side, area, *_ in VIEWS:
        view = fn.random_resized_crop(images, size=side, random_area=area, interp_type=cubic)
        spans = {"brightness": (0.6, 1.4), "contrast": (0.6, 1.4), "saturation": (0.8, 1.2)}
        spans["hue"] = (-36, 36)
        view = fn.color_twist(view, **{k: fn.random.uniform(range=v) for k, v in spans.items()})
        yield normalized(fn.gaussian_blur(view, sigma=fn.random.uniform(range=(0.1, 2))), fn)


@fl.pipeline_def(batch_size=128)
def multi_crop_twist(files):
    return list(twisted_views(decoded(files)[0], fn, "cubic"))


def in_feedline(define):
    def measure(files, **options):
        pipeline = define(files, **options)
        rate, cores = rate_and_cores(pipeline)
        return (
            f"{rate}, {pipeline.num_threads} threads, {cores:.1f} cores on {pipeline.device_name}"
        )

    return measure


def dali_rand_augment(files):
    library = import_module("nvidia.dali")
    augment = import_module("nvidia.dali.auto_aug.rand_augment").rand_augment

    @library.pipeline_def(batch_size=256, num_threads=CORES, enable_conditionals=True)
    def training():
        data, labels = library.fn.readers.file(files=files, random_shuffle=True)
        images = library.fn.decoders.image_random_crop(data, device="mixed")
        images = augment(library.fn.resize(images, size=(224, 224)), n=2, m=9)
        return normalized(images, library.fn), labels

    pipeline = training(device_id=0)
    return images_per_second(lambda: len(pipeline.run()[0]))


def dali_multi_crop(files):
    library = import_module("nvidia.dali")

    @library.pipeline_def(batch_size=128, num_threads=CORES)
    def training():
        data, _ = library.fn.readers.file(files=files, random_shuffle=True)
        images = library.fn.decoders.image(data, device="mixed")
        return tuple(twisted_views(images, library.fn, library.types.INTERP_CUBIC))

    pipeline = training(device_id=0)
    return images_per_second(lambda: len(pipeline.run()[0]))


def torchvision_rand_augment(files):
    transform = peers.training_transform(import_module("torchvision.transforms").RandAugment())
    return images_per_second(peers.data_loader(files, CORES, transform))


def timm_deit(files):
    """Without MixUp and CutMix, which timm leaves to the training loop."""
    transform = import_module("timm.data").create_transform(
        224,
        is_training=True,
        auto_augment=DEIT_CONFIG,
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    return images_per_second(peers.data_loader(files, CORES, transform))


WORKLOADS = {
    "rand-augment": in_feedline(rand_augment),
    "deit": in_feedline(deit),
    "multi-crop": in_feedline(multi_crop),
    "multi-crop-twist": in_feedline(multi_crop_twist),
    "dali-rand-augment": dali_rand_augment,
    "dali-multi-crop": dali_multi_crop,
    "torchvision-rand-augment": torchvision_rand_augment,
    "timm-deit": timm_deit,
}


def main(folder, *requests):
    files = [str(path) for path in photos_in(folder)] * REPEATS
    for request in requests:
        name, options = parse(request, WORKLOADS)
        try:
            result = WORKLOADS[name](files, **options) if fl.gpu_count() else "skipped: no GPU"
        except ModuleNotFoundError as error:
            result = f"skipped: {error}"
        print(f"{request:32} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
