"""Operators that need JAX."""

import functools
from collections.abc import Callable
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._define.python_function import Layouts, apply_function
from feedline.plugin.jax._shards import concatenated, local_devices_of

__all__ = ["jax_function"]


def _on_global_arrays(function: Callable[..., Any], sharding: Any, *arrays: Any) -> Any:
    devices = local_devices_of(sharding)
    returned = function(*[concatenated([array], devices, sharding) for array in arrays])
    outputs = returned if isinstance(returned, list | tuple) else [returned]
    return tuple(None if output is None else output.addressable_data(0) for output in outputs)


def jax_function(
    function: Callable[..., Any] | None = None,
    num_outputs: int = 1,
    output_layouts: Layouts = None,
    sharding: Any = None,
    device: str | None = None,
    preserve: bool = True,
) -> Any:
    """Makes an operator of a function on JAX's arrays. It also serves as a decorator.

    The function gets each input as one array whose first axis counts the samples, and returns such
    arrays. It runs as that of `feedline.fn.python_function` does.

    Args:
        num_outputs: For several, the function returns a tuple or a list.
        output_layouts: One for all outputs, or a list. By default an output has that of the input
            with its number, if it has that input's rank.
        sharding: The function gets global arrays, made of the batches of all processes. Each
            process has one of its devices.
        device: Where the function gets its inputs. By default the GPU, if any input is there.
        preserve: Does nothing.
    """
    if sharding is not None and (count := len(local_devices_of(sharding))) != 1:
        raise InvalidArgumentError(
            f"fn.jax_function: 'sharding' has {count} devices of this process, expected one"
        )

    def decorate(code: Callable[..., Any]) -> Callable[..., Any]:
        run = code if sharding is None else functools.partial(_on_global_arrays, code, sharding)

        @functools.wraps(code, updated=())
        def apply(*inputs: Any, name: str | None = None) -> Any:
            args = {"num_outputs": num_outputs, "device": device, "name": name, "seed": None}
            given = args | {"output_layouts": output_layouts, "output_dtypes": None}
            return apply_function("jax_function", "jax", run, "stacked", inputs, given)

        return apply

    return decorate if function is None else decorate(function)
