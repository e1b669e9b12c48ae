"""Recognizes the usual mistakes in an operator's inputs, and says what to write instead."""

import os
import re
from typing import Any

from feedline._abi.errors import Error
from feedline._abi.library import schema_of
from feedline._abi.warnings import warn
from feedline._values.targets import Inputs, Operator, PerSample

_BYTES_IN_A_LIST = "Each byte was taken for a sample: put the bytes of a file in a list"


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
        return _BYTES_IN_A_LIST
    return None


def advice_on_request(inputs: Inputs, error: Error) -> str | None:
    """The same for a request, where `inputs` holds what was given for each input."""
    message = str(error)
    if "the elements are" in message and any(map(_is_text, inputs)):
        return "Give a file as its bytes, not its path, and text as bytes too"
    if "batch has" in message and any(isinstance(data, bytes) for data in inputs):
        return _BYTES_IN_A_LIST
    return None


def advice_on_member(name: str) -> str | None:
    """What to write if a batch is asked for this member of a framework's tensor."""
    if name in ("to", "cuda", "float", "long", "size", "permute", "squeeze", "flatten", "detach"):
        return "torch.from_dlpack(batch) makes it a tensor of PyTorch"
    if name in ("numpy", "tolist", "item", "astype", "mean", "min", "max", "sum"):
        return "batch.as_array() gives it in NumPy"
    return None


def _takes_images(op: Operator) -> bool:
    """Whether it takes samples of rank 3 that have no layout for HWC."""
    schema = schema_of(op.name)
    layouts = schema["inputs"][0].get("layouts", ()) if schema and schema["inputs"] else ()
    return next((layout for layout in layouts if len(layout) == 3), None) == "HWC"


def warn_if_misread(op: Operator, data: Any, shape: object) -> None:
    """Warns if the array or list of an eager call most likely has other axes than it is given.
    `shape` is that of `data`, or None if it has none."""
    listed = shape is None and isinstance(data, list | tuple) and len(data) > 0
    if listed:
        shape = getattr(data[0], "shape", None)
    if not isinstance(shape, tuple) or len(shape) < 3:
        return
    least_side = 16  # Smaller extents may well count samples or channels.
    sample = tuple(shape if listed else shape[1:])
    if len(sample) == 2 and sample[1] == 3 and min(shape[:2]) >= least_side and _takes_images(op):
        warn(
            f"fn.{op.name} takes the array of shape {tuple(shape)} for {shape[0]} gray images that "
            "are 3 pixels wide; if it is one image, put it in a list"
        )
    if len(sample) == 3 and sample[0] == 3 and min(sample[1:]) >= least_side and _takes_images(op):
        warn(
            f"fn.{op.name} takes samples of shape {sample} for images with {sample[2]} channels; "
            "if the channels come first, give it feedline.as_batch(images, layout='CHW')"
        )
