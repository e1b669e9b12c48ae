"""The package in its process: the GIL, signals, fork and exit."""

import itertools
import threading

import pytest

from pipelines import echo, in_child, photo_folder, values

WAITER = """
with fl.Pipeline(1, 1, input_queue_depth=1) as pipe:
    pipe.set_outputs(fn.external_source(name="x", blocking=True))
"""


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("main_feeds", [False, True])
def test_one_thread_feeds_while_another_runs(debug, main_feeds):
    pipe, seen = echo(blocking=True, input_queue_depth=1, debug=debug), []
    pipe.run(x=[-1])

    def feed():
        for i in range(30):
            pipe.feed_input("x", [i])
        pipe.end_input("x")

    tasks = [feed, lambda: seen.extend(values(pipe))]
    thread = threading.Thread(target=tasks[main_feeds])
    thread.start()
    tasks[not main_feeds]()
    thread.join()
    assert seen == [[i] for i in range(30)]


@pytest.mark.parametrize("debug", [False, True])
def test_threads_share_a_source(debug):
    pipe, seen = echo(([i] for i in itertools.count()), debug=debug), []

    def run():
        seen.extend(values(pipe.run() for _ in range(25)))

    threads = [threading.Thread(target=run) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == [[i] for i in range(100)]


def test_ctrl_c_breaks_a_wait_and_nothing_else():
    code = """
def interrupted(call):
    once_feedline_waits(lambda: os.kill(os.getpid(), signal.SIGINT))
    try:
        call()
    except KeyboardInterrupt:
        print("interrupted")

signal.signal(signal.SIGINT, signal.default_int_handler)
pipe.build()
interrupted(pipe.run)
pipe.feed_input("x", [1])
interrupted(lambda: pipe.feed_input("x", [2]))
print(pipe.run()[0].at(0), pipe.run(x=[3])[0].at(0))
"""
    assert in_child(WAITER + code) == ["interrupted", "interrupted", "1", "3"]


def test_after_fork_old_objects_fail_and_new_ones_work():
    code = """
batch = fn.cast(np.int32([5]), dtype="uint8")
with fl.Pipeline(1, 1) as sourced:
    sourced.set_outputs(fn.external_source(lambda: inside.set() or go.wait() and [1]))
inside, go = threading.Event(), threading.Event()
threading.Thread(target=sourced.run).start()
inside.wait()
pipe.build()
if os.fork() == 0:
    for use in pipe.run, sourced.run, batch.as_array, lambda: pipe.feed_input("x", [1]):
        try:
            use()
        except fl.ClosedError as error:
            print("fork" in str(error))
    del pipe, batch
    print(fn.cast(np.int32([6]), dtype="uint8").at(0))
    sys.exit()
print(os.wait()[1], pipe.run(x=batch)[0].at(0))
go.set()
"""
    assert in_child(WAITER + code) == ["True"] * 4 + ["6", "0", "5"]


def test_exit_with_everything_running(tmp_path, device):
    photo_folder(tmp_path)
    code = """
import warnings
warnings.filterwarnings("ignore", ".*decoded on the CPU")
with fl.Pipeline(4, 2) as reading:
    data, _ = fn.readers.file(file_root=sys.argv[1])
    reading.set_outputs(fn.decoders.image(data, device=sys.argv[2]))
kept = reading.run()[0][0].__dlpack__()

def forever(call):
    while True:
        call()

def lend():
    fn.cast(np.zeros((2, 64)), dtype="uint8", device=sys.argv[2])

for call in reading.run, pipe.run, lend, lend:
    threading.Thread(target=forever, args=[call], daemon=True).start()
time.sleep(0.2)
print("done")
"""
    assert in_child(WAITER + code, tmp_path, device) == ["done"]


def test_importing_loads_nothing_heavy():
    code = """
pipe.run(x=[1])
print(*{"torch", "cupy", "jax", "PIL"} & sys.modules.keys())
print("libcuda" in open("/proc/self/maps").read(), fl._native.__file__.endswith(".abi3.so"))
"""
    assert in_child(WAITER + code) == ["False", "True"]


@pytest.mark.parametrize("stuck", ["list.txt", "photo.jpg"])
@pytest.mark.parametrize("mode", ["graph", "debug", "eager"])
def test_ctrl_c_breaks_a_wait_for_storage(tmp_path, stuck, mode):
    (tmp_path / "list.txt").write_text("photo.jpg 7\n")
    (tmp_path / "photo.jpg").write_bytes(b"x")
    code = """
import fcntl

def read(**args):
    return fn.readers.file(file_list=sys.argv[1], **args)

pipe = fl.pipeline_def(read, batch_size=1, debug=sys.argv[3] == "debug")()
step = (lambda: read(batch_size=1)) if sys.argv[3] == "eager" else pipe.run
signal.signal(signal.SIGINT, signal.default_int_handler)
# While this lease is held, opening the file waits, and Linux sends SIGIO.
asked = threading.Event()
signal.signal(signal.SIGIO, lambda *_: asked.set())
lease = os.open(sys.argv[2], os.O_RDWR)
try:
    fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)
except OSError:
    print("unsupported")
    sys.exit()

def interrupt():
    asked.wait()
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=interrupt, daemon=True).start()
try:
    step()
except KeyboardInterrupt:
    print("interrupted", fcntl.fcntl(lease, fcntl.F_GETLEASE) != fcntl.F_UNLCK)
os.close(lease)
print(step()[1].at(0).item())
"""
    printed = in_child(code, tmp_path / "list.txt", tmp_path / stuck, mode)
    if printed == ["unsupported"]:
        pytest.skip("this file system has no leases")
    assert printed == ["interrupted", "True", "7"]


def test_a_signal_handler_may_use_the_pipeline_that_is_waited_for():
    code = """
def at_signal(handler, call):
    signal.signal(signal.SIGALRM, lambda *_: handler())
    once_feedline_waits(lambda: os.kill(os.getpid(), signal.SIGALRM))
    try:
        print(call()[0].at(0))
    except Exception as error:
        print(type(error).__name__)

pipe.build()
at_signal(lambda: pipe.feed_input("x", [len(pipe.checkpoint()) > 0]), pipe.run)
at_signal(lambda: 1 / 0, pipe.run)
if os.fork() == 0:
    with fl.Pipeline(1, 1) as pipe:
        pipe.set_outputs(fn.external_source(name="x", blocking=True))
    pipe.build()
    at_signal(pipe.cancel, pipe.run)
    sys.exit()
os.wait()
at_signal(pipe.close, pipe.run)
"""
    code = "sys.stdout.reconfigure(line_buffering=True)\n" + WAITER + code
    assert in_child(code) == ["True", "ZeroDivisionError", "CancelledError", "ClosedError"]
