"""Notes which variables and objects a branch changes, so that the other branch starts afresh."""

import gc
import inspect
import sys
from collections import deque
from collections.abc import Callable, Iterable, MutableMapping, MutableSequence, MutableSet
from contextvars import ContextVar
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from feedline._define.conditionals import arrays
from feedline._define.conditionals.sources import is_library
from feedline._values.targets import PerSample

_Thing = TypeVar("_Thing")

CONTAINERS = (MutableMapping, MutableSequence, MutableSet)


class Part(NamedTuple):
    kind: str  # "variable", "attribute", "item" or "contents"
    key: Any = None


State: TypeAlias = dict[Part, Any]
VARIABLE, _CONTENTS = Part("variable"), Part("contents")


def _slots(thing: object) -> dict[str, Any]:
    kinds = [kind for kind in type(thing).__mro__ if "__slots__" in vars(kind)]
    members = (pair for kind in kinds for pair in vars(kind).items())
    names = [name for name, member in members if isinstance(member, MemberDescriptorType)]
    return {name: getattr(thing, name) for name in names if hasattr(thing, name)}


def state_of(thing: Any) -> State:
    """What it refers to now. That is not copied."""
    if isinstance(thing, CellType):
        try:
            return {VARIABLE: thing.cell_contents}
        except ValueError:  # It is not set.
            return {}
    attributes = {**getattr(thing, "__dict__", {}), **_slots(thing)}
    state = {Part("attribute", name): value for name, value in attributes.items()}
    if isinstance(thing, MutableMapping):
        state |= {Part("item", key): value for key, value in thing.items()}
    elif isinstance(thing, MutableSequence):
        state |= {Part("item", index): value for index, value in enumerate(thing)}
    elif isinstance(thing, MutableSet):
        state[_CONTENTS] = frozenset(thing)
    elif arrays.is_array(thing):
        state[_CONTENTS] = arrays.contents_of(thing)
    return state


def _differences(a: State, b: State) -> list[Part]:
    def same(part: Part) -> bool:
        return a[part] is b[part] or (part == _CONTENTS and a[part] == b[part])

    return [part for part in a | b if part not in a or part not in b or not same(part)]


def set_state(thing: Any, state: State) -> None:
    parts = _differences(state, state_of(thing))
    if isinstance(thing, MutableSequence) and any(part.kind == "item" for part in parts):
        thing.clear()
        thing.extend(value for part, value in state.items() if part.kind == "item")
        parts = [part for part in parts if part.kind != "item"]
    base = type if isinstance(thing, type) else object  # Past the class's own __setattr__.
    for part in parts:
        name = "cell_contents" if part == VARIABLE else part.key
        if part == _CONTENTS and arrays.is_array(thing):
            arrays.restore(thing, state[part])
        elif part == _CONTENTS:
            thing.clear()
            thing |= state[part]
        elif part.kind == "item" and part in state:
            thing[part.key] = state[part]
        elif part.kind == "item":
            del thing[part.key]
        elif part in state:
            base.__setattr__(thing, name, state[part])
        else:
            base.__delattr__(thing, name)


class Change(NamedTuple):
    thing: Any
    name: str  # For a variable.
    before: State
    after: State


def _file_of(thing: object) -> str | None:
    if isinstance(thing, FunctionType):
        return thing.__code__.co_filename
    module = sys.modules.get(thing.__module__) if isinstance(thing, type) else thing
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    is_main = module is None or module is sys.modules.get("__main__")
    return "" if file is None and is_main else file


def _is_dead_end(thing: object) -> bool:
    if issubclass(type(thing), type | ModuleType | FunctionType):
        file = _file_of(thing)
        # A library's decorator may hold a function of the program's.
        holds_more = isinstance(thing, FunctionType) and hasattr(thing, "__wrapped__")
        return (file is None or is_library(file)) and not holds_more
    return issubclass(type(thing), PerSample | Journal) or inspect.isframe(thing)


def _unreachable(wanted: set[int], roots: Iterable[object]) -> set[int]:
    """The wanted ids to which no chain of references leads from the roots."""
    left, seen, queue = set(wanted), {id(sys.modules)}, deque(roots)
    while queue and left:
        thing = queue.popleft()
        left -= {id(thing), id(arrays.owner_of(thing))}
        if gc.is_tracked(thing) or type(thing) in (dict, tuple):
            if id(thing) not in seen and not _is_dead_end(thing):
                queue.extend(gc.get_referents(thing))
            seen.add(id(thing))
    return left


_journals: ContextVar[tuple["Journal", ...]] = ContextVar("feedline.journals", default=())


class Journal:
    """Is open while one branch runs."""

    def __init__(self, variables: Callable[[], object], roots: list[object]) -> None:
        """`variables` has those that the branch assigns in its closure. All else that it can
        change is reached from `roots`."""
        self._roots = roots
        self._touched: dict[int, tuple[Any, str, State]] = {}
        self._known: set[int] = set()  # These are older than the branch.
        self._note_variables(variables)
        self._known.update(self._touched)
        self._token = _journals.set((*_journals.get(), self))

    def _note(self, thing: object, name: str = "") -> None:
        if id(thing) not in self._touched:
            self._touched[id(thing)] = (thing, name, state_of(thing))

    def _note_variables(self, variables: Callable[[], object]) -> None:
        code = variables.__code__
        for name, cell in zip(code.co_freevars, variables.__closure__ or (), strict=True):
            self._note(cell, name)
        if code.co_names:
            self._note(variables.__globals__)
            self._known.add(id(variables.__globals__))

    def close(self) -> None:
        _journals.reset(self._token)

    def undo(self) -> dict[int, Change]:
        """Undoes the changes and gives them by id, but for those to what the branch itself made."""
        changes = {}
        for key, (thing, name, before) in self._touched.items():
            if _differences(before, after := state_of(thing)):
                changes[key] = Change(thing, name, before, after)
        for change in changes.values():
            set_state(change.thing, change.before)
        for key in _unreachable(changes.keys() - self._known, self._roots):
            change = changes.pop(key)
            set_state(change.thing, change.after)
        return changes


def is_in_branch() -> bool:
    return bool(_journals.get())


def touch(thing: _Thing) -> _Thing:
    """Is told of an object that may be about to change."""
    if not isinstance(thing, PerSample):
        for journal in _journals.get():
            journal._note(arrays.owner_of(thing))
    return thing


def touch_variables(variables: Callable[[], object]) -> None:
    """Has each open journal note the `global` or `nonlocal` variables that a function refers to."""
    for journal in _journals.get():
        journal._note_variables(variables)
