"""Rewords the library's errors so that they name things as a Python program does."""

import re

from feedline._abi.errors import Error


def reword(error: Error, message: str) -> Error:
    error.args = (message,)
    return error


def at_input(error: Error, name: str) -> Error:
    return reword(error, f"input '{name}': {error}")


def naming_functions(message: str) -> str:
    """Wherever it names a `host_function` node, which no Python program calls by that name."""
    message = re.sub(r"(^|: )host_function '(\w*python_function#\d+)'", r"\1\2", message)
    return re.sub(r"(^|: )host_function(?= ')", r"\1python_function", message)


def in_fn_spelling(error: Error, op: str) -> Error:
    message = str(error)
    if message.startswith("fn."):
        return error
    if op == "host_function":  # A node that the program has not named has its operator's spelling.
        message = re.sub(r"^host_function '(\w*python_function)#\d+'", r"\1", message)
        message = re.sub(r"^host_function(?=: | ')", "python_function", message)
        op = named[0] if (named := re.match(r"\w*python_function", message)) else "python_function"
    if named := re.match(rf"{re.escape(op)}(#\d+)?(?=: | ')", message):
        return reword(error, f"fn.{op}{message[named.end() :]}")
    return reword(error, f"fn.{op}: {message}")
