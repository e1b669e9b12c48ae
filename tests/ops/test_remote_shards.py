"""Shards and records on a web server: few requests, outages, and reading ahead."""

import json
import re
import time

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from record_files import write_tfrecord
from remote_support import ONE_LANE, bytes_in, epoch_of, reading
from shards import write_shard
from waiting import wait_until
from web_server import Answer

pytestmark = pytest.mark.filterwarnings("error::feedline.Warning")


def serve_shards(web, folder, shards, each, size=100):
    """Returns the reader's arguments, and the samples."""
    rng, samples = np.random.default_rng(0), []
    for k in range(shards):
        members = [(f"{i}.bin", rng.bytes(size)) for i in range(each)]
        web.objects[f"{k}.tar"] = write_shard(folder / "shard", members).read_bytes()
        samples += [content for _, content in members]
    web.objects["sizes.json"] = json.dumps(dict.fromkeys(web.objects, each)).encode()
    return {"paths": f"{web.url}/{{0..{shards - 1}}}.tar", "ext": "bin"}, samples


def starts_of(requests):
    return [int(re.match(r"bytes=(\d+)", request.headers["range"])[1]) for request in requests]


def test_a_stream_is_read_in_large_ranges_several_at_once(web, tmp_path):
    def is_beyond_the_start(request):
        return request.name == "0.tar" and starts_of([request]) != [0]

    args, samples = serve_shards(web, tmp_path, 1, 130, 100_000)
    pipe = reading(fn.readers.webdataset, ONE_LANE, stream=True, shuffle_window=10, **args)
    have_met = web.hold_until_open(3, is_beyond_the_start)
    assert epoch_of(pipe) == samples
    # The start of the shard and four ranges, and as many for the next epoch.
    assert len(web.requests_for("0.tar")) <= 10
    assert have_met.is_set()


def test_ranges_are_fetched_before_their_samples_are_wanted(web, tmp_path):
    args, samples = serve_shards(web, tmp_path, 1, 130, 100_000)
    pipe = reading(fn.readers.webdataset, ONE_LANE, stream=True, shuffle_window=4, **args)
    found = bytes_in(pipe.run())
    wait_until(lambda: len(web.requests_for("0.tar")) >= 5)
    assert found + epoch_of(pipe) == samples
    # They are whole blocks of the disk cache, which would otherwise fetch some twice.
    assert sorted(starts_of(web.requests_for("0.tar")[:5])) == [
        0,
        1 << 18,
        4 << 20,
        8 << 20,
        3 << 22,
    ]


def test_a_range_that_failed_unseen_is_fetched_again(web, tmp_path):
    args, samples = serve_shards(web, tmp_path, 1, 130, 100_000)
    pipe = reading(fn.readers.webdataset, ONE_LANE, stream=True, shuffle_window=4, **args)
    failures = [Answer(404)]

    def tamper(request, _):
        is_far = request.headers.get("range", "").startswith(f"bytes={12 << 20}-")
        return failures.pop() if is_far and failures else None

    web.tamper = tamper
    found = bytes_in(pipe.run())
    wait_until(lambda: not failures)
    web.wait_until_quiet()
    assert found + epoch_of(pipe) == samples


def test_indexing_takes_no_request_for_each_header(web, tmp_path):
    args, samples = serve_shards(web, tmp_path, 1, 300, 10_000)
    pipe = reading(fn.readers.webdataset, **args)
    with pytest.warns(fl.Warning, match="stream=true reads them far faster"):
        pipe.build()
    ranges = [request.headers["range"] for request in web.requests_for("0.tar")]
    assert ranges[1].endswith(f"-{len(web.objects['0.tar']) - 1}")
    assert bytes_in(pipe.run()) == samples[:4]


def test_many_remote_shards_are_not_indexed_unasked(web, tmp_path):
    args, samples = serve_shards(web, tmp_path, 33, 1)
    with pytest.raises(fl.Error, match=r"download all 33 shards.*stream=true"):
        reading(fn.readers.webdataset, **args).build()
    assert web.requests == []
    assert epoch_of(reading(fn.readers.webdataset, stream=False, **args)) == samples


@pytest.mark.parametrize("stream", [False, True])
def test_records(web, tmp_path, stream):
    samples = [b"record %d" % i for i in range(9)]
    path = write_tfrecord(tmp_path / "a", [{"x": sample} for sample in samples])
    web.objects |= {"a": path.read_bytes(), "sizes.json": b'{"a": 9}'}
    pipe = reading(fn.readers.tfrecord, path=f"{web.url}/a", features="x:string", stream=stream)
    assert epoch_of(pipe) == samples


def test_metadata_that_is_forbidden_counts_as_missing(web, tmp_path):
    args, samples = serve_shards(web, tmp_path, 2, 3)
    web.tamper = lambda _, answer: Answer(403) if answer.status == 404 else None
    assert epoch_of(reading(fn.readers.webdataset, stream=True, **args)) == samples


def test_an_outage_fails_the_call_and_is_then_forgotten(web, tmp_path):
    args, _ = serve_shards(web, tmp_path, 12, 8)
    args |= {"stream": True, "random_shuffle": True, "shuffle_window": 4, "interleave": 2}
    options = {"on_error": "skip", "seed": 1}
    expected = epoch_of(reading(fn.readers.webdataset, options, **args))
    pipe = reading(fn.readers.webdataset, options, retry_seconds=0.1, **args)
    found = bytes_in(pipe.run())
    web.tamper = lambda *_: Answer(503)
    with pytest.raises(fl.FileError, match="503"):
        for _ in range(20):
            found += bytes_in(pipe.run())
    with pytest.raises(fl.FileError, match="503"):
        pipe.run()
    web.end_outage()
    while len(found) < len(expected):
        found += bytes_in(pipe.run())
    assert found == expected


def test_shards_are_read_ahead_but_not_far_and_a_stuck_read_is_left_behind(web, tmp_path):
    def shards_asked_for():
        return {request.name for request in web.requests if request.name.endswith(".tar")}

    args, _ = serve_shards(web, tmp_path, 40, 10)
    pipe = reading(fn.readers.webdataset, ONE_LANE, stream=True, shuffle_window=20, **args)
    stuck = Answer(200, cut=-1, ending="silence")
    web.tamper = lambda request, _: stuck if request.name == "2.tar" else None
    pipe.run()
    wait_until(lambda: len(shards_asked_for()) >= 3)
    start = time.monotonic()
    pipe.close()
    assert time.monotonic() < start + 20
    assert shards_asked_for() == {"0.tar", "1.tar", "2.tar"}
