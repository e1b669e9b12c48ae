"""The iterator, and the decorator that makes one with a pipeline for each device."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.messages import reword
from feedline._abi.warnings import warn
from feedline._values.batch import Batch
from feedline._values.outputs import Outputs
from feedline.pipeline import Pipeline, pipeline_def
from feedline.plugin._named import NamedIterator
from feedline.plugin._policies import PARTIAL
from feedline.plugin.base_iterator import AutoReset, LastBatchPolicy
from feedline.plugin.jax._shards import by_id, concatenated, local_devices_of, stacked

__all__ = ["DALIGenericIterator", "GenericIterator", "data_iterator"]

_THREADS_OF_PIPELINE = (
    4  # As in DALI. With a pipeline for each device, all cores would be too many.
)


def _gpu_of(device: Any) -> int | None:
    return int(device.local_hardware_id) if device.platform == "gpu" else None


def _devices_for(sharding: Any, devices: Sequence[Any] | None) -> list[Any] | None:
    if sharding is not None and devices is not None:
        raise InvalidArgumentError("give 'sharding' or 'devices', but not both")
    if sharding is not None:
        return local_devices_of(sharding)
    is_own = (device.process_index == jax.process_index() for device in devices or ())
    if devices is not None and not (devices and all(is_own)):
        raise InvalidArgumentError(
            f"'devices' is {devices!r}, expected devices of this process; for several processes, "
            "give 'sharding'"
        )
    return None if devices is None else list(devices)


class GenericIterator(NamedIterator):
    """Each step is one dict of `jax.Array`s, which share the pipelines' memory.

    The batches of several pipelines are stacked along a new first axis, as `jax.pmap` takes them.
    The arguments are those of PyTorch's `GenericIterator`, except for these.

    Args:
        last_batch_policy: PARTIAL is only for one pipeline whose batches are not joined.
        sharding: The batches are joined along their first axis instead, into a global array. It
            must divide that axis among all of its devices, and this process gives a pipeline for
            each of its own.
        pmap_compatible: A single pipeline's batches get the new axis too.
        devices: Without `sharding`, where each pipeline's batches go. By default they stay.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: AutoReset = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy | None = None,
        prepare_first_batch: bool = True,
        sharding: Any = None,
        pmap_compatible: bool | None = None,
        *,
        devices: Sequence[Any] | None = None,
    ) -> None:
        self._sharding, self._devices = sharding, _devices_for(sharding, devices)
        self._pmap_compatible = bool(pmap_compatible)
        super().__init__(
            output_map,
            pipelines,
            size,
            reader_name,
            auto_reset,
            None,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )
        if self._policy is PARTIAL and self._joins():
            raise InvalidArgumentError(
                "PARTIAL would give the devices batches of different sizes; use FILL, and "
                "`num_padding` to tell the repeated samples"
            )
        if self._devices is not None and len(self._devices) != len(self._pipes):
            raise InvalidArgumentError(
                f"there are {len(self._pipes)} pipelines, expected one for each of the "
                f"{len(self._devices)} devices of this process"
            )
        if sharding is not None:  # A pipeline's batches stay on its own GPU, in whatever order.
            on_gpu = {_gpu_of(device): device for device in local_devices_of(sharding)}
            gpus = [pipe.device_id for pipe in self._pipes]
            if len(on_gpu) == len(gpus) and set(on_gpu) == set(gpus):
                self._devices = [on_gpu[gpu] for gpu in gpus]

    def _joins(self) -> bool:
        return len(self._pipes) > 1 or self._sharding is not None or self._pmap_compatible

    def _output(self, name: str, batch: Batch, count: int) -> Any:
        array = jax.dlpack.from_dlpack(batch.as_tensor())
        return array if count == len(batch) else array[:count]

    def _joined(self, name: str, shards: list[Any]) -> Any:
        devices = self._devices or [shard.device for shard in shards]
        try:
            if self._sharding is not None:
                return concatenated(shards, devices, self._sharding)
            if self._joins():
                return stacked(shards, devices)
        except InvalidArgumentError as error:
            raise reword(error, f"output '{name}': {error}") from None
        return jax.device_put(shards[0], devices[0]) if self._devices else shards[0]

    def _convert_all(self, results: list[Outputs]) -> Any:
        parts = super()._convert_all(results)
        return {name: self._joined(name, [p[name] for p in parts]) for name in self.output_map}

    def __next__(self) -> Any:
        return super().__next__()


DALIGenericIterator = GenericIterator


def _options_of_shards(options: dict[str, Any], own: list[Any], every: list[Any]) -> list[Any]:
    """For each device of this process, the keyword arguments of its pipeline."""
    if "batch_size" not in options:
        raise InvalidArgumentError("give 'batch_size', which counts the samples of all devices")
    each, rest = divmod(total := options["batch_size"], len(every))
    if each == 0:
        raise InvalidArgumentError(f"'batch_size' is {total}, but there are {len(every)} devices")
    if rest:
        warn(f"a step has {total - rest} samples, as {len(every)} devices cannot share {total}")
    for name in sorted({"device_id", "shard_id", "num_shards"} & options.keys()):
        raise InvalidArgumentError(f"'{name}' follows from the devices, and cannot be given")
    shared = options | {"batch_size": each, "num_shards": len(every)}
    return [shared | {"device_id": _gpu_of(d), "shard_id": every.index(d)} for d in own]


def decorator_of(kind: type[GenericIterator], pipeline_fn: Any, **arguments: Any) -> Any:
    """`arguments` are those of the class."""
    sharding = arguments["sharding"]
    own = _devices_for(sharding, arguments["devices"])
    if arguments["pmap_compatible"] is None:
        arguments["pmap_compatible"] = arguments["devices"] is not None

    def decorate(function: Callable[..., Any]) -> Callable[..., GenericIterator]:
        @functools.wraps(function)
        def make(*args: Any, checkpoints: Sequence[str] | None = None, **options: Any) -> Any:
            options.setdefault("num_threads", _THREADS_OF_PIPELINE)
            if own is None:
                each = [{"device_id": 0} | options]
            else:
                every = own if sharding is None else by_id(sharding.device_set)
                each = _options_of_shards(options, own, every)
            if checkpoints:
                if len(checkpoints) != len(each):
                    raise InvalidArgumentError(
                        f"there are {len(checkpoints)} checkpoints, expected {len(each)}"
                    )
                each = [o | {"checkpoint": c} for o, c in zip(each, checkpoints, strict=True)]
            return kind([pipeline_def(function)(*args, **given) for given in each], **arguments)

        return make

    return decorate if pipeline_fn is None else decorate(pipeline_fn)


def data_iterator(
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
    """Turns a function that calls operators into a maker of iterators, as `pipeline_def` would.

    The maker takes the function's arguments, any of `Pipeline`'s, and the `checkpoints()` of an
    earlier iterator. With `sharding` or `devices` it makes a pipeline for each device of this
    process: `batch_size` counts the samples of all devices, and the function is given `shard_id`
    and `num_shards` for its reader. The other arguments are those of `GenericIterator`.
    """
    return decorator_of(GenericIterator, **locals())
