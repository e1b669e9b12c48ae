"""Calls the function of `fn.python_function` now, on this thread and its current stream."""

from typing import Any

import numpy as np

from feedline._abi.dtypes import DataType
from feedline._abi.errors import Error, InvalidArgumentError, WrongTypeError
from feedline._abi.messages import in_fn_spelling, reword
from feedline._abi.ops import copy_aside, shared_op
from feedline._abi.streams import raw_stream
from feedline._arrays.freezing import freeze, freeze_all
from feedline._functions.call_info import CallInfo
from feedline._functions.function import Computation, Function
from feedline._functions.libraries import library_of
from feedline._values.batch import Batch
from feedline._values.branches import open_branch
from feedline._values.call import call
from feedline._values.inputs import all_batches, with_batches
from feedline._values.targets import Inputs, Operator
from feedline._values.together import Together

_COPY, _CAST, _UNIFORM = Operator("copy"), Operator("cast"), Operator("random.uniform", random=True)


def _per_output(args: dict[str, Any], name: str) -> tuple[str, ...]:
    values = "" if args[name] is None else freeze(name, args[name])
    values = values if isinstance(values, tuple) else (values,)
    return tuple(values * args["num_outputs"] if len(values) == 1 else values)


def _copies_of(inputs: Inputs, args: dict[str, Any], size: int | None) -> list[Batch]:
    """Copies of the inputs, for the function to change.

    A function without inputs gets one batch all the same, which tells the size and the device.
    """
    shared_op("host_function", freeze_all(args), (None,) * len(inputs))  # Checks the arguments.
    if size is None and not inputs:
        raise InvalidArgumentError(
            "outside a pipeline's definition it runs at once, and needs batch_size"
        )
    given = inputs or (np.uint8(0),)
    batches = all_batches(with_batches(given, (None,) * len(given)), size)
    if len(set(sizes := list(map(len, batches)))) > 1:
        raise InvalidArgumentError(f"the inputs have {sizes} samples, expected equal numbers")
    device = args["device"] or ("gpu" if any(b.device == "gpu" for b in batches) else "cpu")
    return [call(_COPY, (batch,), {"device": device}) for batch in batches]


def _results_of(outputs: Together, like: Batch, dtypes: tuple[str, ...]) -> list[Batch]:
    results = []
    for i, handle in enumerate(outputs.handles):
        result = Batch(copy_aside(handle, like.device, raw_stream(outputs.stream)))
        if outputs.stream is None:
            result.wait()
        if len(result) != len(like):
            raise InvalidArgumentError(
                f"output {i}: it has {len(result)} samples, expected {len(like)}"
            )
        if dtypes[i] and result.dtype != DataType[dtypes[i].upper()]:
            raise WrongTypeError(
                f"output {i}: it is {result.dtype}, but output_dtypes says {dtypes[i]}"
            )
        results.append(result)
    return results


def call_now(spelling: str, function: Function, inputs: Inputs, args: dict[str, Any]) -> Any:
    """What the function raises passes through as it is."""
    args["name"] = args["name"] or f"{spelling}#0"
    branch = open_branch.get()
    if args.get("when") is not None or (branch is not None and branch.scope is None):
        raise InvalidArgumentError(
            f"fn.{spelling}: an eager call gives the function every sample, so it cannot be in a "
            "branch or take 'when'; use a pipeline, or test the condition inside the function"
        )
    try:
        copies = _copies_of(inputs, args, args.pop("batch_size", None))
    except Error as error:
        raise in_fn_spelling(error, "host_function") from None
    first, dtypes = copies[0], _per_output(args, "output_dtypes")
    if len(first) == 0:
        results = [call(_CAST, (first,), {"dtype": dtype or first.dtype}) for dtype in dtypes]
        return results[0] if len(results) == 1 else tuple(results)

    def draw_seeds() -> tuple[int, ...]:
        drawing = {"range": (0, 2**52), "dtype": "int64", "seed": args["seed"]}
        return tuple(call(_UNIFORM, (), drawing | {"batch_size": len(first)}).as_array().tolist())

    info = CallInfo(0, 0, len(first), draw_seeds)
    library = library_of(function.library, first.device_id(), own_stream=False)
    computation = Computation(function, library, info, args["num_outputs"])
    outputs = computation.run(copies[: len(inputs)], _per_output(args, "output_layouts"))
    for sample, bad in sorted(info._bad.items()):
        origin = first[sample].source_info()
        raise reword(bad, f"fn.{spelling}: sample {sample}{origin and f' ({origin})'}: {bad}")
    try:
        results = _results_of(outputs, first, dtypes)
    except Error as error:
        raise in_fn_spelling(error, spelling) from None
    return results[0] if len(results) == 1 else tuple(results)
