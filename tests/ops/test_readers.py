"""What the three readers share: epochs, shards, lost files and fingerprints."""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import capi
from feedline._abi.structs import props_of
from reader_support import build_reader, npy, write_files
from references import refuses
from shards import write_shard

each_reader = pytest.mark.parametrize("op", ["readers.file", "readers.numpy", "readers.webdataset"])


def make_data_set(op, root, count):
    """The reader's arguments, and for each sample a file of its own. Sample i is the byte i."""
    root.mkdir()
    paths = [root / f"{i:03}.{'jpg' if op == 'readers.file' else 'npy'}" for i in range(count)]
    for i, path in enumerate(paths):
        if op == "readers.file":
            path.write_bytes(bytes([i]))
        elif op == "readers.numpy":
            np.save(path, np.array([i], "uint8"))
        else:
            write_shard(path, [(f"{i}.x", bytes([i]))])
    args = {"paths": paths, "ext": "x"} if op == "readers.webdataset" else {"file_root": root}
    return args, paths


def step(pipeline):
    return [int(sample[0]) for sample in pipeline.run()[0]]


def epoch(pipeline):
    batches = [step(pipeline)]
    while not pipeline.last_in_epoch:
        batches.append(step(pipeline))
    return batches


def samples(batches):
    return [sample for batch in batches for sample in batch]


@each_reader
@pytest.mark.parametrize(("last_batch", "sizes"), [("partial", [32] * 3 + [4]), ("drop", [32] * 3)])
def test_every_epoch_has_the_stated_length(tmp_path, op, last_batch, sizes):
    args, _ = make_data_set(op, tmp_path / "set", 100)
    pipeline = build_reader(
        op, {"batch_size": 32, "last_batch": last_batch}, random_shuffle=True, **args
    )
    props = props_of(pipeline.handle)
    assert (props.num_samples, props.num_steps) == (100, len(sizes))
    epochs = [epoch(pipeline) for _ in range(10)]
    for batches in epochs:
        assert [len(batch) for batch in batches] == sizes
        assert len(set(samples(batches))) == sum(sizes)
    assert len({tuple(samples(batches)) for batches in epochs}) == 10


@each_reader
def test_seeds_shards_and_weights(tmp_path, op):
    args, _ = make_data_set(op, tmp_path / "set", 12)

    def order(seed, **more):
        return samples(epoch(build_reader(op, {"seed": seed}, random_shuffle=True, **args, **more)))

    assert order(1) == order(1) != order(2)
    ranks = [order(rank, shard_id=rank, num_shards=8) for rank in range(8)]
    assert sorted(samples(ranks)) == list(range(12))
    assert set(order(0, weights=[0] * 10 + [1, 1])) == {10, 11}


@each_reader
@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_a_file_that_vanishes_in_mid_epoch_costs_one_call_or_one_sample(tmp_path, op, on_error):
    args, paths = make_data_set(op, tmp_path / "set", 24)
    pipeline = build_reader(op, {"prefetch_queue_depth": 1, "on_error": on_error}, **args)
    assert step(pipeline) == [0, 1, 2, 3]
    paths[17].unlink()
    assert samples(step(pipeline) for _ in range(3)) == list(range(4, 16))
    if on_error == "skip":
        assert step(pipeline) == [16, 18, 19]
        assert [origin.split(":")[0] for origin, _ in pipeline.skipped] == [str(paths[17])]
    else:
        with refuses(f"{paths[17].name}.*No such file") as refusal:
            step(pipeline)
        assert refusal.value.status == capi.NOT_FOUND
    assert step(pipeline) == [20, 21, 22, 23]


HOLD_A_LEASE = """
import fcntl, os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
fcntl.fcntl(os.open(sys.argv[1], os.O_RDWR), fcntl.F_SETLEASE, fcntl.F_WRLCK)
print("held", flush=True)
signal.sigtimedwait([signal.SIGIO], 60)
"""


@contextlib.contextmanager
def leased(path):
    """Another process holds a write lease, as a file server does, until someone opens the file."""
    command = [sys.executable, "-S", "-c", HOLD_A_LEASE, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this file system has no leases")
        yield


@each_reader
def test_a_write_lease_is_waited_out(tmp_path, op):
    args, paths = make_data_set(op, tmp_path / "set", 4)
    with leased(paths[2]):
        assert step(build_reader(op, {"on_error": "skip"}, **args)) == [0, 1, 2, 3]


def fingerprint(op="readers.file", **args):
    return json.loads(build_reader(op, **args).checkpoint())["data_set"]


def fnv(*items):
    """Numbers as 8 bytes; texts as their bytes, then their length."""
    value = 0xCBF29CE484222325
    for item in items:
        text, number = (item.encode(), len(item.encode())) if isinstance(item, str) else (b"", item)
        for byte in text + (number % 2**64).to_bytes(8, "little"):
            value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


NAMES = ["a/1.jpg", "a/é.jpg", "b/1.jpg"]


def make_named_sets(root):
    write_files(root, dict.fromkeys(NAMES, npy(np.array(0))))
    (root / "list.txt").write_text("a/1.jpg 0\n./a/é.jpg 0\nb\\1.jpg 1\n", "utf-8")
    return [write_shard(root / f"{c}/0.tar", [f"./{c}.x", "z.x"]) for c in "ab"]


def test_the_fingerprints_that_stored_checkpoints_hold(tmp_path):
    shards = make_named_sets(tmp_path)
    found = [
        fingerprint(file_root=tmp_path),
        fingerprint("readers.numpy", file_root=tmp_path, file_filter="*.jpg"),
        fingerprint("readers.webdataset", paths=shards, ext="x"),
    ]
    parts = [(3, *NAMES, 0, 0, 1), (3, *NAMES), (2, "a/0.tar", "b/0.tar", 2, "a", "z", 2, "b", "z")]
    assert [int(text, 16) for text in found] == [fnv(fnv(*part)) for part in parts]


def test_a_fingerprint_ignores_where_the_files_are_and_how_that_is_spelled(tmp_path, monkeypatch):
    make_named_sets(tmp_path / "here")
    expected = fingerprint(file_root=tmp_path / "here")
    moved = Path(shutil.move(tmp_path / "here", tmp_path / "there"))
    (tmp_path / "link").symlink_to(moved)
    monkeypatch.chdir(moved)
    for root in (moved, f"{moved}//", ".", "./", "../there", "../link/.", "a/.."):
        assert fingerprint(file_root=root) == expected
        assert fingerprint(file_list=f"{root}/list.txt") == expected
        assert fingerprint(file_root=root, files=NAMES, labels=[0, 0, 1]) == expected
        assert fingerprint(files=[f"{root}/{n}" for n in NAMES], labels=[0, 0, 1]) == expected
    assert fingerprint(file_list="list.txt") == expected


def test_a_fingerprint_tells_names_order_and_labels_apart(tmp_path):
    lists = [["a/1", "a/2"], ["b/1", "b/2"], ["a/2", "a/1"], ["a/1", "b/2"], ["a/1a", "/2"]]
    found = [fingerprint(file_root=tmp_path, files=files) for files in lists]
    found += [fingerprint(file_root=tmp_path, files=lists[0], labels=[1, 0])]
    found += [fingerprint(files=files) for files in (["/x/a1", "/x/a2"], ["/x/b1", "/x/b2"])]
    assert len(set(found)) == len(found)
