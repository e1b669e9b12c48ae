"""Reading from web servers: requests, reading ahead, faults, outages and changes."""

import itertools
import shutil
import socket
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from pipelines import in_child
from reader_support import npy
from remote_support import (
    IMPATIENT,
    ONE_AT_A_TIME,
    ONE_LANE,
    bytes_in,
    epoch_of,
    epoch_with_outage,
    noise,
    read_all,
    reading,
)
from shards import write_shard
from waiting import wait_until
from web_server import Answer, WebServer, make_certificate

# ---- Paths ----


def test_a_file_is_one_request_and_its_origin_is_its_url(web):
    web.objects = noise(9) | {"empty.jpg": b""}
    pipe = reading(files=web.urls(), options={"batch_size": 10, "prefetch_queue_depth": 1})
    outputs = pipe.run()
    assert bytes_in(outputs) == list(web.objects.values())
    assert outputs[0].origins() == web.urls()
    assert not any("range" in request.headers for request in web.requests)
    assert len(web.requests) <= 30  # This epoch, the next, and the one that is read ahead.


def test_names_are_escaped_under_a_root_and_may_mix_with_local_files(web, tmp_path):
    names = ["a b.jpg", "crème.jpg", "50%.jpg", "a#b.jpg", "a+b&c.jpg", "%41.jpg"]
    web.objects = {f"set/{name}": name.encode() for name in names} | {"up.jpg": b"up"}
    (tmp_path / "local.jpg").write_bytes(b"local")
    files = [*names, "../up.jpg", str(tmp_path / "local.jpg")]
    found = read_all(file_root=f"{web.url}/set", files=files)
    assert found == [*(name.encode() for name in names), b"up", b"local"]


def test_a_remote_list_names_files_beside_it_and_costs_no_request_for_each(web):
    rows = {f"set/clip {i}": b"%d" % i for i in range(300)}
    listed = "name,label\n" + "".join(f"{name[4:]},{i % 3}\n" for i, name in enumerate(rows))
    web.objects = rows | {"set/list.csv": listed.encode()}
    pipe = reading(file_list=f"{web.url}/set/list.csv", options={"batch_size": 300})
    outputs = pipe.run()
    assert bytes_in(outputs) == list(rows.values())
    assert outputs[1].as_array().ravel().tolist() == [i % 3 for i in range(300)]
    assert sum("range" in request.headers for request in web.requests) < 10


def test_a_local_list_may_hold_urls(web, tmp_path):
    web.objects = noise(5)
    (tmp_path / "list").write_text("".join(f"{url}?download=1 7\n" for url in web.urls()))
    assert read_all(file_list=tmp_path / "list") == list(web.objects.values())


def test_arrays_and_named_files(web):
    arrays = [np.asfortranarray(np.arange(6 * i, dtype=">i4").reshape(3, -1)) for i in (1, 2, 3)]
    web.objects = {f"{i}.npy": npy(array) for i, array in enumerate(arrays)}
    found = read_all(fn.readers.numpy, files=web.urls())
    assert found == [array.astype("<i4").tobytes() for array in arrays]
    with fl.Pipeline(3, 1) as pipe:
        pipe.set_outputs(fn.io.file.read(fn.external_source(name="x"), file_root=web.url))
    names = [np.frombuffer(name.encode(), np.uint8) for name in web.objects]
    assert bytes_in(pipe.run(x=names)) == list(web.objects.values())


def test_what_cannot_work_is_refused_when_the_pipeline_is_built(web):
    for args, text in [
        ({"file_root": web.url}, "HTTP has no listings"),
        ({"file_root": Path(web.url)}, "give URLs as strings"),
        ({"files": ["gs://bucket/a.jpg"]}, "expected a local path or one that begins with s3://"),
        ({"files": [web.url + "/a"], "disk_cache": web.url}, "expected a local folder"),
    ]:
        with pytest.raises(fl.InvalidArgumentError, match=text):
            reading(**args).build()
    assert web.requests == []


@pytest.mark.skipif(shutil.which("openssl") is None, reason="there is no openssl")
def test_https_checks_the_certificate_and_is_never_left_for_http(web, tmp_path, monkeypatch):
    certificate = make_certificate(tmp_path)
    for name in ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    with WebServer(noise(3), certificate=certificate) as server:
        with pytest.raises(fl.FileError, match="certificate is not trusted"):
            read_all(files=server.urls(), max_requests=1)
        assert server.requests == []
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        assert read_all(files=server.urls()) == list(server.objects.values())
        server.tamper = lambda request, _: Answer(302, {"Location": web.url + request.target})
        with pytest.raises(fl.FileError, match="less secure protocol"):
            read_all(files=server.urls())
    assert web.requests == []


def test_a_proxy_of_the_environment_is_used(web, monkeypatch):
    with WebServer(noise(2)) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert read_all(file_root=web.url, files=[*proxy.objects]) == [*proxy.objects.values()]
    assert web.requests == []
    assert f"{web.url}/0000.jpg" in [request.target for request in proxy.requests]


# ---- Reading ahead ----


def test_the_samples_of_later_steps_are_fetched_together_and_each_once(web):
    web.objects, web.delay = noise(200), 0.05
    web.hold_until_open(8, lambda request: request is not web.requests[0])
    args = {"random_shuffle": True, "shard_id": 1, "num_shards": 2, "max_requests": 8}
    pipe = reading(files=web.urls(), options={"batch_size": 1}, **args)
    first = pipe.run()[0].origins()
    wait_until(lambda: len(web.requests) >= 32)
    web.wait_until_quiet()
    fetched = [f"{web.url}/{request.name}" for request in web.requests]
    assert web.most_open_requests == 8 and len(fetched) < 50
    web.delay = 0
    steps = first + [pipe.run()[0].origins()[0] for _ in range(49)]
    assert set(fetched) <= set(steps)
    assert all(len(web.requests_for(url.rpartition("/")[2])) == 1 for url in steps)


def test_moving_gives_the_same_steps_as_local_files(web, tmp_path):
    web.objects = noise(40)
    for name, content in web.objects.items():
        (tmp_path / name).write_bytes(content)
    args = {"files": [*web.objects], "random_shuffle": True, "options": {"seed": 3}}
    local, remote = reading(file_root=tmp_path, **args), reading(file_root=web.url, **args)
    assert bytes_in(local.run()) == bytes_in(remote.run())
    local.set_epoch(5)
    local.run()
    remote.restore(local.checkpoint())
    assert [epoch_of(remote), epoch_of(remote)] == [epoch_of(local), epoch_of(local)]


def test_statistics_count_and_name_storage(web):
    web.objects, web.delay = noise(24), 0.05  # More than is read ahead of a consumer that stalls.
    failures = iter([Answer(503)])
    web.tamper = lambda request, answer: next(failures, None)
    pipe = reading(files=web.urls(), **ONE_AT_A_TIME)
    epoch_of(pipe)
    stats = pipe.stats()
    storage = stats["storage"]
    assert stats["bottleneck"] == "storage" and storage["wait_seconds"] > 0.3
    # One may be on its way to the server.
    assert storage["retries"] == 1 and 25 <= storage["requests"] <= len(web.requests) + 1
    assert storage["bytes"] >= sum(map(len, web.objects.values()))
    assert storage["cache_hits"] == 0


# ---- Faults ----


def cut(ending, at):
    return lambda answer: Answer(answer.status, answer.headers, answer.body, at, ending)


@pytest.mark.parametrize(
    ("fault", "resumes_at"),
    [
        *((lambda _, code=code: Answer(code, body=b"sorry"), 0) for code in (408, 429, 500, 503)),
        *((cut(ending, -1), 0) for ending in ("close", "reset", "silence")),
        *((cut(ending, 1000), 1000) for ending in ("close", "reset", "silence")),
    ],
)
def test_a_fault_is_retried_from_where_it_stopped(web, fault, resumes_at):
    def ranges():
        """Each once, as a server that stalls is asked again."""
        return [*dict.fromkeys(request.headers.get("range") for request in web.requests[:])]

    def tamper(_, answer):
        is_over = len(ranges() if resumes_at else web.requests) > 2
        return None if is_over else fault(answer)

    web.objects, web.tamper = noise(1, 5000), tamper
    pipe = reading(files=web.urls() * 4, timeout_seconds=0.3, retry_seconds=20, max_requests=1)
    assert bytes_in(pipe.run()) == [*web.objects.values()] * 4
    assert ranges() == ([None, "bytes=1000-", "bytes=2000-"] if resumes_at else [None])


def test_pauses_grow_and_retry_after_is_heeded(web):
    web.objects, times = noise(1), []
    failures = iter([*[Answer(503)] * 4, Answer(429, {"Retry-After": "1"})])

    def fail(request, answer):
        times.append(time.monotonic())
        return next(failures, None)

    web.tamper = fail
    reading(files=web.urls(), **ONE_AT_A_TIME).run()
    assert all(np.diff(times[:6]) > [0.024, 0.049, 0.099, 0.199, 0.99])


def test_pieces_are_not_joined_if_nothing_would_tell_a_change(web):
    web.objects, contents = {"a": b""}, iter([b"old old", b"new new"])
    cuts = iter([4])
    web.tamper = lambda *_: Answer(200, body=next(contents, b"later"), cut=next(cuts, None))
    assert bytes_in(reading(files=web.urls(), **ONE_AT_A_TIME).run()) == [b"new new"]


def test_an_object_that_changes_in_mid_read_is_never_mixed(web):
    versions = itertools.count()

    def change_and_cut(request, answer):
        web.objects["a"] = bytes([next(versions) % 256]) * 1000
        return cut("close", 100)(answer) if len(web.requests) <= changes else None

    web.objects, web.tamper, changes = {"a": b"x" * 1000}, change_and_cut, 1
    pipe = reading(files=web.urls(), **ONE_AT_A_TIME)
    assert bytes_in(pipe.run()) == [b"\1" * 1000]
    pipe.close()
    changes = 10**6
    with pytest.raises(fl.FileError, match="changed while it was being read"):
        read_all(files=web.urls())


@pytest.mark.filterwarnings("ignore:on_error=skip")
def test_missing_and_forbidden_objects_are_bad_samples(web):
    web.objects = noise(6)
    web.tamper = lambda request, _: Answer(403) if request.name == "0004.jpg" else None
    files = [*web.urls(), web.url + "/none.jpg"]
    with pytest.raises(fl.NotFoundError, match=r"none\.jpg.*404"):
        read_all(files=files[-1:])
    kept = [content for name, content in web.objects.items() if name != "0004.jpg"]
    assert read_all(files=files, options={"on_error": "skip"}) == kept


# ---- Outages ----


@pytest.mark.parametrize("failure", [Answer(503), Answer(403), Answer(200, cut=-1)])
def test_an_outage_fails_the_call_and_uses_up_no_sample(web, failure):
    web.objects = noise(60)
    pipe = reading(files=web.urls(), **IMPATIENT)
    assert epoch_with_outage(pipe, web, failure) == list(web.objects.values())


@pytest.mark.filterwarnings("error::feedline.Warning")
def test_an_object_that_was_refused_just_before_access_came_back_is_not_skipped(web):
    web.objects, refusals = noise(4), iter([Answer(403)])
    web.tamper = lambda request, _: next(refusals, None) if request.name == "0002.jpg" else None
    pipe = reading(files=web.urls(), max_requests=1, options={"on_error": "skip", **ONE_LANE})
    assert bytes_in(pipe.run()) == list(web.objects.values())


def test_a_failure_from_before_the_call_is_not_held_against_it(web):
    def fail_late(request, answer):
        web.tamper = lambda *_: None
        time.sleep(0.2)
        return Answer(503)

    web.objects, web.tamper = noise(1), fail_late
    pipe = reading(files=web.urls(), retry_seconds=0, **ONE_AT_A_TIME)
    pipe.build()
    wait_until(lambda: web.requests)
    assert bytes_in(pipe.run()) == list(web.objects.values())


def test_an_outage_uses_up_no_sample_in_debug_mode(web):
    @fl.pipeline_def(batch_size=2, num_threads=1, debug=True)
    def body():
        return fn.readers.file(files=web.urls(), retry_seconds=0)[0]

    web.objects, web.tamper = noise(4), lambda *_: Answer(503)
    pipe = body()
    with pytest.raises(fl.FileError, match="503"):
        pipe.run()
    web.tamper = lambda *_: None
    assert bytes_in(pipe.run()) + bytes_in(pipe.run()) == list(web.objects.values())


@pytest.mark.parametrize("stream", [False, True])
def test_an_outage_uses_up_no_sample_of_an_eager_call(web, tmp_path, stream):
    contents = noise(12)
    if stream:
        for name, content in contents.items():
            web.objects[name] = write_shard(tmp_path / "shard", [(name, content)]).read_bytes()
        args = {"ext": "jpg", "stream": True, "samples_per_shard": 1, "shuffle_window": 1}
        read = partial(fn.readers.webdataset, paths=web.urls(), **args)
    else:
        web.objects = contents
        read = partial(fn.readers.file, files=web.urls(), max_requests=1)

    def call():
        outputs = read(batch_size=2, retry_seconds=0)
        return bytes_in([outputs] if stream else outputs)

    failed = list(contents)[7]
    web.tamper = lambda request, _: Answer(503) if request.name == failed else None
    found = call() + call() + call()
    for _ in range(2):
        with pytest.raises(fl.FileError, match="503"):
            call()
    web.end_outage()
    assert found + call() + call() + call() == list(contents.values())


def test_a_server_that_never_answered_is_given_up_early(arrow_module):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(fl.FileError, match=rf"gave up on {url} after \d+ tries in \d s"):
            reading(file_list=url + "/list", retry_seconds=1000).build()


def test_closing_exit_and_fork_with_requests_in_flight(web):
    web.objects = noise(20) | {"stuck.jpg": b"x" * 10}
    web.tamper = lambda request, answer: (
        cut("silence", 1)(answer) if request.name == "stuck.jpg" else None
    )
    code = """
        def start(urls):
            with fl.Pipeline(2, 1) as pipe:
                pipe.set_outputs(fn.readers.file(files=urls, timeout_seconds=1000)[0])
            print(len(pipe.run()[0]), flush=True)
            return pipe

        *sound, stuck = sys.argv[1:]
        start(sound[:2] + [stuck] * 20).close()
        kept = start(sound[:2] + [stuck] * 20)
        if (child := os.fork()) == 0:
            busy = start(sound * 50)
            sys.exit()
        print(os.waitpid(child, 0)[1])
        busy = start(sound * 50)
    """
    assert in_child(code, *web.urls()) == ["2", "2", "2", "0", "2"]
