"""usage: PYTHONPATH=tests/support tensors.py cpu|gpu

The bytes read and written per second by eager calls of the tensor operators, on batches of 256 on
the GPU and of 16 on the CPU.
"""

import sys
import time

import numpy as np

import capi
from references import noise

BATCH_SIZES = {"gpu": 256, "cpu": 16}


def measure(device, op, inputs, args):
    size = BATCH_SIZES[device]
    batches, moved = [], 0
    for sample in inputs:
        batch = capi.wrap([sample] * size)
        where = device if sample.ndim else "cpu"
        batches += capi.call_eagerly("copy", [batch], {"device": where})
        moved += sample.nbytes * size

    def seconds(calls):
        start = time.perf_counter()
        for _ in range(calls):
            result, *_ = capi.call_eagerly(op, batches, {**args, "device": device}, batch_size=size)
        result.wait()
        return (time.perf_counter() - start) / calls, result

    _, result = seconds(3)
    moved = min(moved, result.nbytes) if op == "slice" else moved
    median = np.median([seconds(20 if device == "gpu" else 2)[0] for _ in range(3)])
    return median, (moved + result.nbytes) / median


def main(device):
    image, floats = noise(500, 667, 3), noise(333, 500, 3, dtype="float32")
    planes, mels = floats.reshape(3, 333, 500), noise(80, 6001, dtype="float32")
    crop, cutmix = noise(224, 224, 3, dtype="float32"), {"mixup_alpha": 0, "cutmix_alpha": 1}
    box = {"start": (33, 21), "shape": (601, 450)}
    for name, op, inputs, args in [
        ("copy", "copy", [floats], {}),
        ("float32 + float32", "math.add", [floats, floats], {}),
        ("float32 * scalar", "math.mul", [floats, np.float32(2)], {}),
        ("uint8 / scalar", "math.div", [image, np.float32(255)], {}),
        ("uint8 + uint8", "math.add", [image, image], {}),
        ("float32 - channels", "math.sub", [floats, floats[0, 0]], {}),
        ("log of float32", "math.log", [np.abs(floats)], {}),
        ("slice of uint8", "slice", [image], box),
        ("pad of float32", "pad", [mels], {"axes": 1, "shape": 7003}),
        ("cat of float32", "cat", [mels, mels], {"axis": 1}),
        ("float32 FT to TF", "transpose", [mels], {}),
        ("uint8 HWC to CHW", "transpose", [image], {"perm": (2, 0, 1)}),
        ("float32 CHW to HWC", "transpose", [planes], {"perm": (1, 2, 0)}),
        ("normalize rows", "normalize", [mels], {"axes": 1}),
        ("normalize channels", "normalize", [floats], {"axes": (0, 1)}),
        ("one_hot", "one_hot", [image[:200, :200, 0]], {"num_classes": 21}),
        ("normal", "random.normal", [], {"shape": floats.shape}),
        ("mean of channels", "reductions.mean", [image], {"axes": (0, 1)}),
        ("gaussian noise", "noise.gaussian", [image], {"stddev": 9}),
        ("random_erasing", "random_erasing", [crop], {"probability": 0.25, "mode": "pixel"}),
        ("MixUp", "mix", [crop, np.int32(7)], {"num_classes": 1000}),
        ("CutMix", "mix", [crop, np.int32(7)], {"num_classes": 1000, **cutmix}),
    ]:
        seconds, rate = measure(device, op, inputs, args)
        print(f"{name:20} {seconds * 1e6:8.0f} us {rate / 1e9:7.1f} GB/s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
