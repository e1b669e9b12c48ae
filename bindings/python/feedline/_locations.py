"""Says where an error belongs: the user's line, the operator or the input."""

import linecache
import re
import sys
from typing import NamedTuple

from feedline._errors import Error
from feedline._warnings import PACKAGE_FOLDER


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        code = linecache.getline(self.file, self.number).strip()
        return f'File "{self.file}", line {self.number}' + (f"\n    {code}" if code else "")


def users_line() -> Line:
    """The innermost line on the stack that is outside this package."""
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE_FOLDER):
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)


def reword(error: Error, message: str) -> Error:
    error.args = (message,)
    return error


def at_input(error: Error, name: str) -> Error:
    return reword(error, f"input '{name}': {error}")


def in_fn_spelling(error: Error, op: str) -> Error:
    message = str(error)
    if message.startswith("fn."):
        return error
    if named := re.match(rf"{re.escape(op)}(#\d+)?(?=: | ')", message):
        return reword(error, f"fn.{op}{message[named.end() :]}")
    return reword(error, f"fn.{op}: {message}")
