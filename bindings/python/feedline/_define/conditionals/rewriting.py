"""Rewrites a function so that its conditions, calls and assignments to objects go through us.

Statements stay in the function's own frame and on their own lines. An `if` with an `elif` becomes

    with _feedline.Choice(lambda: (the, names, it, assigns)) as choice:
        if choice.test(first): ...
        if choice.otherwise() and choice.test(second): ...
        if choice.otherwise(): ...
        choice.end()

For a plain condition one of the bodies runs, and for data all do. The lambda is never called: its
closure lets the Choice read and set those variables. Nested functions are left as they are, and
rewritten if rewritten code calls them.
"""

import __future__

import ast
import copy
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any, TypeVar

from feedline._define.conditionals.sources import NoSource, Source, codes_within, compiled

RUNTIME = "_feedline"  # A free variable of rewritten code.
RESULT = "_feedline_result"

_Node = TypeVar("_Node", bound=ast.AST)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_YIELDS = (ast.Yield, ast.YieldFrom)


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Leaves out what has a scope of its own."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from _walk([node.iter, *node.ifs])
        elif not isinstance(node, _SCOPES):
            yield from _walk(ast.iter_child_nodes(node))


def _has(nodes: Iterable[ast.AST], *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in _walk(nodes))


def _assigned(statement: ast.stmt) -> Iterator[str]:
    for node in _walk([statement]):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(name := getattr(node, "name", getattr(node, "rest", None)), str):
            yield name  # A definition, an exception or a pattern binds it.


def _at(place: ast.AST, node: _Node) -> _Node:
    return ast.fix_missing_locations(ast.copy_location(node, place))


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _method(owner: str, method: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(_name(owner), method, ast.Load()), list(args), [])


def _later(value: ast.expr) -> ast.Lambda:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), value)


def _variables(names: Iterable[str]) -> ast.Lambda:
    return _later(ast.Tuple([_name(name) for name in sorted(set(names))], ast.Load()))


def _set_result(value: ast.expr | None) -> ast.Assign:
    return ast.Assign([ast.Name(RESULT, ast.Store())], value or ast.Constant(None))


def _always_leaves(body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return _always_leaves(last.body) and _always_leaves(last.orelse)
    return isinstance(last, ast.Return | ast.Raise)


def _with_results(body: list[ast.stmt]) -> list[ast.stmt]:
    """Turns the returns that end a function into assignments, which branches can merge.

    What follows an `if` of which one side returns becomes part of the other side.
    """
    for i, statement in enumerate(body):
        if isinstance(statement, ast.Return) and i == len(body) - 1:
            return [*body[:i], _at(statement, _set_result(statement.value))]
        if not isinstance(statement, ast.If) or not _has([statement], ast.Return):
            continue
        if _always_leaves(statement.body):
            statement.orelse += body[i + 1 :]
        elif _always_leaves(statement.orelse):
            statement.body += body[i + 1 :]
        elif body[i + 1 :]:
            continue
        statement.body = _with_results(statement.body)
        statement.orelse = _with_results(statement.orelse)
        return body[: i + 1]
    return body


class _Rewriter(ast.NodeTransformer):
    def __init__(self, self_name: str | None) -> None:
        self._self_name = self_name  # The first parameter, if the function is in a class.
        self._choices = 0

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, _SCOPES) else super().visit(node)

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(body, [])
        self.generic_visit(module)
        return module.body

    def _test(self, node: ast.expr) -> Any:
        """Rewrites a condition.

        Only its truth matters, so the operands of `and` and `or` may differ in type.
        """
        if isinstance(node, ast.BoolOp):
            node.values = [_at(value, _Truth(value)) for value in node.values]
        return self.visit(node)

    def visit__Truth(self, node: "_Truth") -> ast.AST:
        return _at(node, _method(RUNTIME, "truth", self._test(node.value)))

    def visit_If(self, node: ast.If) -> ast.AST:
        if _has([node], *_YIELDS):  # The branch would stay open while the caller goes on.
            return self.generic_visit(node)
        self._choices += 1
        choice = f"{RUNTIME}_choice{self._choices}"
        start = _method(RUNTIME, "Choice", _variables(_assigned(node)))
        body: list[ast.stmt] = []
        rest: list[ast.stmt] = [node]
        while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
            test: ast.expr = _method(choice, "test", self._test(arm.test))
            if body:
                test = ast.BoolOp(ast.And(), [_method(choice, "otherwise"), test])
            body.append(_at(arm.test, ast.If(test, self.block(arm.body), [])))
            rest = arm.orelse
        last = self.block(rest) or [ast.Pass()]
        body += [ast.If(_method(choice, "otherwise"), last, []), ast.Expr(_method(choice, "end"))]
        return _at(node.test, ast.With([ast.withitem(start, ast.Name(choice, ast.Store()))], body))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if _has([node.body, node.orelse], ast.NamedExpr, *_YIELDS):  # A lambda would change them.
            return self.generic_visit(node)
        sides = [_later(self.visit(side)) for side in (node.body, node.orelse)]
        return _at(node, _method(RUNTIME, "choose", self._test(node.test), *sides))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if _has(node.values[1:], ast.NamedExpr, *_YIELDS):
            return self.generic_visit(node)
        function = "both" if isinstance(node.op, ast.And) else "either"
        *others, result = map(self.visit, node.values)
        for value in reversed(others):
            result = _method(RUNTIME, function, value, _later(result))
        return _at(node, result)  # type: ignore[no-any-return]

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return _at(node, _method(RUNTIME, "negation", self._test(node.operand)))

    def visit_Compare(self, node: ast.Compare) -> Any:
        """`a < b < c` is `a < b and b < c`, where reading `b` twice does no harm."""
        middle = node.comparators[:-1]
        if not middle or not all(isinstance(x, ast.Name | ast.Constant) for x in middle):
            return self.generic_visit(node)
        pairs = zip([node.left, *middle], node.ops, node.comparators, strict=True)
        links: list[ast.expr] = [ast.Compare(left, [op], [right]) for left, op, right in pairs]
        return self.visit(_at(node, ast.BoolOp(ast.And(), links)))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_super = isinstance(node.func, ast.Name) and node.func.id == "super"
        if is_super and not node.args and self._self_name:  # It may be in one of our lambdas now.
            node.args = [_name("__class__"), _name(self._self_name)]
        for keyword in node.keywords:
            if keyword.arg == "out":  # NumPy and PyTorch write their result there.
                keyword.value = _at(keyword.value, _method(RUNTIME, "touch", keyword.value))
        node.func = _at(node.func, _method(RUNTIME, "convert", node.func))
        return ast.fix_missing_locations(node)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = _at(node.value, _method(RUNTIME, "touch", node.value))
        return node

    visit_Subscript = visit_Attribute

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        """`+=` may change the object in place."""
        if _has([node.target], ast.NamedExpr, *_YIELDS):
            return self.generic_visit(node)
        changed = copy.deepcopy(node.target)
        changed.ctx = ast.Load()
        if _has([changed], ast.Call):  # It must not be evaluated twice.
            return self.generic_visit(node)
        touch = ast.Expr(_method(RUNTIME, "touch", changed))
        in_branch = ast.If(_method(RUNTIME, "is_in_branch"), [touch], [])
        return [_at(node, in_branch), self.generic_visit(node)]

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> list[ast.stmt]:
        touch = _method(RUNTIME, "touch_variables", _variables(node.names))
        return [node, _at(node, ast.Expr(touch))]

    visit_Nonlocal = visit_Global


class _Truth(ast.expr):
    """Marks an operand that `_Rewriter` has yet to visit."""

    _fields = ("value",)
    value: ast.expr

    def __init__(self, value: ast.expr) -> None:
        self.value = value


def _bare(parameters: ast.arguments) -> ast.arguments:
    """The function object has the defaults."""
    for node in ast.walk(parameters):
        if isinstance(node, ast.arg):
            node.annotation = None
    parameters.defaults, parameters.kw_defaults = [], [None] * len(parameters.kwonlyargs)
    return parameters


def rewritten(source: Source, code: CodeType) -> CodeType:
    """Code to use in place of `code`. Its free variables are RUNTIME and some of that one's."""
    node = copy.deepcopy(source.node)
    if isinstance(node, ast.Lambda):
        body: list[ast.stmt] = [_at(node.body, ast.Return(node.body))]
    else:
        body = node.body
    has_self = code.co_argcount > 0 and "__class__" in code.co_freevars
    body = _Rewriter(code.co_varnames[0] if has_self else None).block(_with_results(body))

    # The outer function supplies the free variables, and the class gives private names their form.
    free = ", ".join([*code.co_freevars, RUNTIME])
    outline = f"def {RUNTIME}_outer({free}):\n  def {RUNTIME}_inner(): pass"
    if source.class_name:
        outline = f"class {source.class_name}:\n " + outline
    module = ast.parse(outline)
    inner = [found for found in ast.walk(module) if isinstance(found, ast.FunctionDef)][-1]
    ast.copy_location(inner, node)
    inner.args = _bare(node.args)
    start = [ast.Expr(_name(RUNTIME)), _set_result(None)]  # So that all such code has RUNTIME.
    inner.body = [*start, *body, _at(body[-1], ast.Return(_name(RESULT)))]
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        whole = compiled(ast.fix_missing_locations(module), code.co_filename, flags)
    except SyntaxError as error:
        raise NoSource(f"its rewritten form has {error.msg}") from None
    made = next(found for found in codes_within(whole) if found.co_name == inner.name)
    return made.replace(co_name=code.co_name, co_qualname=code.co_qualname)
