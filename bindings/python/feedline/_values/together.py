"""Imports several batches for a call of the library that reads them all on one stream."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from feedline import _native
from feedline._abi.errors import Error
from feedline._abi.messages import reword
from feedline._abi.ops import copy_aside
from feedline._abi.streams import GONE, Stream, raw_stream
from feedline._arrays.imports import Unknown, import_batch
from feedline._values.batch import Batch, as_batch

_ANY_STREAM = object()  # Stands for the producer of the library's own memory, which none rewrites.


class Together(NamedTuple):
    handles: tuple[object, ...]  # Each knows when its data is ready.
    stream: Stream  # With None, the host has to wait until they have been read.


def _imported(data: Any, layout: str | None, stream: Stream) -> tuple[object, Stream]:
    """The handle, and the stream on which the producer may overwrite the data."""
    if not isinstance(data, Batch):
        return import_batch(data, layout, stream, True)[:2]
    if stream is None:
        stream = data._producer if data._foreign else _ANY_STREAM
    return as_batch(data, layout)._handle, stream


def import_together(
    named: Mapping[str, Any],
    layouts: Sequence[str] = (),
    stream: Stream = None,
    *,
    idle_stream: Stream = None,
    in_place: bool = False,
) -> Together:
    """Once that call has returned, each producer may overwrite its data, on its own stream.

    Errors begin with a batch's name. `stream` replaces the producers' streams, and `idle_stream`
    serves if any will do. What is used `in_place` is never copied here.
    """
    handles, producers = [], []
    for i, (name, data) in enumerate(named.items()):
        try:
            handle, producer = _imported(data, layouts[i] if layouts else None, stream)
        except Error as error:
            raise reword(error, f"{name}: {error}") from None
        handles.append(handle)
        if producer is not _ANY_STREAM and not _native.is_on_host(handle):
            producers.append(producer)
    on_host = list(map(_native.is_on_host, handles))
    unordered = any(p is None or p is GONE or type(p) is Unknown for p in producers)
    if all(on_host) or unordered or len(set(map(raw_stream, producers))) > 1:
        return Together(tuple(handles), None)
    chosen = producers[0] if producers else idle_stream
    if chosen is not None and not in_place:
        # A copy of pinned memory that is only queued would race with the host's next write.
        handles = [
            copy_aside(h, "cpu") if host else h for h, host in zip(handles, on_host, strict=True)
        ]
    return Together(tuple(handles), chosen)
