"""The data set, and the checks of what its pipeline gives against what TensorFlow was told."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tensorflow as tf

from feedline._abi.dtypes import Array
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline.pipeline import Pipeline
from feedline.plugin._passes import HostStep, Passes, Supplier, fitted_shape


def check_count(step: HostStep, count: int) -> None:
    if len(step) != count:
        raise InvalidArgumentError(f"the pipeline has {len(step)} outputs, but {count} dtypes")


def conforming(array: Array, spec: Any, output: int) -> Array:
    """TensorFlow would convert another dtype without a word."""
    if array.dtype != spec.dtype.as_numpy_dtype:
        raise WrongTypeError(
            f"output {output} is {array.dtype}, but is declared as {spec.dtype.name}; use fn.cast"
        )
    if spec.shape.rank is None:
        return array
    if (shape := fitted_shape(array.shape, spec.shape.as_list())) is None:
        raise InvalidArgumentError(
            f"output {output} has the shape {array.shape}, but is declared as {spec.shape}"
        )
    return array.reshape(shape)


def specs_of(dtypes: Any, shapes: Any) -> tuple[Any, ...]:
    if isinstance(dtypes, tf.DType):
        dtypes, shapes = (dtypes,), (shapes,)
    if not isinstance(dtypes, Sequence) or not all(isinstance(d, tf.DType) for d in dtypes):
        raise WrongTypeError(f"the dtypes are {dtypes!r}, expected a tf.DType or a tuple of them")
    shapes = [None] * len(dtypes) if shapes is None else shapes
    if not isinstance(shapes, Sequence) or len(shapes) != len(dtypes):
        raise InvalidArgumentError(f"the shapes are {shapes!r}, expected one for each dtype")
    return tuple(tf.TensorSpec(tf.TensorShape(s), d) for s, d in zip(shapes, dtypes, strict=True))


def _either(name: str, value: Any, by_old_name: Any) -> Any:
    if value is not None and by_old_name is not None:
        raise InvalidArgumentError(f"give 'output_{name}' or its old name '{name}', but not both")
    return by_old_name if value is None else value


class DALIDataset(tf.data.Dataset):  # type: ignore[misc, unused-ignore]
    """A pipeline as a `tf.data.Dataset` on the host, whose elements are tuples of batches.

    Each iterator starts from the place that the pipeline has now, and goes on from epoch to epoch.
    An epoch's last batch is filled from the next epoch, unless the pipeline was given `last_batch`
    or its reader `pad_last_batch`. The data set ends only if a source does.

    Args:
        output_dtypes: A `tf.DType` for each output. An output of another type is an error.
        output_shapes: For each output the shape of its batches, in which None allows any extent,
            or None. Extents of 1 are added or taken away to match it.
        batch_size: Replaces the pipeline's option, as do `num_threads`, `device_id` and
            `prefetch_queue_depth`. If the pipeline has none either, it is 1.
        fail_on_device_mismatch: Does nothing; outputs on the GPU always go through the host, with
            a warning.
        exec_separated: Does nothing. Nor do `exec_dynamic` and the depths of DALI's two queues.
        dtypes: The old name of `output_dtypes`, as `shapes` is of `output_shapes`.
    """

    __module__ = "feedline.plugin.tf"
    _suppliers: Mapping[str, Supplier] | None = None

    def __init__(
        self,
        pipeline: Pipeline,
        output_dtypes: Any = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        exec_separated: bool = False,
        exec_dynamic: bool | None = None,
        prefetch_queue_depth: int | None = None,
        cpu_prefetch_queue_depth: int | None = None,
        gpu_prefetch_queue_depth: int | None = None,
        dtypes: Any = None,
        shapes: Any = None,
    ) -> None:
        specs = specs_of(
            _either("dtypes", output_dtypes, dtypes), _either("shapes", output_shapes, shapes)
        )
        options = {"batch_size": batch_size, "num_threads": num_threads, "device_id": device_id}
        options |= {"prefetch_queue_depth": prefetch_queue_depth}
        passes = Passes(pipeline, options, self._suppliers)

        def elements() -> Iterator[tuple[Array, ...]]:
            for step in passes:
                check_count(step, len(specs))
                yield tuple(map(conforming, step, specs, range(len(specs))))

        with tf.device("/cpu:0"):  # Programs make DALI's data sets under a GPU's scope.
            self._elements = tf.data.Dataset.from_generator(elements, output_signature=specs)
        super().__init__(self._elements._variant_tensor)

    def _inputs(self) -> list[Any]:
        return [self._elements]

    @property
    def element_spec(self) -> Any:
        return self._elements.element_spec
