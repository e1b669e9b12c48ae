"""Pipelines as loaders of PyTorch tensors, as training loops and Lightning take them."""

import operator
from collections.abc import Sequence
from typing import Any

import torch

from feedline._abi.errors import Error, InvalidArgumentError, WrongTypeError
from feedline._abi.messages import reword
from feedline._abi.streams import Stream
from feedline._values.batch import Batch, Tensor
from feedline._values.outputs import Outputs
from feedline.pipeline import Pipeline
from feedline.plugin.base_iterator import AutoReset, BaseIterator, LastBatchPolicy
from feedline.plugin.pytorch import fn as fn
from feedline.plugin.pytorch._loader.data.deferring import defer
from feedline.plugin.pytorch._loader.loader import DataLoader
from feedline.plugin.pytorch._tensors import listed, stacked

# Without `fn`, as a star import would put it in the place of `feedline.fn`.
__all__ = [
    "ClassificationIterator",
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIRaggedIterator",
    "DataLoader",
    "GenericIterator",
    "LastBatchPolicy",
    "RaggedIterator",
    "defer",
    "feed_ndarray",
]


def _strings(name: str, batch: Batch, count: int) -> list[str]:
    try:
        return batch.as_strings()[:count]
    except Error as error:
        raise reword(error, f"output '{name}': {error}") from None


class _Sampler:
    """What trainers use of a `DataLoader`'s sampler."""

    def __init__(self, loader: BaseIterator) -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        """The next loop is the whole of this epoch, or its rest after a place restored in it."""
        self._loader._prepare_loop(operator.index(epoch))


class _SamplerAttribute:
    """Unlike a property, it gives way to a `sampler` that a program assigns."""

    def __get__(self, loader: BaseIterator | None, _owner: type) -> Any:
        return self if loader is None else _Sampler(loader)


class GenericIterator(BaseIterator):
    """Each step is a list with a dict of tensors for each pipeline.

    The host does not wait: PyTorch's current stream waits for the data, and copies it into
    PyTorch's own memory. So the tensors are like any others: keep, change or drop them at any time,
    and use `record_stream` for another stream. CPU outputs are not copied.

    Args:
        pipelines: One, or several that advance together. They may have been built.
        output_map: A name for each output.
        size: A loop ends after this many samples, counted over all pipelines.
        reader_name: A loop ends with this reader's epoch. With neither this nor `size`, it ends
            only when an external source does.
        auto_reset: `next` goes on to the next epoch after it has raised StopIteration once. A new
            `for` loop does so in any case.
        fill_last_batch: An older way to ask for FILL or PARTIAL.
        dynamic_shape: Does nothing; shapes may always change.
        last_batch_padded: Does nothing; the pipeline knows its padding.
        last_batch_policy: Replaces the pipelines' `last_batch`. By default it follows that option
            if it was given, and is FILL if not.
        prepare_first_batch: Does nothing; prefetching starts here.
        text_outputs: The names of outputs that hold text, such as captions. Each is given as a list
            of strings, as a `DataLoader` would give it.

    Attributes:
        sampler: Lightning calls its `set_epoch` before each loop. The loop is then the whole of
            that epoch, or its rest after a place that was restored in it.
    """

    sampler = _SamplerAttribute()
    batch_sampler: Any = None  # Lightning reads it of whatever has a sampler.

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: AutoReset = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy | None = None,
        prepare_first_batch: bool = True,
        *,
        text_outputs: Sequence[str] = (),
    ) -> None:
        if isinstance(text_outputs, str) or not set(text_outputs) <= set(output_map):
            raise InvalidArgumentError(
                f"'text_outputs' is {text_outputs!r}, expected a list of names from {output_map!r}"
            )
        self._text_outputs = set(text_outputs)
        if isinstance(output_map, str) or len(set(output_map)) < len(output_map):
            raise InvalidArgumentError(f"'output_map' is {output_map!r}, expected distinct names")
        self.output_map = list(output_map)
        self._sample_kinds: dict[str, tuple[Sequence[int], torch.dtype]] = {}
        super().__init__(
            pipelines, size, reader_name, auto_reset, fill_last_batch, last_batch_policy
        )
        for pipe in self._pipes:
            if names := pipe.output_names:  # A debug body that waits for a feed has none yet.
                self._check_count(len(names))

    def _check_count(self, count: int) -> None:
        if count != len(self.output_map):
            raise InvalidArgumentError(
                f"the pipeline has {count} outputs, but the iterator names {self.output_map}"
            )

    def _convert(self, outputs: Outputs, count: int) -> dict[str, Any]:
        self._check_count(len(outputs))
        named = zip(self.output_map, outputs, strict=True)
        return {
            name: (_strings if name in self._text_outputs else self._output)(name, batch, count)
            for name, batch in named
        }

    def _output(self, name: str, batch: Batch, count: int) -> Any:
        try:
            tensor = stacked(batch)
        except InvalidArgumentError as error:
            message = f"output '{name}': {error}"
            if not batch.is_dense_tensor():
                message += "; RaggedIterator gives lists of tensors"
                if batch.dtype == "uint8" and batch.ndim() == 1:
                    message += f", and text_outputs=['{name}'] gives text as strings"
            raise reword(error, message) from None
        if len(tensor) == 0:
            # No sample is left to tell the shape, or the dtype that a function gives. A model
            # checks them all the same.
            shape, dtype = self._sample_kinds.get(name, (tensor.shape[1:], tensor.dtype))
            return tensor.new_empty((0, *shape), dtype=dtype)
        self._sample_kinds[name] = tensor.shape[1:], tensor.dtype
        return tensor if count == len(tensor) else tensor[:count]


class ClassificationIterator(GenericIterator):
    """A `GenericIterator` over two outputs, "data" and "label"."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: AutoReset = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy | None = None,
        prepare_first_batch: bool = True,
    ) -> None:
        super().__init__(
            pipelines,
            ["data", "label"],
            size,
            reader_name,
            auto_reset,
            fill_last_batch,
            last_batch_policy=last_batch_policy,
        )


class RaggedIterator(GenericIterator):
    """A `GenericIterator` that gives some outputs as lists, with a tensor for each sample.

    `output_types` has DENSE_TAG or SPARSE_LIST_TAG for each output. By default all are dense.
    """

    DENSE_TAG = "dense"
    SPARSE_LIST_TAG = "sparse_list"

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        output_types: Sequence[str] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        tags = [self.DENSE_TAG] * len(output_map) if output_types is None else output_types
        if len(tags) != len(output_map) or set(tags) - {self.DENSE_TAG, self.SPARSE_LIST_TAG}:
            raise InvalidArgumentError(
                f"'output_types' is {tags!r}, expected DENSE_TAG or SPARSE_LIST_TAG for each output"
            )
        self._tags = dict(zip(output_map, tags, strict=True))
        super().__init__(pipelines, output_map, size, reader_name, *args, **kwargs)

    def _output(self, name: str, batch: Batch, count: int) -> Any:
        if self._tags[name] == self.DENSE_TAG:
            return super()._output(name, batch, count)
        return listed(batch)[:count]


DALIGenericIterator = GenericIterator
DALIClassificationIterator = ClassificationIterator
DALIRaggedIterator = RaggedIterator


def feed_ndarray(
    dali_tensor: Batch | Tensor, arr: torch.Tensor, cuda_stream: Stream = None
) -> torch.Tensor:
    """Copies a batch or a sample into `arr`, which has its dtype and shape, and returns `arr`.

    The copy runs between the earlier and the later work of `cuda_stream`. With none, it follows the
    work on PyTorch's current stream and is done on return.
    """
    if not isinstance(dali_tensor, Batch | Tensor) or not isinstance(arr, torch.Tensor):
        found = f"a {type(dali_tensor).__name__} and a {type(arr).__name__}"
        raise WrongTypeError(f"found {found}, expected a batch or a sample, and a torch.Tensor")
    source = dali_tensor.as_tensor() if isinstance(dali_tensor, Batch) else dali_tensor
    if source.shape() != list(arr.shape):
        raise InvalidArgumentError(
            f"the destination has the shape {tuple(arr.shape)}, expected {tuple(source.shape())}"
        )
    if not arr.is_contiguous():
        raise InvalidArgumentError("the destination is strided, and must be dense")
    source._as_batch().copy_to(arr.detach().flatten(), cuda_stream, sync=cuda_stream is None)
    return arr
