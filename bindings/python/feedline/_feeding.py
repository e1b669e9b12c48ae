"""Feeds any library's data to an external input."""

import threading
import time
from typing import Any

from feedline import _native
from feedline._batch import Batch, as_batch
from feedline._errors import Error, QueueFullError
from feedline._imports import Unknown, import_batch
from feedline._streams import Stream, raw_stream

_POLL_SECONDS = 0.001


def feed(
    pipeline: object,
    name: str,
    data: Any,
    layout: str | None,
    stream: Stream,
    flags: int,
    declared: dict[str, Any],
) -> None:
    """`declared` holds the arguments of the input's node."""
    try:
        if isinstance(data, Batch):
            batch = as_batch(data, layout)
            handle, stream = batch._handle, data._producer if stream is None else stream
        else:
            handle, stream = import_batch(data, layout, stream, False)
    except Error as error:
        raise error.reword(f"input '{name}': {error}") from None
    if type(stream) is Unknown and not (
        flags & _native.FDL_FEED_NO_COPY or declared.get("no_copy")
    ):
        flags |= _native.FDL_FEED_SYNC
    raw = raw_stream(stream)
    # The main thread waits for room here, where Ctrl-C reaches it.
    polls = declared.get("blocking") and threading.current_thread() is threading.main_thread()
    if polls:
        flags |= _native.FDL_FEED_NO_WAIT
    while True:
        try:
            return _native.fdl_pipeline_set_external_input(pipeline, name, handle, raw, flags)
        except QueueFullError:
            if not polls:
                raise
        time.sleep(_POLL_SECONDS)
