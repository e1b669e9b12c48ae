"""usage: bench.py FOLDER [WORKLOAD[:OPTION=VALUE...]]...

The workloads of docs/performance.md from Python. The latencies need PyTorch or CuPy.
"""

import statistics
import sys
import time
from importlib.util import find_spec

import feedline as fl
from feedline import fn, types
from timing import MEAN, REPEATS, STD, images_per_second, rates_of


@fl.pipeline_def(batch_size=256)
def training(files, device):
    data, labels = fn.readers.file(files=files, random_shuffle=True)
    images = fn.random_resized_crop(fn.decoders.image(data, device=device), size=(224, 224))
    mirror = fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD), labels


def image_train(folder, device="gpu", **options):
    _, labels = fn.readers.file(file_root=folder, batch_size=4096)
    fl.seed(0)  # So that the reader starts over for the next workload.
    pipeline = training(labels.origins() * REPEATS, device, **options)

    def step():
        images, _ = pipeline.run()
        images.wait()
        return len(images)

    start, cpu_start = time.perf_counter(), time.process_time()
    rate = images_per_second(step)
    cores = (time.process_time() - cpu_start) / (time.perf_counter() - start)
    return f"{rate}, {pipeline.num_threads} threads, {cores:.1f} cores on {pipeline.device_name}"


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
    "round-trip": round_trip,
    "eager-call": eager_call,
}


def main(folder, *requests):
    for request in requests or WORKLOADS:
        name, *pairs = request.split(":")
        if name not in WORKLOADS:
            sys.exit(f"there is no workload '{name}'; there are: {' '.join(WORKLOADS)}")
        options = {key: int(value) for key, value in (pair.split("=") for pair in pairs)}
        runs = name.endswith("-cpu") or fl.gpu_count() > 0
        result = WORKLOADS[name](folder, **options) if runs else "skipped: no GPU"
        print(f"{request:32} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
