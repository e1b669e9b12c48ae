"""The COCO reader's arguments for saving and loading preprocessed annotations.

The reader parses even the largest files in seconds. So what is saved is a copy of the file, and the
arguments that DALI would have applied to it.
"""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from feedline._abi.errors import InvalidArgumentError, NotFoundError
from feedline._abi.files import FilePath, write_whole

_Function = TypeVar("_Function", bound=Callable[..., Any])

_ANNOTATIONS = "annotations.json"
_ARGUMENTS = "arguments.json"
_APPLIED = (
    "avoid_class_remapping",
    "images",
    "include_iscrowd",
    "ltrb",
    "ratio",
    "size_threshold",
    "skip_empty",
)


def _save(folder: Path, args: dict[str, Any]) -> None:
    applied = {name: np.asarray(args[name]).tolist() for name in _APPLIED if name in args}
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / _ANNOTATIONS, Path(args["annotations_file"]).read_bytes())
    write_whole(folder / _ARGUMENTS, json.dumps(applied).encode())


def _with_saved(folder: Path, args: dict[str, Any]) -> dict[str, Any]:
    if given := [name for name in ("annotations_file", *_APPLIED) if name in args]:
        raise InvalidArgumentError(
            f"fn.readers.coco: '{given[0]}' was applied when the annotations were saved, so it "
            "cannot be combined with 'preprocessed_annotations'"
        )
    if not (folder / _ARGUMENTS).is_file():
        raise NotFoundError(
            f"fn.readers.coco: '{folder}' has no annotations that Feedline has saved, and DALI's "
            "do not load; give 'annotations_file', which loads in seconds"
        )
    saved: dict[str, Any] = json.loads((folder / _ARGUMENTS).read_bytes())
    return args | saved | {"annotations_file": folder / _ANNOTATIONS}


def with_preprocessed_annotations(reader: _Function) -> _Function:
    @functools.wraps(reader)
    def read(
        *inputs: Any,
        preprocessed_annotations: FilePath | None = None,
        save_preprocessed_annotations: bool | None = None,
        save_preprocessed_annotations_dir: FilePath | None = None,
        **args: Any,
    ) -> Any:
        args = {name: value for name, value in args.items() if value is not None}
        if bool(save_preprocessed_annotations) != bool(save_preprocessed_annotations_dir):
            raise InvalidArgumentError(
                "fn.readers.coco: 'save_preprocessed_annotations' and "
                "'save_preprocessed_annotations_dir' need each other"
            )
        if preprocessed_annotations:
            args = _with_saved(Path(preprocessed_annotations), args)
        outputs = reader(*inputs, **args)
        if save_preprocessed_annotations_dir:
            _save(Path(save_preprocessed_annotations_dir), args)
        return outputs

    return cast(_Function, read)
