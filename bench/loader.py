"""usage: loader.py FOLDER ROW...

The PyTorch DataLoader on an ImageFolder with torchvision's training preset, beside the same graph
written by hand and PyTorch's own loader. Without a GPU it runs on the CPU, with small batches.
"""

import itertools
import os
import statistics
import sys
import time
import warnings

try:
    import torch
    import torchvision
    from torchvision import transforms
    from torchvision.transforms import v2
except ModuleNotFoundError as error:
    print(f"loader skipped: {error}")
    sys.exit()

import feedline as fl
from bench import resnet_trainer, training_batch
from data_sets import photos_in
from feedline.plugin.pytorch import ClassificationIterator, DataLoader, defer
from peers import training_transform
from timing import SECONDS, TRIALS, rates_of

ON_GPU = torch.cuda.is_available() and fl.gpu_count() > 0
DEVICE = "cuda" if ON_GPU else "cpu"
BATCH, SAMPLES = (256, 1_281_167) if ON_GPU else (8, 4096)  # An epoch is as long as ImageNet's.
CORES = len(os.sched_getaffinity(0))


class Photos(torchvision.datasets.ImageFolder):
    """The folder's photos again and again, in a thousand classes."""

    def find_classes(self, _directory):
        return ["any"], {"any": 0}

    @staticmethod
    def make_dataset(directory, *_, **__):
        paths = itertools.cycle(map(str, photos_in(directory)))
        return [(next(paths), i % 1000) for i in range(SAMPLES)]


class Deferring(torch.utils.data.Dataset):
    def __init__(self, photos):
        self.samples, self.load = photos.samples, defer(photos.transform)

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        path, label = self.samples[index]
        return self.load(path), label


def loader_of(kind, dataset, **options):
    return kind(dataset, BATCH, shuffle=True, num_workers=CORES, pin_memory=ON_GPU, **options)


def endless(loader):
    """Each batch as a training loop has it, on the device."""
    while True:
        for images, labels in loader:
            yield images.to(DEVICE, non_blocking=True), labels.to(DEVICE, non_blocking=True)


def by_hand(photos):
    @fl.pipeline_def(batch_size=BATCH)
    def training():
        images, labels = training_batch([path for path, _ in photos.samples], "auto")
        return images, labels.gpu() if ON_GPU else labels

    return training()


def rate_of(batches, together=16):
    """Several batches make a step, as all of PyTorch's workers finish at about the same time."""

    def step():
        count = sum(len(next(batches)[0]) for _ in range(together if ON_GPU else 1))
        if ON_GPU:
            torch.cuda.current_stream().synchronize()
        return count

    step()
    return statistics.median(rates_of(step))


def waited(pipeline):
    while True:
        outputs = pipeline.run()
        outputs[0].wait()
        yield outputs


def first_batch_milliseconds(loader):
    start = time.perf_counter()
    next(iter(loader))
    return 1000 * (time.perf_counter() - start)


def plain(photos):
    pipeline = by_hand(photos)
    alone = rate_of(waited(pipeline))
    tensors = rate_of(
        (step["data"],) for _ in itertools.count() for (step,) in ClassificationIterator(pipeline)
    )
    pipeline.close()
    loader = loader_of(DataLoader, photos)
    first, later = first_batch_milliseconds(loader), first_batch_milliseconds(loader)
    rate = rate_of(endless(loader))
    yield "feedline", f"{rate:.0f} images/s, {100 * rate / tensors:.0f}% of the graph by hand"
    yield "by-hand", f"{tensors:.0f} images/s as PyTorch's tensors, {alone:.0f} as batches"
    yield "first-batch", f"{later:.0f} ms, and {first:.0f} ms in the first epoch"
    yield (
        "pytorch",
        f"{rate_of(endless(loader_of(torch.utils.data.DataLoader, photos))):.0f} images/s",
    )


def with_mixup(photos):
    mix = v2.RandomChoice([v2.MixUp(num_classes=1000), v2.CutMix(num_classes=1000)])
    loader = loader_of(
        DataLoader, photos, collate_fn=lambda x: mix(*torch.utils.data.default_collate(x))
    )
    yield "feedline", f"{rate_of(endless(loader)):.0f} images/s"


def with_defer(photos):
    yield "feedline", f"{rate_of(endless(loader_of(DataLoader, Deferring(photos)))):.0f} images/s"


def with_own_code(photos):
    photos.transform = training_transform(transforms.Lambda(lambda image: image.rotate(180)))
    warnings.simplefilter("ignore", fl.Warning)
    yield "feedline", f"{rate_of(endless(loader_of(DataLoader, photos)), 2):.0f} images/s"


def fed_resnet18(photos):
    train = resnet_trainer("resnet18", DEVICE)

    def steps(kind):
        return ([{"data": x, "label": y}] for x, y in endless(loader_of(kind, photos)))

    ours = steps(DataLoader)
    sources = {"constant": itertools.repeat(next(ours)), "feedline": ours}
    for batches in sources.values():
        train(batches, SECONDS / 2)
    # In turns, so that the card's changing clock affects both alike.
    trials = [[train(batches, SECONDS) for batches in sources.values()] for _ in range(TRIALS)]
    rates = dict(zip(sources, map(statistics.median, zip(*trials, strict=True)), strict=True))
    theirs = steps(torch.utils.data.DataLoader)
    train(theirs, 3 * SECONDS)  # Until the batches that its workers have made ahead are used up.
    rates["pytorch"] = train(theirs, 3 * SECONDS)
    for name, rate in rates.items():
        yield (
            name,
            f"{rate:.0f} images/s, {100 * rate / rates['constant']:.1f}% of a constant batch",
        )


ROWS = {
    "loader": plain,
    "loader-mixup": with_mixup,
    "loader-defer": with_defer,
    "loader-own-code": with_own_code,
    "loader-resnet18": fed_resnet18,
}


def main(folder, *names):
    for name in names:
        for label, result in ROWS[name](Photos(folder, training_transform())):
            print(f"{label:32} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
