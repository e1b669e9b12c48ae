"""An iterator that can look at its next step, as those of the library CLU can."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from clu.data.dataset_iterator import ArraySpec

from feedline._abi.errors import InvalidArgumentError
from feedline._values.outputs import Outputs
from feedline.plugin.base_iterator import AutoReset, LastBatchPolicy
from feedline.plugin.jax.iterator import GenericIterator, decorator_of

__all__ = ["DALIGenericPeekableIterator", "GenericPeekableIterator", "peekable_data_iterator"]


class GenericPeekableIterator(GenericIterator):
    """A `GenericIterator` with `peek` and `element_spec`. All steps must have the same shapes."""

    _element_spec: dict[str, Any] | None = None
    _state_before_peek: dict[str, Any]

    def _convert_all(self, results: list[Outputs]) -> Any:
        step = super()._convert_all(results)
        spec = {name: ArraySpec(dtype=x.dtype, shape=x.shape) for name, x in step.items()}
        self._element_spec = first = self._element_spec or spec
        for name in filter(lambda name: spec[name] != first[name], spec):
            raise InvalidArgumentError(
                f"output '{name}' is {spec[name]}, but it was {first[name]} in the first step"
            )
        return step

    def peek(self) -> Any:
        """The step that `next` is going to give. At the loop's end it raises StopIteration."""
        with self._looping_threads.turn():
            if self._first_batch is None:
                self._state_before_peek = self.state_dict()
                self._first_batch = self._next_as(self._convert_all)
            return self._first_batch

    def peek_async(self) -> Future[Any]:
        """`peek` on another thread."""
        pool = ThreadPoolExecutor(1, "feedline peek")
        future = pool.submit(self.peek)
        pool.shutdown(wait=False)
        return future

    @property
    def element_spec(self) -> dict[str, Any]:
        """The shape and dtype of each output. Before the first step it peeks."""
        if self._element_spec is None:
            self.peek()
        return dict(self._element_spec or {})

    @property
    def is_nonpadding(self) -> Any:
        """For each sample of the latest step, even if peeked, whether it is no mere repetition."""
        masks = [np.arange(self.batch_size) < self.batch_size - n for n in self.num_padding]
        if self._sharding is None:
            return np.concatenate(masks)
        return self._joined("is_nonpadding", masks)

    def checkpoints(self) -> list[str]:
        """A step that has only been peeked is still to come."""
        with self._looping_threads.turn():
            if self._first_batch is None:
                return super().checkpoints()
            return list(self._state_before_peek["pipelines"])

    def state_dict(self) -> dict[str, Any]:
        with self._looping_threads.turn():
            is_ahead = self._first_batch is not None
            return dict(self._state_before_peek) if is_ahead else super().state_dict()


DALIGenericPeekableIterator = GenericPeekableIterator


def peekable_data_iterator(
    pipeline_fn: Callable[..., Any] | None = None,
    output_map: Sequence[str] = (),
    size: int = -1,
    reader_name: str | None = None,
    auto_reset: AutoReset = False,
    last_batch_padded: bool = False,
    last_batch_policy: LastBatchPolicy | None = None,
    prepare_first_batch: bool = True,
    sharding: Any = None,
    devices: Sequence[Any] | None = None,
    pmap_compatible: bool | None = None,
) -> Any:
    """`data_iterator` for a `GenericPeekableIterator`."""
    return decorator_of(GenericPeekableIterator, **locals())
