"""DALI's classes for batches and samples on each device, for `isinstance` and to wrap arrays."""

from collections.abc import Sequence
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.streams import Stream
from feedline._values.batch import Batch, Tensor, as_batch


class _OnDevice(type):
    """The classes have no instances of their own, as one Batch class serves both devices."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, cls.__bases__) and instance.device == cls.__name__[-3:].lower()  # type: ignore[attr-defined]

    def __call__(
        cls,
        data: Any,
        layout: str | None = None,
        stream: Stream = None,
        *,
        contiguous: bool = False,
        is_pinned: bool = False,
        device_id: int = -1,
    ) -> Any:
        """`contiguous` copies a list's samples into one block. The memory itself says whether it
        is pinned, and which GPU it is on."""
        if isinstance(stream, bool):  # DALI's third argument is `contiguous` or `is_pinned` too.
            stream, contiguous = None, stream
        is_batch = issubclass(cls, Batch)
        batch = as_batch(data if is_batch else [data], layout, stream=stream)
        if contiguous and isinstance(data, list | tuple):
            batch = batch._copy(batch.device)
        made = batch if is_batch else batch[0]
        if not isinstance(made, cls):
            raise InvalidArgumentError(
                f"{cls.__name__}: the data is on the {batch.device.upper()}; feedline.as_batch "
                "takes either device, and its cpu() and gpu() copy"
            )
        if device_id not in (-1, batch.device_id()):
            raise InvalidArgumentError(f"{cls.__name__}: the data is not on GPU {device_id}")
        return made


class _ListOnDevice(_OnDevice):
    def from_dlpack_list(
        cls, list_of_objects: Sequence[Any], layout: str | None = None, *more: Any, **options: Any
    ) -> Any:
        return cls(list(list_of_objects), layout, *more, **options)

    def broadcast(cls, sample: Tensor, count: int, /) -> Any:
        """A batch in which one tensor is every sample."""
        return cls([sample] * count, sample.layout())


class TensorListCPU(Batch, metaclass=_ListOnDevice):
    pass


class TensorListGPU(Batch, metaclass=_ListOnDevice):
    pass


class TensorCPU(Tensor, metaclass=_OnDevice):
    pass


class TensorGPU(Tensor, metaclass=_OnDevice):
    pass
