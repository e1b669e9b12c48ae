"""Enumerations and constants, under DALI's names. Operators take the plain strings too."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from feedline._abi.dtypes import Array, DataType, name_of, to_numpy
from feedline._arrays.exports import host_array_of
from feedline._compat.names import CUDAStream, PipelineAPIType
from feedline._functions.call_info import CallInfo
from feedline._run.infos import BatchInfo, SampleInfo
from feedline._values.call import constant

__all__ = [
    "ANY_DATA",
    "BFLOAT16",
    "BGR",
    "BOOL",
    "CPU_ONLY_DEVICE_ID",
    "FLOAT",
    "FLOAT16",
    "FLOAT32",
    "FLOAT64",
    "GRAY",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "INTERP_CUBIC",
    "INTERP_GAUSSIAN",
    "INTERP_LANCZOS3",
    "INTERP_LINEAR",
    "INTERP_NN",
    "INTERP_TRIANGULAR",
    "INTERP_TYPE",
    "NCHW",
    "NFCHW",
    "NFHWC",
    "NHWC",
    "NO_TYPE",
    "RGB",
    "SAME",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "BatchInfo",
    "CUDAStream",
    "CallInfo",
    "Constant",
    "DALIDataType",
    "DALIImageType",
    "DALIInterpType",
    "DataType",
    "ImageType",
    "InterpType",
    "PipelineAPIType",
    "SampleInfo",
    "ScalarConstant",
    "TensorLayout",
    "YCbCr",
    "to_dali_type",
    "to_numpy_type",
]


class ImageType(StrEnum):
    RGB = "rgb"
    BGR = "bgr"
    GRAY = "gray"
    YCbCr = "ycbcr"
    ANY_DATA = "any_data"


class InterpType(StrEnum):
    INTERP_NN = "nn"
    INTERP_LINEAR = "linear"
    INTERP_CUBIC = "cubic"
    INTERP_LANCZOS3 = "lanczos3"
    INTERP_TRIANGULAR = "triangular"
    INTERP_GAUSSIAN = "gaussian"

    def __int__(self) -> int:
        """The number that stands for it in an array, with which each sample chooses a filter."""
        return list(InterpType).index(self)


DALIDataType = DataType
DALIImageType = ImageType
DALIInterpType = InterpType
TensorLayout = str

NO_TYPE = DataType.NO_TYPE = None  # type: ignore[attr-defined]
BOOL = DataType.BOOL
UINT8 = DataType.UINT8
UINT16 = DataType.UINT16
UINT32 = DataType.UINT32
UINT64 = DataType.UINT64
INT8 = DataType.INT8
INT16 = DataType.INT16
INT32 = DataType.INT32
INT64 = DataType.INT64
FLOAT16 = DataType.FLOAT16
BFLOAT16 = DataType.BFLOAT16
FLOAT = FLOAT32 = DataType.FLOAT
FLOAT64 = DataType.FLOAT64
INTERP_TYPE = DataType.INT32  # That of the numbers of filters.

RGB = ImageType.RGB
BGR = ImageType.BGR
GRAY = ImageType.GRAY
YCbCr = ImageType.YCbCr
ANY_DATA = ImageType.ANY_DATA

INTERP_NN = InterpType.INTERP_NN
INTERP_LINEAR = InterpType.INTERP_LINEAR
INTERP_CUBIC = InterpType.INTERP_CUBIC
INTERP_LANCZOS3 = InterpType.INTERP_LANCZOS3
INTERP_TRIANGULAR = InterpType.INTERP_TRIANGULAR
INTERP_GAUSSIAN = InterpType.INTERP_GAUSSIAN

NCHW = "CHW"
NHWC = "HWC"
NFCHW = "FCHW"
NFHWC = "FHWC"
SAME = ""


class _CpuOnly(int):
    """It equals the default `device_id`, but a pipeline can tell it from that."""


# A pipeline leaves CUDA alone unless a node asks for a GPU. With this, it then gives a warning.
CPU_ONLY_DEVICE_ID: int = _CpuOnly(-1)


def to_numpy_type(dtype: DataType) -> type[np.generic]:
    return to_numpy(dtype).type


def to_dali_type(dtype: Any) -> DataType:
    """The DataType for a dtype of NumPy, JAX, CuPy or PyTorch."""
    return DataType(name_of(dtype))


@dataclass(frozen=True)
class ScalarConstant:
    """A number with a dtype, for arithmetic and arguments. `.uint8()` and the like change that."""

    value: float
    dtype: DataType
    shape = ()

    def __init__(self, value: Any, dtype: Any = None) -> None:
        """By default it has a NumPy number's own dtype, and 32 bits for one of Python's."""
        kind = to_dali_type(dtype or host_array_of(value).dtype)
        vars(self).update(value=value.item() if hasattr(value, "item") else value, dtype=kind)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(np.array(self.value, to_numpy(self.dtype)), dtype)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getattr__(self, name: str) -> Callable[[], "ScalarConstant"]:
        if name not in list(DataType):
            raise AttributeError(name)
        return lambda: ScalarConstant(self.value, DataType(name))


def Constant(
    value: Any,
    dtype: Any = None,
    shape: Any = None,
    layout: str | None = None,
    device: str | None = None,
    **args: Any,
) -> Any:
    """The same value for every sample.

    A number with at most a `dtype` becomes a `ScalarConstant`. Anything else becomes a node, or
    with `batch_size` a batch.
    """
    if isinstance(value, InterpType) and device is None and shape is None and not args:
        return value
    given = {"dtype": dtype, "shape": shape, "layout": layout, "device": device} | args
    given = {name: item for name, item in given.items() if item is not None}
    # With a dtype, Python's numbers must not pass through 32 bits.
    exact = dtype is not None and isinstance(value, int | float | list | tuple)
    array = np.asarray(value) if exact else host_array_of(value)
    if isinstance(value, int | float) and given.keys() <= {"dtype"} and dtype != BFLOAT16:
        return ScalarConstant(value, dtype)
    return constant(array, **given)
