"""DALI's mark for the functions that spawned workers cannot import."""

from collections.abc import Callable
from typing import Any, TypeVar

__all__ = ["pickle_by_value"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def pickle_by_value(fun: _Function) -> _Function:
    """Returns the function as it is, since cloudpickle sends such functions by value anyway."""
    return fun
