"""Pipelines as loaders of JAX's arrays, on one device or sharded over several."""

from feedline.plugin.base_iterator import LastBatchPolicy
from feedline.plugin.jax import fn as fn
from feedline.plugin.jax.iterator import DALIGenericIterator, GenericIterator, data_iterator

# Without `fn`, as a star import would put it in the place of `feedline.fn`.
__all__ = ["DALIGenericIterator", "GenericIterator", "LastBatchPolicy", "data_iterator"]
