"""Recognizes the usual mistakes in an operator's inputs, and says what to write instead."""

import os
import re
from typing import Any

from feedline._abi.errors import Error
from feedline._abi.library import schema_of
from feedline._abi.warnings import warn
from feedline._values.targets import Inputs, Operator, PerSample


def _is_text(data: Any) -> bool:
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, str | os.PathLike)


def advice_on_inputs(op: Operator, inputs: Inputs, error: Error) -> str | None:
    """Advice for a call that has raised `error`, if its positional `inputs` show a likely cause."""
    if not inputs:
        return None
    message = str(error)
    if op.reader:
        return "A reader takes no inputs: give each argument by its name"
    if re.search(r"has \d+ inputs, expected", message) and not isinstance(inputs[-1], PerSample):
        return "Only data is given by position: give each argument by its name"
    if "the elements are" in message and any(map(_is_text, inputs)):
        return "Give text as bytes. To read a file, write fn.io.file.read([os.fsencode(path)])"
    if re.search(r"a batch has 0 to|sample \d|rank 0", message) and isinstance(inputs[0], bytes):
        return "Each byte was taken for a sample: put the bytes of a file in a list"
    return None


def warn_if_one_image(op: Operator, shape: tuple[int, ...]) -> None:
    """Warns if an array of rank 3, which an eager call takes for a batch, is most likely HWC."""
    least_side = 16  # A smaller array may well be a few tiny gray images.
    if shape[2] != 3 or min(shape[:2]) < least_side:
        return
    schema = schema_of(op.name)
    if schema and schema["inputs"] and "HWC" in schema["inputs"][0].get("layouts", ()):
        warn(
            f"fn.{op.name} takes the array of shape {tuple(shape)} for {shape[0]} gray images that "
            "are 3 pixels wide; if it is one image, put it in a list"
        )
