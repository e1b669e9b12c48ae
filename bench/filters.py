"""usage: PYTHONPATH=tests/support filters.py cpu|gpu

The time for each RGB image of 375 x 500 in eager calls of the filters and distortions, on batches
of 256 on the GPU and of 16 on the CPU.
"""

import sys

import numpy as np

from references import photo
from tensors import BATCH_SIZES, measure


def main(device):
    image = photo()
    y, x = np.indices(image.shape[:2], "float32") * np.float32(0.9)
    tilt = (0.9, 0.2, -3, -0.1, 1.1, 2, 0.0002, -0.0001, 1)
    for op, others, args in [
        ("copy", [], {}),
        ("filter", [np.ones((3, 3), "float32") / 9], {}),
        ("filter", [np.ones((11, 11), "float32") / 121], {"border": "clamp"}),
        ("laplacian", [], {}),
        ("laplacian", [], {"window_size": 11}),
        ("dilate", [], {}),
        ("dilate", [], {"mask_size": 21}),
        ("median_blur", [], {}),
        ("median_blur", [], {"window_size": 5}),
        ("median_blur", [], {"window_size": 17}),
        ("remap", [x, y], {}),
        ("warp_perspective", [], {"matrix": tilt}),
        ("warp_perspective", [], {"interp_type": "cubic", "matrix": tilt}),
        ("water", [], {}),
        ("sphere", [], {}),
        ("jitter", [], {}),
        ("grid_mask", [], {}),
        ("clahe", [], {"tiles_x": 8, "tiles_y": 8, "clip_limit": 2}),
        ("jpeg_compression_distortion", [], {}),
    ]:
        seconds, _ = measure(device, op, [image, *others], args)
        shown = [array.shape for array in others[:1]] or list(args.items())[:1]
        print(f"{seconds / BATCH_SIZES[device] * 1e6:8.1f} us  {op}", *shown, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
