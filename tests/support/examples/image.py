"""Examples of the operators on images."""

from examples import IMAGES, Example

PADDED = {"crop": (20, 31), "out_of_bounds_policy": "pad"}
SIDES = {"crop_h": 9, "crop_w": 14, "out_of_bounds_policy": "trim_to_shape"}
REGION = {"roi_start": (0.2, 0.3), "roi_end": (0.7, 0.8), "roi_relative": True}

EXAMPLES = {
    "crop": [
        Example([IMAGES], PADDED, other_values={"fill_values": [[9], [200]]}),
        Example([IMAGES], SIDES),
    ],
    "crop_mirror_normalize": [
        Example([IMAGES], {**PADDED, "mirror": 1, "mean": (1, 2, 3), "std": 7}),
        Example([IMAGES], SIDES),
    ],
    "flip": Example([IMAGES], {"vertical": 1}, other_values={"horizontal": [0], "vertical": [0]}),
    "random_resized_crop": Example([IMAGES], {"size": (24, 80)}),
    "resize": [
        Example([IMAGES], {"size": (24, 80), "interp_type": "lanczos3"}),
        Example(
            [[image.astype("int16") * 2 - 99 for image in IMAGES]],
            {"resize_x": 31, "resize_y": 18, "dtype": "uint8"},
        ),
        Example([IMAGES], {"resize_shorter": 20, "max_size": 50}),
        Example([IMAGES], {"resize_longer": 40, **REGION}),
    ],
}
