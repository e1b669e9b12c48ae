"""Every reader gives from a bucket what it gives from a folder, also across an outage."""

import io
import json

import numpy as np
import pytest

import feedline as fl
from audio_references import hiss, pcm16, wav
from feedline import fn
from image_files import picture, saved
from reader_support import npy, write_files
from record_files import example, framed, image_record
from remote_support import (
    IMPATIENT,
    ONE_LANE,
    epoch_of,
    epoch_with_outage,
    noise,
    read_all,
    reading,
)
from shards import write_shard
from web_server import Answer

SAMPLES = noise(60)
HALVES = [dict(list(SAMPLES.items())[start::2]) for start in (0, 1)]


def shard_of(tmp_path, members):
    return write_shard(tmp_path / "shard.tar", members.items()).read_bytes()


# Each gives the files of a data set, and the arguments that read it from "ROOT".


def file(_):
    return SAMPLES, {"file_root": "ROOT"}


def numpy(_):
    return {f"{i}.npy": npy(np.arange(i)) for i in range(60)}, {"file_root": "ROOT"}


def coco(_):
    images = [{"id": i, "file_name": name} for i, name in enumerate(SAMPLES)]
    objects = [{"image_id": i, "bbox": [1, 2, 3, 4], "category_id": 1} for i in range(60)]
    listed = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "cat"}]}
    return SAMPLES | {"a.json": json.dumps(listed).encode()}, {"annotations_file": "ROOT/a.json"}


def webdataset(tmp_path):
    shards = {f"{i}.tar": shard_of(tmp_path, half) for i, half in enumerate(HALVES)}
    return shards, {"paths": "ROOT/*.tar", "ext": "jpg"}


def tfrecord(_):
    records = [b"".join(framed(example({"x": x})) for x in half.values()) for half in HALVES]
    return {"0": records[0], "1": records[1]}, {"path": "ROOT/{0,1}", "features": "x:string"}


def mxnet(_):
    return {"a.rec": b"".join(image_record(x, 1) for x in SAMPLES.values())}, {"path": "ROOT"}


def nemo_asr(_):
    clips = {f"{i}.wav": wav(pcm16(hiss(160))).tobytes() for i in range(60)}
    lines = [json.dumps({"audio_filepath": name, "duration": 0.01, "text": name}) for name in clips]
    return clips | {"a.json": "\n".join(lines).encode()}, {"manifest_filepaths": "ROOT/a.json"}


def table(_):
    listed = "image,label\n" + "".join(f"{name},1\n" for name in SAMPLES)
    args = {"paths": "ROOT/a.csv", "columns": "image", "read_files": "image", "file_root": "ROOT"}
    return SAMPLES | {"a.csv": listed.encode()}, args


def video(_):
    files = pytest.importorskip("video_files")
    clips = {f"a/{i}.mp4": files.video(2, "mp4").tobytes() for i in range(30)}
    return clips, {"file_root": "ROOT", "sequence_length": 1}


def video_resize(tmp_path):
    clips, args = video(tmp_path)
    return clips, args | {"resize_x": 8}


def sequence(_):
    frames = {f"{i // 21}/{i:02}.png": saved(picture(width=1 + i), "PNG") for i in range(60)}
    return frames, {"file_root": "ROOT", "sequence_length": 1}


DATA_SETS = [file, numpy, coco, webdataset, tfrecord, mxnet, nemo_asr, table]
DATA_SETS += [video, video_resize, sequence]


def under(root, args):
    texts = {name: value for name, value in args.items() if isinstance(value, str)}
    return args | {name: text.replace("ROOT", str(root)) for name, text in texts.items()}


def test_no_reader_is_left_out():
    tested = {f"readers.{make.__name__}" for make in DATA_SETS}
    for schema in fl.schemas()["operators"]:
        assert not schema["name"].startswith("readers.") or schema["name"] in tested


@pytest.mark.parametrize("make", DATA_SETS)
def test_a_bucket_is_read_as_a_folder_is(s3, s3_proxy, tmp_path, make):
    objects, args = make(tmp_path)
    write_files(tmp_path / "set", objects)
    root, reader = (
        s3.upload(f"private/{make.__name__}", objects),
        getattr(fn.readers, make.__name__),
    )
    local = reading(reader, **under(tmp_path / "set", args), random_shuffle=True, seed=1)
    remote = reading(reader, **under(root, args), random_shuffle=True, seed=1, **IMPATIENT)
    expected = epoch_of(local)
    assert len(expected) == 60
    assert epoch_with_outage(remote, s3_proxy, Answer(503)) == expected
    assert remote.stats()["storage"]["requests"] > 0


def test_parquet(s3):
    parquet = pytest.importorskip("pyarrow.parquet")
    columns = pytest.importorskip("pyarrow").table({"image": list(SAMPLES.values())})
    parquet.write_table(columns, content := io.BytesIO(), row_group_size=16)
    root = s3.upload("private/parquet", {"part=1/a.parquet": content.getvalue(), "_SUCCESS": b""})
    assert read_all(fn.readers.table, paths=root, columns="image") == list(SAMPLES.values())


def test_patterns_in_a_bucket(s3, tmp_path):
    names = ["a/1.tar", "a/2.tar", "a/b/3.tar", "a/.4.tar", "c.d/10.tar", "c.d/notes.txt"]
    root = s3.upload(
        "private/patterns", {n: shard_of(tmp_path, {"a.x": n.encode()}) for n in names}
    )
    for pattern, chosen in {
        "a/*.tar": [0, 1],
        "a/[2-9].tar": [1],
        "**/?.tar": [0, 1, 2],
        "{c.d,a/b}": [4, 2],
        "*/1*.tar": [0, 4],
        "a/{2..1}.tar": [1, 0],
        "": [0, 1, 2, 4],
    }.items():
        found = read_all(fn.readers.webdataset, paths=f"{root}/{pattern}", ext="x")
        assert found == [names[i].encode() for i in chosen], pattern
    with pytest.raises(fl.NotFoundError, match="no file matches"):
        read_all(fn.readers.webdataset, paths=f"{root}/a/*.tgz", ext="x")


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.filterwarnings("ignore:.*ignores ranges")
def test_a_server_with_no_ranges_or_no_lengths(web, tmp_path, is_chunked):
    members = noise(3, 200_000)
    web.objects = {"a.tar": shard_of(tmp_path, members)}
    web.tamper = lambda *_: Answer(200, {"ETag": '"1"'}, web.objects["a.tar"], None, "", is_chunked)
    assert read_all(files=web.urls()) == [web.objects["a.tar"]]
    with pytest.warns(fl.Warning, match="ignores ranges"):
        found = read_all(fn.readers.webdataset, paths=web.urls(), ext="jpg", options=ONE_LANE)
    assert found == [*members.values()]


def count_body_bytes(web):
    sent = []
    web.tamper = lambda _, answer: sent.append(len(answer.body))
    return sent


def test_parts_of_a_shard_come_from_it(web, tmp_path):
    members = noise(30, 100_000)
    web.objects = {"a.tar": write_shard(tmp_path / "a.tar", members.items()).read_bytes()}
    args = {"paths": web.urls(), "ext": "jpg", "disk_cache": tmp_path}
    assert read_all(fn.readers.webdataset, **args) == [*members.values()]
    sent = count_body_bytes(web)
    assert read_all(fn.readers.webdataset, **args) == [*members.values()]
    assert set(sent) == {1}
