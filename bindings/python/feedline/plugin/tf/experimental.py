"""A data set whose pipeline takes its inputs from other data sets."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline.pipeline import Pipeline
from feedline.plugin._passes import Supplier
from feedline.plugin.tf._dataset import DALIDataset

__all__ = ["DALIDatasetWithInputs", "Input"]


class Input:
    """A data set for one input, each of whose elements is one tensor. A string gives its bytes.

    Args:
        layout: Of the samples. By default that of the input's node.
        batch: Whether the elements are whole batches. With None, as the node's `batch` says.
    """

    def __init__(self, dataset: Any, *, layout: str | None = None, batch: bool | None = False):
        if not isinstance(dataset, tf.data.Dataset):
            raise WrongTypeError(f"the input is a {type(dataset).__name__}, expected a data set")
        if not isinstance(dataset.element_spec, tf.TensorSpec):
            raise WrongTypeError(f"the input gives {dataset.element_spec}, expected one tensor")
        self.dataset, self.layout, self.batch = dataset, layout, batch


def _values_of(dataset: Any) -> Iterator[Any]:
    for value in dataset.as_numpy_iterator():
        yield value.tolist() if isinstance(value, np.ndarray) and value.dtype == object else value


def _supplier_of(pipeline: Pipeline, name: str, given: Any) -> Supplier:
    given = given if isinstance(given, Input) else Input(given)
    gives_batches = given.batch
    if gives_batches is None:
        gives_batches = name not in pipeline._defined_graph().sample_inputs
    return Supplier(functools.partial(_values_of, given.dataset), gives_batches, given.layout)


class DALIDatasetWithInputs(DALIDataset):
    """A `DALIDataset` that ends with the first of its inputs. Each iterator starts them over.

    Args:
        input_datasets: For the name of each `fn.external_source` that has no source, an `Input`, or
            a data set of single samples.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        *args: Any,
        input_datasets: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        inputs = {} if input_datasets is None else input_datasets
        if not isinstance(inputs, Mapping):
            raise WrongTypeError(f"'input_datasets' is a {type(inputs).__name__}, expected a dict")
        if inputs and not tf.executing_eagerly():
            raise InvalidArgumentError(
                "Python reads 'input_datasets', so make this data set outside any graph"
            )
        self._suppliers = {name: _supplier_of(pipeline, name, x) for name, x in inputs.items()}
        super().__init__(pipeline, *args, **kwargs)
