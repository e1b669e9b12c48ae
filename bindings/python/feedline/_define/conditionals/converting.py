"""Gives the rewritten form of whatever rewritten code calls, and explains its errors."""

import functools
import inspect
import re
import traceback
from collections.abc import Callable
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any, TypeVar, cast

from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._abi.messages import reword
from feedline._abi.warnings import PACKAGE_FOLDER
from feedline._define.conditionals import arrays, changes, choices
from feedline._define.conditionals.rewriting import RESULT, RUNTIME, rewritten
from feedline._define.conditionals.sources import NoSource, codes_within, is_library, source_of
from feedline._values.operand import NO_TRUTH_VALUE

_Function = TypeVar("_Function", bound=Callable[..., Any])

_MARK = "_feedline_is_not_converted"
_ASYNCHRONOUS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

# Libraries' functions that change their object or their first argument. PyTorch's end in "_".
_WRITERS = {"copyto", "fill", "fill_diagonal", "partition", "place", "put", "put_along_axis"}
_WRITERS |= {"putmask", "shuffle", "sort"}

# Code compares equal whatever its file, so that is part of the key. Text says why there is none.
_rewritten: dict[tuple[CodeType, str], CodeType | str] = {}
_nested: set[CodeType] = set()  # The functions that rewritten code defines.


def do_not_convert(function: _Function) -> _Function:
    """Has `enable_conditionals` leave this function or class as it is, with all that it calls.

    Its operators still belong to the branch from which it is called.
    """
    marked: Any = function
    if not isinstance(function, FunctionType | type):
        marked = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
    setattr(marked, _MARK, True)
    return cast(_Function, marked)


def _rewrite(code: CodeType) -> CodeType | str:
    key = (code, code.co_filename)
    if key not in _rewritten:
        try:
            _rewritten[key] = made = rewritten(source_of(code, code in _nested), code)
            _nested.update(codes_within(made))
        except NoSource as problem:
            _rewritten[key] = str(problem)
    return _rewritten[key]


def _convert_function(function: FunctionType) -> FunctionType:
    code = function.__code__
    if _MARK in vars(function) or RUNTIME in code.co_freevars or code.co_flags & _ASYNCHRONOUS:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    inner = vars(function).get("__wrapped__")
    if not is_library(code.co_filename) and isinstance(made := _rewrite(code), CodeType):
        code, cells[RUNTIME] = made, _RUNTIME_CELL
    elif cells and isinstance(inner, FunctionType):
        # A decorator that is not rewritten would call the function as it was written.
        for name, cell in cells.items():
            if id(changes.state_of(cell).get(changes.VARIABLE)) == id(inner):
                cells[name] = CellType(_convert_function(inner))
    else:
        return function
    closure = tuple(cells[name] for name in code.co_freevars)
    result = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


def _construct(kind: type, initialize: Callable[..., None], /, *args: Any, **kwargs: Any) -> Any:
    made: object = object.__new__(kind)
    initialize(made, *args, **kwargs)
    return made


def _convert_class(kind: Any) -> Any:
    is_usual = kind.__new__ is object.__new__ and type(kind).__call__ is type.__call__
    if not is_usual or hasattr(kind, _MARK) or not isinstance(kind.__init__, FunctionType):
        return kind
    return functools.partial(_construct, kind, _convert_function(kind.__init__))


def _writes_in_place(callee: Any) -> bool:
    name = getattr(callee, "__name__", "") if inspect.isroutine(callee) else ""
    return name in _WRITERS or (name.endswith("_") and not name.endswith("__"))


def _write(callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    for target in (getattr(callee, "__self__", None), *args[:1]):
        if arrays.is_array(target) or isinstance(target, changes.CONTAINERS):
            changes.touch(target)
    return callee(*args, **kwargs)


def convert(callee: Any) -> Any:
    """What to call in its place."""
    if changes.is_in_branch() and _writes_in_place(callee):
        return functools.partial(_write, _convert(callee))
    return _convert(callee)


def _convert(callee: Any) -> Any:
    kind = type(callee)
    if kind is FunctionType:
        return _convert_function(callee)
    if kind is MethodType or kind is BuiltinMethodType:
        owner = callee.__self__
        if changes.is_in_branch() and isinstance(owner, changes.CONTAINERS):
            changes.touch(owner)
        if callee is setattr or callee is delattr:
            return lambda thing, *rest: callee(changes.touch(thing), *rest)
        if kind is MethodType and not hasattr(type(owner), _MARK):
            return MethodType(_convert(callee.__func__), owner)
        return callee
    if kind is functools.partial:
        return functools.partial(convert(callee.func), *callee.args, **callee.keywords)
    if issubclass(kind, type):
        return _convert_class(callee)
    method = inspect.getattr_static(kind, "__call__", None)
    if isinstance(method, FunctionType) and not hasattr(kind, _MARK):
        return MethodType(_convert_function(method), callee)
    return callee


_RUNTIME_CELL = CellType(
    SimpleNamespace(
        Choice=choices.Choice,
        both=choices.both,
        choose=choices.choose,
        convert=convert,
        either=choices.either,
        is_in_branch=changes.is_in_branch,
        negation=choices.negation,
        touch=changes.touch,
        touch_variables=changes.touch_variables,
        truth=choices.truth,
    )
)


def _why_no_truth_value(error: Exception) -> str:
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [code for code in codes if not code.co_filename.startswith(PACKAGE_FOLDER)]
    code = (own or codes)[-1]
    if RUNTIME in code.co_freevars or code.co_name in ("<genexpr>", "<listcomp>"):
        return (
            "only `if` statements and expressions, `and`, `or` and `not` decide for each sample; "
            "`while`, `assert`, a comprehension's `if`, functions such as bool() and max(), and "
            "branches with `yield` cannot"
        )
    why = _rewritten.get((code, code.co_filename))
    if not isinstance(why, str):
        why = (
            "it is marked do_not_convert, is a library's, or was called by such code; "
            "@feedline.with_conditionals converts a function wherever it is called"
        )
    return f"enable_conditionals has not converted {code.co_qualname}, as {why}"


def with_conditionals(function: _Function) -> _Function:
    """In this function, and in those that it calls, `if`, `and`, `or` and `not` may take data.

    It is what `pipeline_def(enable_conditionals=True)` does, for a function that makes eager calls
    or is called in a `with pipeline:` block.
    """

    @functools.wraps(function)
    def converted(*args: Any, **kwargs: Any) -> Any:
        found = choices.findings.get(choices.Findings({}, []))
        unset, abandoned_before = found.unset, len(found.abandoned)
        token = choices.findings.set(found)
        try:
            result = convert(function)(*args, **kwargs)
        except NameError as error:
            named = re.match(r"cannot access \w+ variable '(\w+)'", str(error))
            if not named or named[1] not in unset:
                raise
            what = "the function's result" if named[1] == RESULT else f"the variable '{named[1]}'"
            explained = choices.cannot_merge(what, *unset[named[1]])
            raise explained.with_traceback(error.__traceback__) from None
        except WrongTypeError as error:
            if str(error).startswith(NO_TRUTH_VALUE):
                reword(error, f"{NO_TRUTH_VALUE}; {_why_no_truth_value(error)}")
            raise
        finally:
            choices.findings.reset(token)
        for line in found.abandoned[abandoned_before:]:
            raise InvalidArgumentError(
                "an exception has left a branch and was caught outside it, which cannot be done "
                f"for only that branch's samples\nThe condition is here:\n  {line}"
            )
        return result

    setattr(converted, _MARK, True)
    return cast(_Function, converted)
