"""Makes batches of the arrays, lists and numbers that an operator is called on."""

from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._arrays.imports import import_repeated
from feedline._values.batch import Batch, batch_for_call
from feedline._values.targets import Inputs, Names


def is_scalar(data: Any) -> bool:
    return isinstance(data, (int, float)) or getattr(data, "shape", None) == ()


def _lists_arrays(data: Any) -> bool:
    return isinstance(data, list | tuple) and any(
        not isinstance(item, list | tuple) and not is_scalar(item) for item in data
    )


def with_batches(inputs: Inputs, names: Names) -> Inputs:
    """Makes a batch of each list of arrays. If no input is a batch then, of each array too."""
    found = [batch_for_call(data) if _lists_arrays(data) else data for data in inputs]
    # Per-sample arguments, which come last, have no say.
    if any(isinstance(data, Batch) for data in found[: names.count(None)]):
        return tuple(found)
    return tuple(x if isinstance(x, Batch) or is_scalar(x) else batch_for_call(x) for x in found)


def all_batches(inputs: Inputs, size: int | None = None) -> tuple[Batch, ...]:
    """What is no batch becomes every sample of one."""
    size = next((len(data) for data in inputs if isinstance(data, Batch)), size)

    def repeated(data: Any) -> Batch:
        if size is None:
            raise InvalidArgumentError("the inputs are all scalars, so it needs batch_size")
        handle, producer = import_repeated(data, size)
        return Batch(handle, True, producer)

    return tuple(data if isinstance(data, Batch) else repeated(data) for data in inputs)
