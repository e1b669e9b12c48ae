"""Operators that are known only when the program runs: plug-ins, and calls by name."""

import functools
import json
import keyword
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any

import feedline.fn as fn
from feedline import _native
from feedline._abi.files import FilePath
from feedline._abi.library import plugin_paths, schema_of
from feedline._abi.warnings import warn
from feedline._values.call import call, missing_operator
from feedline._values.call import operator as implement
from feedline._values.targets import Operator
from feedline.fn._generator.python import declaration
from feedline.fn._generator.schemas import operator_of

__all__ = ["call_operator", "load_plugin"]

_adding = threading.Lock()


def _spelled(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _function_of(schema: dict[str, Any], module: str) -> Callable[..., Any]:
    """Makes an operator's function, as the build does for the built-in ones.

    The library has checked every name in the schema.
    """
    op = operator_of(schema, with_when=True)
    keywords = {_spelled(arg.name): arg.name for arg in op.args if keyword.iskeyword(arg.name)}
    spelled = replace(op, args=[replace(arg, name=_spelled(arg.name)) for arg in op.args])
    scope: dict[str, Any] = {"__name__": module, "_operator": implement}
    exec(declaration(spelled, _spelled(op.short_name)), scope)
    function: Callable[..., Any] = scope[_spelled(op.short_name)]
    if not keywords:
        return function

    @functools.wraps(function)
    def with_keywords(*inputs: Any, **args: Any) -> Any:
        return function(*inputs, **{keywords.get(name, name): args[name] for name in args})

    return with_keywords


def _put(module: ModuleType, name: str, member: Any) -> None:
    setattr(module, name, member)
    module.__all__.append(name)


def _module_of(groups: list[str]) -> ModuleType | None:
    """None if a function of the package's own has the name of one of the groups."""
    module: ModuleType = fn
    for name in groups:
        if name not in vars(module):
            group = ModuleType(f"{module.__name__}.{name}", "Operators of plug-ins.")
            vars(group).update(__all__=[], __getattr__=functools.partial(_missing, group.__name__))
            sys.modules[group.__name__] = group
            _put(module, name, group)
        if not isinstance(module := vars(module)[name], ModuleType):
            return None
    return module


def _missing(module: str, name: str) -> Any:
    raise missing_operator(module, name)


def _add_to_fn(schema: dict[str, Any]) -> bool:
    *groups, name = map(_spelled, schema["name"].split("."))
    module = _module_of(groups)
    if module is None or name in vars(module):
        return False
    _put(module, name, _function_of(schema, module.__name__))
    return True


def load_plugin(path: FilePath) -> list[str]:
    """Adds a plug-in's operators and readers to this process and to `fn`, and returns their names.

    "acme.invert" becomes `fn.acme.invert`. This runs the library's code, so load only what you
    trust. `path` is not searched for, and loading a file again changes nothing.
    """
    schemas = json.loads(_native.fdl_load_plugin(os.fspath(path)))["operators"]
    with _adding:
        new = [schema for schema in schemas if schema["name"] not in plugin_paths]
        left_out = [schema["name"] for schema in new if not _add_to_fn(schema)]
        plugin_paths.update((schema["name"], os.path.abspath(path)) for schema in new)
    for name in left_out:
        warn(f"fn has no room for the operator '{name}'; use feedline.call_operator('{name}', ...)")
    return [schema["name"] for schema in schemas]


def call_operator(name: str, /, *inputs: Any, **args: Any) -> Any:
    """Calls any operator by its name in `schemas()`, as its function in `fn` would."""
    schema = schema_of(name) or {}
    kind = {key: schema.get(key, False) for key in ("random", "reader")}
    return call(Operator(name, **kind), inputs, args)
