"""The readers of shards and arrays, and peek_image_shape."""

import numpy as np

from examples import FOLDER, IMAGES, Example
from image_files import as_batch, picture, saved
from shards import write_shard

for i, image in enumerate(IMAGES):
    np.save(FOLDER / f"{i}.npy", image)
SHARD = write_shard(FOLDER / "shard.tar", ["a.jpg", "a.cls", "long.jpg", "c.jpg", "c.cls"])
FILES = as_batch([saved(picture(), kind) for kind in ("JPEG", "WEBP", "TIFF", "BMP", "GIF", "PPM")])

EXAMPLES = {
    "peek_image_shape": Example([FILES]),
    "readers.numpy": Example([], {"files": [FOLDER / f"{i}.npy" for i in range(len(IMAGES))]}),
    "readers.webdataset": Example([], {"paths": [SHARD], "ext": ["jpg", "cls"]}),
}
