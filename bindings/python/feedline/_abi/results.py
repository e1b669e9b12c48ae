"""Keeps what a native call returns from a Ctrl-C that comes during the call."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any


class Results(defaultdict[int, Any]):
    """The results of calls, by their numbers.

    A result is stored before Python can raise Ctrl-C, which it does ahead of a plain assignment.
    """

    __slots__ = ()

    def add(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.default_factory = partial(function, *arguments)
        _ = self[len(self)]  # Calls and stores with no bytecode in between.
