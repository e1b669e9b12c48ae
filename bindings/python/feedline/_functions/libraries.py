"""Shows a function its inputs as the arrays of one library, on that library's stream."""

import importlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from feedline import _native
from feedline._abi.dtypes import Array, to_numpy
from feedline._abi.streams import LEGACY, NONE, Stream
from feedline._arrays.exports import ALL_SAMPLES
from feedline._arrays.imports import Examined, view_of
from feedline._values.batch import Batch


class Library(ABC):
    """The batches that it is given lie back to back, in memory that is the function's to change."""

    stream: Stream = None  # Where the function's GPU work goes.
    several: tuple[type[Any], ...] = (tuple,)  # What a function returns several outputs in.

    def current(self) -> AbstractContextManager[Any]:
        """Makes the GPU and the stream the library's current ones."""
        return nullcontext()

    @abstractmethod
    def stacked(self, batch: Batch) -> Any: ...

    @abstractmethod
    def samples(self, batch: Batch) -> list[Any]: ...

    def importable(self, result: Any) -> Any:
        """One array that the function has returned, as `import_batch` takes it."""
        return result

    def default_layouts(self, outputs: list[Any], inputs: Sequence[Batch]) -> Sequence[str]:
        return ()


class _Arrays(Library):
    """Makes one array of a whole batch and cuts it up, which is far quicker than DLPack."""

    @abstractmethod
    def _flat(self, batch: Batch) -> Any: ...

    @abstractmethod
    def _unstacked(self, array: Any) -> list[Any]: ...

    def stacked(self, batch: Batch) -> Any:
        return self._flat(batch).reshape(batch._dense_shape())

    def samples(self, batch: Batch) -> list[Any]:
        if batch.is_dense_tensor():
            return self._unstacked(self.stacked(batch))
        flat, start, samples = self._flat(batch), 0, []
        for shape in batch.shape():
            end = start + math.prod(shape)
            samples.append(flat[start:end].reshape(shape))
            start = end
        return samples


class _Bytes:
    """A batch's memory under one of the array interfaces. An array of it keeps the batch alive."""

    def __init__(self, batch: Batch, protocol: str) -> None:
        props, self.batch = batch._props, batch
        interface = {"shape": (props.num_bytes,), "data": (props.data, False), "typestr": "|u1"}
        setattr(self, protocol, interface | {"version": 3})


def _host_bytes(batch: Batch) -> Array:
    return np.asarray(_Bytes(batch, "__array_interface__"))


class NumPy(_Arrays):
    def _flat(self, batch: Batch) -> Any:
        dtype = to_numpy(batch.dtype)
        return _host_bytes(batch).view(dtype) if batch.nbytes > 0 else np.empty(0, dtype)

    def _unstacked(self, array: Any) -> list[Any]:
        return [array[i, ...] for i in range(len(array))]  # Arrays, even of rank 0.


class CuPy(_Arrays):
    def __init__(self, gpu: int, own_stream: bool) -> None:
        try:
            cupy: Any = importlib.import_module("cupy")
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                "on the GPU, fn.python_function passes CuPy's arrays; install cupy-cuda13x, give "
                "device='cpu' for NumPy's, or use torch_python_function"
            ) from error
        self._cupy, self._gpu = cupy, gpu
        with cupy.cuda.Device(gpu):
            self.stream = cupy.cuda.get_current_stream()
            if own_stream:
                so_far = self.stream.record()  # Such as the upload of the function's constants.
                self.stream = cupy.cuda.Stream(non_blocking=True)
                self.stream.wait_event(so_far)

    @contextmanager
    def current(self) -> Iterator[None]:
        with self._cupy.cuda.Device(self._gpu), self.stream:
            yield

    def _flat(self, batch: Batch) -> Any:
        cupy, props, dtype = self._cupy, batch._props, to_numpy(batch.dtype)
        if props.num_bytes == 0:
            return cupy.empty(0, dtype)
        batch.wait(self.stream)
        memory = cupy.cuda.UnownedMemory(props.data, props.num_bytes, batch, self._gpu)
        count = props.num_bytes // dtype.itemsize
        return cupy.ndarray((count,), dtype, cupy.cuda.MemoryPointer(memory, 0))

    def _unstacked(self, array: Any) -> list[Any]:
        """It takes a quarter less time than iterating does."""
        make, shape, dtype, start = self._cupy.ndarray, array.shape[1:], array.dtype, array.data
        step = array.nbytes // len(array)
        return (
            [make(shape, dtype, start + i * step) for i in range(len(array))] if step else [*array]
        )


class Torch(_Arrays):
    def __init__(self, gpu: int | None, own_stream: bool) -> None:
        self._torch: Any = importlib.import_module("torch")
        torch = self._torch
        self._device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
        if gpu is not None:
            self.stream = torch.cuda.current_stream(gpu)
            if own_stream:
                so_far = self.stream.record_event()  # Such as the upload of a model's weights.
                self.stream = torch.cuda.Stream(gpu)
                self.stream.wait_event(so_far)

    def current(self) -> AbstractContextManager[Any]:
        return nullcontext() if self.stream is None else self._torch.cuda.stream(self.stream)

    def _flat(self, batch: Batch) -> Any:
        torch, dtype = self._torch, getattr(self._torch, batch.dtype)
        if batch.nbytes == 0:
            return torch.empty(0, dtype=dtype, device=self._device)
        if self.stream is None:
            return torch.from_numpy(_host_bytes(batch)).view(dtype)
        batch.wait(self.stream)
        memory = _Bytes(batch, "__cuda_array_interface__")
        return torch.as_tensor(memory, device=self._device).view(dtype)

    def _unstacked(self, array: Any) -> list[Any]:
        return list(array.unbind())


class DLPack(Library):
    """A capsule names no stream. The legacy one is the default of every library that takes them."""

    def __init__(self, gpu: int | None, host_waits: bool) -> None:
        self.stream = None if gpu is None else LEGACY
        self._waiting = NONE if host_waits or gpu is None else LEGACY

    def stacked(self, batch: Batch) -> Any:
        return _native.fdl_batch_to_dlpack(batch._handle, ALL_SAMPLES, self._waiting, 0)

    def samples(self, batch: Batch) -> list[Any]:
        export, handle = _native.fdl_batch_to_dlpack, batch._handle
        return [export(handle, i, self._waiting, 0) for i in range(len(batch))]

    def importable(self, result: Any) -> Any:
        """A capsule can be examined only once."""
        return Examined(*view_of(result, None)) if type(result).__name__ == "PyCapsule" else result


class Jax(Library):
    """It has no current stream. DLPack orders the inputs and the outputs with JAX's own."""

    several = (tuple, list)

    def __init__(self, gpu: int | None) -> None:
        self._jax: Any = importlib.import_module("jax")
        devices = self._jax.local_devices(backend="cpu" if gpu is None else "gpu")
        self._device = next(d for d in devices if gpu in (None, d.local_hardware_id))

    def current(self) -> AbstractContextManager[Any]:
        manager: AbstractContextManager[Any] = self._jax.default_device(self._device)
        return manager

    def stacked(self, batch: Batch) -> Any:
        return self._jax.dlpack.from_dlpack(batch)

    def samples(self, batch: Batch) -> list[Any]:
        return list(map(self._jax.dlpack.from_dlpack, batch))

    def default_layouts(self, outputs: list[Any], inputs: Sequence[Batch]) -> Sequence[str]:
        """As in DALI, an output with the rank of the input of its number has that one's layout."""
        ranks = [np.ndim(x[0]) if isinstance(x, list) else np.ndim(x) - 1 for x in outputs]
        pairs = zip(inputs, ranks, strict=False)
        layouts = [batch.layout() if batch.ndim() == rank else "" for batch, rank in pairs]
        return layouts + [""] * (len(outputs) - len(layouts))


LIBRARIES = ("arrays", "torch", "jax", "dlpack", "dlpack-unsynchronized")


def library_of(kind: str, gpu: int | None, own_stream: bool) -> Library:
    """The library whose arrays a function takes.

    Without `own_stream`, it works on the stream that is current on this thread.
    """
    if kind == "arrays":
        return NumPy() if gpu is None else CuPy(gpu, own_stream)
    if kind == "jax":
        return Jax(gpu)
    return Torch(gpu, own_stream) if kind == "torch" else DLPack(gpu, kind == "dlpack")
