"""Examples of the image decoders."""

import io

import numpy as np
from PIL import Image

from examples import IMAGES, Example


def encoded(image, file_format):
    file = io.BytesIO()
    Image.fromarray(image).save(file, file_format)
    return np.frombuffer(file.getvalue(), np.uint8)


FILES = [encoded(image, form) for image in IMAGES if image.size for form in ("JPEG", "PNG")]

EXAMPLES = {
    "decoders.image": Example([FILES]),
    "decoders.image_random_crop": Example([FILES]),
}
