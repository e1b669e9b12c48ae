"""usage: PYTHONPATH=samples/python volumes.py

The time of each operator on a patch of 4 x 128 x 128 x 128 floats, and the rate of
samples/python/nnunet.py on cases of 4 x 140 x 170 x 140, in the page cache. Both use a GPU if
there is one.
"""

import statistics
import tempfile
from pathlib import Path

import numpy as np
from nnunet import nnunet

import feedline as fl
from feedline import fn
from timing import SECONDS, rates_of

BATCH, CASE = 2, (140, 170, 140)
CALLS = {
    "flip": lambda x: fn.flip(x, depthwise=1),
    "crop_mirror_normalize": lambda x: fn.crop_mirror_normalize(x, mean=1, std=2),
    "resize, cubic": lambda x: fn.resize(
        x, size=128, roi_start=[9] * 3, roi_end=[119] * 3, interp_type="cubic"
    ),
    "gaussian_blur, sigma=1": lambda x: fn.gaussian_blur(x, sigma=1),
    "rotate": lambda x: fn.rotate(x, angle=20, axis=(1, 2, 3), keep_size=True),
}


def time_operators(rng):
    patches = fl.as_batch([rng.random((4, 128, 128, 128), "float32")] * BATCH, layout="CDHW")
    patches = fn.copy(patches, device="auto")
    for name, call in CALLS.items():

        def step(call=call):
            call(patches).wait()
            return BATCH

        rate = statistics.median(rates_of(step, SECONDS / 8, SECONDS / 4))
        print(f"{name:24} {1000 / rate:8.3f} ms a patch", flush=True)


def time_pipeline(rng, folder):
    for case in range(8):
        labels = np.zeros((1, *CASE), "uint8")
        labels[0, 40:70, 50 + case : 100, 60:90] = 1 + case % 3
        np.save(folder / f"{case}_y.npy", labels)
        np.save(folder / f"{case}_x.npy", rng.random((4, *CASE), "float32"))
    pipeline = nnunet(folder, batch_size=BATCH)

    def step():
        images, _ = pipeline.run()
        images.wait()
        return len(images)

    least, median, most = rates_of(step)
    print(f"{'nnunet.py':24} {median:8.0f} patches/s ({least:.0f} to {most:.0f})")


if __name__ == "__main__":
    time_operators(np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as name:
        time_pipeline(np.random.default_rng(1), Path(name))
