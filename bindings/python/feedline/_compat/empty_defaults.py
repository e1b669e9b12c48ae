"""DALI's video readers have empty defaults for their lists of files, which programs write out."""

import functools
from collections.abc import Callable
from typing import Any

VIDEO_READERS = ("experimental.readers.video", "readers.video", "readers.video_resize")

_LISTS = ("file_list", "filenames")


def with_empty_lists(reader: Callable[..., Any]) -> Callable[..., Any]:
    """An empty one counts as not given."""

    @functools.wraps(reader)
    def read(*inputs: Any, **args: Any) -> Any:
        empty = [name for name in _LISTS if _is_empty(args.get(name))]
        return reader(*inputs, **args | dict.fromkeys(empty))

    return read


def _is_empty(value: Any) -> bool:
    return isinstance(value, str | list | tuple) and len(value) == 0
