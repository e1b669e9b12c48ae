"""An exception for each status of the C ABI."""

import queue
from typing import Any

from feedline import _native


class Error(RuntimeError):
    """The base of Feedline's exceptions. `status` is the C ABI's."""

    status = _native.FDL_ERROR_INTERNAL
    __module__ = "feedline"

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__ and not issubclass(cls, BufferError):  # That one is private.
            cls.__module__ = "feedline"  # As tracebacks should spell it.


class InvalidArgumentError(Error, ValueError):
    """An argument, an option or a batch does not suit the call."""

    status = _native.FDL_ERROR_INVALID_ARGUMENT


class ExportError(InvalidArgumentError, BufferError):
    """What DLPack's protocol raises for data that cannot be exported."""


class WrongTypeError(Error, TypeError):
    """An argument, or the elements of a batch, have the wrong type."""

    status = _native.FDL_ERROR_WRONG_TYPE


class ClosedError(Error, ValueError):
    """The object has been closed, or belongs to the process that this one was forked from."""

    status = _native.FDL_ERROR_INVALID_HANDLE


class NotFoundError(Error, FileNotFoundError):
    """A file or folder is missing, or a data set is empty."""

    status = _native.FDL_ERROR_NOT_FOUND


class FileError(Error, OSError):
    """A disk or a server has failed, or refuses access."""

    status = _native.FDL_ERROR_IO


class BadDataError(Error, ValueError):
    """A file is damaged, too large or in an unknown format."""

    status = _native.FDL_ERROR_BAD_DATA


class BadSampleError(BadDataError):
    """Raise it in a function of `fn.python_function` to have the sample treated as damaged."""


class UserCodeError(Error):
    """A function or a plug-in has failed. A function's own exception is the `__cause__`."""

    status = _native.FDL_ERROR_USER_CODE


class OutOfMemoryError(Error, MemoryError):
    """The host or the GPU has too little memory, or a step exceeds `max_gpu_memory`."""

    status = _native.FDL_ERROR_OUT_OF_MEMORY


class NoGpuError(Error):
    """A GPU was asked for, and none can be used."""

    status = _native.FDL_ERROR_NO_GPU


class CudaError(Error):
    """A call of CUDA has failed."""

    status = _native.FDL_ERROR_CUDA


class ContextLostError(CudaError):
    """This process can no longer use the GPU."""

    status = _native.FDL_ERROR_CONTEXT_LOST


class EndOfData(Error, StopIteration):
    """An input or a source has ended, and all of its data has been delivered."""

    status = _native.FDL_END


class NoDataError(Error):
    """An input that is not blocking has not been fed."""

    status = _native.FDL_NO_DATA


class QueueFullError(Error, queue.Full):
    """An input that is not blocking holds as many feeds as it may."""

    status = _native.FDL_QUEUE_FULL


class TimedOutError(Error, TimeoutError):
    """No step was ready within the timeout. The next call waits for the same step."""

    status = _native.FDL_TIMEOUT


class CancelledError(Error):
    """The pipeline has been cancelled, or was closed while the call waited."""

    status = _native.FDL_CANCELLED


class StepDue(BaseException):
    """A debug body has to run, or start over. The body's own handlers must not catch it."""

    status = _native.FDL_STEP_DUE


_KINDS: list[type[Any]] = [*Error.__subclasses__(), ContextLostError, StepDue]
_CLASSES = {kind.status: kind for kind in _KINDS}


def class_of(status: int) -> type[Any]:
    """What the native module raises."""
    return _CLASSES.get(status, Error)
