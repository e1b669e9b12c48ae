"""usage: peers.py FOLDER PEER[:THREADS]...

The workload image-train in other libraries, each as its users would write it.
"""

import itertools
import math
import os
import random
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
from PIL import Image

from data_sets import photos_in
from timing import MEAN, REPEATS, STD, images_per_second, rates_of

BATCH, SIDE = 256, 224


def random_window(width, height):
    """(left, top, right, bottom), distributed as in random_resized_crop."""
    for _ in range(10):
        area = width * height * random.uniform(0.08, 1)
        ratio = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        w, h = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < w <= width and 0 < h <= height:
            left, top = random.randint(0, width - w), random.randint(0, height - h)
            return left, top, left + w, top + h
    w, h = min(width, round(height * 4 / 3)), min(height, round(width * 4 / 3))
    return (width - w) // 2, (height - h) // 2, (width + w) // 2, (height + h) // 2


def pillow(files, threads):
    """On the CPU. Pillow and NumPy release the interpreter's lock while they work."""
    pool, batch = ThreadPoolExecutor(threads), np.empty((BATCH, 3, SIDE, SIDE), "float32")
    mean, std = (np.float32(values).reshape(3, 1, 1) for values in (MEAN, STD))

    def load(path, out):
        with Image.open(path) as image:
            window = image.crop(random_window(*image.size))
        window = window.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        if random.random() < 0.5:
            window = window.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        out[:] = np.asarray(window).transpose(2, 0, 1)
        out -= mean
        out /= std

    return lambda: len(list(pool.map(load, random.sample(files, BATCH), batch)))


def training_transform(*augmentations):
    from torchvision import transforms

    return transforms.Compose(
        [
            transforms.RandomResizedCrop(SIDE),
            transforms.RandomHorizontalFlip(),
            *augmentations,
            transforms.ToTensor(),
            transforms.Normalize(np.divide(MEAN, 255), np.divide(STD, 255)),
        ]
    )


def data_loader(files, threads, transform=None):
    import torch

    transform = transform or training_transform()

    class Photos(torch.utils.data.Dataset):
        def __getitem__(self, path):
            return transform(Image.open(path).convert("RGB"))

    order = (random.choice(files) for _ in itertools.count())
    options = {"num_workers": threads, "pin_memory": True, "multiprocessing_context": "fork"}
    batches = iter(torch.utils.data.DataLoader(Photos(), BATCH, sampler=order, **options))

    def step():
        """A batch from each worker, as they all finish at about the same time."""
        count = sum(len(next(batches).cuda(non_blocking=True)) for _ in range(threads))
        torch.cuda.synchronize()
        return count

    return step


def torchvision_cuda(files, _threads):
    import torch
    from torchvision import io
    from torchvision.transforms import v2

    augment = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()])
    normalize = v2.Normalize(MEAN, STD, inplace=True)

    def step():
        data = [io.read_file(path) for path in random.sample(files, BATCH)]
        images = io.decode_jpeg(data, io.ImageReadMode.RGB, device="cuda")
        batch = normalize(torch.stack([augment(image) for image in images]).float())
        torch.cuda.synchronize()
        return len(batch)

    return step


def dali(files, threads, depth=2, **decoder_settings):
    library = import_module("nvidia.dali")
    fn = library.fn

    @library.pipeline_def(batch_size=BATCH, num_threads=threads, prefetch_queue_depth=depth)
    def training():
        data, labels = fn.readers.file(files=files, random_shuffle=True)
        images = fn.decoders.image_random_crop(data, device="mixed", **decoder_settings)
        images = fn.resize(images, size=(SIDE, SIDE))
        mirror = fn.random.coin_flip()
        return fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD), labels

    pipeline = training(device_id=0)
    return lambda: len(pipeline.run()[0])


def tuned_dali(files, threads):
    """With the share of its hardware decoders, and the depth, that do best in a short trial."""

    def rate_with(settings):
        return statistics.median(rates_of(dali(files, threads, **settings), 0.3, seconds=0.15))

    shares = (0, 0.5, 0.65, 0.8, 0.9, 1)
    tried = [{"depth": depth, "hw_decoder_load": share} for depth in (2, 4) for share in shares]
    return dali(files, threads, **max(tried, key=rate_with))


PEERS = {
    "pillow": pillow,
    "dataloader": data_loader,
    "torchvision": torchvision_cuda,
    "dali": dali,
    "dali-tuned": tuned_dali,
}


def main(folder, *requests):
    files = [str(path) for path in photos_in(folder)] * REPEATS
    for request in requests:
        name, _, count = request.partition(":")
        threads = int(count or len(os.sched_getaffinity(0)))
        try:
            result = images_per_second(PEERS[name](files, threads))
        except ModuleNotFoundError as error:
            result = f"skipped: {error}"
        print(f"{request:32} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
