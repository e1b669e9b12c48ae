"""Pipelines as TensorFlow's data sets and operations. Their batches come on the host."""

from collections.abc import Callable
from typing import Any, NoReturn

import tensorflow as tf

from feedline._abi.errors import InvalidArgumentError
from feedline.pipeline import Pipeline
from feedline.plugin.tf import experimental
from feedline.plugin.tf._dataset import DALIDataset
from feedline.plugin.tf._iterator import DALIIteratorWrapper

__all__ = [
    "DALIDataset",
    "DALIIterator",
    "DALIIteratorWrapper",
    "dataset_compatible_tensorflow",
    "dataset_distributed_compatible_tensorflow",
    "dataset_inputs_compatible_tensorflow",
    "dataset_options",
    "experimental",
    "serialize_pipeline",
]


def DALIIterator() -> Callable[..., list[Any]]:
    """The function that adds a pipeline's operation to a graph: `DALIIteratorWrapper`."""
    return DALIIteratorWrapper


def DALIRawIterator() -> NoReturn:
    raise InvalidArgumentError(
        "DALIRawIterator is left out, as there is no compiled operation; use DALIIterator"
    )


def serialize_pipeline(pipeline: Pipeline) -> str:
    return pipeline.serialize()


def dataset_options() -> Any:
    """The defaults, as a `DALIDataset` needs no others."""
    return tf.data.Options()


def dataset_compatible_tensorflow() -> bool:
    """Any TensorFlow that runs on Python 3.11 or later will do."""
    return True


dataset_inputs_compatible_tensorflow = dataset_compatible_tensorflow
dataset_distributed_compatible_tensorflow = dataset_compatible_tensorflow
