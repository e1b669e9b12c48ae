"""Which code is the program's own, and the syntax tree of one of its functions."""

import ast
import linecache
import os
import sysconfig
import time
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from feedline._abi.warnings import PACKAGE_FOLDER

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")
_IMPORTED_AT = time.time()


class NoSource(Exception):
    """A function's source cannot be had. The message is a reason that goes after "as"."""


class Source(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    class_name: str | None  # The innermost class around it, which private names depend on.


@lru_cache(maxsize=4096)
def is_library(file: str) -> bool:
    """Whether the file is ours, Python's, or an installed one that never names Feedline."""
    if file.startswith(PACKAGE_FOLDER):
        return True
    if {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep)):
        return file.startswith(_STANDARD_LIBRARY)
    return not file.endswith(".py") or not any("feedline" in x for x in linecache.getlines(file))


def codes_within(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from codes_within(constant)


def compiled(tree: ast.Module, file: str, flags: int = 0) -> CodeType:
    with warnings.catch_warnings(action="ignore"):  # The import has given them.
        code: CodeType = compile(tree, file, "exec", flags, dont_inherit=True)
    return code


def _functions(node: ast.AST, class_name: str | None = None) -> Iterator[Source]:
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        yield Source(node, class_name)
    for child in ast.iter_child_nodes(node):
        yield from _functions(child, node.name if isinstance(node, ast.ClassDef) else class_name)


@lru_cache(maxsize=32)
def _read(text: str, file: str) -> tuple[list[Source], set[CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, file)
        codes = compiled(tree, file, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except SyntaxError:
        raise NoSource(f"{file} no longer holds its source") from None
    return list(_functions(tree)), set(codes_within(codes))


def _starts_like(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        return (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno)
    first_line = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
    return (code.co_name, code.co_firstlineno) == (node.name, first_line)


def _likeness(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> tuple[int, int]:
    """Tells the lambdas of one line apart: by the instructions in the body, then the innermost."""
    body = node.body if isinstance(node, ast.Lambda) else node
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    starts = [(line or 0, column or 0) for line, _, column, _ in code.co_positions()]
    ends = [(line or 0, column or 0) for _, line, _, column in code.co_positions()]
    return sum(start <= a and b <= end for a, b in zip(starts, ends, strict=True)), node.col_offset


def source_of(code: CodeType, is_current: bool) -> Source:
    """The tree is shared. `is_current` says that the code was just compiled from its file."""
    file = code.co_filename
    linecache.checkcache(file)
    text = "" if file == "<string>" else "".join(linecache.getlines(file))
    if not text:
        raise NoSource("Python does not have its source; put it in a file")
    functions, codes = _read(text, file)
    found = [source for source in functions if _starts_like(source.node, code)]
    # Notebooks and pytest compile in their own ways, so other instructions alone prove no edit.
    may_be_edited = os.path.exists(file) and os.path.getmtime(file) > _IMPORTED_AT
    if not found or (may_be_edited and not is_current and code not in codes):
        raise NoSource(f"{file} has changed since it was imported")
    best = max(found, key=lambda source: _likeness(source.node, code))
    if len(found) > 1 and _likeness(best.node, code)[0] == 0:
        raise NoSource("its line has several lambdas")
    return best
