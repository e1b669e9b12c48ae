"""Facts about the native library."""

import json
from typing import Any

from feedline import _native


def gpu_count() -> int:
    """0 without a GPU or a driver. It initializes CUDA, which a forked child then cannot use."""
    return _native.fdl_gpu_count()


def schemas() -> dict[str, Any]:
    """The operators with their inputs, outputs and arguments, and the pipeline options."""
    return dict(json.loads(_native.fdl_schemas()))
