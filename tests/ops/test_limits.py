"""The limits of docs/limits.md for tables, annotations, filters, records, frames and schemas.

Each input is small, or sparse, and asks for far more than its process may have.
"""

import gzip
import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from record_files import example, framed, length_field, varint
from table_support import needs_module, written

LIBRARIES = Path(os.environ["FEEDLINE_LIBRARY"]).parent
CAP_WITH_ARROW = 3 << 30  # Its allocator reserves address space a gigabyte at a time.

UNDER_A_CAP = """
import os, resource, sys, warnings
import feedline as fl
from feedline import fn

warnings.simplefilter("ignore")
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for code in sys.argv[2:]:
    try:
        with fl.Pipeline(batch_size=1, num_threads=1, prefetch_queue_depth=1) as pipeline:
            outputs = eval(code)
            pipeline.set_outputs(*(outputs if isinstance(outputs, tuple | list) else [outputs]))
        pipeline.run()
        pipeline.close()
        print("accepted")
    except fl.Error as error:
        print(type(error).__name__, *str(error).splitlines())
"""


def check(folder, cases, cap=1 << 30):
    """Each case is the code of a pipeline's outputs, and a pattern for what becomes of it."""
    # Otherwise the address space that is merely reserved would grow with the machine's cores.
    lean = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    outcomes = subprocess.check_output(
        [sys.executable, "-c", UNDER_A_CAP, str(cap), *cases],
        cwd=folder,
        env=os.environ | lean,
        text=True,
    )
    for (code, pattern), outcome in zip(cases.items(), outcomes.splitlines(), strict=True):
        assert re.search(pattern, outcome), code


def gzipped(start, repeated, megabytes):
    block = gzip.compress(repeated * ((1 << 20) // len(repeated)), 1)
    return gzip.compress(start) + block * megabytes


def table(name):
    return f"fn.readers.table(paths='{name}', columns='n')"


@needs_module
def test_csv(tmp_path):
    for name, width in ("wide", 2**16), ("wider", 2**16 + 1), ("widest", 2**20):
        written(tmp_path / f"{name}.csv", "n" + "," * (width - 1) + "\n1" + "," * (width - 1))
    written(tmp_path / "long.csv.gz", gzipped(b"n\n1\n", b"x", 4096))
    cases = {
        table("wide.csv"): "accepted",
        table("wider.csv"): "BadDataError.*more than 65536 columns",
        table("widest.csv"): "BadDataError.*more than 65536 columns",
        table("long.csv.gz"): "BadDataError.*a row of over 256 MiB",
    }
    check(tmp_path, cases, CAP_WITH_ARROW)


@needs_module
def test_json_lines(tmp_path):
    files = {
        "wide": [{"n": 1} | dict.fromkeys(range(2**16 - 1), 0)],
        "wider": [{"n": 1} | dict.fromkeys(range(2**16), 0)],
        "square": [{"n": 1, "scores": [{i: 0} for i in range(50_000)]}],
        "many": [{"n": 1, "boxes": [{"x": 0, "y": '\\":{'}] * 50_000}],
        "sparse": [{"n": i, "scores": {i: 0}} for i in range(30_000)],
    }
    for name, rows in files.items():
        written(tmp_path / f"{name}.jsonl", "\n".join(map(json.dumps, rows)))
    written(tmp_path / "deep.jsonl", '{"n": 1, "m":' + "[" * 64 + "]" * 64 + "}")
    spread = '{"n":\n' + ("[" * 60 + "\n") * 4000 + ("]" * 60 + "\n") * 4000 + "}"
    written(tmp_path / "spread.jsonl", spread)
    written(tmp_path / "long.jsonl.gz", gzipped(b'{"n": "', b"x", 4096))
    cases = {
        **{table(f"{name}.jsonl"): "accepted" for name in ("wide", "many", "sparse")},
        table("wider.jsonl"): "BadDataError.*more than 65536 different members",
        table("square.jsonl"): "BadDataError.*50000 objects.*their product is 33554432",
        table("deep.jsonl"): "BadDataError.*more than 64 levels",
        table("spread.jsonl"): "BadDataError.*ends before its brackets are closed",
        table("long.jsonl.gz"): "BadDataError.*a row of over 256 MiB",
    }
    check(tmp_path, cases, CAP_WITH_ARROW)


@needs_module
def test_parquet(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.table({"n": [0] * 12345}), tmp_path / "sound.parquet")
    sound = (tmp_path / "sound.parquet").read_bytes()
    start = len(sound) - 8 - struct.unpack("<I", sound[-8:-4])[0]
    for name, rows in ("large", 2**35), ("endless", 2**40 + 1):
        footer = sound[start:-8].replace(varint(2 * 12345), varint(2 * rows))  # As Thrift has it.
        ending = struct.pack("<I", len(footer)) + b"PAR1"
        written(tmp_path / f"{name}.parquet", sound[:start] + footer + ending)
    for depth in 256, 257, 100_000:
        group, leaf = b"\x35\0\x18\1n\x15\2\0", b"\x15\2\x25\0\x18\1n\0"
        schema = b"\x19\xfc" + varint(depth + 1) + group * depth + leaf
        footer = b"\x15\2" + schema + b"\x16\0\x19\x0c\0"
        ending = struct.pack("<I", len(footer)) + b"PAR1"
        written(tmp_path / f"{depth}.parquet", b"PAR1" + footer + ending)
    cases = {
        table("sound.parquet"): "accepted",
        table("256.parquet").replace("'n'", "'m'"): "no column 'm'",
        table("257.parquet"): "BadDataError.*nested more than 256 levels",
        table("100000.parquet"): "BadDataError.*nested more than 256 levels",
        table("large.parquet"): "BadDataError.*would take 128 GiB, and the limit is 64 GiB",
        table("endless.parquet"): r"BadDataError.*the limit is 2\^40",
    }
    check(tmp_path, cases, CAP_WITH_ARROW)


@needs_module
def test_lists_that_share_their_items(tmp_path):
    pa = pytest.importorskip("pyarrow")
    for name, depth in ("plane", 2), ("vast", 6):
        lists = pa.array([1] * 500, "uint8")
        for _ in range(depth):
            lists = pa.ListViewArray.from_arrays([0] * 500, [500] * 500, lists)
        rows = pa.table({"n": lists})
        with pa.ipc.new_stream(tmp_path / f"{name}.arrow", rows.schema) as writer:
            writer.write_table(rows)
    cases = {
        table("plane.arrow"): "accepted",
        table("vast.arrow"): "BadDataError.*more than 67108864 lists",
    }
    check(tmp_path, cases, CAP_WITH_ARROW)


def test_annotations(tmp_path):
    Image.new("1", (4000, 4000)).save(tmp_path / "a.png")
    plain = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    files = {
        "masks": [plain] * 269,
        "keypoints": [plain | {"keypoints": [0] * 3 * 50_000}] + [plain] * 10_000,
        "zigzag": [plain | {"segmentation": [[0, 0, 4000, 4000] * 50_000]}],
        "zigzags": [plain | {"segmentation": [[0, 0, 4000, 4000] * 1000]}] * 3,
        "squares": [plain | {"segmentation": [[0, 0, 0, 4000, 4000, 4000, 4000, 0]] * 1000}],
        "runs": [plain | {"segmentation": {"counts": [0, 4000 * 4000]}}] * 68,
        "specks": [plain | {"segmentation": {"counts": [4000 * 4000 - 1, 1]}}] * 68,
        "corners": [plain | {"segmentation": [[-9000, -9000, -9000, 9, 9, 9, 9, -9000]] * 1000}],
    }
    for name, objects in files.items():
        document = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": objects}
        written(tmp_path / f"{name}.json", json.dumps(document))

    def coco(name, output):
        return f"fn.readers.coco(annotations_file='{name}.json', {output}=True)"

    cases = {
        coco("masks", "pixelwise_masks"): "accepted",
        coco("masks", "instance_masks"): "BadDataError.*269 objects' instance masks.* 4 GiB",
        coco("keypoints", "keypoints"): "BadDataError.*10001 objects' keypoints.* 4 GiB",
        coco("zigzag", "polygon_masks"): "accepted",
        coco("zigzag", "pixelwise_masks"): "BadDataError.*400000000 columns.*limit is 16777216",
        coco("zigzags", "instance_masks"): "BadDataError.*24000000 columns.*limit is 16777216",
        coco("squares", "instance_masks"): "BadDataError.*16000000000 pixels.*limit is 1073741824",
        coco("runs", "pixelwise_masks"): "BadDataError.*1088000000 pixels.*limit is 1073741824",
        coco("specks", "pixelwise_masks"): "accepted",
        coco("corners", "pixelwise_masks"): "accepted",
    }
    check(tmp_path, cases)


def test_tables_of_weights(tmp_path):
    def resized(shape, more):
        return f"fn.tensor_resize(fn.zeros(shape={shape}, dtype=fl.types.UINT8), {more})"

    volume = "fn.zeros(shape=[2, 1, 1, 1], dtype=fl.types.UINT8, layout='DHWC')"
    region = "roi_start=-10, roi_end=11, roi_relative=True"
    limit = "InvalidArgumentError.*{} positions with up to {} weights each.*limit is 67108864"
    cases = {
        resized([9], "sizes=2**20"): "accepted",
        resized([9], "sizes=2**26 // 3 + 1"): limit.format(22369622, 3),
        resized([9], "sizes=2**29, interp_type='nn'"): limit.format(2**29, 1),
        resized([2**24], f"sizes=1, {region}"): limit.format(1, 42 * 2**24 + 1),
        f"fn.resize({volume}, size=[2**28, 1, 1])": limit.format(2**28, 3),
    }
    check(tmp_path, cases)


def test_records(tmp_path):
    written(tmp_path / "long", length_field(2**31))
    written(tmp_path / "boastful", gzip.compress(length_field(2**31 - 8) + bytes(100)))
    written(tmp_path / "padded", framed(example({"n": [bytes(50_000)] + [b""] * 50_000})))
    os.truncate(written(tmp_path / "index", ""), 2**34 + 1)

    def records(name, feature="n:string[-1]", more=""):
        return f"fn.readers.tfrecord(path='{name}', features=['{feature}'], {more})"

    streamed = "stream=True, samples_per_shard=1"
    cases = {
        records("long"): "BadDataError.*a record may have 2147483647",
        records("boastful"): "BadDataError.*beyond the end of the file",
        records("boastful", more=streamed): "BadDataError.*beyond the end of the file",
        records("padded"): "BadDataError.*more than 2 GiB when padded",
        records("padded", more="index_path='index'"): "BadDataError.*an index is 16 GiB",
        records("padded", "m:int64[65536,32769]=0"): r"InvalidArgumentError.*up to 2\^31 values",
        records("padded", "m:int64[1,1,1,1,1,1,1,1]=0"): "InvalidArgumentError.*up to 7 sides",
    }
    check(tmp_path, cases)


def with_frame_count(mp4, count):
    """The file has one frame. Its tables come to list `count` of one byte each."""
    mp4 = bytearray(mp4)
    for box, offset, value in (b"stts", 12, count), (b"stsc", 16, count), (b"stsz", 12, count):
        struct.pack_into(">I", mp4, mp4.rindex(box) + offset, value)
    struct.pack_into(">I", mp4, mp4.rindex(b"stsz") + 8, 1)
    return bytes(mp4) + struct.pack(">I4s", 8 + 2**23, b"free") + bytes(2**23)


def with_vp9_size(file, side):
    start = file.index(b"\x49\x83\x42") + 3  # After a key frame's sync code come 4 bits of colour.
    bits = int.from_bytes(file[start : start + 5]) & 0xF0_0000_000F | (side - 1) * 0x10001 << 4
    return file[:start] + bits.to_bytes(5) + file[start + 5 :]


@pytest.mark.skipif(not (LIBRARIES / "libfeedline_media.so").exists(), reason="no media module")
def test_frames(tmp_path):
    video = pytest.importorskip("video_files").video
    one = video(1, codec="mpeg4", size=(240, 320), muxing={"use_editlist": "0"}).tobytes()
    written(tmp_path / "one.mp4", one)
    written(tmp_path / "long.mp4", with_frame_count(one, 2**22 + 1))
    vp9 = bytearray(video(1, codec="libvpx-vp9"))
    written(tmp_path / "huge_stream.mp4", with_vp9_size(vp9, 16000))
    struct.pack_into(">HH", vp9, vp9.rindex(b"vp09") + 28, 16000, 16000)
    written(tmp_path / "huge.mp4", vp9)

    def decoded(name, more=""):
        return f"fn.decoders.video(fn.readers.file(files=['{name}'])[0], {more})"

    cases = {
        decoded("one.mp4", "num_frames=100"): "accepted",
        decoded("one.mp4", "num_frames=30000"): "BadDataError.*limit is 2147483648 pixels",
        decoded("one.mp4", "num_frames=65537"): "InvalidArgumentError.*65536",
        decoded("long.mp4"): "BadDataError.*more than 4194304 frames",
        decoded("huge_stream.mp4"): "BadDataError.*damaged near frame 0",
        decoded("huge.mp4"): "BadDataError.*16000 x 16000.*178956970",
    }
    check(tmp_path, cases)


def test_schemas_of_plugins(tmp_path):
    plugin = LIBRARIES / "libtest_plugin_schema.so"
    if not plugin.exists():
        pytest.skip("the tests' plug-ins are not built")

    def parts(count, **members):
        return [{"name": f"part{i}", **members} for i in range(count)]

    changes = {
        "expected at most 1048576": {"doc": "x" * 2**20},
        "'inputs' has 65 entries, expected at most 64": {"inputs": parts(65)},
        "'outputs' has 257 entries, expected at most 256": {"outputs": parts(257)},
        "'args' has 257 entries, expected at most 256": {"args": parts(257, type="int")},
        "129 bytes, expected at most 128": {"name": "x" * 129},
        "more than 16 levels": {"doc": json.loads("[" * 17 + "]" * 17)},
    }
    cases = {}
    for i, (pattern, change) in enumerate(changes.items()):
        written(tmp_path / f"{i}.json", json.dumps({"name": "op", "outputs": parts(1)} | change))
        setting = f"os.putenv('FEEDLINE_TEST_OPERATOR_SCHEMA', open('{i}.json').read())"
        cases[f"{setting} or fl.load_plugin({str(plugin)!r})"] = f"InvalidArgumentError.*{pattern}"
    check(tmp_path, cases)
