"""Tokens, passwords and signatures reach their server, and nothing else."""

import base64
import pickle
import warnings

import pytest

import feedline as fl
from remote_support import bytes_in, noise, read_all, reading
from web_server import Answer, WebServer

SECRET = "hunter2"


@pytest.fixture(params=["token", "password", "query", "names"])
def guarded(request, web, monkeypatch):
    """The arguments that read a server which wants a secret."""
    web.objects = noise(3)
    args = {"file_root": web.url, "files": list(web.objects)}
    if request.param == "token":
        monkeypatch.setenv("MY_TOKEN", SECRET)
        args["token_variable"], expected = "MY_TOKEN", f"Bearer {SECRET}"
    elif request.param == "password":
        args["file_root"] = web.url.replace("//", f"//me:{SECRET}@")
        expected = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
    elif request.param == "names":
        args["files"], expected = [f"{name}?key={SECRET}" for name in web.objects], f"key={SECRET}"
    else:
        args["file_root"], expected = f"{web.url}?id=1&key={SECRET}", f"id=1&key={SECRET}"

    def check(request, _):
        shown = (request.headers.get("authorization"), request.target.partition("?")[2])
        return None if expected in shown else Answer(401)

    web.tamper = check
    return args


def test_a_secret_opens_the_files_and_is_stored_and_shown_nowhere(web, guarded):
    files = [*guarded["files"], guarded["files"][0].replace("0000", "none")]
    pipe = reading(**guarded | {"files": files}, options={"on_error": "skip"})
    with warnings.catch_warnings(record=True, action="always") as caught:
        outputs = pipe.run()
    assert bytes_in(outputs) == list(web.objects.values())
    shown = [pipe.serialize(), pipe.to_dot(), pipe.checkpoint(), pickle.dumps(pipe), pipe.stats()]
    shown += [outputs[0].origins(), outputs.skipped, outputs, [str(w.message) for w in caught]]
    assert "none.jpg" in str(outputs.skipped) and "none.jpg" in str(shown[-1])
    assert SECRET not in str(shown)


@pytest.mark.parametrize("status", [401, 404, 418, 500])
def test_no_error_shows_it(web, guarded, status):
    web.tamper = lambda request, _: Answer(status, body=str(request).encode())
    as_list = guarded | {"file_list": guarded["file_root"], "files": None}
    for args in [guarded] if "?" in guarded["files"][0] else [guarded, as_list]:
        with pytest.raises(fl.Error, match=str(status)) as failure:
            read_all(**args, retry_seconds=0)
        assert SECRET not in str(failure.value) and "127.0.0.1" in str(failure.value)
        assert status != 401 or "the credentials are from" in str(failure.value)


def test_a_row_of_a_list_is_quoted_without_it(web, tmp_path):
    web.objects = noise(1)
    (tmp_path / "list").write_text(f"{web.urls()[0]} 1\n{web.url}/b.jpg?key={SECRET} cat\n")
    with pytest.raises(fl.InvalidArgumentError, match=r"line 2.*b\.jpg\?\*\*\*") as failure:
        reading(file_list=tmp_path / "list").build()
    assert SECRET not in str(failure.value)


def test_it_does_not_follow_a_redirect_to_another_server(web, guarded):
    with WebServer(web.objects) as other:
        check = web.tamper
        web.tamper = lambda request, answer: (
            check(request, answer) or Answer(302, {"Location": f"{other.url}/{request.name}"})
        )
        assert read_all(**guarded) == list(web.objects.values())
    assert other.requests and not any("authorization" in r.headers for r in other.requests)
    assert SECRET not in str(other.requests)


def test_a_stored_graph_says_what_it_lacks_and_can_be_given_it(web, guarded):
    stored = reading(**guarded).serialize()
    if "token_variable" not in guarded:
        with pytest.raises(fl.InvalidArgumentError, match="left out when the graph was stored"):
            fl.Pipeline.deserialize(stored).build()
    pipe = fl.Pipeline.deserialize(stored, **{f"Reader.{k}": v for k, v in guarded.items()})
    assert bytes_in(pipe.run()) == list(web.objects.values())


def test_a_checkpoint_outlives_a_signature_and_the_storage_arguments(web):
    web.objects = noise(8)
    first = reading(files=[f"{url}?sig=1" for url in web.urls()])
    first.run()
    second = reading(files=[f"{url}?sig=2&date=3" for url in web.urls()], max_requests=3)
    second.restore(first.checkpoint())
    assert bytes_in(second.run()) == list(web.objects.values())[4:]


def test_secrets_in_the_wrong_place_are_refused_unseen(web):
    for args, text in [
        ({"files": [web.url + "/a"], "token_variable": SECRET}, "and not the token"),
        ({"files": [f"s3://KEY:ab/{SECRET}@bucket/a"], "endpoint_url": web.url}, "holds cred"),
    ]:
        pipe = reading(**args)
        assert SECRET not in pipe.serialize() + pipe.to_dot()
        with pytest.raises(fl.InvalidArgumentError, match=text) as failure:
            pipe.build()
        assert SECRET not in str(failure.value)
    assert web.requests == []
