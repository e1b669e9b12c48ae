"""Reading from a real S3 server: listings, credentials, regions and faults."""

import contextlib
import json
import sys

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from reader_support import npy, write_files
from remote_support import bytes_in, noise, read_all, reading, run_beside_pyarrow
from s3_server import GUEST_ID, GUEST_SECRET, KEY_ID, SECRET
from web_server import Answer, WebServer


@pytest.fixture
def folder(request):
    """A place of the test's own in the private bucket."""
    return "private/" + "".join(filter(str.isalnum, request.node.name))


@pytest.fixture
def no_keys(s3, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


def test_a_bucket_is_listed_and_read_as_a_folder_is(s3, folder, tmp_path):
    names = ["cat/1.jpg", "cat/deep/2.png", "cat-2/a b+c.jpg", "dog/crème & <it's>.jpg"]
    names += ["dog/50%25 (1)=?#*.jpg", "dog/.hidden.jpg", "dog/notes.txt"]
    objects = {name: name.encode() for name in names} | {"dog/empty.jpg": b""}
    write_files(tmp_path, objects)
    local = reading(file_root=tmp_path, options={"batch_size": 6})
    remote = reading(file_root=s3.upload(folder, objects), options={"batch_size": 6})
    ours, theirs = remote.run(), local.run()
    assert bytes_in(ours) == bytes_in(theirs) and len(ours[0]) == 6
    assert ours[1].as_array().tolist() == theirs[1].as_array().tolist()
    assert ours[0].origins()[0] == f"s3://{folder}/cat/1.jpg"
    assert remote.class_names == local.class_names
    remote.restore(local.checkpoint())


def test_a_long_listing_is_paged(s3, s3_proxy, folder):
    root = s3.upload(folder, {f"{i:04}.jpg": b"" for i in range(1030)})
    failures = iter([None, Answer(503)])
    s3_proxy.tamper = lambda *_: next(failures, None)
    pipe = reading(file_root=root, shard_id=29, num_shards=100, max_requests=2)
    found = [origin for outputs in pipe for origin in outputs[0].origins()]
    assert found == [f"{root}/{i:04}.jpg" for i in range(29, 1030, 100)]
    assert ["continuation" in r.target for r in s3_proxy.requests[:3]] == [False, True, True]


def test_the_other_readers(s3, folder):
    annotations = {
        "images": [{"id": 1, "file_name": "images/1.jpg"}],
        "annotations": [{"image_id": 1, "bbox": [1, 2, 3, 4], "category_id": 1}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    objects = {"a/1.npy": npy(np.arange(3)), "images/1.jpg": b"photo", "list": b"images/1.jpg 3"}
    root = s3.upload(folder, objects | {"coco.json": json.dumps(annotations).encode()})
    assert read_all(fn.readers.numpy, file_root=root) == [np.arange(3).tobytes()]
    assert read_all(file_list=f"{root}/list") == [b"photo"]
    outputs = reading(fn.readers.coco, annotations_file=f"{root}/coco.json").run()
    assert (bytes_in(outputs), outputs[1].as_array().tolist()) == ([b"photo"], [[[1, 2, 3, 4]]])


def test_what_is_missing_is_named(s3, folder):
    skipping = {"on_error": "skip"}
    with pytest.raises(fl.NotFoundError, match=rf"s3://{folder}/a\.jpg.*404 NoSuchKey"):
        read_all(files=[f"s3://{folder}/a.jpg"])
    with pytest.raises(fl.NotFoundError, match=f"cannot list the folder 's3://{folder}'"):
        read_all(file_root=f"s3://{folder}")
    with pytest.raises(fl.NotFoundError, match="NoSuchBucket"):
        reading(files=["s3://no-bucket/a.jpg"] * 9, options=skipping).run()


def test_faults_are_retried_and_a_replaced_object_is_fetched_anew(s3, s3_proxy, folder, tmp_path):
    objects = noise(1, 50_000)
    args = {"files": [s3.upload(folder, objects) + "/0000.jpg"], "disk_cache": tmp_path}
    cuts = iter([10_000, -1, 10_000])
    s3_proxy.tamper = lambda _, answer: setattr(answer, "cut", next(cuts, None))
    assert read_all(**args, max_requests=1) == [*objects.values()]
    assert "bytes=20000-" in [request.headers.get("range") for request in s3_proxy.requests]
    s3.upload(folder, {"0000.jpg": bytes(50_000)})
    assert read_all(**args) == [bytes(50_000)]


def test_dots_in_a_key_are_letters_like_any_other(s3, web):
    web.objects = {"bucket/a/../b": b"right", "bucket/b": b"wrong"}
    assert read_all(files=["s3://bucket/a/../b"], endpoint_url=web.url) == [b"right"]


# ---- Credentials ----


def test_a_refusal_names_the_path_and_the_source_and_skips_nothing(s3, folder, monkeypatch):
    files = [s3.upload(folder, {"a": b"a"}) + "/a"] * 9
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    pipe = reading(files=files, options={"on_error": "skip"})
    text = f"403 SignatureDoesNotMatch for '{files[0]}'; the credentials are from the variables AWS"
    with pytest.raises(fl.FileError, match=text) as failure:
        pipe.run()
    assert "wrong-secret" not in str(failure.value) and KEY_ID not in str(failure.value)


def test_anonymous_access_is_asked_for(s3, folder, no_keys):
    root = s3.upload("public/open", {"a.jpg": b""})
    with pytest.raises(fl.FileError, match=r"found no AWS credentials.*anonymous=true"):
        read_all(file_root=root)
    assert read_all(file_root=root, anonymous=True) == [b""]
    with pytest.raises(fl.FileError, match=r"403.*no credentials were sent"):
        read_all(file_root=f"s3://{folder}", anonymous=True)


def test_named_files_need_no_right_to_list(s3, monkeypatch):
    root = s3.upload("private/shared", {"a.jpg": b"a", "list": b"name label\na.jpg 1"})
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", GUEST_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", GUEST_SECRET)
    assert read_all(file_root=root, files=["a.jpg"]) == read_all(file_list=root + "/list") == [b"a"]


def test_profiles(s3, folder, tmp_path, monkeypatch):
    files = [s3.upload(folder, {"a": b"a"}) + "/a"]
    keys = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": SECRET}
    (tmp_path / "keys.py").write_text(f"print({json.dumps(keys)!r})")
    (tmp_path / "credentials").write_text(
        f"[owner]\naws_access_key_id={KEY_ID}\naws_secret_access_key={SECRET}\n"
        f"[guest]\naws_access_key_id={GUEST_ID}\naws_secret_access_key={GUEST_SECRET}\n"
    )
    (tmp_path / "config").write_text(
        f"[profile owner]\nendpoint_url={s3.url}\n"
        f"[profile program]\ncredential_process={sys.executable} {tmp_path}/keys.py\n"
    )
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    with pytest.raises(fl.FileError, match="credentials are from the AWS profile 'guest'"):
        read_all(files=files, profile="guest")
    with pytest.raises(fl.InvalidArgumentError, match="there is no AWS profile 'nobody'"):
        read_all(files=files, profile="nobody")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "")
    assert read_all(files=files, profile="program") == [b"a"]
    monkeypatch.setenv("AWS_PROFILE", "owner")
    assert read_all(files=files) == [b"a"]


def test_renewed_credentials_let_the_job_go_on(s3, folder, no_keys, tmp_path, monkeypatch):
    def write_keys(secret):
        text = f"[default]\naws_access_key_id={KEY_ID}\naws_secret_access_key={secret}\n"
        (tmp_path / "new").write_text(text)
        (tmp_path / "new").replace(tmp_path / "credentials")  # A lane may be reading it.

    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    write_keys("old")
    pipe = reading(file_root=s3.upload(folder, objects := noise(8)), files=[*objects])
    with pytest.raises(fl.FileError, match="profile 'default'"):
        pipe.run()
    write_keys(SECRET)
    loop, found = iter(pipe), []
    for _ in range(3):  # A request that set out with the old key may still fail.
        with contextlib.suppress(fl.FileError):
            for outputs in loop:
                found += bytes_in(outputs)
            break
    assert found == [*objects.values()]


def test_presigned_urls(s3, folder, no_keys):
    s3.upload(folder, objects := noise(2))
    urls = [s3.url + s3.presigned(f"{folder}/{name}") for name in objects]
    outputs = reading(files=urls).run()
    assert bytes_in(outputs) == [*objects.values()]
    assert outputs[0].origins() == [f"{s3.url}/{folder}/{name}?***" for name in objects]


def test_the_bucket_s_region_is_learnt_and_no_redirect_takes_the_keys_along(s3, web, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "session")
    web.objects = {"bucket/a": b"a"}
    args = {"files": ["s3://bucket/a"], "endpoint_url": web.url, "region": "eu-north-1"}
    with WebServer(web.objects) as other:
        moved = {"Location": f"{other.url}/bucket/a", "x-amz-bucket-region": "eu-west-3"}
        web.tamper = lambda request, _: (
            None if "/eu-west-3/s3/" in request.headers["authorization"] else Answer(301, moved)
        )
        assert read_all(**args) == [b"a"]
        first = web.requests[0].headers
        assert "/eu-north-1/s3/" in first["authorization"]
        assert first["x-amz-security-token"] == "session"
        web.tamper = lambda *_: Answer(307, {"Location": moved["Location"]})
        with pytest.raises(fl.FileError, match="307"):
            read_all(**args)
    assert other.requests == []


# ---- The process ----


@pytest.mark.parametrize("order", ["ours theirs ours", "theirs ours", "ours"])
def test_exit_and_fork_beside_pyarrow(s3, folder, order):
    if "theirs" in order:
        pytest.importorskip("pyarrow")
    run_beside_pyarrow(s3.upload(folder, noise(20)), order)
