"""Notices that the program has changed a source, which the workers' copies do not follow."""

import dis
import inspect
from contextlib import suppress
from typing import Any

import numpy as np

_GLANCE = 32  # The items of a list or an array that are looked at. A shuffle changes them.


def _variables_of(origin: Any) -> dict[str, Any]:
    """A function's closure and the globals that it reads, or an object's attributes."""
    if not inspect.isfunction(origin):
        owner = origin.__self__ if inspect.ismethod(origin) else origin
        return dict(getattr(owner, "__dict__", {}))
    read = (i.argval for i in dis.get_instructions(origin) if i.opname == "LOAD_GLOBAL")
    variables = {name: origin.__globals__.get(name) for name in read}
    for name, cell in zip(origin.__code__.co_freevars, origin.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is empty.
            variables[name] = cell.cell_contents
    return variables


def _glance_at(value: Any, looks_inside: bool = True) -> object:
    if type(value) in (int, float, bool, str):
        return repr(value)
    if looks_inside and type(value) is list:
        return len(value), [_glance_at(item, False) for item in value[:_GLANCE]]
    if looks_inside and type(value) is np.ndarray and value.base is None:  # Not shared memory.
        return value.shape, value.flat[:_GLANCE].tobytes()
    return id(value)


class ChangeWatch:
    """It takes only a glance, so it misses a change deep inside the source."""

    def __init__(self, origin: Any) -> None:
        self._origin = origin
        self._glances = {name: _glance_at(x) for name, x in _variables_of(origin).items()}

    def changed_variable(self) -> str | None:
        now = _variables_of(self._origin)
        names = (name for name, was in self._glances.items() if _glance_at(now.get(name)) != was)
        return next(names, None)
