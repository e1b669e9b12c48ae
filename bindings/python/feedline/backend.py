"""The part of DALI's native module that programs call: tensors, and hints about memory."""

from typing import Any

from feedline._abi.library import gpu_count as GetCUDADeviceCount
from feedline._abi.warnings import warn
from feedline._compat.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

__all__ = [
    "GetCUDADeviceCount",
    "PreallocateDeviceMemory",
    "PreallocatePinnedMemory",
    "ReleaseUnusedMemory",
    "SetBufferGrowthFactor",
    "SetDeviceBufferGrowthFactor",
    "SetHostBufferGrowthFactor",
    "SetHostBufferShrinkThreshold",
    "TensorCPU",
    "TensorGPU",
    "TensorListCPU",
    "TensorListGPU",
]


def _take_hint(*_: Any, **__: Any) -> None:
    """A tuning hint, which does nothing: the pools grow by what the steps need."""


PreallocateDeviceMemory = PreallocatePinnedMemory = SetHostBufferShrinkThreshold = _take_hint
SetBufferGrowthFactor = SetDeviceBufferGrowthFactor = SetHostBufferGrowthFactor = _take_hint


def ReleaseUnusedMemory() -> None:
    """It only warns, since the pools cannot be told to shrink."""
    warn(
        "ReleaseUnusedMemory does nothing: a GPU's pools are freed with its last pipeline and "
        "batch, and the pipeline option max_gpu_memory limits them"
    )
