"""Finds the line of the program that called an operator."""

import linecache
import sys
from typing import NamedTuple

from feedline._abi.warnings import PACKAGE_FOLDER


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
