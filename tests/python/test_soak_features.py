"""Soaks of plug-ins, host functions, remote shards and video. FEEDLINE_SOAK_TIMES adds runs."""

import os
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from shards import write_shard
from soaking import heap_bytes, soak
from waiting import wait_until

pytestmark = pytest.mark.own_process

TIMES = int(os.environ.get("FEEDLINE_SOAK_TIMES", "1"))
LIBRARIES = Path(os.environ["FEEDLINE_LIBRARY"]).parent


def pipeline_of(define, batch_size=2):
    return fl.pipeline_def(define)(batch_size=batch_size, num_threads=2, prefetch_queue_depth=2)


@pytest.fixture
def plugin(tmp_path):
    fl.load_plugin(LIBRARIES / "libsample_plugin.so")
    (path := tmp_path / "lines.txt").write_text("twelve bytes\n" * 10)

    def define():
        lines, _ = fn.sample.lines(path=path, random_shuffle=True)
        return fn.sample.salt_and_pepper(fn.reshape(lines, shape=(2, 2, 3), layout="HWC"))

    return define


@pytest.fixture
def host_function():
    return lambda: fn.python_function(fn.random.uniform(shape=256), function=np.negative)


def serve_shards(web, folder, size):
    members = [(f"{i}.bin", bytes(size)) for i in range(16)]
    web.objects["0.tar"] = web.objects["1.tar"] = write_shard(folder / "s", members).read_bytes()
    return {"paths": web.urls(), "ext": "bin", "random_shuffle": True}


@pytest.fixture
def remote_shards(web, tmp_path):
    web.tamper = lambda request, answer: web.requests.clear()
    args = serve_shards(web, tmp_path, 1000) | {"max_requests": 2}
    return lambda: fn.readers.webdataset(stream=True, samples_per_shard=16, **args)


@pytest.fixture
def video(tmp_path):
    if not (LIBRARIES / "libfeedline_media.so").exists():
        pytest.skip("no media module")
    pytest.importorskip("video_files").video(12).tofile(path := tmp_path / "a.mp4")
    return lambda: fn.decoders.video(fn.readers.file(files=[path] * 4)[0], num_frames=2)


@pytest.fixture(params=["plugin", "host_function", "remote_shards", "video"])
def define(request):
    return request.getfixturevalue(request.param)


def test_many_steps(define, request):
    # Up to 16 reading threads and a second connection come only once they are first needed. The
    # shards are opened over a hundred times, so a leak would be far beyond that.
    on_demand = {"more_threads": 20, "more_files": 4} if "remote" in request.node.name else {}
    pipe = pipeline_of(define)
    soak(1000 * TIMES, lambda _: pipe.run(), heap_bytes, 1 << 20, **on_demand)
    pipe.close()


def test_many_pipelines(define):
    def use(i):
        pipe = pipeline_of(define)
        assert len(pipe.run()[0]) == 2
        if i % 2 == 0:
            pipe.close()

    soak(50 * TIMES, use, heap_bytes, 1 << 20)


@pytest.mark.filterwarnings("ignore:.*read by an index")
def test_closing_frees_what_was_fetched_of_indexed_remote_shards(web, tmp_path):
    def start(size):
        args = serve_shards(web, tmp_path, size) | {"stream": False}
        before = heap_bytes()
        pipe = pipeline_of(lambda: fn.readers.webdataset(**args), batch_size=8)
        pipe.run()
        return pipe, before

    def growth():
        return heap_bytes() - before

    start(1)[0].close()  # The module is loaded for good.
    pipe, before = start(500_000)
    wait_until(lambda: growth() > 4 << 20, growth)
    pipe.close()
    wait_until(lambda: growth() < 2 << 20, growth)
