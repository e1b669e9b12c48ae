"""usage: records.py FOLDER WORKLOAD[:OPTION=VALUE...]...

Sets of shards, made from a folder of photos. `tfrecord` and `shards` are image-train from such
files, and with `-streamed` without an index. `stream-start` opens 100,000 shards on a slow server,
and `stream-shuffle` tells how well a stream is shuffled.
"""

import contextlib
import io
import json
import os
import struct
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

import feedline as fl
from data_sets import photos_in
from feedline import fn
from slow_server import slow_server
from timing import MEAN, REPEATS, SECONDS, STD, megabytes, parse, rate_and_cores

SHARDS = 4


def tar_of(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def shard_of(photos):
    parts = ({f"{i}.jpg": photo, f"{i}.cls": b"%d" % i} for i, photo in enumerate(photos))
    return tar_of(member for part in parts for member in part.items())


def tfrecord_of(photos):
    table = list(range(256))
    for _ in range(8):
        table = [crc >> 1 ^ 0x82F63B78 * (crc & 1) for crc in table]

    def with_checksum(data):
        crc = 0xFFFFFFFF
        for byte in data:
            crc = crc >> 8 ^ table[(crc ^ byte) & 0xFF]
        crc ^= 0xFFFFFFFF
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def field(number, content):
        return varint(number << 3 | 2) + varint(len(content)) + content

    def feature(name, kind, value):
        return field(1, field(1, name) + field(2, field(kind, field(1, value))))

    records = (
        field(1, feature(b"image", 1, photo) + feature(b"label", 3, varint(i)))
        for i, photo in enumerate(photos)
    )
    return b"".join(with_checksum(struct.pack("<Q", len(r))) + with_checksum(r) for r in records)


def read_shards(paths, **args):
    files, labels = fn.readers.webdataset(paths=paths, ext=["jpg", "cls"], **args)
    return files, fn.decoders.number(labels)


def read_tfrecord(paths, **args):
    return fn.readers.tfrecord(path=paths, features=["image:string", "label:int64[1]"], **args)


def image_train(pack, read, stream=False):
    """The shards are listed several times, as image-train lists its files."""

    def workload(folder, scratch, device="gpu", **options):
        photos = [path.read_bytes() for path in photos_in(folder)[:256]]
        parts = {scratch / f"{k}.shard": photos[k::SHARDS] for k in range(SHARDS)}
        for path, part in parts.items():
            path.write_bytes(pack(part))
        counts = [len(part) for part in parts.values()] * REPEATS
        args = {"stream": True, "samples_per_shard": counts} if stream else {}

        @fl.pipeline_def(**{"batch_size": 256, **options})
        def training():
            files, labels = read(list(parts) * REPEATS, random_shuffle=True, **args)
            images = fn.random_resized_crop(fn.decoders.image(files, device=device), size=224)
            mirror = fn.random.coin_flip()
            return fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD), labels

        with contextlib.closing(training()) as pipeline:
            pipeline.build()
            rate, cores = rate_and_cores(pipeline)
            return f"{rate}, {cores:.1f} cores on {pipeline.device_name}"

    return workload


def stream_start(folder, _scratch, shards=100_000, each=1000):
    """The time from nothing to the first batch, and the most memory in each quarter of a run."""
    photos = [path.read_bytes() for path in photos_in(folder)[:128]]
    shard = shard_of(photos[i % len(photos)] for i in range(each))
    sizes = json.dumps({f"{k:06}.tar": each for k in range(shards)}).encode()
    os.environ["no_proxy"] = "127.0.0.1"
    with slow_server({"shards": [shard], "sizes": [sizes]}, 0.03) as address:
        before, start = megabytes("VmRSS"), time.perf_counter()
        paths = f"{address}/shards/{{000000..{shards - 1:06}}}.tar"
        args = {"stream": True, "sizes_file": f"{address}/sizes/0.json", "random_shuffle": True}
        define = fl.pipeline_def(lambda: read_shards(paths, **args))
        with contextlib.closing(define(batch_size=256)) as pipeline:
            samples = len(pipeline.run()[0])
            report = f"{time.perf_counter() - start:.2f} s to the first batch of {shards} shards"
            for _ in range(4):
                deadline, most = time.perf_counter() + 2.5 * SECONDS, 0
                while time.perf_counter() < deadline:
                    samples += len(pipeline.run()[0])
                    most = max(most, megabytes("VmRSS") - before)
                report += f", {most} MB up to {samples} samples"
    return report


def stream_shuffle(_folder, scratch, shards=256, each=1000, **args):
    """The worst case: each shard is a class of its own. One shard stands for them all."""
    shard = tar_of((f"{i}.n", b"") for i in range(each))
    paths = [scratch / f"{k}.tar" for k in range(shards)]
    paths[0].write_bytes(shard)
    for path in paths[1:]:
        path.symlink_to(paths[0])
    args |= {"ext": "n", "stream": True, "samples_per_shard": each, "random_shuffle": True}
    pipeline = fl.pipeline_def(lambda: fn.readers.webdataset(paths=paths, **args))(batch_size=256)
    names = (Path(origin).name for (batch,) in pipeline for origin in batch.origins())
    streamed = np.array([int(k) * each + int(i) for k, i in (n.split(".tar:") for n in names)])

    def quality_of(order):
        classes = [len(set(batch // each)) for batch in np.split(order, len(order) // 256)]
        steps = np.argsort(order) // 256
        return f"{np.mean(classes):.0f} shards in a batch, {np.mean(steps[1:] == steps[:-1]):.1%}"

    full = np.random.default_rng(0).permutation(streamed)
    return f"{quality_of(streamed)} of neighbours in one batch; a full shuffle: {quality_of(full)}"


WORKLOADS = {
    "tfrecord": image_train(tfrecord_of, read_tfrecord),
    "tfrecord-streamed": image_train(tfrecord_of, read_tfrecord, stream=True),
    "shards": image_train(shard_of, read_shards),
    "shards-streamed": image_train(shard_of, read_shards, stream=True),
    "stream-start": stream_start,
    "stream-shuffle": stream_shuffle,
}


def main(folder, *requests):
    for request in requests:
        name, options = parse(request, WORKLOADS)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                result = WORKLOADS[name](folder, Path(scratch), **options)
            except fl.NoGpuError:
                result = "skipped: no GPU"
        print(f"{request:24} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
