"""A batch's memory as NumPy, DLPack and the CUDA array interface take it."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np

from feedline import _native
from feedline._abi.dtypes import BY_CODE, Array, DataType, to_array, to_numpy
from feedline._abi.errors import ExportError, InvalidArgumentError, WrongTypeError
from feedline._abi.streams import LEGACY, NONE, torch_uses_cuda
from feedline._abi.structs import BatchProps
from feedline._arrays.imports import DLPACK_IS_COPIED, DLPACK_READ_ONLY, View, import_repeated
from feedline._native import FDL_DEVICE_AUTO, FDL_DEVICE_CPU, FDL_DEVICE_GPU

ALL_SAMPLES = -1
_DLPACK_CPU = (1, 0)


class _Interface:
    """Gives NumPy a view, and holds its owner for as long as the array lives."""

    def __init__(self, view: View, read_only: bool) -> None:
        self.owner = view.owner
        self.__array_interface__ = {
            "version": 3,
            "data": (view.address, read_only),
            "shape": view.shape,
            "strides": view.strides,
            "typestr": f"|V{to_numpy(BY_CODE[view.dtype]).itemsize}",
        }


def fetch(handle: object, shape: tuple[int, ...], dtype: int) -> Array:
    array = np.empty(shape, to_numpy(BY_CODE[dtype]))
    address = array.__array_interface__["data"][0]
    _native.fdl_batch_copy_to(handle, address, array.nbytes, FDL_DEVICE_AUTO, NONE, 0)
    return array


def host_array_of(value: Any) -> Array:
    """Any library's array in NumPy, from either device."""
    if isinstance(value, np.ndarray | np.generic) or not (
        hasattr(value, "__dlpack__") or hasattr(value, "__cuda_array_interface__")
    ):
        return to_array(value)
    handle, _ = import_repeated(value, 1)
    props = BatchProps._make(_native.fdl_batch_info(handle))
    return fetch(handle, _native.fdl_batch_sample(handle, 0)[2][: props.ndim], props.dtype)


class Exporter:
    """What a batch and one of its samples have in common."""

    __slots__ = ()

    _handle: object
    _index: int  # The sample, or ALL_SAMPLES.
    _foreign: bool  # The memory is another library's, so views of it are marked read-only.
    _read_only: bool  # That library has said that it must not be written.

    @property
    def _props(self) -> BatchProps:
        return BatchProps._make(_native.fdl_batch_info(self._handle))

    def _view(self) -> View | None:
        """None if the samples are not evenly spaced. Raises if their shapes differ."""
        raise NotImplementedError

    def _fetch(self) -> Array:
        raise NotImplementedError

    def _copy(self, device: str) -> "Exporter":
        raise NotImplementedError

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise WrongTypeError(
            f"a {type(self).__name__} is a handle to this process's memory, and cannot be pickled; "
            "send np.asarray() of it, or of each of its samples"
        )

    @property
    def dtype(self) -> DataType:
        return BY_CODE[self._props.dtype]

    @property
    def device(self) -> str:
        """Either "cpu" or "gpu"."""
        return "gpu" if self._props.device == FDL_DEVICE_GPU else "cpu"

    def device_id(self) -> int | None:
        """Which GPU it is on, if any."""
        return self._props.device_id if self.device == "gpu" else None

    def data_ptr(self) -> int:
        """The address of the first element. It does not wait for the data."""
        view = self._view()
        if view is None:
            raise InvalidArgumentError("the samples are not one block; take them one by one")
        return view.address

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        view = self._view()
        if view is None or view.device != FDL_DEVICE_CPU:
            if copy is False:
                raise InvalidArgumentError("NumPy cannot take this memory without a copy")
            return np.asarray(self._fetch(), dtype)
        element = to_numpy(BY_CODE[view.dtype])
        if 0 in view.shape:
            return np.empty(view.shape, dtype or element)
        _native.fdl_batch_wait(self._handle, NONE)
        array = np.asarray(_Interface(view, self._foreign)).view(element)
        convert: Callable[..., Array] = np.array if copy else np.asarray
        return convert(array, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        props = self._props
        return (2, props.device_id) if props.device == FDL_DEVICE_GPU else _DLPACK_CPU

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else tuple(dl_device)
        if wanted != own and (copy is False or wanted != _DLPACK_CPU):
            raise BufferError(f"the data is on the DLPack device {own}, not {wanted}")
        versioned = max_version is not None and max_version[0] >= 1
        if copy or wanted != own:
            source = self._copy("cpu" if wanted == _DLPACK_CPU else "gpu")
            return source._export(source.__dlpack_device__(), stream, versioned, DLPACK_IS_COPIED)
        if self._read_only and own == _DLPACK_CPU and not versioned:
            raise BufferError(
                "the data is read-only, which DLPack before 1.0 cannot say; ask for "
                "max_version=(1, 0) or copy=True, or export fn.copy of it"
            )
        marked = self._foreign and own == _DLPACK_CPU
        return self._export(own, stream, versioned, DLPACK_READ_ONLY if marked else 0)

    def _export(
        self, device: tuple[int, int], stream: int | None, versioned: bool, marks: int
    ) -> object:
        flags = _native.FDL_DLPACK_VERSIONED if versioned else 0
        raw = NONE if device == _DLPACK_CPU else stream or LEGACY
        if stream == -1 and device != _DLPACK_CPU:
            flags |= _native.FDL_DLPACK_NO_ORDER
        try:
            capsule = _native.fdl_batch_to_dlpack(self._handle, self._index, raw, flags)
        except InvalidArgumentError as error:
            raise ExportError(*error.args) from None
        if raw == LEGACY and torch_uses_cuda():
            # PyTorch's programs hand tensors to other streams with `record_stream`, which does
            # nothing for our memory. An export to no stream keeps it until all have finished, as
            # one to any but the legacy stream does.
            unordered = _native.FDL_DLPACK_NO_ORDER
            _native.fdl_batch_to_dlpack(self._handle, self._index, NONE, unordered)
        if marks:
            _native.dlpack_flags(capsule, marks)
        return capsule

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.device != "gpu" or self.dtype == DataType.BFLOAT16:
            raise AttributeError("only GPU data other than bfloat16 has __cuda_array_interface__")
        try:
            view = self._view()
        except InvalidArgumentError as error:
            raise AttributeError(str(error)) from None
        if view is None:
            raise AttributeError("the samples are not one block; take them one by one")
        # Some consumers ignore the stream, so the host waits. An export to no stream does that, and
        # keeps the memory from reuse until all streams have finished with it.
        _native.fdl_batch_to_dlpack(self._handle, self._index, NONE, 0)
        return {
            "version": 3,
            "data": (0 if 0 in view.shape else view.address, False),
            "shape": view.shape,
            "strides": view.strides,
            "typestr": to_numpy(self.dtype).str,
            "stream": None,
        }
