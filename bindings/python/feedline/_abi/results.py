"""Keeps what a native call returns from a Ctrl-C that comes during the call."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any


class Results(defaultdict[int, Any]):
    """By the number of the call. Python raises Ctrl-C before an assignment could store a result."""

    __slots__ = ()

    def add(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.default_factory = partial(function, *arguments)
        _ = self[len(self)]  # Calls and stores with no bytecode in between.
