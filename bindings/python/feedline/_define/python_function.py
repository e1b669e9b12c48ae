"""`fn.python_function` and its kin: the program's own code as an operator."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from feedline._abi.errors import Error, InvalidArgumentError, WrongTypeError
from feedline._abi.messages import in_fn_spelling
from feedline._define.debug import Body
from feedline._define.definition import Definition
from feedline._define.detached import DetachedNode
from feedline._define.eager_function import call_now
from feedline._functions.function import Function
from feedline._values.call import call, is_set
from feedline._values.targets import Inputs, Operator, target_of

BatchProcessing: TypeAlias = bool | Literal["stacked"]
Layouts: TypeAlias = str | Sequence[str | None] | None

_HOST_FUNCTION = Operator("host_function", random=True)


def _form_of(batch_processing: BatchProcessing) -> str:
    if batch_processing not in (False, True, "stacked"):
        raise InvalidArgumentError(
            f"argument 'batch_processing' is {batch_processing!r}, expected a bool or 'stacked'"
        )
    return "stacked" if batch_processing == "stacked" else "list" if batch_processing else "sample"


def _for_each_output(layouts: Layouts, count: Any) -> Any:
    """Pads a list of layouts. As in DALI, the outputs past its end have none."""
    if not isinstance(layouts, list | tuple) or not isinstance(count, int):
        return layouts
    return [layout or "" for layout in layouts] + [""] * (count - len(layouts)) or None


def _add(target: Definition, function: Function, inputs: Inputs, args: dict[str, Any]) -> Any:
    name = args["name"]
    if not isinstance(target, Body):
        outputs = call(_HOST_FUNCTION, inputs, args)
        target.functions[name] = function
        return outputs
    target.functions[name] = function
    target.function_threads.start(name)
    try:
        return call(_HOST_FUNCTION, inputs, args)
    except Error as error:
        raise target.function_threads.failures.explain(error, name) from error.__cause__


def apply_function(
    spelling: str,
    library: str,
    code: Callable[..., Any],
    batch_processing: BatchProcessing,
    inputs: Inputs,
    args: dict[str, Any],
) -> Any:
    """`spelling` is the name by which the program has called the operator."""
    try:
        function = Function(code, library, _form_of(batch_processing), args["device"])
        if any(map(is_set, inputs)):
            raise WrongTypeError("an input is a list of nodes or batches; pass them one by one")
    except Error as error:
        raise in_fn_spelling(error, spelling) from None
    args["output_layouts"] = _for_each_output(args["output_layouts"], args["num_outputs"])
    target = target_of(inputs)
    if isinstance(target, Definition):
        name = args["name"] or f"{spelling}#{target.count}"
        args |= {"name": name, "convention": function.convention}
        outputs = _add(target, function, inputs, args)
    elif any(isinstance(data, DetachedNode) for data in inputs):
        raise InvalidArgumentError(f"fn.{spelling}: it needs a pipeline; call it in `with pipe:`")
    else:
        outputs = call_now(spelling, function, inputs, args)
    return None if args["num_outputs"] == 0 else outputs


def python_function(
    *inputs: Any,
    function: Callable[..., Any],
    num_outputs: int = 1,
    batch_processing: BatchProcessing = False,
    output_layouts: Layouts = None,
    output_dtypes: Any = None,
    device: str | None = None,
    name: str | None = None,
    seed: int | None = None,
    **args: Any,
) -> Any:
    """Calls your function on NumPy's arrays, or on the GPU on CuPy's.

    In a pipeline it runs on a thread of its own, ahead of `run`. It may change its inputs, and
    return any library's arrays. `feedline.current_call()` has a random seed for each sample. An
    exception fails the step, but `feedline.BadSampleError` only the sample.

    Args:
        inputs: The function gets an argument for each.
        function: It returns an array, or a tuple of them for several outputs.
        num_outputs: With 0 the function runs for its effect, and this call returns None.
        batch_processing: If True, the function is called once a step, with a list of samples for
            each input, and returns such lists or stacked arrays. If "stacked", each input is one
            array whose first axis counts the samples, which is the quickest.
        output_layouts: One for all outputs, or a list. By default they have none.
        output_dtypes: Refuse outputs of another type. One for all outputs, or one for each.
        device: Where the function gets its inputs. By default the GPU, if any input is there.
        name: By which a stored graph asks for the function.
        seed: Of the samples' seeds. By default they follow from the pipeline's.
    """
    args |= {"num_outputs": num_outputs, "device": device, "name": name, "seed": seed}
    args |= {"output_layouts": output_layouts, "output_dtypes": output_dtypes}
    return apply_function("python_function", "arrays", function, batch_processing, inputs, args)


def dl_tensor_python_function(
    *inputs: Any,
    function: Callable[..., Any],
    num_outputs: int = 1,
    batch_processing: BatchProcessing = True,
    synchronize_stream: bool = True,
    output_layouts: Layouts = None,
    output_dtypes: Any = None,
    device: str | None = None,
    name: str | None = None,
    seed: int | None = None,
    **args: Any,
) -> Any:
    """`fn.python_function` on DLPack capsules, and by default on whole batches.

    The function returns capsules or arrays. A capsule on the GPU is read after the work on CUDA's
    legacy default stream, where PyTorch and CuPy put theirs unless they are told otherwise.

    Args:
        synchronize_stream: The host waits for GPU inputs before the call. If False, only the
            legacy default stream does.
    """
    args |= {"num_outputs": num_outputs, "device": device, "name": name, "seed": seed}
    args |= {"output_layouts": output_layouts, "output_dtypes": output_dtypes}
    library = "dlpack" if synchronize_stream else "dlpack-unsynchronized"
    return apply_function(
        "dl_tensor_python_function", library, function, batch_processing, inputs, args
    )
