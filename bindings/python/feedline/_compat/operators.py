"""Operators as objects, which take some arguments when they are made and the rest when called."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._compat.names import CUDAStream
from feedline._define.python_function import dl_tensor_python_function, python_function
from feedline._functions.call_info import current_call
from feedline._run.external_source import external_source


def _given(args: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in args.items() if value is not None}


class Operator:
    """Calls its function of `fn`. Several outputs come as a list."""

    _function: ClassVar[Any]
    _positional: ClassVar[tuple[str, ...]] = ()  # The arguments that need no name, in order.

    def __init__(self, *values: Any, **args: Any) -> None:
        if len(values) > len(self._positional):
            expected = ", ".join(self._positional) or "none"
            raise WrongTypeError(
                f"ops.{type(self).__name__}: it is made with {len(values)} arguments that have no "
                f"name, expected {expected}; its inputs go to the call"
            )
        self._args = _given(dict(zip(self._positional, values, strict=False)))
        self._args = self._with(args)

    @property
    def device(self) -> str:
        """The device that was given, or else "cpu"."""
        return str(self._args.get("device", "cpu"))

    def _with(self, args: dict[str, Any]) -> dict[str, Any]:
        given = _given(args)
        for name in given.keys() & self._args.keys():
            raise InvalidArgumentError(
                f"ops.{type(self).__name__}: argument '{name}' was given already, when the "
                "operator was made"
            )
        return self._args | given

    def __call__(self, *inputs: Any, **args: Any) -> Any:
        outputs = self._function(*inputs, **self._with(args))
        return list(outputs) if isinstance(outputs, tuple) else outputs


class ExternalSource(Operator):
    """`fn.external_source`, except that with `parallel=True` a source gives samples by default."""

    __module__ = "feedline.ops"
    _function = staticmethod(external_source)
    _positional = ("source", "num_outputs")

    def __call__(self, *inputs: Any, name: str | None = None, **args: Any) -> Any:
        if inputs:
            raise WrongTypeError("ops.ExternalSource: it takes no inputs; give it a 'source'")
        args = self._with(args) | _given({"name": name})
        args.setdefault("batch", not args.get("parallel"))
        return self._function(**args)


class PythonFunction(Operator):
    """`fn.python_function`."""

    __module__ = "feedline.ops"
    _function = staticmethod(python_function)
    _positional = ("function", "num_outputs", "device", "batch_processing")

    @staticmethod
    def current_stream() -> CUDAStream:
        """Within the function: the stream on which its GPU inputs get ready."""
        return CUDAStream(current_call().stream or 0)


class DLTensorPythonFunction(Operator):
    """`fn.dl_tensor_python_function`."""

    __module__ = "feedline.ops"
    _function = staticmethod(dl_tensor_python_function)
    _positional = ("function", "num_outputs", "device", "synchronize_stream", "batch_processing")


class Compose:
    """Calls each operator on the outputs of the one before. Named arguments go to the first."""

    __module__ = "feedline.ops"

    def __init__(self, op_list: Iterable[Callable[..., Any]]) -> None:
        self._operators = list(op_list)

    def __call__(self, *inputs: Any, **args: Any) -> Any:
        for op in self._operators:
            outputs, args = op(*inputs, **args), {}
            inputs = tuple(outputs) if isinstance(outputs, list | tuple) else (outputs,)
        return inputs[0] if len(inputs) == 1 else list(inputs)
