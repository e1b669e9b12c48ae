"""Facts about the native library, and what it has to know of this process."""

import json
import os
import threading
from typing import Any

from feedline import _native


def gpu_count() -> int:
    """0 without a GPU or a driver. It initializes CUDA, which a forked child then cannot use."""
    return _native.fdl_gpu_count()


def schemas() -> dict[str, Any]:
    """The operators with their inputs, outputs and arguments, and the pipeline options."""
    return dict(json.loads(_native.fdl_schemas()))


_schemas_by_name: dict[str, dict[str, Any]] = {}

# For each operator that `load_plugin` has added, its plug-in's file.
plugin_paths: dict[str, str] = {}


def schema_of(op: str) -> dict[str, Any] | None:
    """None if there is no such operator, though a plug-in may yet add it."""
    if op not in _schemas_by_name:
        _schemas_by_name.update((schema["name"], schema) for schema in schemas()["operators"])
    return _schemas_by_name.get(op)


def _tell_main_thread() -> None:
    """Tells the library which thread is the main one, whose waits Ctrl-C breaks off."""
    _native.set_main_thread(threading.main_thread().ident)


_tell_main_thread()
os.register_at_fork(after_in_child=_tell_main_thread)
