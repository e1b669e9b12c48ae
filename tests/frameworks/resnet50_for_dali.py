"""usage: resnet50_for_dali.py FOLDER cpu|gpu CROP

Trains and evaluates ResNet-50 as scripts for DALI do. test_scripts.py changes only its imports.
"""

import math
import os
import sys

import nvidia.dali.fn as fn
import nvidia.dali.types as types
import torch
import torchvision
from nvidia.dali.pipeline import pipeline_def
from nvidia.dali.plugin.pytorch import DALIClassificationIterator, LastBatchPolicy

BATCH_SIZE = 4
RANK, WORLD_SIZE = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))


@pipeline_def(exec_dynamic=True)
def imagenet(folder, crop, on_gpu, is_training):
    jpegs, labels = fn.readers.file(
        file_root=folder,
        shard_id=RANK,
        num_shards=WORLD_SIZE,
        random_shuffle=is_training,
        pad_last_batch=True,
        name="Reader",
    )
    device, decoder_device = ("gpu", "mixed") if on_gpu else ("cpu", "cpu")
    if is_training:
        images = fn.decoders.image_random_crop(
            jpegs,
            device=decoder_device,
            output_type=types.RGB,
            device_memory_padding=200 << 20 if on_gpu else 0,
            host_memory_padding=128 << 20 if on_gpu else 0,
            preallocate_width_hint=6000 if on_gpu else 0,
            preallocate_height_hint=6000 if on_gpu else 0,
            hw_decoder_load=0.7,
            random_aspect_ratio=[0.8, 1.25],
            random_area=[0.1, 1.0],
            num_attempts=100,
        )
        size, mirror = {"resize_x": crop, "resize_y": crop}, fn.random.coin_flip(probability=0.5)
    else:
        images = fn.decoders.image(jpegs, device=decoder_device, output_type=types.RGB)
        size, mirror = {"size": crop * 8 // 7, "mode": "not_smaller"}, False
    images = fn.resize(images, device=device, interp_type=types.INTERP_TRIANGULAR, **size)
    images = fn.crop_mirror_normalize(
        images.gpu() if on_gpu else images,
        dtype=types.FLOAT,
        output_layout="CHW",
        crop=(crop, crop),
        mean=[0.485 * 255, 0.456 * 255, 0.406 * 255],
        std=[0.229 * 255, 0.224 * 255, 0.225 * 255],
        mirror=mirror,
    )
    return images, labels.gpu() if on_gpu else labels


def make_loader(*arguments, **options):
    device_id = 0 if arguments[2] else None
    pipe = imagenet(
        *arguments, batch_size=BATCH_SIZE, num_threads=2, device_id=device_id, seed=12 + RANK
    )
    pipe.build()
    return DALIClassificationIterator(pipe, reader_name="Reader", **options)


def main(folder, on_gpu, crop):
    partial = LastBatchPolicy.PARTIAL
    training = make_loader(folder, crop, on_gpu, True, last_batch_policy=partial, auto_reset=True)
    validation = make_loader(folder, crop, on_gpu, False, last_batch_policy=partial)
    model = torchvision.models.resnet50(num_classes=2).to("cuda" if on_gpu else "cpu")
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    for _ in range(2):
        model.train()
        steps = math.ceil(training._size / BATCH_SIZE)
        for i, data in enumerate(training):
            images, target = data[0]["data"], data[0]["label"].squeeze(-1).long()
            loss = torch.nn.functional.cross_entropy(model(images), target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print(f"train {i + 1}/{steps} {list(images.shape)} finite={math.isfinite(loss.item())}")
        model.eval()
        with torch.no_grad():
            scores = torch.cat([model(data[0]["data"]) for data in validation])
        validation.reset()
        print(f"validate {list(scores.shape)}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "gpu", int(sys.argv[3]))
