"""The cache of remote objects on local disk."""

import subprocess
import sys
import zlib

import numpy as np
import pytest

import feedline as fl
from remote_support import ONE_AT_A_TIME, ONE_LANE, epoch_of, noise, read_all, reading
from web_server import Answer

MB = 1 << 20


def blocks_in(folder):
    return list(folder.glob("feedline-blocks-1/*/*"))


def size_of(folder):
    return sum(path.stat().st_size for path in blocks_in(folder))


def read_through(cache, files):
    """With more threads, one that reads a later epoch may still be rewriting a block at the end."""
    return read_all(files=files, disk_cache=cache, **ONE_AT_A_TIME)


def test_a_second_pipeline_downloads_nothing(web, tmp_path):
    web.objects = noise(5) | {"large": np.random.default_rng(0).bytes(2 * MB + 5), "empty": b""}
    assert read_through(tmp_path / "new", web.urls()) == [*web.objects.values()]
    pipe = reading(files=web.urls(), disk_cache=tmp_path / "new", options=ONE_LANE)
    assert epoch_of(pipe) == [*web.objects.values()]
    storage = pipe.stats()["storage"]
    assert storage["cache_hits"] >= 8 and storage["bytes"] <= storage["requests"]
    assert storage["cache_bytes"] >= sum(map(len, web.objects.values()))


def test_a_changed_or_deleted_object_is_never_served(web, tmp_path):
    web.objects = {"a": b"1" * (MB + 9)}
    args = {"files": web.urls(), "disk_cache": tmp_path}
    for content in (b"1" * (MB + 9), b"1" * (MB + 8) + b"2", b"3"):
        web.objects["a"] = content
        assert read_all(**args) == [content]
    web.objects = {}
    with pytest.raises(fl.NotFoundError):
        read_all(**args)


def test_a_query_tells_objects_apart_but_a_signature_does_not(web, tmp_path):
    web.tamper = lambda request, _: Answer(200, {"ETag": '"1"'}, request.target[-1].encode())
    for query, expected in [("n=1", b"1"), ("n=2", b"2"), ("sig=3", b"3"), ("sig=4", b"3")]:
        assert read_through(tmp_path, [f"{web.url}/a?{query}"]) == [expected]


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"1"'}])
def test_an_object_with_no_strong_etag_is_not_kept(web, tmp_path, headers):
    web.tamper = lambda *_: Answer(200, headers, b"a")
    with pytest.warns(fl.Warning, match="no strong ETag"):
        assert read_through(tmp_path, [web.url + "/a"]) == [b"a"]
    assert blocks_in(tmp_path) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: old[:-1],
        lambda old: bytes(len(old)),
        lambda old: old[:200] + bytes([old[200] ^ 1]) + old[201:],
    ],
)
def test_a_damaged_block_is_fetched_again(web, tmp_path, damage):
    web.objects = noise(2, 100_000)
    read_through(tmp_path, web.urls())
    whole = {path: path.read_bytes() for path in blocks_in(tmp_path)}
    assert len(whole) == 2
    for path, content in whole.items():
        path.write_bytes(damage(content))
    assert read_through(tmp_path, web.urls()) == [*web.objects.values()]
    assert {path: path.read_bytes() for path in whole} == whole


def test_a_cache_that_cannot_be_written_to(web, tmp_path):
    web.objects = noise(2)
    (tmp_path / "file").touch()
    with pytest.raises(fl.FileError, match="cannot write to the disk cache"):
        reading(files=web.urls(), disk_cache=tmp_path / "file").build()
    (tmp_path / "feedline-blocks-1/ledger").mkdir(parents=True)
    with pytest.warns(fl.Warning, match="goes on without keeping a copy"):
        assert read_through(tmp_path, web.urls()) == [*web.objects.values()]


READ_FOREVER = """
import sys, zlib, numpy as np, feedline as fl
with fl.Pipeline(4, 1) as pipe:
    pipe.set_outputs(fl.fn.readers.file(
        files=sys.argv[2:], disk_cache=sys.argv[1], disk_cache_bytes=2 << 20, random_shuffle=True,
        max_requests=4)[0])
while True:
    batch = pipe.run()[0]
    for sample, url in zip(batch, batch.origins()):
        assert url.endswith(f"/{zlib.crc32(np.asarray(sample))}")
    print(flush=True)
"""


def test_processes_share_it_within_its_bound_and_may_be_killed(web, tmp_path):
    web.objects = {str(zlib.crc32(content)): content for content in noise(40, 100_000).values()}
    (tmp_path / "mine.txt").write_text("not a block")
    command = [sys.executable, "-c", READ_FOREVER, tmp_path, *web.urls()]
    ranks = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    try:
        for _ in range(30):
            assert all(rank.stdout.readline() for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
            rank.communicate()
    assert MB < size_of(tmp_path) <= 2 * MB
    pipe = reading(files=web.urls(), disk_cache=tmp_path, disk_cache_bytes=8 * MB)  # No eviction.
    assert epoch_of(pipe) == [*web.objects.values()]
    assert pipe.stats()["storage"]["cache_hits"] > 0 and (tmp_path / "mine.txt").exists()
