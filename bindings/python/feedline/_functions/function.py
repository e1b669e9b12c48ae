"""Calls the program's function on a step's batches, and gathers what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from feedline._abi.errors import (
    BadSampleError,
    CancelledError,
    InvalidArgumentError,
    WrongTypeError,
)
from feedline._abi.streams import raw_stream
from feedline._arrays.snapshots import snapshot
from feedline._functions.call_info import CallInfo, running_call
from feedline._functions.libraries import LIBRARIES, Library
from feedline._values.batch import Batch, batch_for_call
from feedline._values.together import Together, import_together

_FORMS = ("sample", "list", "stacked")


@dataclass(frozen=True)
class Function:
    code: Callable[..., Any]
    library: str  # One of LIBRARIES.
    form: str  # What the code takes for each input; one of _FORMS.
    device: str | None = None  # The node's argument.

    def __post_init__(self) -> None:
        if not callable(self.code):
            raise WrongTypeError(f"the function is a {type(self.code).__name__}, not a callable")

    @property
    def convention(self) -> str:
        """What a stored graph says of how the code is called."""
        return f"python {self.library} {self.form}"

    @staticmethod
    def of_stored_node(code: Callable[..., Any], args: dict[str, Any]) -> "Function":
        """The node of another language gets `fn.python_function`'s defaults."""
        language, *rest = str(args.get("convention", "other")).split(" ")
        if language != "python":
            rest = ["arrays", "sample"]
        if len(rest) != 2 or rest[0] not in LIBRARIES or rest[1] not in _FORMS:
            raise InvalidArgumentError(
                f"the function '{args['name']}' has the convention '{args['convention']}', which "
                "this release does not know"
            )
        return Function(code, rest[0], rest[1], args.get("device"))


@dataclass(slots=True)
class Computation:
    """One call. Afterwards its `info` has the bad samples, which the outputs leave out."""

    function: Function
    library: Library
    info: CallInfo
    num_outputs: int
    is_stopped: Callable[[], bool] = bool

    def run(self, inputs: Sequence[Batch], layouts: Sequence[str] = ()) -> Together:
        library, info = self.library, self.info
        info.stream = None if library.stream is None else raw_stream(library.stream)
        outer = running_call.set(info)
        try:
            with library.current():
                view = library.stacked if self.function.form == "stacked" else library.samples
                compute = self._each_sample if self.function.form == "sample" else self._whole
                outputs = compute([view(batch) for batch in inputs])
                named = {f"output {i}": output for i, output in enumerate(outputs)}
                layouts = layouts if any(layouts) else library.default_layouts(outputs, inputs)
                return import_together(named, layouts, idle_stream=library.stream)
        finally:
            running_call.reset(outer)

    def _split(self, returned: Any) -> tuple[Any, ...]:
        if self.num_outputs == 0:
            return ()
        are_several = isinstance(returned, self.library.several)
        outputs = tuple(returned) if are_several else (returned,)
        if any(output is None for output in outputs):
            raise WrongTypeError("the function returned None; if it has none, give num_outputs=0")
        if len(outputs) != self.num_outputs:
            found = f"a tuple of {len(outputs)}" if are_several else "no tuple"
            raise InvalidArgumentError(
                f"the function returned {found}, but num_outputs is {self.num_outputs}"
            )
        return outputs

    def _each_sample(self, inputs: list[list[Any]]) -> list[Any]:
        """It copies each result at once, as the function may fill the same buffer again."""
        info, importable, rows = self.info, self.library.importable, {}
        for i in range(info.num_samples):
            if self.is_stopped():
                raise CancelledError("the pipeline has been cancelled")
            info.sample = i
            try:
                returned = self.function.code(*[samples[i] for samples in inputs])
            except BadSampleError as error:
                info._bad[i] = error
            if i not in info._bad:
                rows[i] = [snapshot(importable(x), None) for x in self._split(returned)]
        info.sample = None
        kept = (row for i, row in rows.items() if i not in info._bad)
        return list(map(list, zip(*kept, strict=True)))

    def _whole(self, inputs: list[Any]) -> list[Any]:
        try:
            returned = self.function.code(*inputs)
        except BadSampleError as error:
            error.add_note("Say which sample of a batch with current_call().fail_sample(i, why).")
            raise
        if len(self.info._bad) == self.info.num_samples:
            return []
        return [self._good_samples(output) for output in self._split(returned)]

    def _good_samples(self, output: Any) -> Any:
        info, importable = self.info, self.library.importable
        if not isinstance(output, list | tuple):
            output = importable(output)
            if not info._bad:
                return output
            output = list(output if hasattr(output, "__iter__") else batch_for_call(output))
        if len(output) != info.num_samples:
            raise InvalidArgumentError(
                f"the function returned {len(output)} samples, expected {info.num_samples}"
            )
        if info._bad:
            output = [sample for i, sample in enumerate(output) if i not in info._bad]
        return list(map(importable, output))
