"""An image without pixels, on which torchvision's geometric functions are only noted."""

import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from feedline.plugin.pytorch._loader.translate.arguments import python_type_of
from feedline.plugin.pytorch._loader.translate.motions import Recorder
from feedline.plugin.pytorch._loader.translate.picture import Kind
from feedline.plugin.pytorch._loader.translate.rules import require

_FUNCTIONAL = "torchvision.transforms.v2.functional"
_replacing_kernels = threading.RLock()


def _renew_lock() -> None:
    """A worker may be forked while another thread holds it."""
    global _replacing_kernels
    _replacing_kernels = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def stand_in(kind: Kind, size: tuple[int, int]) -> Any:
    """Whatever reads its pixels fails, or gives another object.

    It is of the image's exact class, as transforms look up their fill values by that.
    """
    if kind.form == "pillow":
        image = python_type_of(kind)()
        image._mode, image._size = kind.mode, size[::-1]
        return image
    tensor = torch.empty(kind.channels, *size, dtype=getattr(torch, kind.dtype), device="meta")
    return tensor.as_subclass(python_type_of(kind))


def _kernel_tables() -> dict[str, dict[type, Callable[..., Any]]]:
    """For each function that a recorder has, torchvision's kernels by the type of their input."""
    if (functional := sys.modules.get(_FUNCTIONAL)) is None:
        return {}
    registry = functional._utils._KERNEL_REGISTRY
    return {name: registry[getattr(functional, name)] for name in Recorder.FUNCTIONS}


def record(transform: Any, recorder: Recorder, kind: Kind, targets: tuple[Any, ...]) -> list[Any]:
    """Calls the transform on a stand-in, and returns the targets.

    Meanwhile the kernels for the image's class are replaced, by ones that pass on all other inputs.
    """
    image, own_type = stand_in(kind, recorder.size), python_type_of(kind)

    def kernel(name: str, original: Any, given: Any, /, *args: Any, **keywords: Any) -> Any:
        nonlocal image
        if given is not image:
            return original(given, *args, **keywords)
        require(getattr(image, "_version", 0) == 0, "it works on the pixels")
        getattr(recorder, name)(*args, **keywords)
        image = stand_in(kind, recorder.size)
        return image

    with _replacing_kernels:
        tables = _kernel_tables()
        originals = {name: table[own_type] for name, table in tables.items()}
        try:
            for name, table in tables.items():
                table[own_type] = partial(kernel, name, originals[name])
            returned, *transformed = transform(image, *targets)
        finally:
            for name, table in tables.items():
                table[own_type] = originals[name]
    require(returned is image and getattr(image, "_version", 0) == 0, "it works on the pixels")
    return list(transformed)
