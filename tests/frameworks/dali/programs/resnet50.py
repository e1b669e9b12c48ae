"""Trains and evaluates ResNet-50 on a folder of classes, as programs for DALI do."""

import math

import nvidia.dali.fn as fn
import nvidia.dali.ops as ops
import nvidia.dali.types as types
import torch
import torchvision
from nvidia.dali.pipeline import Pipeline, pipeline_def
from nvidia.dali.plugin.pytorch import DALIClassificationIterator, LastBatchPolicy

BATCH_SIZE = 4
CROP, SHORTER = 64, 74
MEAN = [255 * share for share in (0.485, 0.456, 0.406)]
STD = [255 * share for share in (0.229, 0.224, 0.225)]


@pipeline_def(exec_dynamic=True)
def imagenet(folder, on_gpu, is_training, rank=0, world_size=1):
    jpegs, labels = fn.readers.file(
        file_root=folder,
        shard_id=rank,
        num_shards=world_size,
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
        size, mirror = {"resize_x": CROP, "resize_y": CROP}, fn.random.coin_flip(probability=0.5)
    else:
        images = fn.decoders.image(jpegs, device=decoder_device, output_type=types.RGB)
        size, mirror = {"size": SHORTER, "mode": "not_smaller"}, False
    images = fn.resize(images, device=device, interp_type=types.INTERP_TRIANGULAR, **size)
    images = fn.crop_mirror_normalize(
        images.gpu() if on_gpu else images,
        dtype=types.FLOAT,
        output_layout="CHW",
        crop=(CROP, CROP),
        mean=MEAN,
        std=STD,
        mirror=mirror,
    )
    return images, labels.gpu() if on_gpu else labels


class ImageNet(Pipeline):
    """With the names of DALI's early releases, which many programs still have."""

    def __init__(self, folder, on_gpu, is_training, *, batch_size, num_threads, device_id, seed):
        super().__init__(batch_size, num_threads, device_id, seed=seed)
        self.is_training = is_training
        device, decoder_device = ("gpu", "mixed") if on_gpu else ("cpu", "cpu")
        self.input = ops.FileReader(
            file_root=folder,
            shard_id=0,
            num_shards=1,
            random_shuffle=is_training,
            pad_last_batch=True,
        )
        if is_training:
            self.decode = ops.ImageDecoderRandomCrop(
                device=decoder_device,
                output_type=types.RGB,
                random_aspect_ratio=[0.8, 1.25],
                random_area=[0.1, 1.0],
                num_attempts=100,
            )
            size = {"resize_x": CROP, "resize_y": CROP}
        else:
            self.decode = ops.ImageDecoder(device=decoder_device, output_type=types.RGB)
            size = {"resize_shorter": SHORTER}
        self.resize = ops.Resize(device=device, interp_type=types.INTERP_TRIANGULAR, **size)
        self.normalize = ops.CropMirrorNormalize(
            device=device,
            output_dtype=types.FLOAT,
            output_layout=types.NCHW,
            crop=(CROP, CROP),
            image_type=types.RGB,
            mean=MEAN,
            std=STD,
        )
        self.coin = ops.CoinFlip(probability=0.5)

    def define_graph(self):
        self.jpegs, self.labels = self.input(name="Reader")
        images = self.resize(self.decode(self.jpegs))
        mirror = {"mirror": self.coin()} if self.is_training else {}
        return [self.normalize(images, **mirror), self.labels]


def main(folder, style, device, report):
    def make_loader(is_training, **options):
        pipe = (imagenet if style == "fn" else ImageNet)(
            folder,
            device == "gpu",
            is_training,
            batch_size=BATCH_SIZE,
            num_threads=2,
            device_id=0 if device == "gpu" else None,
            seed=12,
        )
        pipe.build()
        return DALIClassificationIterator(
            pipe, reader_name="Reader", last_batch_policy=LastBatchPolicy.PARTIAL, **options
        )

    training, validation = make_loader(True, auto_reset=True), make_loader(False)
    where = "cuda" if device == "gpu" else "cpu"
    model = torchvision.models.resnet50(num_classes=8).to(where)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    for _ in range(2):
        model.train()
        steps = math.ceil(training._size / BATCH_SIZE)
        for data in training:
            images, target = data[0]["data"], data[0]["label"].squeeze(-1).long().to(where)
            loss = torch.nn.functional.cross_entropy(model(images), target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            report.drawn(images=images, target=target, loss=loss)
        model.eval()
        for data in validation:
            report.fixed(**data[0], steps=torch.tensor(steps))
        validation.reset()
