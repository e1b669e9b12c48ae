"""Each file that the package writes is the old one or the new one, whole."""

import errno
import json
import os
import signal
import stat
import subprocess
import sys

import numpy as np
import pytest

import feedline as fl
from pipelines import echo, in_child

WRITERS = {
    "checkpoint": lambda path: echo().checkpoint(path),
    "serialize": lambda path: echo().serialize(filename=path),
    "dot": lambda path: echo().save_graph_to_dot_file(path),
    "save": lambda path: fl.as_batch(np.zeros((1, 4, 4, 3), np.uint8)).save(path),
}

# A limit on the size of files fails a write midway, as a full disk does.
LIMITED = """
import resource, signal, sys
from test_files import WRITERS
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[3]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
try:
    WRITERS[sys.argv[1]](sys.argv[2])
except OSError as error:
    print(error.errno, error.filename)
"""


def write_past_limit(writer, path, on_signal):
    folders = os.pathsep.join(filter(None, sys.path))
    command = [sys.executable, "-B", "-c", LIMITED, writer, path, on_signal]
    environment = os.environ | {"PYTHONPATH": folders}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, writer):
    (path := tmp_path / "file").write_text("old")
    result = write_past_limit(writer, path, "SIG_IGN")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])
    assert result.stdout.split() == [str(errno.EFBIG), str(path)]


def test_a_kill_in_mid_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "file").write_text("old")
    assert write_past_limit("checkpoint", path, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert path.read_text() == "old"


def test_links_and_permissions_stay(tmp_path):
    target, link = tmp_path / "deep" / ("x" * 255), tmp_path / "link"
    target.parent.mkdir()
    link.symlink_to(target.relative_to(tmp_path))
    (plain := tmp_path / "plain").touch()
    assert echo().checkpoint(link) == target.read_text()
    assert target.stat().st_mode == plain.stat().st_mode
    target.chmod(0o640)
    assert echo(seed=3).checkpoint(link) == target.read_text()
    assert (link.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, 0o640)


def test_what_is_no_regular_file_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reading:
        assert echo().checkpoint(pipe) == reading.read()
    with open(tmp_path / "log", "w+") as log:  # As /dev/stdout is under `> log`.
        assert echo().checkpoint(f"/dev/fd/{log.fileno()}") == log.read()
    code = """
with fl.Pipeline(1) as pipe:
    pipe.set_outputs(fn.random.coin_flip())
pipe.checkpoint("/dev/stdout")
"""
    assert json.loads("".join(in_child(code)))["epoch"] == 0


def test_a_file_that_cannot_be_replaced_is_overwritten_with_a_warning(tmp_path, monkeypatch):
    def as_for_a_mounted_file(*_):
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

    monkeypatch.setattr(os, "replace", as_for_a_mounted_file)
    for old in "", "long" * 1000:
        (path := tmp_path / "file").write_text(old)
        with pytest.warns(fl.Warning, match="written in place"):
            assert echo().checkpoint(path) == path.read_text()
    assert list(tmp_path.iterdir()) == [path]


def test_an_error_names_the_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="no/saved"):
        echo().checkpoint(tmp_path / "no/saved")
    with pytest.raises(IsADirectoryError):
        echo().checkpoint(tmp_path)
