"""Examples of the operators that bring data in."""

import numpy as np
from PIL import Image

import capi
from examples import FOLDER, IMAGES, Example
from record_files import image_record, write_tfrecord
from shards import write_shard

for i, image in enumerate(IMAGES):
    np.save(FOLDER / f"{i}.npy", image)
(FRAMES := FOLDER / "frames").mkdir()
for i in range(5):
    Image.fromarray(IMAGES[0][i : i + 9]).save(FRAMES / f"{i}.png")
SHARD = write_shard(FOLDER / "shard.tar", ["a.jpg", "a.cls", "long.jpg", "c.jpg", "c.cls"])
RECORDS = write_tfrecord(FOLDER / "a.tfrecord", [{"x": b"ab" * n, "y": [n] * n} for n in (1, 3, 2)])
(FOLDER / "a.rec").write_bytes(image_record(b"abc", 1) + image_record(b"defgh", [2, 3]))

EXAMPLES = {
    "external_source": Example([IMAGES], {"name": "input0"}),
    "readers.file": Example([], {"files": [capi.__file__, __file__]}),
    "readers.mxnet": Example([], {"path": [FOLDER / "a.rec"]}),
    "readers.numpy": Example([], {"files": [FOLDER / f"{i}.npy" for i in range(len(IMAGES))]}),
    "readers.sequence": Example([], {"file_root": FRAMES, "sequence_length": 2}),
    "readers.tfrecord": Example([], {"path": [RECORDS], "features": ["x:string", "y:int64"]}),
    "readers.webdataset": Example([], {"paths": [SHARD], "ext": ["jpg", "cls"]}),
}
