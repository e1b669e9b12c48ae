"""Makes one value of those that two branches have left in a variable, an attribute or an item."""

import copy
import dataclasses
from collections.abc import Mapping
from types import CellType, SimpleNamespace
from typing import Any

import numpy as np

from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._arrays.exports import host_array_of
from feedline._define.conditionals.changes import Change, Part, State, set_state, state_of
from feedline._values.branches import scope_of
from feedline._values.call import call, constant
from feedline._values.operand import Operand
from feedline._values.targets import Operator


class Unmergeable(Exception):
    """The branches have left values that cannot be merged.

    Its message goes after the name of what has been set.
    """


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(not isinstance(item, Operand) and _is_numeric(item) for item in value)
    is_array = hasattr(type(value), "__array__") or hasattr(type(value), "__dlpack__")
    return is_array or isinstance(value, Operand | int | float)


def _are_equal(a: Any, b: Any) -> bool:
    if type(a) is not type(b) or isinstance(a, Operand | list | tuple | Mapping):
        return False
    if isinstance(a, np.ndarray):
        return bool(a.dtype == b.dtype and np.array_equal(a, b))
    return not _is_record(a) and (a == b) is True


def _is_record(value: Any) -> bool:
    is_instance = dataclasses.is_dataclass(value) and not isinstance(value, type)
    return (is_instance and not _is_numeric(value)) or isinstance(value, SimpleNamespace)


def _describe(value: Any) -> str:
    if isinstance(value, Operand):
        return "data"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of length {len(value)}"
    return repr(value) if value is None or isinstance(value, str) else f"a {type(value).__name__}"


def _name_of(part: Part, owner: object) -> str:
    whole = f"a {type(owner).__name__}"
    return whole if part.kind == "contents" else f"the {part.kind} {part.key!r} of {whole}"


class Joiner:
    def __init__(self, condition: Any, if_true: dict[int, Change], if_false: dict[int, Change]):
        self._condition = condition
        self._sides = (if_true, if_false)
        self._pending = if_true | if_false
        self.unset: dict[str, str] = {}  # The variables that could not be merged, and why.

    def settle_all(self) -> None:
        """Merges all changes. A variable that cannot be merged is unset: it may not be needed."""
        for change in list(self._pending.values()):
            self._settle(change.thing)

    def _settle(self, thing: object) -> None:
        if (change := self._pending.pop(id(thing), None)) is None:
            return
        a, b = (x[id(thing)].after if id(thing) in x else change.before for x in self._sides)
        if not isinstance(thing, CellType):
            return set_state(thing, self._states(a, b, thing))
        try:
            if a.keys() != b.keys():
                raise Unmergeable("is set in only one branch")
            set_state(thing, {part: self.values(a[part], b[part]) for part in a})
        except Unmergeable as problem:
            if problem.args[1:]:
                raise
            set_state(thing, {})
            self.unset[change.name] = str(problem)

    def _states(self, a: State, b: State, owner: object) -> State:
        merged = {}
        for part in a | b:
            try:
                if part not in a or part not in b:
                    raise Unmergeable("is set in only one branch")
                if part.kind == "contents" and a[part] != b[part]:
                    raise Unmergeable("is changed in place by a branch")
                merged[part] = self.values(a[part], b[part])
            except Unmergeable as problem:
                raise Unmergeable(problem.args[0], _name_of(part, owner)) from None
        return merged

    def values(self, a: Any, b: Any) -> Any:
        if a is b or _are_equal(a, b):
            return a
        self._settle(a)
        self._settle(b)
        if isinstance(a, list | tuple) and isinstance(b, list | tuple):
            if len(a) == len(b):
                items = [self.values(x, y) for x, y in zip(a, b, strict=True)]
                plain = list if isinstance(a, list) else tuple
                return getattr(type(a), "_make", plain)(items)
        elif isinstance(a, dict) and isinstance(b, dict):
            if a.keys() != b.keys():
                raise Unmergeable(f"has the keys {list(a)} and {list(b)} in the two branches")
            merged = copy.copy(a)
            merged.update({key: self.values(a[key], b[key]) for key in a})
            return merged
        elif _is_record(a) and type(a) is type(b):
            x, y, merged = state_of(a), state_of(b), copy.copy(a)
            if x.keys() == y.keys():
                set_state(merged, {part: self.values(x[part], y[part]) for part in x})
                return merged
        elif _is_numeric(a) and _is_numeric(b):
            return self._merge(a, b)
        raise Unmergeable(f"is {_describe(a)} or {_describe(b)}, depending on the branch")

    def _merge(self, a: Any, b: Any) -> Any:
        if {type(a), type(b)} == {int, float}:
            a, b = float(a), float(b)
        is_eager = scope_of((self._condition,)) is None
        size = {"batch_size": len(self._condition)} if is_eager else {}
        try:
            sides = tuple(
                x if isinstance(x, Operand) else constant(host_array_of(x), **size) for x in (a, b)
            )
            return call(Operator("merge"), sides, {"condition": self._condition})
        except (WrongTypeError, InvalidArgumentError) as error:
            # A graph does not run a merge that nothing needs, so no other mode may fail on one.
            reason = str(error).partition("\n")[0]
            raise Unmergeable(f"cannot be merged ({reason})") from None
