"""Starts a worker process, ties its life to ours, and ends it.

multiprocessing does not serve here. It refuses to start children from its own daemons, runs the
program's main module again, and leaves its children behind when their parent is killed.
"""

import fcntl
import gc
import io
import os
import pickle
import signal
import stat
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn
from weakref import WeakSet

from feedline._run.workers.memory import SLOT_BYTES, read_at
from feedline._run.workers.messages import Channels, Setup
from feedline._run.workers.serving import flush_streams, serve

SETUP_POSITION = SLOT_BYTES // 2  # Where a spawned worker finds its Setup: in the first slot.
_SPAWNED = (
    "import sys; sys.path[:] = sys.argv[5:]; "
    f"from {__name__} import run_spawned; run_spawned(*map(int, sys.argv[1:5]))"
)

# A child of fork closes these. Otherwise it would keep a crew and its memory alive.
_private_files: WeakSet[io.FileIO] = WeakSet()


def private_file(descriptor: int, mode: str) -> io.FileIO:
    _private_files.add(file := io.FileIO(descriptor, mode))
    return file


def _close_private_files() -> None:
    for file in list(_private_files):
        file.close()


os.register_at_fork(after_in_child=_close_private_files)


def handled_signals() -> list[int]:
    return [int(s) for s in signal.valid_signals() if callable(signal.getsignal(s))]


# ---- In the worker ----


def _unshare_file_positions() -> None:
    """Forked processes that seek and read in one open file would get each other's bytes."""
    with suppress(OSError):
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            with suppress(OSError):
                flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
                is_regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
                if is_regular and flags & os.O_ACCMODE == os.O_RDONLY:
                    position = os.lseek(descriptor, 0, os.SEEK_CUR)
                    own = os.open(f"/proc/self/fd/{descriptor}", flags & ~os.O_NOFOLLOW)
                    os.lseek(own, position, os.SEEK_SET)
                    os.dup2(own, descriptor, os.get_inheritable(descriptor))
                    os.close(own)


def _work(channels: Channels, setup: Setup) -> None:
    # A scheduler may signal every process of a job. What the program handles is its own to act on.
    signal.set_wakeup_fd(-1)
    for number in setup.handled_signals:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    if os.isatty(0):  # Reading the terminal would stop this process, which is in the background.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    serve(channels, setup)


def _run_and_exit(function: Callable[[], None]) -> NoReturn:
    """It must not return into the frames, or run the exit handlers, that a fork has copied."""
    status = 1
    try:
        function()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        flush_streams()
        os._exit(status)


def run_spawned(memory: int, tasks: int, replies: int, size: int) -> None:
    setup: Setup = pickle.loads(read_at(memory, size, SETUP_POSITION))
    sys.argv[:] = setup.argv
    _run_and_exit(lambda: _work(Channels(memory, tasks, replies), setup))


def _run_forked(channels: Channels, setup: Setup) -> None:
    gc.freeze()  # The parent's garbage may hold GPU memory or temporary files.
    os.setpgid(0, 0)
    _unshare_file_positions()
    _work(channels, setup)


# ---- In the pipeline's process ----


def _fork(channels: Channels, setup: Setup) -> int:
    flush_streams()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, setup.handled_signals)
    try:
        if (pid := os.fork()) == 0:
            _run_and_exit(lambda: _run_forked(channels, setup))
        with suppress(ProcessLookupError, PermissionError):
            os.setpgid(pid, pid)  # The child does too, as either may come first.
        return pid
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _spawn(channels: Channels, lifeline: int, setup_size: int) -> int:
    given = (*channels, lifeline)
    received = [max(given) + 1 + i for i in range(len(given))]
    moves = [(os.POSIX_SPAWN_DUP2, *pair) for pair in zip(given, received, strict=True)]
    arguments = [sys.executable, "-c", _SPAWNED, *received[:3], setup_size, *sys.path]
    return os.posix_spawn(
        sys.executable,
        list(map(str, arguments)),
        os.environ,
        file_actions=moves,
        setpgroup=0,
        setsigmask=handled_signals(),
    )


class Process:
    """It leads a process group, so Ctrl-C does not reach it, and its children end with it."""

    def __init__(self, channels: Channels, setup: Setup | int) -> None:
        """It forks with a Setup, and spawns with the size of one that is in the shared memory."""
        watched, held = os.pipe()
        self._lifeline = private_file(held, "w")
        try:
            if isinstance(setup, Setup):
                self.pid = _fork(channels, setup)
            else:
                self.pid = _spawn(channels, watched, setup)
            # When our end closes, even by SIGKILL, the kernel kills the group. That needs no turn
            # of the worker's GIL, and unlike PR_SET_PDEATHSIG it outlasts the present thread.
            with suppress(ProcessLookupError):
                fcntl.fcntl(watched, fcntl.F_SETOWN, -self.pid)
            fcntl.fcntl(watched, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(watched, fcntl.F_SETFL, os.O_ASYNC)
        finally:
            os.close(watched)

    def cause_of_death(self) -> str | None:
        """It leaves the process to be reaped, so that no other can get its number before `kill`."""
        try:
            end = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:  # The program reaps all its children, or ignores SIGCHLD.
            return "has ended"
        if end is None:
            return None
        if end.si_code == os.CLD_EXITED:
            return f"has exited with status {end.si_status}"
        if end.si_status == signal.SIGKILL:
            return "was killed by SIGKILL, as when the system runs out of memory"
        return f"was killed by signal {end.si_status} ({signal.strsignal(end.si_status)})"

    def kill(self) -> None:
        with suppress(ChildProcessError, ProcessLookupError):
            os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # It is still ours.
            os.kill(self.pid, signal.SIGKILL)
            os.killpg(self.pid, signal.SIGKILL)
        self._lifeline.close()

    def reap(self) -> None:
        with suppress(ChildProcessError):
            os.waitpid(self.pid, 0)
