"""Turns files, or a program's own buffers, into batches of tensors on the GPU."""

import feedline.fn as fn  # Generated, so that a type checker may not find it in the source tree.
from feedline import (
    _native,
    backend,
    data_node,
    math,
    ops,
    pickling,
    pipeline,
    plugin_manager,
    tensors,
    tfrecord,
    types,
)
from feedline._abi.errors import (
    BadDataError,
    BadSampleError,
    CancelledError,
    ClosedError,
    ContextLostError,
    CudaError,
    EndOfData,
    Error,
    FileError,
    InvalidArgumentError,
    NoDataError,
    NoGpuError,
    NotFoundError,
    OutOfMemoryError,
    QueueFullError,
    TimedOutError,
    UserCodeError,
    WrongTypeError,
)
from feedline._abi.library import gpu_count, schemas

# It is not in `__all__`, since `from feedline import *` would then hide Python's own Warning.
from feedline._abi.warnings import Warning as Warning
from feedline._compat.old_names import add_old_names as _add_old_names
from feedline._define.conditionals.converting import do_not_convert, with_conditionals
from feedline._define.eager import eager, seed
from feedline._functions.call_info import current_call
from feedline._values.batch import Batch, Tensor, as_batch
from feedline._values.outputs import Outputs, SkippedSample
from feedline.data_node import DataNode
from feedline.operators import call_operator, load_plugin
from feedline.pipeline import OperatorConcurrency, Pipeline, StreamPolicy, pipeline_def

__all__ = [
    "BadDataError",
    "BadSampleError",
    "Batch",
    "CancelledError",
    "ClosedError",
    "ContextLostError",
    "CudaError",
    "DataNode",
    "EndOfData",
    "Error",
    "FileError",
    "InvalidArgumentError",
    "NoDataError",
    "NoGpuError",
    "NotFoundError",
    "OperatorConcurrency",
    "OutOfMemoryError",
    "Outputs",
    "Pipeline",
    "QueueFullError",
    "SkippedSample",
    "StreamPolicy",
    "Tensor",
    "TimedOutError",
    "UserCodeError",
    "WrongTypeError",
    "as_batch",
    "backend",
    "call_operator",
    "current_call",
    "data_node",
    "do_not_convert",
    "eager",
    "fn",
    "gpu_count",
    "load_plugin",
    "math",
    "newaxis",
    "ops",
    "pickling",
    "pipeline",
    "pipeline_def",
    "plugin_manager",
    "schemas",
    "seed",
    "tensors",
    "tfrecord",
    "types",
    "with_conditionals",
]

__version__ = _native.fdl_version()
newaxis = data_node.newaxis
_add_old_names()
