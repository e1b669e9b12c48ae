"""A Python source in worker processes: how it scales, and how long it keeps a trainer waiting.

usage: workers.py FOLDER scaling|blocking
"""

import statistics
import sys
import time

import numpy as np

from feedline import fn, pipeline_def
from timing import SECONDS, rates_of

SAMPLE_SECONDS, BATCH_SIZE, WORKERS = 0.01, 32, 8
IMAGE = np.zeros((224, 224, 3), np.uint8)


def compute(seconds):
    """Keeps a core and the GIL busy, as Python code does."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def load(info):
    compute(SAMPLE_SECONDS)
    return IMAGE, info.idx_in_dataset


@pipeline_def(batch_size=BATCH_SIZE)
def loading():
    images, labels = fn.external_source(load, 2, batch=False, parallel=True, length=1 << 20)
    return fn.crop_mirror_normalize(images, device="auto", std=255), labels


def samples_per_second(workers):
    pipe = loading(py_num_workers=workers)
    return statistics.median(rates_of(lambda: len(pipe.run()[0])))


def scaling():
    one, many = samples_per_second(1), samples_per_second(WORKERS)
    print(f"workers-1 {one:.0f} samples/s")
    print(f"workers-{WORKERS} {many:.0f} samples/s, {many / one / WORKERS:.0%} of linear")


def blocking():
    """The trainer's step takes half as long again as the workers need for a batch."""
    step_seconds = 1.5 * SAMPLE_SECONDS * BATCH_SIZE / WORKERS
    for workers in 0, WORKERS:
        pipe, waits = loading(py_num_workers=workers), []
        pipe.run()
        end = time.perf_counter() + 2 * SECONDS
        while not waits or time.perf_counter() < end:
            compute(step_seconds)
            start = time.perf_counter()
            pipe.run()
            waits.append(1000 * (time.perf_counter() - start))
        print(
            f"workers-{workers} {statistics.median(waits):.2f} ms in run, at most {max(waits):.2f}"
        )
        pipe.close()


if __name__ == "__main__":
    {"scaling": scaling, "blocking": blocking}[sys.argv[2]]()
