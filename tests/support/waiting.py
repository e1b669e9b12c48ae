"""Waits for what other threads and processes do, however long a busy machine holds them up."""

import sys
import threading
import time


def wait_until(condition, describe=lambda: "the condition never held"):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.01)


def once_feedline_waits(action):
    """Starts a thread that acts once the calling thread stands still in a call of the package."""
    caller = threading.get_ident()

    def place():
        frame = sys._current_frames()[caller]
        return frame.f_globals["__name__"], frame.f_code, frame.f_lasti

    def stands_still():
        before = place()
        time.sleep(0.02)
        return before[0].startswith("feedline.") and place() == before

    def watch():
        wait_until(stands_still)
        action()

    thread = threading.Thread(target=watch)
    thread.start()
    return thread
