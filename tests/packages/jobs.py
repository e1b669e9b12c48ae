"""Stored graphs for the packages to run, and what the build that they were made from gives.

The programs of tests/languages/exchange run them. Those print an output of 64 numbers, so each
graph gives the sum of what it has read 64 times.
"""

import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

import feedline as fl
from feedline import fn
from page import ROOT

EXCHANGE = ROOT / "tests/languages/exchange"
PARTS = ("base", "arrow", "media")


def column(name):
    return lambda path: fn.readers.table(paths=path, columns=[name])


def image(path):
    return fn.decoders.image(fn.readers.file(files=[path])[0])


def sound(path):
    return fn.math.abs(fn.decoders.audio(fn.readers.file(files=[path])[0])[0])


def frame(path):
    return fn.decoders.video(fn.readers.file(files=[path])[0], frames=[2])


# One for each library that a package holds.
REAL_FILES = [
    *(("base", image, f"formats/{kind}/*") for kind in ("gif", "png/pngsuite", "tiff", "webp")),
    ("base", image, "coco/images/*.jpg"),
    *(("base", sound, f"formats/{kind}/*") for kind in ("flac", "mp3", "ogg_vorbis", "opus")),
    ("arrow", column("id"), "tables/alltypes_plain.snappy.parquet"),
    ("arrow", column("f32"), "tables/byte_stream_split.zstd.parquet"),
    ("arrow", column("Label"), "tables/deepweeds_labels.csv"),
    ("arrow", column("duration"), "tables/nemo_an4_train.json"),
    *(("media", frame, f"video/{name}*") for name in ("av1", "bear-vp9", "h265_b", "testvid")),
    *(("media", image, f"more-images/*.{kind}") for kind in ("avif", "heic", "jp2")),
    ("media", sound, "more-audio/*.m4a"),
]


def write_video(path, pixels):
    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", 30, height=pixels.shape[0], width=pixels.shape[1])
        for shift in range(4):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(pixels, shift, 1), "rgb24")))
        file.mux(stream.encode())


@dataclass
class Jobs:
    folder: Path
    variables: dict  # For the servers.
    graphs: dict = field(default_factory=lambda: {part: [] for part in PARTS})

    def add(self, part, read, path):
        with fl.Pipeline(batch_size=1, num_threads=1) as pipeline:
            total = fn.reductions.sum(fn.cast(read(str(path)), dtype="float64"))
            totals = fn.cast(1000 + total + np.zeros(64), dtype="int32")
            pipeline.set_outputs(**{"pièces 🐈": totals})
        self.graphs[part].append(self.folder / f"{part}{len(self.graphs[part])}.json")
        pipeline.serialize(filename=self.graphs[part][-1])

    def add_all(self, server):
        pixels = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
        self.table, self.video = self.folder / "table.parquet", self.folder / "video.mp4"
        pq.write_table(pa.table({"n": [3, 4]}), self.table)
        write_video(self.video, pixels)
        server.objects["bucket/table.parquet"] = self.table.read_bytes()
        for path in self.table, *server.urls(), "s3://bucket/table.parquet":
            self.add("arrow", column("n"), path)
        self.add("media", frame, self.video)
        for part, name in ("base", "image.jpg"), ("media", "image.jp2"):
            Image.fromarray(pixels).save(self.folder / name)
            self.add(part, image, self.folder / name)
        if data := os.environ.get("FEEDLINE_TEST_DATA"):
            for part, read, pattern in REAL_FILES:
                self.add(part, read, max(Path(data).glob(pattern), key=os.path.getsize))

        graphs = [graph for part in PARTS for graph in self.graphs[part]]
        printed = self.run_with_build(EXCHANGE / "exchange.py", self.folder / "own.json", *graphs)
        self.expected = dict(zip(graphs, printed, strict=True))
        assert self.expected[self.graphs["arrow"][0]] == "1003" * 64
        self.photos = self.folder / "photos"
        self.run_with_build(ROOT / "tools/demo_photos.py", self.photos)
        self.checksum = self.run_with_build(ROOT / "samples/python/evaluate.py", self.photos)[-1]

    def run_with_build(self, *arguments):
        variables = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
        command = [sys.executable, *arguments]
        return subprocess.check_output(
            command, env=variables | self.variables, text=True
        ).splitlines()

    def check(self, user, program, parts):
        """`program` is exchange. It runs the graphs of `parts`, and names the other packages."""
        script = f'{program} own.json "$@"'
        graphs = [graph for part in parts for graph in self.graphs[part]]
        printed = user.run(script, *graphs, **self.variables)
        assert dict(zip(graphs, printed, strict=True)) == {g: self.expected[g] for g in graphs}
        for missing in set(PARTS) - set(parts):
            refusal = user.attempt(script, self.graphs[missing][0]).stderr
            assert f"Install version {fl.__version__} of the package feedline-{missing}" in refusal

    def check_evaluate(self, user, program):
        assert user.run(f'{program} "$1"', self.photos)[-1] == self.checksum
