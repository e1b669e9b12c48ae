"""Operators that need PyTorch."""

from collections.abc import Callable
from typing import Any

from feedline._define.python_function import BatchProcessing, Layouts, apply_function

__all__ = ["torch_python_function"]


def torch_python_function(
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
    """`feedline.fn.python_function` on PyTorch's tensors.

    On the GPU, PyTorch's current stream is one of the function's own. It waits for the inputs, and
    the outputs are read after its work.
    """
    args |= {"num_outputs": num_outputs, "device": device, "name": name, "seed": seed}
    args |= {"output_layouts": output_layouts, "output_dtypes": output_dtypes}
    return apply_function(
        "torch_python_function", "torch", function, batch_processing, inputs, args
    )
