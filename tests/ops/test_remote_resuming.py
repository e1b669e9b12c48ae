"""Resuming in the middle of remote shards, by the bookmarks in a checkpoint."""

import gzip
import io
import json
import re
import struct
import tarfile

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from record_files import write_tfrecord
from remote_support import ONE_LANE, bytes_in, epoch_of, reading
from web_server import Answer, WebServer

pytestmark = pytest.mark.filterwarnings("error::feedline.Warning")

SHARDS, EACH, HEAD = 4, 48, 256 << 10


def tar_of(samples, _folder):
    """Long names take headers of their own, and a folder lies before each sample."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for i, sample in enumerate(samples):
            folder = tarfile.TarInfo(str(i))
            folder.type = tarfile.DIRTYPE
            archive.addfile(folder)
            for extension, content in [("txt", b"text"), ("bin", sample)]:
                member = tarfile.TarInfo(f"{i}/{'n' * 120}.{extension}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def joined_tars_of(samples, _folder):
    """As `cat` makes them, so that zeros lie before each sample."""
    members = (tarfile.TarInfo(f"{i}.bin") for i in range(len(samples)))
    file = io.BytesIO()
    for member, sample in zip(members, samples, strict=True):
        member.size = len(sample)
        file.write(member.tobuf() + sample + bytes(-len(sample) % 512 + 1024))
    return file.getvalue()


def odd_tar_of(samples, _folder):
    """But for the first, its headers have a mode that is no number."""
    file = io.BytesIO()
    for i, sample in enumerate(samples):
        member = tarfile.TarInfo(f"{i}.bin")
        member.size = len(sample)
        header = bytearray(member.tobuf())
        if i > 0:
            header[100:104], header[148:156] = b"0odd", b" " * 8
            header[148:155] = b"%06o\0" % sum(header)
        file.write(header + sample + bytes(-len(sample) % 512))
    return file.getvalue() + bytes(1024)


def tfrecord_of(samples, folder):
    return write_tfrecord(folder / "shard", [{"x": sample} for sample in samples]).read_bytes()


def samples_of(shard, size=20_000):
    rng = np.random.default_rng([shard, size])
    return [struct.pack("<ii", shard, i) + rng.bytes(size + 99 * i) for i in range(EACH)]


def serve(web, folder, pack=tar_of, size=20_000, **args):
    """Returns what makes a pipeline."""
    web.objects |= {str(k): pack(samples_of(k, size), folder) for k in range(SHARDS)}
    paths = [f"{web.url}/{{0..1}}", f"{web.url}/{{2..3}}"]
    args = {"stream": True, "samples_per_shard": EACH, "shuffle_window": 16, **args}
    if pack is tfrecord_of:
        reader, args = fn.readers.tfrecord, {"path": paths, "features": "x:string", **args}
    else:
        reader, args = fn.readers.webdataset, {"paths": paths, "ext": "bin", **args}
    return lambda **options: reading(reader, {"seed": 1, **ONE_LANE, **options}, **args)


def stop_after(pipe, steps):
    """The checkpoint there, and the rest of the epoch."""
    for _ in range(steps):
        pipe.run()
    checkpoint, rest = pipe.checkpoint(), epoch_of(pipe)
    pipe.close()
    return checkpoint, rest


def starts_beyond_the_head(requests, shard):
    ranges = [request.headers["range"] for request in requests if request.name == str(shard)]
    return [start for text in ranges if (start := int(re.match(r"bytes=(\d+)", text)[1])) > 0]


@pytest.mark.parametrize(
    ("pack", "size", "steps", "args"),
    [
        (tar_of, 20_000, 10, {}),
        (tar_of, 20_000, 27, {"random_shuffle": True}),
        (tar_of, 20_000, 28, {"random_shuffle": True}),
        (tar_of, 20_000, 10, {"random_shuffle": True, "num_shards": 2, "shard_id": 1}),
        (tar_of, 20_000, 27, {"random_shuffle": True, "proportions": [1, 1]}),
        (joined_tars_of, 20_000, 10, {}),
        (tfrecord_of, 12_000, 30, {"random_shuffle": True}),
    ],
)
def test_what_came_before_is_not_read_again(web, tmp_path, pack, size, steps, args):
    make = serve(web, tmp_path, pack, size, **args)
    checkpoint, rest = stop_after(make(), steps)
    bookmarks = json.loads(checkpoint)["bookmarks"]
    assert all(bookmark["byte"] > HEAD for bookmark in bookmarks)
    open_shards = {struct.unpack_from("<i", sample)[0] for sample in rest[:8]}

    # On another server, where no late request of the first pipeline arrives.
    with WebServer() as other:
        pipe = serve(other, tmp_path, pack, size, **args)(checkpoint=checkpoint)
        assert pipe.checkpoint() == checkpoint
        found = bytes_in(pipe.run()) + bytes_in(pipe.run())
        starts = {one["shard"]: one["byte"] for one in bookmarks}
        for shard in open_shards:
            assert starts_beyond_the_head(other.requests, shard)[0] == starts[shard]
        assert found + epoch_of(pipe) == rest
        pipe.close()


def test_a_checkpoint_after_resuming_is_that_of_an_unbroken_run(web, tmp_path):
    make = serve(web, tmp_path, random_shuffle=True)
    first, _ = stop_after(make(), 9)
    assert stop_after(make(checkpoint=first), 12) == stop_after(make(), 21)


@pytest.mark.parametrize(
    "change",
    [None, {"byte": 512}, {"byte": 1 << 60}, {"sample": 1}, {"shard": 0}, {"reader": 7}],
    ids=str,
)
def test_missing_or_wrong_bookmarks_change_no_output(web, tmp_path, change):
    make = serve(web, tmp_path, size=100, random_shuffle=True)
    checkpoint, rest = stop_after(make(), 27)
    stored = json.loads(checkpoint)
    bookmarks = stored.pop("bookmarks")
    if change:
        stored["bookmarks"] = [bookmark | change for bookmark in bookmarks]
    assert epoch_of(make(checkpoint=json.dumps(stored))) == rest


def test_a_shard_of_the_same_size_and_another_layout_is_read_from_its_start(web, tmp_path):
    make = serve(web, tmp_path)
    checkpoint, _ = stop_after(make(), 10)
    samples = samples_of(0)[::-1]
    size, web.objects["0"] = len(web.objects["0"]), tar_of(samples, tmp_path)
    assert len(web.objects["0"]) == size
    assert bytes_in(make(checkpoint=checkpoint).run()) == samples[40:44]


def test_a_header_at_which_no_archive_may_begin(web, tmp_path):
    make = serve(web, tmp_path, odd_tar_of, size=100)
    checkpoint, rest = stop_after(make(), 10)
    assert epoch_of(make(checkpoint=checkpoint)) == rest


def test_another_ranks_checkpoint_serves_too(web, tmp_path):
    ranks = [
        serve(web, tmp_path, size=100, random_shuffle=True, num_shards=2, shard_id=rank)
        for rank in range(2)
    ]
    assert (
        epoch_of(ranks[1](checkpoint=stop_after(ranks[0](), 9)[0])) == stop_after(ranks[1](), 9)[1]
    )


def test_gzipped_shards_have_none(web, tmp_path):
    make = serve(web, tmp_path, lambda *args: gzip.compress(tar_of(*args)), size=100)
    checkpoint, rest = stop_after(make(), 10)
    assert "bookmarks" not in json.loads(checkpoint)
    assert epoch_of(make(checkpoint=checkpoint)) == rest


def test_after_an_outage_a_shard_is_not_read_from_its_start(web, tmp_path):
    samples = samples_of(0, 200_000)
    web.objects["0"] = tar_of(samples, tmp_path)
    args = {"stream": True, "samples_per_shard": EACH, "shuffle_window": 4, "retry_seconds": 0.05}
    pipe = reading(fn.readers.webdataset, ONE_LANE, paths=web.urls(), ext="bin", **args)
    web.tamper = lambda request, _: (
        Answer(503) if request.headers.get("range", "").startswith(f"bytes={4 << 20}-") else None
    )
    found = []
    with pytest.raises(fl.FileError, match="503"):
        for _ in range(EACH):
            found += bytes_in(pipe.run())
    with pytest.raises(fl.FileError, match="503"):
        pipe.run()
    assert starts_beyond_the_head(web.requests, 0).count(HEAD) == 1
    web.end_outage()
    while len(found) < EACH:
        found += bytes_in(pipe.run())
    assert found == samples
