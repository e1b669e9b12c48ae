"""Feeds any library's data to an external input."""

from typing import Any

from feedline import _native
from feedline._abi.dtypes import BY_CODE, code_of
from feedline._abi.errors import Error
from feedline._abi.messages import at_input
from feedline._abi.results import Results
from feedline._abi.streams import GONE, Stream, raw_stream
from feedline._abi.structs import BatchProps, Props, props_of
from feedline._arrays.imports import Unknown, import_batch
from feedline._values.batch import Batch, as_batch


class Feed:
    """A batch on its way to an input. `declared` holds the arguments of the input's node."""

    __slots__ = ("_declared", "_flags", "_handle", "_name", "_stream")

    def __init__(
        self,
        name: str,
        data: Any,
        layout: str | None,
        stream: Stream,
        flags: int,
        declared: dict[str, Any],
    ) -> None:
        try:
            if isinstance(data, Batch):
                batch = as_batch(data, layout)
                handle = batch._handle
                if stream is None and data._producer is not GONE:
                    stream = data._producer
            else:
                handle, stream, _ = import_batch(data, layout, stream, False)
        except Error as error:
            raise at_input(error, name) from None
        # A copy that is only queued would race with writes that are not on that stream, such as the
        # host's to pinned memory.
        may_race = stream is not None and (type(stream) is Unknown or _native.is_on_host(handle))
        if may_race and not (flags & _native.FDL_FEED_NO_COPY or declared.get("no_copy")):
            flags |= _native.FDL_FEED_SYNC
        self._name, self._handle, self._stream = name, handle, stream
        self._flags, self._declared = flags, declared

    def doubts(self, props: Props) -> tuple[bool, bool]:
        """Whether the library will refuse it, and whether it may."""
        batch, declared = BatchProps._make(_native.fdl_batch_info(self._handle)), self._declared
        layout, ndim, dtype = declared.get("layout"), declared.get("ndim"), declared.get("dtype")
        refused = (
            self._name not in props.input_names
            or batch.num_samples > props.batch_size
            or (dtype is not None and code_of(dtype) != batch.dtype)
            or (len(layout) if layout else ndim) not in (None, batch.ndim)
            or bool(layout and batch.layout not in ("", layout))
        )
        elsewhere = batch.device_id >= 0 and props.device_id not in (-1, batch.device_id)
        return refused or elsewhere, bool(declared.get("no_copy")) and not batch.data

    def kind(self) -> dict[str, Any]:
        """The batch's dtype and rank, as an input would declare them."""
        batch = BatchProps._make(_native.fdl_batch_info(self._handle))
        return {"dtype": BY_CODE[batch.dtype], "ndim": batch.ndim}

    def send(self, pipeline: object, receipts: Results | None = None) -> None:
        """Adds to `receipts` if the input has taken it, even if Ctrl-C is raised too."""
        arguments = pipeline, self._name, self._handle, raw_stream(self._stream), self._flags
        if receipts is None:
            _native.fdl_pipeline_set_external_input(*arguments)
        else:
            receipts.add(_native.fdl_pipeline_set_external_input, *arguments)


def send_together(pipeline: object, feeds: list[Feed], receipts: Results) -> None:
    """A feed cannot be taken back, so one that is going to be refused goes first."""
    if len(feeds) > 1:
        props = props_of(pipeline)
        feeds = sorted(feeds, key=lambda feed: feed.doubts(props), reverse=True)
    try:
        for feed in feeds:
            feed.send(pipeline, receipts)
    except KeyboardInterrupt:
        if receipts:  # Feed the rest, or the inputs would be a step apart from now on.
            for feed in feeds[len(receipts) :]:
                feed.send(pipeline, receipts)
        raise
