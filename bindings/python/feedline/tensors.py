"""DALI's names for batches and samples on each device, for `isinstance` and to wrap arrays."""

from typing import Any

from feedline._batch import Batch, Tensor, as_batch
from feedline._streams import Stream

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]


class _OnDevice(type):
    """The classes have no instances of their own, as one Batch class serves both devices."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, cls.__bases__) and instance.device == cls.__name__[-3:].lower()  # type: ignore[attr-defined]

    def __call__(cls, data: Any, layout: str | None = None, stream: Stream = None) -> Any:
        if issubclass(cls, Batch):
            return as_batch(data, layout, stream=stream)
        return as_batch([data], layout, stream=stream)[0]


class TensorListCPU(Batch, metaclass=_OnDevice):
    pass


class TensorListGPU(Batch, metaclass=_OnDevice):
    pass


class TensorCPU(Tensor, metaclass=_OnDevice):
    pass


class TensorGPU(Tensor, metaclass=_OnDevice):
    pass
