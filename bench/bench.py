"""usage: bench.py FOLDER [WORKLOAD[:OPTION=VALUE...]]...

The workloads of docs/performance.md from Python. The latencies and identities need PyTorch or
CuPy, and fed-training needs torchvision.
"""

import itertools
import statistics
import sys
import time
from importlib.util import find_spec

import feedline as fl
from feedline import fn, types
from timing import MEAN, REPEATS, SECONDS, STD, TRIALS, parse, rate_and_cores, rates_of


def training_batch(files, device):
    data, labels = fn.readers.file(files=files, random_shuffle=True)
    images = fn.random_resized_crop(fn.decoders.image(data, device=device), size=(224, 224))
    mirror = fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD), labels


def listing(folder):
    _, labels = fn.readers.file(file_root=folder, batch_size=4096)
    fl.seed(0)  # So that the reader starts over for the next workload.
    return labels.origins() * REPEATS


def through_python(library, batch_processing):
    """image-train, with a function at its end that returns the images as they are."""

    def define(files, device):
        images, labels = training_batch(files, device)
        operator = fn.python_function
        if library == "torch":
            from feedline.plugin.pytorch.fn import torch_python_function as operator
        return operator(images, function=lambda x: x, batch_processing=batch_processing), labels

    def workload(folder, **options):
        if not find_spec(library):
            return f"skipped: no {library}"
        return image_train(folder, define=define, **options)

    return workload


def image_train(folder, device="gpu", define=training_batch, **options):
    training = fl.pipeline_def(define, batch_size=256)
    pipeline = training(listing(folder), device, **options)

    rate, cores = rate_and_cores(pipeline)
    return f"{rate}, {pipeline.num_threads} threads, {cores:.1f} cores on {pipeline.device_name}"


def resnet_trainer(name="resnet50", device="cuda"):
    """A function that trains on its batches for some seconds, and returns the images a second."""
    import torch
    import torchvision

    model = torchvision.models.get_model(name).to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def train(batches, seconds):
        start, total = time.perf_counter(), 0
        while time.perf_counter() < start + seconds:
            (batch,) = next(batches)
            images = batch["data"].to(memory_format=torch.channels_last)
            labels = batch["label"].flatten().long() % 1000
            with torch.autocast("cuda", torch.bfloat16, enabled=device == "cuda"):
                loss = torch.nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += len(images)
        if device == "cuda":
            torch.cuda.synchronize()
        return total / (time.perf_counter() - start)

    return train


def fed_training(folder, model="resnet50", **options):
    if not find_spec("torchvision"):
        return "skipped: no torchvision"
    from feedline.plugin.pytorch import ClassificationIterator

    @fl.pipeline_def(batch_size=256)
    def on_gpu(files):
        return [output.gpu() for output in training_batch(files, "gpu")]

    pipeline, train = on_gpu(listing(folder), **options), resnet_trainer(model)
    loader = ClassificationIterator(pipeline)
    sources = itertools.repeat(next(loader)), loader
    for batches in sources:
        train(batches, SECONDS / 4)
    # In turns, so that the card's changing clock affects both alike.
    trials = [[train(batches, SECONDS) for batches in sources] for _ in range(TRIALS)]
    shares = sorted(100 * fed / constant for constant, fed in trials)
    constant, fed = map(statistics.median, zip(*trials, strict=True))
    return (
        f"{statistics.median(shares):.1f} % ({shares[0]:.1f} to {shares[-1]:.1f}): {fed:.0f} "
        f"images/s fed, {constant:.0f} on a constant batch, on {pipeline.device_name}"
    )


def kilobytes():
    """1 KB on the GPU, from each library that is installed."""
    arrays = {}
    for name, where in (("torch", {"device": "cuda"}), ("cupy", {})):
        if find_spec(name):
            library = __import__(name)
            arrays[name] = library.ones((1, 1024), dtype=library.uint8, **where)
    return arrays


def microseconds(steps):
    times = {name: 1e6 / statistics.median(rates_of(step, 0.2)) for name, step in steps.items()}
    return ", ".join(f"{value:.1f} us from {name}" for name, value in times.items()) or "skipped"


def round_trip(_folder, **options):
    with fl.Pipeline(batch_size=1, **options) as pipeline:
        pipeline.set_outputs(fn.cast(fn.external_source(name="x", device="gpu"), dtype=types.FLOAT))

    def trip(array):
        pipeline.feed_input("x", array)
        pipeline.run()[0].wait()
        return 1

    return microseconds({name: lambda x=x: trip(x) for name, x in kilobytes().items()})


def eager_call(_folder):
    def call(data):
        fn.cast(data, dtype=types.FLOAT)
        return 1

    inputs = kilobytes()
    inputs = {"a batch": fl.as_batch([bytes(1024)]).gpu()} | inputs
    return microseconds({name: lambda x=x: call(x) for name, x in inputs.items()})


WORKLOADS = {
    "image-train": image_train,
    "image-train-debug": lambda folder, **options: image_train(folder, debug=True, **options),
    "image-train-cpu": lambda folder, **options: image_train(folder, "cpu", **options),
    "identity-cupy": through_python("cupy", True),
    "identity-cupy-stacked": through_python("cupy", "stacked"),
    "identity-torch": through_python("torch", True),
    "identity-torch-stacked": through_python("torch", "stacked"),
    "fed-training": fed_training,
    "fed-resnet18": lambda folder, **options: fed_training(folder, "resnet18", **options),
    "round-trip": round_trip,
    "eager-call": eager_call,
}


def main(folder, *requests):
    for request in requests or WORKLOADS:
        name, options = parse(request, WORKLOADS)
        runs = name.endswith("-cpu") or fl.gpu_count() > 0
        result = WORKLOADS[name](folder, **options) if runs else "skipped: no GPU"
        print(f"{request:32} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
