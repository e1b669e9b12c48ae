"""Joins the arrays of several pipelines or processes into one."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from feedline._abi.errors import InvalidArgumentError, WrongTypeError


def by_id(devices: Any) -> list[Any]:
    return sorted(devices, key=lambda device: device.id)


def local_devices_of(sharding: Any) -> list[Any]:
    if not isinstance(sharding, jax.sharding.Sharding):
        raise WrongTypeError(
            f"'sharding' is a {type(sharding).__name__}, expected a jax.sharding.Sharding"
        )
    return by_id(sharding.addressable_devices)


def _placed(shards: Sequence[Any], devices: Sequence[Any]) -> list[Any]:
    if len(shapes := {shard.shape for shard in shards}) > 1:
        raise InvalidArgumentError(f"the pipelines' batches differ in shape: {sorted(shapes)}")
    return list(map(jax.device_put, shards, devices))


def concatenated(shards: Sequence[Any], devices: Sequence[Any], sharding: Any) -> Any:
    """The global array, of which this process has a part on each of these devices."""
    count, *rest = shards[0].shape
    shape = (count * len(sharding.device_set), *rest)
    if sharding.shard_shape(shape) != shards[0].shape:
        raise InvalidArgumentError(
            f"'sharding' gives each device {sharding.shard_shape(shape)} of {shape}; it must "
            "divide the first axis among all of its devices"
        )
    return jax.make_array_from_single_device_arrays(shape, sharding, _placed(shards, devices))


def stacked(shards: Sequence[Any], devices: Sequence[Any]) -> Any:
    """Stacks the arrays for `jax.pmap`. The new axis is sharded if each has a device to itself."""
    if len(set(devices)) < len(devices):
        return jnp.stack(_placed(shards, [devices[0]] * len(shards)))
    mesh = jax.sharding.Mesh(np.array(devices), ("device",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("device"))
    return concatenated([shard[None] for shard in shards], devices, sharding)
