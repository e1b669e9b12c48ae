"""Examples of the operators that take image files."""

from PIL import Image

from examples import IMAGES, Example
from image_files import as_batch, picture, saved

PICTURES = [Image.fromarray(image) for image in IMAGES if image.size]
FILES = as_batch([saved(image, kind) for image in PICTURES for kind in ("JPEG", "PNG")])
KINDS = as_batch([saved(picture(), kind) for kind in ("JPEG", "WEBP", "TIFF", "BMP", "GIF", "PPM")])

EXAMPLES = {
    "decoders.image": [
        Example([FILES]),
        Example([FILES], {"output_type": "ycbcr"}),
        Example([KINDS], {"output_type": "any_data", "dtype": "float32"}),
    ],
    "decoders.image_random_crop": Example([FILES]),
    "peek_image_shape": Example([KINDS]),
}
