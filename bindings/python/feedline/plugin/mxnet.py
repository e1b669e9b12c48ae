"""Refuses DALI's MXNet plug-in by name."""

raise ImportError(
    "DALI's MXNet plug-in is left out; fn.readers.mxnet reads MXNet's records, and any framework "
    "takes batches through DLPack",
    name=__name__,
)
