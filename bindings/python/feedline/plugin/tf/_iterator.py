"""A pipeline as an operation of TensorFlow's, which gives the next step each time that it runs."""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from feedline._abi.dtypes import Array
from feedline._abi.errors import InvalidArgumentError
from feedline.pipeline import Pipeline
from feedline.plugin._passes import Passes
from feedline.plugin._ragged import places_in
from feedline.plugin.tf._dataset import check_count, conforming, specs_of

_HINTS = {"cpu_prefetch_queue_depth", "gpu_prefetch_queue_depth", "exec_separated"}


def _sparse_parts(samples: list[Array], spec: Any, output: int) -> list[Array]:
    shapes = [sample.shape for sample in samples]
    values = conforming(np.concatenate([sample.ravel() for sample in samples]), spec, output)
    return [places_in(shapes), values, np.array([len(samples), *np.max(shapes, 0)], np.int64)]


def _stepper(
    source: Pipeline | str | bytes,
    options: tuple[tuple[str, Any], ...],
    specs: tuple[Any, ...],
    sparse: frozenset[int],
) -> Callable[[], list[Array]]:
    pipeline = Pipeline.deserialize(source) if isinstance(source, str | bytes) else source
    steps, turn = iter(Passes(pipeline, dict(options), ragged=sparse)), threading.Lock()

    def take_step() -> list[Array]:
        with turn:
            step = next(steps)  # TensorFlow makes an OutOfRangeError of StopIteration.
        check_count(step, len(specs))
        arrays = []
        for i, (output, spec) in enumerate(zip(step, specs, strict=True)):
            arrays += (
                _sparse_parts(output, spec, i) if i in sparse else [conforming(output, spec, i)]
            )
        return arrays

    return take_step


# Outside a graph each call is a step. As with TensorFlow's kernels, like calls share their state.
_eager_stepper = functools.cache(_stepper)


def DALIIteratorWrapper(
    pipeline: Pipeline | None = None,
    serialized_pipeline: str | bytes | None = None,
    sparse: Sequence[bool] = (),
    shapes: Sequence[Any] = (),
    dtypes: Sequence[Any] = (),
    batch_size: int = -1,
    prefetch_queue_depth: int | dict[str, int] | None = None,
    exec_dynamic: bool | None = None,
    *,
    name: str | None = None,
    **options: Any,
) -> list[Any]:
    """A tensor on the host for each output. The steps are those of a `DALIDataset`.

    Args:
        sparse: For each output, whether it is a `tf.SparseTensor`, whose samples may be ragged.
        shapes: For each output the shape of its batches, or `()` for any.
        batch_size: By default the first extent of the first shape, or else the pipeline's.
        options: They replace the pipeline's, such as `num_threads` and `device_id`.
    """
    if (source := pipeline if serialized_pipeline is None else serialized_pipeline) is None:
        raise InvalidArgumentError("give 'pipeline' or 'serialized_pipeline'")
    given = [tf.TensorShape(shape) for shape in shapes]
    if batch_size == -1 and given and given[0].rank:
        batch_size = given[0].as_list()[0]
    if isinstance(prefetch_queue_depth, dict):
        prefetch_queue_depth = max(prefetch_queue_depth.values())
    options = {key: value for key, value in options.items() if key not in _HINTS}
    options |= {"batch_size": batch_size, "prefetch_queue_depth": prefetch_queue_depth}
    ragged = frozenset(i for i, is_sparse in enumerate(sparse) if is_sparse)
    declared = [shape if shape.rank and i not in ragged else None for i, shape in enumerate(given)]
    specs = specs_of(dtypes, declared + [None] * (len(dtypes) - len(declared)))
    stepper = _eager_stepper if tf.executing_eagerly() else _stepper
    take_step = stepper(source, tuple(options.items()), specs, ragged)
    types = []
    for i, spec in enumerate(specs):
        types += [tf.int64, spec.dtype, tf.int64] if i in ragged else [spec.dtype]
    with tf.device("/cpu:0"):
        flat = iter(tf.nest.flatten(tf.numpy_function(take_step, [], types, name=name)))
    outputs = []
    for i, spec in enumerate(specs):
        if i in ragged:
            outputs.append(tf.SparseTensor(next(flat), next(flat), next(flat)))
        else:
            outputs.append(next(flat))
            outputs[-1].set_shape(spec.shape)
    return outputs
