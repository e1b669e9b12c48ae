"""Examples of the operators on images."""

from examples import IMAGES, Example

PADDED = {"crop": (20, 31), "out_of_bounds_policy": "pad"}

EXAMPLES = {
    "crop": Example([IMAGES], PADDED),
    "crop_mirror_normalize": Example(
        [IMAGES], {**PADDED, "mirror": 1, "mean": (1, 2, 3), "std": 7}
    ),
    "flip": Example([IMAGES], {"vertical": 1}),
    "random_resized_crop": Example([IMAGES], {"size": (24, 80)}),
    "resize": Example([IMAGES], {"size": (24, 80), "interp_type": "lanczos3"}),
}
