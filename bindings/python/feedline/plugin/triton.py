"""Marks the pipeline of a model file, as Triton's DALI backend has it."""

from collections.abc import Callable
from typing import Any, TypeVar

from feedline._abi.errors import WrongTypeError
from feedline._utils.autoserialize import invoke_autoserialize

__all__ = ["autoserialize", "invoke_autoserialize"]

_Maker = TypeVar("_Maker", bound=Callable[..., Any])


def autoserialize(dali_pipeline: _Maker) -> _Maker:
    """Marks a `pipeline_def` that needs no arguments, for `invoke_autoserialize` to find."""
    if not getattr(dali_pipeline, "_is_pipeline_def", False):
        raise WrongTypeError(
            f"autoserialize is given {dali_pipeline!r}, expected a pipeline_def; write "
            "@autoserialize above @pipeline_def"
        )
    vars(dali_pipeline)["_is_autoserialize"] = True
    return dali_pipeline
