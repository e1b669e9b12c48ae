"""Raises the library's warnings as Python's, at the line of the program that led to them."""

import os
import sys
import threading
import warnings

from feedline import _native
from feedline._abi.messages import naming_functions

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Warning(UserWarning):
    """Something was passed over, assumed, ignored or moved to a slower path."""

    __module__ = "feedline"


def warn(message: str) -> None:
    """It raises if the program has turned warnings into errors."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    if frame.f_globals is vars(threading):  # Our own thread, so no line of the program led to it.
        registry = globals().setdefault("__warningregistry__", {})
        warnings.warn_explicit(message, Warning, "<feedline>", 0, "feedline", registry)
    else:
        warnings.warn(message, Warning, stacklevel=level)


def warn_of_process() -> None:
    """Gives the warnings that belong to no pipeline, such as those of eager calls."""
    while (message := _native.fdl_next_warning()) is not None:
        warn(message)


class PipelineWarnings:
    """Gives each of a pipeline's warnings once, whichever threads ask."""

    def __init__(self, pipeline: object) -> None:
        self._pipeline = pipeline
        self._given = 0
        self.ignored: tuple[str, ...] = ()  # How those begin that are not given.
        self._lock = threading.Lock()

    def give_new(self) -> None:
        """Gives the new warnings. If one is raised as an error, the rest wait for the next call."""
        while (message := _native.warning_of(self._pipeline, number := self._given)) is not None:
            with self._lock:
                if self._given != number:
                    continue
                self._given += 1
            if not message.startswith(self.ignored):
                warn(naming_functions(message))
