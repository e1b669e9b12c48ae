"""DALI's names for batches and samples on each device, for `isinstance` and to wrap arrays."""

from feedline._compat.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]
