"""The older names of operators and arguments that DALI 2.4 still takes.

`fn` answers to them, but does not list them.
"""

import functools
import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

import feedline.fn as fn
from feedline._abi.errors import InvalidArgumentError
from feedline._abi.warnings import warn
from feedline._compat.empty_defaults import VIDEO_READERS, with_empty_lists
from feedline._compat.preprocessed import with_preprocessed_annotations
from feedline._compat.retired import ssd_random_crop, with_coco_masks
from feedline._values.call import missing_operator

Function: TypeAlias = Callable[..., Any]

_DECODERS = ("image", "image_crop", "image_random_crop", "image_slice")
_READERS = ("caffe", "caffe2", "coco", "file", "mxnet", "nemo_asr", "numpy", "sequence", "tfrecord")

OLD_OPERATORS = {
    "audio_decoder": "decoders.audio",
    "coin_flip": "random.coin_flip",
    "experimental.audio_resample": "audio_resample",
    "experimental.inflate": "decoders.inflate",
    "experimental.peek_image_shape": "peek_image_shape",
    "fast_resize_crop_mirror": "resize_crop_mirror",
    "normal_distribution": "random.normal",
    "transform_translation": "transforms.translation",
    "uniform": "random.uniform",
    "video_reader": "readers.video",
    "video_reader_resize": "readers.video_resize",
    **{name.replace("image", "image_decoder"): f"decoders.{name}" for name in _DECODERS},
    **{f"experimental.decoders.{name}": f"decoders.{name}" for name in _DECODERS},
    **{f"{name}_reader": f"readers.{name}" for name in _READERS},
}

# Operators that DALI has replaced with several others.
RETIRED_OPERATORS = {"ssd_random_crop": ssd_random_crop}

# Each argument's current name, or None for one that does nothing in DALI either.
OLD_ARGUMENTS: dict[str, dict[str, str | None]] = {
    "crop": {"image_type": None, "output_dtype": "dtype"},
    "crop_mirror_normalize": {"image_type": None, "output_dtype": "dtype"},
    "experimental.resize": {"image_type": None},
    "lookup_table": {"output_dtype": "dtype"},
    "readers.coco": {
        "dump_meta_files": "save_preprocessed_annotations",
        "dump_meta_files_path": "save_preprocessed_annotations_dir",
        "meta_files_path": "preprocessed_annotations",
        "save_img_ids": "image_ids",
    },
    "readers.nemo_asr": {"normalize_text": None},
    "resize": {"image_type": None},
    "rotate": {"output_dtype": "dtype"},
    "shapes": {"type": "dtype"},
    "slice": {"image_type": None, "output_dtype": "dtype"},
    "warp_affine": {"output_dtype": "dtype"},
}


def _renaming(op: str, function: Function) -> Function:
    old_names = OLD_ARGUMENTS[op]

    @functools.wraps(function)
    def with_old_arguments(*inputs: Any, **args: Any) -> Any:
        for old, new in old_names.items():
            if (value := args.pop(old, None)) is None:
                continue
            if new is None:
                warn(f"fn.{op}: the old argument '{old}' has no effect")
            elif args.get(new) is not None:
                raise InvalidArgumentError(f"fn.{op}: '{old}' is the old name of '{new}'; give one")
            else:
                args[new] = value
        return function(*inputs, **args)

    return with_old_arguments


def _member(path: str) -> Any:
    return operator.attrgetter(path)(fn) if path else fn


def _replace(op: str, function: Function) -> None:
    path, _, name = op.rpartition(".")
    setattr(_member(path), name, function)


def _full_name(group: ModuleType, name: str) -> str:
    return f"{group.__name__}.{name}".removeprefix(f"{fn.__name__}.")


def old_names_in(group: ModuleType) -> list[str]:
    """The old names that this module of `fn` answers to."""
    prefix = _full_name(group, "")
    names = (
        x.removeprefix(prefix) for x in OLD_OPERATORS | RETIRED_OPERATORS if x.startswith(prefix)
    )
    return [name for name in names if "." not in name]


def _find_old(group: ModuleType, name: str) -> Any:
    old = _full_name(group, name)
    if old in OLD_OPERATORS:
        return _member(OLD_OPERATORS[old])
    if old in RETIRED_OPERATORS:
        return RETIRED_OPERATORS[old]
    raise missing_operator(group.__name__, name)


def add_old_names() -> None:
    for path in {old.rpartition(".")[0] for old in OLD_OPERATORS}:
        group = _member(path)
        group.__getattr__ = functools.partial(_find_old, group)
    fn.readers.coco = with_coco_masks(with_preprocessed_annotations(fn.readers.coco))
    for op in VIDEO_READERS:
        _replace(op, with_empty_lists(_member(op)))
    for op in OLD_ARGUMENTS:
        _replace(op, _renaming(op, _member(op)))
