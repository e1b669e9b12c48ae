"""Examples of the reductions, fills, noise, coordinates, and mixing and erasing."""

import numpy as np

from capi import Samples
from examples import IMAGES, Example
from references import noise

LABELLED = Samples(IMAGES, "HWC")
FLOATS = [noise(*image.shape, dtype="float32") for image in IMAGES]
WHOLE = [image for image in IMAGES if image.size]
CLIPS = [noise(n, dtype="float64") for n in (70001, 1, 0, 333, 17)]
SCALARS = [np.int32(n) for n in (3, 2, 5, 1, 7, 2)]
COLOURS = [noise(3, dtype="float32") for _ in IMAGES]
MATRICES = [noise(2, 3, dtype="float32") for _ in range(4)]
CROPS = [noise(9, 16, 3) for _ in SCALARS]
PLANES = Samples([noise(3, 31, 45, dtype="float32") for _ in SCALARS], "CHW")
ALWAYS = {"probability": 0.9}

EXAMPLES = {
    "batch_permutation": Example([], {"no_fixed_points": True}),
    "permute_batch": Example([LABELLED], {"indices": 0}, whole_batch=True),
    "mix": [
        Example([CROPS, SCALARS], {"num_classes": 8}, whole_batch=True),
        Example(
            [PLANES, SCALARS],
            {"num_classes": 1500, "mixup_alpha": 0, "cutmix_alpha": 1},
            whole_batch=True,
        ),
    ],
    "random_erasing": [
        Example([IMAGES], {**ALWAYS, "fill_value": (10, 20, 30)}),
        Example([PLANES], {**ALWAYS, "mode": "pixel", "max_count": 3}),
        Example([FLOATS], {**ALWAYS, "mode": "rand", "min_count": 4, "scale": (0.8, 1)}),
    ],
    "cast_like": Example([FLOATS, IMAGES]),
    "lookup_table": [
        Example([LABELLED], {"keys": (0, 7, 200), "values": (0.5, -3, 9), "default_value": 2}),
        Example([SCALARS], {"keys": 2, "values": 255, "dtype": "int16"}),
    ],
    "zeros": Example([], {"shape": (4, 5), "layout": "HW"}),
    "ones": Example([], {"shape": 70, "dtype": "float16"}),
    "zeros_like": Example([LABELLED]),
    "ones_like": Example([LABELLED], {"dtype": "float64"}),
    "full": [Example([SCALARS], {"shape": (9, 7)}), Example([COLOURS], {"shape": (40, 3)})],
    "full_like": Example([LABELLED, COLOURS]),
    "random.beta": [Example([], {"alpha": 0.3, "shape": 5}), Example([IMAGES[1:4]], {"beta": 4})],
    "random.choice": [
        Example([COLOURS], {"p": (0.2, 0.3, 0.5), "shape": 9}, other_values={"p": [(1, 0, 0)]}),
        Example([SCALARS, LABELLED]),
    ],
    "noise.gaussian": [Example([LABELLED], {"mean": 5, "stddev": 20}), Example([FLOATS])],
    "noise.shot": [Example([LABELLED]), Example([FLOATS], {"factor": 0.3})],
    "noise.salt_and_pepper": [
        Example([LABELLED], {"prob": 0.3}),
        Example([PLANES], {"salt_val": 500, "pepper_val": -500, "per_channel": True}),
    ],
    "coord_transform": [
        Example([LABELLED], {"M": (0.3, 0.6, 0.1), "T": 4, "dtype": "uint8"}),
        Example([MATRICES], {"MT": (1, 2, 3, 4, 5, 6, 7, 8), "dtype": "float64"}),
    ],
    "transforms.combine": Example([MATRICES, MATRICES[::-1], MATRICES]),
    "transforms.crop": Example([], {"from_start": (2, 3), "from_end": (50, 70), "to_start": -1}),
    "transforms.rotation": [
        Example([MATRICES], {"angle": 30, "center": (4, 5)}),
        Example([], {"angle": 30, "axis": (1, 0, 2)}, other_values={"axis": [(0, 1, 0)]}),
    ],
    "transforms.scale": Example([MATRICES], {"scale": (2, 3), "center": (4, 5)}),
    "transforms.shear": [
        Example([MATRICES], {"shear": (2, 3), "center": (4, 5)}),
        Example([], {"angles": (10, 20)}),
    ],
    "transforms.translation": Example([MATRICES], {"offset": (2, 3), "reverse_order": True}),
    "reductions.sum": [Example([LABELLED], {"axis_names": "HW"}), Example([CLIPS])],
    "reductions.mean": Example([FLOATS], {"axes": (0, 2), "dtype": "float64"}),
    "reductions.mean_square": Example([IMAGES], {"axes": -1, "keep_dims": True}),
    "reductions.rms": Example([FLOATS], {"axes": 0, "dtype": "float64"}),
    "reductions.min": Example([WHOLE], {"axes": (0, 1)}),
    "reductions.max": Example([FLOATS], {"axes": 2}),
    "reductions.variance": Example([FLOATS, COLOURS], {"axes": (0, 1), "ddof": 1}),
    "reductions.std_dev": Example([CLIPS, SCALARS[:5]]),
}
