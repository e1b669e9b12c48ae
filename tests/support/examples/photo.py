"""Examples of Pillow's colour operations, and of RandAugment and its kin."""

import numpy as np

from capi import Samples
from examples import IMAGES, Example

DULL = [image // 3 + 40 for image in IMAGES]
GRAY = [image[..., 0].copy() for image in DULL]
CLIPS = Samples(
    [np.stack([image, 255 - image]).transpose(3, 0, 1, 2).copy() for image in DULL], "CFHW"
)
JITTER = {"brightness": 0.4, "contrast": (0.5, 2), "saturation": 0.4, "hue": 0.1}
GEOMETRY = {"operations": ["Rotate", "ShearY", "TranslateX"], "fill_value": (20, 130, 240)}
DRAWS = [np.array([(5, 20, 1), (8, 1.5, 0), (3, -2, 0)])[: 3 - i % 4] for i in range(len(IMAGES))]

EXAMPLES = {
    "apply_draws": Example([IMAGES, DRAWS], {"fill_value": 99}),
    "autocontrast": [Example([DULL]), Example([CLIPS])],
    "equalize": Example([[np.dstack([image, image[..., 0] // 2]) for image in DULL]]),
    "experimental.equalize": Example([GRAY]),
    "invert": Example([IMAGES]),
    "posterize": Example([IMAGES], {"bits": 4}),
    "solarize": Example([GRAY], {"threshold": 90}),
    "sharpness": Example([IMAGES], {"factor": 1.7}),
    "adjust_brightness": Example([IMAGES], {"factor": 1.2}),
    "adjust_contrast": Example([IMAGES], {"factor": 0.7}),
    "adjust_saturation": Example([IMAGES], {"factor": 1.4}),
    "adjust_hue": Example([IMAGES], {"factor": -0.2}),
    "color_jitter": Example([IMAGES], JITTER | {"return_draws": True}),
    "rand_augment": [
        Example([DULL], {"config": "rand-n9-mstd0.5-inc1", "magnitude": 7, "fill_value": 99}),
        Example([CLIPS], {"num_ops": 6, "return_draws": True}),
    ],
    "trivial_augment": Example([IMAGES], GEOMETRY | {"interp_type": "cubic"}),
    "auto_augment": [
        Example([DULL], {"policy": "svhn", "fill_value": 99}),
        Example([IMAGES], {"config": "3a"}),
    ],
    "augmix": [
        Example([IMAGES], GEOMETRY | {"return_draws": True}),
        Example([GRAY], {"config": "augmix-m7-w2"}),
    ],
}
