"""Workers that die, waits that are broken off, and what is left when a pipeline or program ends."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import feedline as fl
from pipelines import echo, in_child, values
from waiting import wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def shared_memory(pid="self"):
    """The descriptors and mappings that a process has of workers' memory."""
    found = Path(f"/proc/{pid}/maps").read_text().splitlines()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            found.append(os.readlink(link))
    return [line for line in found if "memfd:feedline" in line]


@pytest.mark.parametrize(
    ("die", "cause"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "killed by SIGKILL"),
        (lambda: os.kill(os.getpid(), signal.SIGTERM), "killed by signal 15"),
        (lambda: os._exit(3), "exited with status 3"),
        (lambda: sys.exit(), "exited with status 1"),
    ],
)
def test_a_dead_worker_gives_an_error_and_the_checkpoint_holds(die, cause):
    def source(info, may_die=True):
        return die() if may_die and info.idx_in_dataset == 49 else info.idx_in_dataset

    args = {"batch": False, "length": 60, "parallel": True, "py_num_workers": 2}
    pipe, steps = echo(source, **args), []
    for _ in range(2):
        with pytest.raises(fl.Error, match=f"worker process .* 'x' .*{cause}"):
            while True:
                steps.append(pipe.run())
    steps += echo(lambda info: source(info, False), checkpoint=pipe.checkpoint(), **args)
    assert values(steps) == [list(range(i, i + 4)) for i in range(0, 60, 4)]


@pytest.mark.parametrize("end", ["close", "cancel", "drop"])
def test_nothing_outlives_the_pipeline(end):
    before = set(shared_memory())
    with fl.Pipeline(batch_size=1, num_threads=1) as pipe:
        node = fl.fn.external_source(lambda _: [[os.getpid()]], parallel=True)
        pipe.set_outputs(node)
    outputs = pipe.run()
    worker = outputs[0].at(0).item()
    assert is_running(worker)
    assert set(shared_memory()) - before
    if end == "drop":
        del pipe
    else:
        getattr(pipe, end)()
    assert not Path(f"/proc/{worker}").exists()
    assert end == "cancel" or not set(shared_memory()) - before


def test_closing_frees_the_memory_of_steps_that_were_never_fed():
    before = set(shared_memory())
    pipe = echo([[1], [2], [3]], parallel=True, input_queue_depth=1)
    pipe.run()
    pipe.run()
    with pytest.raises(ZeroDivisionError) as kept:  # Its traceback refers to the step's tasks.
        (failing := echo(lambda _: 1 / 0, parallel=True)).run()
    pipe.close()
    failing.close()
    assert kept.value.__traceback__ is not None
    assert not set(shared_memory()) - before


def test_a_later_worker_holds_nothing_of_an_earlier_pipeline():
    first, second = (echo(lambda _: [[os.getpid()]], parallel=True) for _ in range(2))
    first.run()
    assert len(shared_memory(second.run()[0].at(0).item())) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_busy_workers_and_their_children_die_with_a_killed_program(method):
    if method == "spawn":
        pytest.importorskip("cloudpickle")
    code = f"""if True:
        import ctypes, os, subprocess, feedline as fl
        def source(step):
            child = subprocess.Popen(["sleep", "100"])
            os.write(1, b"%d %d " % (os.getpid(), child.pid) + bytes([10]))
            ctypes.PyDLL(None).sleep(100)  # It keeps the GIL.
        make = fl.pipeline_def(lambda: fl.fn.external_source(source, parallel=True))
        make(batch_size=1, py_num_workers=2, py_start_method="{method}").run()
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as program:
        pids = [int(word) for _ in range(2) for word in program.stdout.readline().split()]
        assert sum(map(is_running, pids)) == 4
        program.kill()
    wait_until(lambda: not any(map(is_running, pids)))


def test_workers_outlive_the_thread_that_started_them():
    pipe = echo(lambda step: [step], parallel=True)
    thread = threading.Thread(target=pipe.build)
    thread.start()
    thread.join()
    assert values(pipe.run() for _ in range(20)) == [[i] for i in range(20)]


def test_a_timeout_loses_no_step():
    gate = multiprocessing.Event()
    pipe = echo(lambda step: [step] if step == 0 or gate.wait(60) else None, parallel=True)
    for timeout in 0, 0.1:
        with pytest.raises(fl.TimedOutError):
            pipe.run(timeout=timeout)
    gate.set()
    assert values(pipe.run(timeout=60) for _ in range(3)) == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("end", "kind"), [("cancel", fl.CancelledError), ("close", fl.ClosedError)]
)
def test_another_thread_ends_a_wait(end, kind):
    pipe = echo(lambda _: time.sleep(100), parallel=True)
    pipe.build()
    timer = threading.Timer(0.1, getattr(pipe, end))
    timer.start()
    with pytest.raises(kind):
        pipe.run()
    timer.join()


PROGRAM = """
    def make(source, **args):
        define = lambda: fn.external_source(source, batch=False, parallel=True)
        return fl.pipeline_def(define)(batch_size=2, num_threads=1, **args)
    numbers = lambda info: info.idx_in_epoch
    take = lambda pipe: pipe.run()[0].as_array().tolist()
"""


def test_ctrl_c_breaks_the_wait_and_spares_the_workers():
    code = """
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gate, parent = os.pipe(), os.getpid()
    def source():
        os.killpg(parent, signal.SIGINT)
        os.kill(os.getpid(), signal.SIGINT)
        os.read(gate[0], 1)
        yield from range(100)
    pipe = make(source)
    try:
        pipe.run()
    except KeyboardInterrupt:
        os.write(gate[1], b"x")
        print(*take(pipe), *take(pipe))
    """
    assert in_child(PROGRAM + code) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("source", ["numbers", "range(10**6)"])
def test_ctrl_c_at_any_line_of_the_workers_code_loses_nothing(source):
    code = f"""
    pipe, found = make({source}, py_num_workers=2), []
    pipe.build()
    def trace(frame, event, _):
        global left
        if not any(part in frame.f_code.co_filename for part in ("workers/crew", "/parallel.py")):
            return None
        left -= event == "line"
        if left == 0:
            raise KeyboardInterrupt
        return trace
    for count in range(1, 400):
        left = count
        sys.settrace(trace)
        try:
            outputs = pipe.run()
        except KeyboardInterrupt:
            outputs = pipe.run()
        sys.settrace(None)
        found += outputs[0].as_array().tolist()
    print(found == list(range(798)))
    """
    assert in_child(PROGRAM + code) == ["True"]


def test_a_forked_child_leaves_the_workers_alone_and_may_have_its_own():
    code = """
    pipe = make(numbers, py_num_workers=2)
    take(pipe)
    if os.fork() == 0:
        try:
            pipe.run()
        except fl.ClosedError:
            pipe.close()
            print(*take(make(numbers)))
        sys.exit()
    os.wait()
    print(*[take(pipe) for _ in range(20)][-1])
    """
    assert in_child(PROGRAM + code) == ["0", "1", "40", "41"]


def test_a_program_may_be_a_daemon_ignore_its_children_and_exit_at_any_time():
    code = """
    import multiprocessing
    def work():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print(*take(make(numbers)))
        try:
            make(lambda _: os._exit(0)).run()
        except fl.Error as error:
            print("has ended" in str(error))
    daemon = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    daemon.start()
    daemon.join()
    busy = make(lambda _: time.sleep(1000))
    busy.build()
    """
    assert in_child(PROGRAM + code) == ["0", "1", "True"]


def test_a_crash_and_a_limit_on_memory_files_are_reported():
    code = """
    import ctypes, resource, warnings
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        make(lambda _: ctypes.string_at(0)).run()
    except fl.Error as error:
        print("signal 11" in str(error))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 26, 1 << 26))
    with warnings.catch_warnings(record=True) as seen:
        print(*take(make(numbers)), "refuses to start workers" in str(seen[-1].message))
    """
    assert in_child(PROGRAM + code) == ["True", "0", "1", "True"]


def test_a_dead_worker_is_not_blamed_on_the_first_of_its_sources():
    @fl.pipeline_def(batch_size=1)
    def pipeline():
        sound = fl.fn.external_source(lambda step: [step], parallel=True, name="sound")
        return sound, fl.fn.external_source(lambda _: os._exit(3), parallel=True, name="fatal")

    with pytest.raises(fl.Error, match="source 'sound' or 'fatal' has exited with status 3"):
        pipeline().run()
