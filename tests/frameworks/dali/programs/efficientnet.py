"""Feeds a classifier with automatic augmentations and conditionals, as DALI's EfficientNet does."""

import torch
from nvidia.dali import fn, ops, types
from nvidia.dali.auto_aug import auto_augment, rand_augment, trivial_augment
from nvidia.dali.pipeline import Pipeline
from nvidia.dali.pipeline.experimental import pipeline_def
from nvidia.dali.plugin.pytorch import DALIClassificationIterator

SIDE = 96
NORMAL = {
    "dtype": types.FLOAT,
    "output_layout": "HWC",
    "crop": (SIDE, SIDE),
    "mean": [123.7, 116.3, 103.5],
    "std": [58.4, 57.1, 57.4],
}
WINDOWS = {"random_aspect_ratio": [3 / 4, 4 / 3], "random_area": [0.08, 1.0]}
SAMPLING = {"interp_type": types.INTERP_LINEAR, "antialias": False}


def decoder_for(device):
    return {"device": "mixed" if device == "gpu" else "cpu", "output_type": types.RGB}


def augmented(images, policy):
    if policy == "autoaugment":
        return auto_augment.auto_augment_image_net(images, shape=[SIDE, SIDE])
    if policy == "randaugment":
        return rand_augment.rand_augment(images, n=2, m=9, shape=[SIDE, SIDE], fill_value=128)
    return trivial_augment.trivial_augment_wide(images, shape=[SIDE, SIDE])


@pipeline_def(enable_conditionals=True)
def training_with_functions(folder, device, policy):
    jpegs, labels = fn.readers.file(
        name="Reader", file_root=folder, random_shuffle=True, pad_last_batch=True
    )
    images = fn.decoders.image_random_crop(jpegs, **decoder_for(device), **WINDOWS)
    images = fn.resize(images, size=[SIDE, SIDE], **SAMPLING)
    images = fn.flip(images, horizontal=fn.random.coin_flip(probability=0.5))
    images = augmented(images, policy)
    if fn.random.coin_flip(probability=0.25):
        corner = fn.random.uniform(range=(0.0, 0.7), shape=[2])
        images = fn.erase(images, anchor=corner, shape=[0.3, 0.3], normalized=True)
    return fn.crop_mirror_normalize(images, **NORMAL), labels


# DALI has conditionals only under this decorator, and not in a subclass of Pipeline.
@pipeline_def(enable_conditionals=True)
def training_with_classes(folder, device, policy):
    read = ops.readers.File(file_root=folder, random_shuffle=True, pad_last_batch=True)
    prepare = ops.Compose(
        [
            ops.decoders.ImageRandomCrop(**decoder_for(device), **WINDOWS),
            ops.Resize(device=device, size=[SIDE, SIDE], **SAMPLING),
        ]
    )
    jpegs, labels = read(name="Reader")
    images = prepare(jpegs)
    if ops.random.CoinFlip()():
        images = ops.Flip(device=device)(images)
    return ops.CropMirrorNormalize(device=device, **NORMAL)(augmented(images, policy)), labels


@pipeline_def
def validation_with_functions(folder, device):
    jpegs, labels = fn.readers.file(name="Reader", file_root=folder, pad_last_batch=True)
    images = fn.decoders.image(jpegs, **decoder_for(device))
    images = fn.resize(images, resize_shorter=SIDE + 32, **SAMPLING)
    return fn.crop_mirror_normalize(images, **NORMAL), labels


class Validation(Pipeline):
    def __init__(self, folder, device, **options):
        super().__init__(**options)
        self.read = ops.readers.File(file_root=folder, pad_last_batch=True)
        self.prepare = ops.Compose(
            [
                ops.decoders.Image(**decoder_for(device)),
                ops.Resize(device=device, resize_shorter=SIDE + 32, **SAMPLING),
                ops.CropMirrorNormalize(device=device, **NORMAL),
            ]
        )

    def define_graph(self):
        jpegs, labels = self.read(name="Reader")
        return self.prepare(jpegs), labels


def batches(pipe):
    pipe.build()
    loader = DALIClassificationIterator(pipe, reader_name="Reader", fill_last_batch=False)
    for data in loader:
        images = data[0]["data"].permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last)
        target = torch.reshape(data[0]["label"], [-1]).long().to(images.device)
        yield {"images": images, "target": torch.nn.functional.one_hot(target, 8)}
    loader.reset()


def main(folder, style, device, report):
    options = {"batch_size": 4, "num_threads": 2, "device_id": 0 if device == "gpu" else None}
    training = training_with_functions if style == "fn" else training_with_classes
    for policy in ("autoaugment", "randaugment", "trivialaugment"):
        for batch in batches(training(folder, device, policy, seed=12, **options)):
            report.drawn(**batch)
    validation = validation_with_functions if style == "fn" else Validation
    for batch in batches(validation(folder, device, **options)):
        report.fixed(**batch)
