"""Examples of the operators that bring data in."""

import numpy as np

import capi
from examples import FOLDER, IMAGES, Example
from shards import write_shard

for i, image in enumerate(IMAGES):
    np.save(FOLDER / f"{i}.npy", image)
SHARD = write_shard(FOLDER / "shard.tar", ["a.jpg", "a.cls", "long.jpg", "c.jpg", "c.cls"])

EXAMPLES = {
    "external_source": Example([IMAGES], {"name": "input0"}),
    "readers.file": Example([], {"files": [capi.__file__, __file__]}),
    "readers.numpy": Example([], {"files": [FOLDER / f"{i}.npy" for i in range(len(IMAGES))]}),
    "readers.webdataset": Example([], {"paths": [SHARD], "ext": ["jpg", "cls"]}),
}
