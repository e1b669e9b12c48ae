"""The readers of shards and arrays."""

import numpy as np

from examples import FOLDER, IMAGES, Example
from shards import write_shard

for i, image in enumerate(IMAGES):
    np.save(FOLDER / f"{i}.npy", image)
SHARD = write_shard(FOLDER / "shard.tar", ["a.jpg", "a.cls", "long.jpg", "c.jpg", "c.cls"])

EXAMPLES = {
    "readers.numpy": Example([], {"files": [FOLDER / f"{i}.npy" for i in range(len(IMAGES))]}),
    "readers.webdataset": Example([], {"paths": [SHARD], "ext": ["jpg", "cls"]}),
}
