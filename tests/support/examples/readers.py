"""Examples of the operators that bring data in."""

import numpy as np

import capi
from examples import FOLDER, IMAGES, Example
from record_files import image_record, write_tfrecord
from shards import write_shard

for i, image in enumerate(IMAGES):
    np.save(FOLDER / f"{i}.npy", image)
SHARD = write_shard(FOLDER / "shard.tar", ["a.jpg", "a.cls", "long.jpg", "c.jpg", "c.cls"])
RECORDS = write_tfrecord(FOLDER / "a.tfrecord", [{"x": b"ab" * n, "y": [n] * n} for n in (1, 3, 2)])
(FOLDER / "a.rec").write_bytes(image_record(b"abc", 1) + image_record(b"defgh", [2, 3]))

EXAMPLES = {
    "external_source": Example([IMAGES], {"name": "input0"}),
    "readers.file": Example([], {"files": [capi.__file__, __file__]}),
    "readers.mxnet": Example([], {"path": [FOLDER / "a.rec"]}),
    "readers.numpy": Example([], {"files": [FOLDER / f"{i}.npy" for i in range(len(IMAGES))]}),
    "readers.tfrecord": Example([], {"path": [RECORDS], "features": ["x:string", "y:int64"]}),
    "readers.webdataset": Example([], {"paths": [SHARD], "ext": ["jpg", "cls"]}),
}
