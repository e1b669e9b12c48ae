"""DALI's names for batches and samples on each device, for `isinstance` and to wrap arrays."""

from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.streams import Stream
from feedline._values.batch import Batch, Tensor, as_batch

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]


class _OnDevice(type):
    """The classes have no instances of their own, as one Batch class serves both devices."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, cls.__bases__) and instance.device == cls.__name__[-3:].lower()  # type: ignore[attr-defined]

    def __call__(cls, data: Any, layout: str | None = None, stream: Stream = None) -> Any:
        is_batch = issubclass(cls, Batch)
        batch = as_batch(data if is_batch else [data], layout, stream=stream)
        made = batch if is_batch else batch[0]
        if not isinstance(made, cls):
            raise InvalidArgumentError(
                f"{cls.__name__}: the data is on the {batch.device.upper()}; feedline.as_batch "
                "takes either device, and its cpu() and gpu() copy"
            )
        return made


class TensorListCPU(Batch, metaclass=_OnDevice):
    pass


class TensorListGPU(Batch, metaclass=_OnDevice):
    pass


class TensorCPU(Tensor, metaclass=_OnDevice):
    pass


class TensorGPU(Tensor, metaclass=_OnDevice):
    pass
