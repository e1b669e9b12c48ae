"""Examples of the augmentations."""

from examples import IMAGES, Example

FLOATS = [image.astype("float32") / 255 for image in IMAGES]
MASKS = [image[..., 0].astype("int32") << 20 for image in IMAGES]
SHEAR = (0.9, 0.3, -4, -0.2, 1.1, 5)

EXAMPLES = {
    "rotate": [
        Example([IMAGES], {"angle": 17.5, "fill_value": (1, 2, 3)}),
        Example([MASKS], {"angle": 45, "interp_type": "nn", "keep_size": True}),
        Example([FLOATS], {"angle": -100, "size": (30, 20)}),
    ],
    "warp_affine": [
        Example([IMAGES], {"matrix": SHEAR, "size": (24, 80)}),
        Example([FLOATS], {"matrix": SHEAR, "fill_value": 0.5, "inverse_map": False}),
    ],
    "brightness": Example([IMAGES], {"brightness": 1.3, "dtype": "float16"}),
    "contrast": Example([FLOATS], {"contrast": 1.3, "contrast_center": 0.4}),
    "brightness_contrast": [
        Example([IMAGES], {"brightness_shift": 0.1, "contrast": 0.7}),
        Example([IMAGES], {"contrast": 1.2, "contrast_center": 90, "dtype": "float32"}),
    ],
    "color_twist": Example([IMAGES], {"hue": 20, "saturation": 1.3, "contrast": 0.8}),
    "hsv": Example([FLOATS], {"hue": -70, "value": 0.9}),
    "hue": Example([IMAGES], {"hue": 200, "dtype": "float32"}),
    "saturation": Example([IMAGES], {"saturation": 0.4, "image_type": "bgr"}),
    "color_space_conversion": [
        Example([IMAGES], {"image_type": "rgb", "output_type": "gray"}),
        Example([[i[..., 0] for i in IMAGES]], {"image_type": "gray", "output_type": "ycbcr"}),
    ],
    "gaussian_blur": [
        Example([IMAGES], {"sigma": (1.5, 0.7)}),
        Example([FLOATS], {"window_size": 23}),
    ],
    "erase": Example(
        [IMAGES], {"anchor": (0, 0, 30, 1), "shape": (2, 40, 90, 9), "fill_value": (7, 8, 9)}
    ),
}
