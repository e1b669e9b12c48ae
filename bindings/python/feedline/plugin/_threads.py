"""Lets several threads share one iterator."""

import os
import threading
from typing import Self


class Threads:
    """The threads that share an iterator.

    They take turns, and each one's `for` statement ends with the loop in which it began.
    """

    def __init__(self) -> None:
        self._process, self._lock = os.getpid(), threading.RLock()
        self._loop = 0
        self._own = threading.local()  # The `loop` of a thread that is in a `for` statement.

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()

    def turn(self) -> threading.RLock:
        if self._process != os.getpid():  # The holder of the lock may not have come through a fork.
            self._process, self._lock = os.getpid(), threading.RLock()
        return self._lock

    def join_loop(self) -> None:
        self._own.loop = self._loop

    def leave_loop(self) -> None:
        self._own.loop = None

    def end_loop(self) -> None:
        """The next loop begins, perhaps before other threads have seen the end of this one."""
        self._loop += 1

    def is_left_behind(self) -> bool:
        """Whether another thread has ended this one's loop."""
        return getattr(self._own, "loop", None) not in (None, self._loop)
