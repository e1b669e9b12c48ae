"""Follows a function of the program's that only hands images to transforms.

Presets and makers of several views are such functions. Calling one on stand-ins would freeze
whatever else it does, such as a random choice, at what it did that once. So its source is read
instead, and anything but a few constructs without effects is refused.
"""

import ast
import builtins
import functools
import inspect
import operator
from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

import torch

from feedline._define.conditionals.sources import NoSource, source_of
from feedline.plugin.pytorch._loader.structures import leaves_of
from feedline.plugin.pytorch._loader.translate.conversions import Convert
from feedline.plugin.pytorch._loader.translate.picture import Symbol
from feedline.plugin.pytorch._loader.translate.rules import (
    Untranslatable,
    check_has_no_hooks,
    require,
)

# Is given each call whose arguments all hold symbols, and returns its result.
Caller = Callable[[Any, Sequence[Any]], Any]

_CONSTANTS = (bool, int, float, str, type(None))
_SEQUENCES = (list, tuple, range, torch.nn.ModuleList, torch.nn.Sequential)
_OF_SEQUENCES = (len, list, tuple, zip, enumerate)
_METHODS: dict[type, tuple[str, ...]] = {list: ("append", "extend"), dict: ("pop",)}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


@dataclass(frozen=True)
class Column(Symbol):
    """A list with an item for each sample, as the transform of a `datasets.Dataset` gets."""

    item: Any


class _Return(Exception):
    pass


def _has_symbol(value: Any) -> bool:
    if not isinstance(value, Symbol | list | tuple | dict):
        return False
    return any(isinstance(leaf, Symbol) for leaf in leaves_of(value))


def _function_of(callee: Any) -> tuple[FunctionType, tuple[Any, ...], dict[str, Any]]:
    """The Python function that a call runs, and the arguments that it is given besides."""
    if type(callee) is FunctionType:
        return callee, (), {}
    if type(callee) is MethodType:
        function, args, keywords = _function_of(callee.__func__)
        return function, (*args, callee.__self__), keywords
    if type(callee) is functools.partial:
        function, args, keywords = _function_of(callee.func)
        return function, (*args, *callee.args), keywords | callee.keywords
    if type(callee).__call__ is torch.nn.Module.__call__:
        check_has_no_hooks(callee)
        return _function_of(callee.forward)
    method = inspect.getattr_static(type(callee), "__call__", None)
    require(type(method) is FunctionType, "Feedline has no operator for it")
    return method, (callee,), {}


def interpret(callee: Any, args: Sequence[Any], caller: Caller, **keywords: Any) -> Any:
    """What the call returns."""
    function, bound, more = _function_of(callee)
    code = function.__code__
    try:
        node = source_of(code, is_current=False).node
    except NoSource as reason:
        raise Untranslatable(str(reason)) from None
    given = inspect.signature(function, follow_wrapped=False).bind(*bound, *args, **more | keywords)
    given.apply_defaults()
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    closure = {name: cell.cell_contents for name, cell in cells}
    names = ChainMap(dict(given.arguments), closure, function.__globals__, vars(builtins))
    frame = _Frame(names, caller, own=[arg for arg in args if _has_symbol(arg)])
    if isinstance(node, ast.Lambda):
        return frame.value(node.body)
    try:
        frame.run(node.body)
    except _Return as returned:
        return returned.args[0]
    return None


def _refusal(node: ast.AST) -> Untranslatable:
    return Untranslatable(
        f"it does more than call transforms: `{ast.unparse(node).splitlines()[0]}`"
    )


class _Frame:
    def __init__(self, names: ChainMap[str, Any], caller: Caller, own: list[Any]) -> None:
        self._names, self._caller = names, caller
        self._own = own  # The lists and dicts of this call, which alone it may change.

    def _made(self, container: Any) -> Any:
        self._own.append(container)
        return container

    def _changeable(self, node: ast.expr) -> Any:
        container = self.value(node)
        if type(container) not in _METHODS or not any(container is own for own in self._own):
            raise _refusal(node)
        return container

    def _of_type(self, node: ast.expr, kinds: tuple[type, ...]) -> Any:
        if type(value := self.value(node)) not in kinds:
            raise _refusal(node)
        return value

    def _test(self, node: ast.expr) -> bool:
        value = self.value(node)
        if type(value) not in (*_CONSTANTS, *_SEQUENCES) and not callable(value):
            raise _refusal(node)
        return bool(value)

    def _values(self, nodes: Iterable[ast.expr]) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            is_starred = isinstance(node, ast.Starred)
            values += self._of_type(node.value, _SEQUENCES) if is_starred else [self.value(node)]  # type: ignore[attr-defined]
        return values

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self._names[name] = value
            case ast.Tuple(parts) | ast.List(parts) if type(value) in _SEQUENCES:
                for part, item in zip(parts, value, strict=True):
                    self._assign(part, item)
            case ast.Subscript(container, key):
                self._changeable(container)[self._of_type(key, _CONSTANTS)] = value
            case _:
                raise _refusal(target)

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Return(result):
                    raise _Return(result and self.value(result))
                case ast.Expr(expression):
                    self.value(expression)
                case ast.Assign([target], result) | ast.AnnAssign(target, _, ast.expr() as result):
                    self._assign(target, self.value(result))
                case ast.AugAssign(ast.Name() as target, ast.Add(), more):
                    self._changeable(target).extend(self._of_type(more, _SEQUENCES))
                case ast.Delete([ast.Subscript(container, key)]):
                    del self._changeable(container)[self._of_type(key, _CONSTANTS)]
                case ast.If(test, body, otherwise):
                    self.run(body if self._test(test) else otherwise)
                case ast.For(target, items, body, []):
                    for item in list(self._of_type(items, _SEQUENCES)):
                        self._assign(target, item)
                        self.run(body)
                case _:
                    raise _refusal(statement)

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return self._names[name]
            case ast.Attribute(owner, name):
                return self._attribute(node, self.value(owner), name)
            case ast.Tuple(items):
                return tuple(self._values(items))
            case ast.List(items):
                return self._made(self._values(items))
            case ast.Dict(keys, items) if None not in keys:
                names = [self._of_type(key, _CONSTANTS) for key in keys if key]
                return self._made(dict(zip(names, self._values(items), strict=True)))
            case ast.Subscript(container, key):
                return self._of_type(container, (*_SEQUENCES, dict))[self._of_type(key, _CONSTANTS)]
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]) if not loop.ifs:
                return self._comprehension(item, loop)
            case ast.IfExp(test, first, second):
                return self.value(first if self._test(test) else second)
            case ast.UnaryOp(ast.Not(), operand):
                return not self._test(operand)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as how], [ast.Constant(None)]):
                value = self.value(left)
                if not isinstance(value, Symbol):
                    return (value is None) == isinstance(how, ast.Is)
            case ast.BinOp(left, how, right) | ast.Compare(left, [how], [right]):
                kinds = (*_CONSTANTS, list, tuple) if isinstance(node, ast.BinOp) else _CONSTANTS
                operands = self.value(left), self.value(right)
                if type(how) in _OPERATORS and all(type(each) in kinds for each in operands):
                    return self._made(_OPERATORS[type(how)](*operands))
            case ast.Call():
                return self._call(node)
        raise _refusal(node)

    def _attribute(self, node: ast.expr, owner: Any, name: str) -> Any:
        """A property may give another value each time, so only what is stored will do."""
        if isinstance(owner, Symbol):
            return owner.attribute(name)
        if isinstance(owner, torch.nn.Module) and name in owner._modules:
            return owner._modules[name]
        stored = inspect.getattr_static(owner, name, property())
        if hasattr(type(stored), "__get__") and not isinstance(stored, FunctionType | staticmethod):
            raise _refusal(node)
        return getattr(owner, name)

    def _comprehension(self, node: ast.expr, loop: ast.comprehension) -> Any:
        inner = _Frame(self._names.new_child(), self._caller, self._own)

        def computed(item: Any) -> Any:
            inner._assign(loop.target, item)
            return inner.value(node)

        items = self._of_type(loop.iter, (*_SEQUENCES, Column))
        if isinstance(items, Column):
            return Column(computed(items.item))
        return self._made([computed(item) for item in items])

    def _call(self, node: ast.Call) -> Any:
        args = self._values(node.args)
        if not all(keyword.arg for keyword in node.keywords):
            raise _refusal(node)
        keywords = {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}
        if isinstance(node.func, ast.Attribute):
            owner, name = self.value(node.func.value), node.func.attr
            if isinstance(owner, Symbol) and name == "convert" and len(args) == 1 and not keywords:
                return self._caller(Convert(args[0]), [owner])
            if name in _METHODS.get(type(owner), ()):
                return getattr(self._changeable(node.func.value), name)(*args, **keywords)
            callee = self._attribute(node.func, owner, name)
        else:
            callee = self.value(node.func)
        if callee is range and all(type(arg) is int for arg in args):
            return range(*args)
        if callee in _OF_SEQUENCES and not keywords and all(type(x) in _SEQUENCES for x in args):
            result = callee(*args)
            return result if callee in (len, tuple) else self._made(list(result))
        if not _has_symbol([args, keywords]):
            if isinstance(callee, type) and callee.__module__.startswith("torchvision.transforms."):
                return callee(*args, **keywords)
            raise _refusal(node)
        if not keywords and all(map(_has_symbol, args)):
            return self._caller(callee, args)
        try:
            return interpret(callee, args, self._caller, **keywords)
        except Untranslatable:
            raise _refusal(node) from None
