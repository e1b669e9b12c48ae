"""Pipelines as loaders of PyTorch tensors, as training loops and Lightning take them."""

import operator
from collections.abc import Sequence
from typing import Any

import torch

from feedline._abi.errors import InvalidArgumentError
from feedline._compat.operators import PythonFunction
from feedline._pipeline.facts import assignable
from feedline._values.batch import Batch
from feedline.pipeline import Pipeline
from feedline.plugin._named import NamedIterator
from feedline.plugin.base_iterator import AutoReset, BaseIterator, LastBatchPolicy
from feedline.plugin.pytorch import experimental as experimental
from feedline.plugin.pytorch import fn as fn
from feedline.plugin.pytorch._loader.data.deferring import defer
from feedline.plugin.pytorch._loader.loader import DataLoader
from feedline.plugin.pytorch._tensors import listed, sparse, stacked
from feedline.plugin.pytorch.torch_utils import feed_ndarray, to_torch_type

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
    "TorchPythonFunction",
    "defer",
    "feed_ndarray",
    "to_torch_type",
]


class TorchPythonFunction(PythonFunction):
    """`fn.torch_python_function`, in the manner of `ops`."""

    _function = staticmethod(fn.torch_python_function)


class _Sampler:
    """What trainers use of a `DataLoader`'s sampler."""

    def __init__(self, loader: BaseIterator) -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        """The next loop is the whole of this epoch, or its rest after a place restored in it."""
        self._loader._prepare_loop(operator.index(epoch))


class GenericIterator(NamedIterator):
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

    sampler = assignable(_Sampler)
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
        self._sample_kinds: dict[str, tuple[Sequence[int], torch.dtype]] = {}
        super().__init__(
            output_map,
            pipelines,
            size,
            reader_name,
            auto_reset,
            fill_last_batch,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )

    def _advice_for_ragged(self, name: str, batch: Batch) -> str:
        advice = "; RaggedIterator gives lists of tensors"
        if batch.dtype == "uint8" and batch.ndim() == 1:
            advice += f", and text_outputs=['{name}'] gives text as strings"
        return advice

    def _output(self, name: str, batch: Batch, count: int) -> Any:
        if name in self._text_outputs:
            return batch.as_strings()[:count]
        tensor = stacked(batch)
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
            dynamic_shape,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )


class RaggedIterator(GenericIterator):
    """A `GenericIterator` that gives some outputs as lists, with a tensor for each sample.

    `output_types` has a tag for each output: DENSE_TAG (the default), SPARSE_LIST_TAG for a list,
    or SPARSE_COO_TAG for one sparse tensor of samples that differ only in their first extent.
    """

    DENSE_TAG = "dense"
    SPARSE_LIST_TAG = "sparse_list"
    SPARSE_COO_TAG = "sparse_coo"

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
        known = {self.DENSE_TAG, self.SPARSE_LIST_TAG, self.SPARSE_COO_TAG}
        if len(tags) != len(output_map) or set(tags) - known:
            raise InvalidArgumentError(
                f"'output_types' is {tags!r}, expected DENSE_TAG, SPARSE_LIST_TAG or "
                "SPARSE_COO_TAG for each output"
            )
        self._tags = dict(zip(output_map, tags, strict=True))
        super().__init__(pipelines, output_map, size, reader_name, *args, **kwargs)

    def _advice_for_ragged(self, name: str, batch: Batch) -> str:
        return "; SPARSE_LIST_TAG gives a list of tensors"

    def _output(self, name: str, batch: Batch, count: int) -> Any:
        if self._tags[name] == self.DENSE_TAG or name in self._text_outputs:
            return super()._output(name, batch, count)
        if self._tags[name] == self.SPARSE_COO_TAG:
            return sparse(batch, count)
        return listed(batch)[:count]


DALIGenericIterator = GenericIterator
DALIClassificationIterator = ClassificationIterator
DALIRaggedIterator = RaggedIterator
