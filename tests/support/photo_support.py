"""What Pillow makes of the operations that an output `draws` lists, and images to try them on."""

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from references import noise, photo

# By their numbers in `draws`.
KINDS = (
    *("Identity", "ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate", "Brightness", "Color"),
    *("Contrast", "Sharpness", "Posterize", "Solarize", "AutoContrast", "Equalize", "Invert"),
    *("SolarizeAdd", "GaussianBlur", "Hue"),
)
GEOMETRIC = KINDS[1:6]
SAMPLINGS = (Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)


def named(draws):
    """A sample's draws as (kind, value, sampling)."""
    return [(KINDS[int(row[0])], float(row[1]), SAMPLINGS[int(row[2])]) for row in draws]


def turn_hue(image, turns):
    if image.mode == "L":
        return image
    hue, *others = image.convert("HSV").split()
    hue = hue.point(lambda level: (level + int(turns * 255)) % 256)
    return Image.merge("HSV", (hue, *others)).convert("RGB")


def pillow_operation(image, kind, value=0, sampling=SAMPLINGS[0], fill=0):
    fill = tuple(np.broadcast_to(fill, len(image.mode)).tolist())

    def warp(*matrix):
        return image.transform(image.size, Image.Transform.AFFINE, matrix, sampling, fillcolor=fill)

    if kind in ("Brightness", "Color", "Contrast", "Sharpness"):
        return getattr(ImageEnhance, kind)(image).enhance(value)
    return {
        "Identity": lambda: image,
        "ShearX": lambda: warp(1, value, 0, 0, 1, 0),
        "ShearY": lambda: warp(1, 0, 0, value, 1, 0),
        "TranslateX": lambda: warp(1, 0, -value, 0, 1, 0),
        "TranslateY": lambda: warp(1, 0, 0, 0, 1, -value),
        "Rotate": lambda: image.rotate(value, sampling, fillcolor=fill),
        "Posterize": lambda: ImageOps.posterize(image, min(int(value), 8)),
        "Solarize": lambda: ImageOps.solarize(image, value),
        "AutoContrast": lambda: ImageOps.autocontrast(image),
        "Equalize": lambda: ImageOps.equalize(image),
        "Invert": lambda: ImageOps.invert(image),
        "SolarizeAdd": lambda: image.point(lambda level: level + int(value) * (level < 128)),
        "GaussianBlur": lambda: image.filter(ImageFilter.GaussianBlur(value)),
        "Hue": lambda: turn_hue(image, value),
    }[kind]()


def replayed(array, operations, fill=0, operation=pillow_operation):
    """The array after each (kind, value, sampling) in turn."""
    if array.size == 0:
        return array
    image = Image.fromarray(array)
    for each in operations:
        image = operation(image, *each, fill=fill)
    return np.asarray(image)


def varied_images(gray=False):
    """Photos, noise, few levels, one level, and shapes that are thin, tiny or empty."""
    shapes = [(1, 1), (0, 4), (2, 3), (3, 3), (1, 700), (700, 2), (31, 17), (33, 129)]
    images = [
        photo()[100:196, 200:296],
        photo()[::5, ::4] // 2 + 30,
        noise(40, 50, 3) // 64 * 20,
        np.full((20, 30, 3), (200, 10, 90), "uint8"),
        *(noise(*shape, 3) for shape in shapes),
    ]
    return [np.ascontiguousarray(image[..., 1] if gray else image) for image in images]
