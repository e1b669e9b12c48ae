"""Debug mode: runs a pipeline's function at every step, on real batches."""

import re
from collections.abc import Callable
from typing import Any

from feedline import _native
from feedline._abi.args import Frozen
from feedline._abi.dtypes import to_array
from feedline._abi.errors import Error, StepDue
from feedline._abi.messages import in_fn_spelling, reword
from feedline._abi.ops import create_op, exact_key
from feedline._abi.structs import Context
from feedline._arrays.freezing import freeze_all
from feedline._define.definition import Definition, InputSource, split_outputs
from feedline._define.locations import Line, users_line
from feedline._functions.threads import FunctionThreads
from feedline._values.batch import Batch
from feedline._values.call import constant
from feedline._values.inputs import all_batches, with_batches
from feedline._values.operand import Symbolic
from feedline._values.targets import Inputs, Names, Operator, definition


class DebugBatch(Symbolic, Batch):  # type: ignore[misc]
    """A batch in a debug body. `x[...]` and `x.shape()` are operators, as they are in a graph."""

    __slots__ = ()

    def get(self) -> Batch:
        """The same data as a plain batch, whose `[i]` is a sample and `shape()` a list."""
        return Batch(self._handle)


def _at_line(error: Error, op: str, line: Line | None) -> Error:
    message = re.sub(r"(?<=the first step called )(?!it,)", "fn.", str(in_fn_spelling(error, op)))
    return reword(error, f"{message}\nThe call is here:\n  {line}")


def _batches_of(inputs: Inputs, names: Names) -> tuple[Batch, ...]:
    """Python's numbers are constants, as in a graph. Arrays may change from step to step."""
    found = with_batches(inputs, names)
    numbers = (bool, int, float)
    return all_batches(tuple(constant(to_array(x)) if type(x) in numbers else x for x in found))


class Body(Definition):
    function_threads: FunctionThreads  # Once the pipeline has been created.

    def __init__(
        self,
        owner: object,
        function: Callable[[], Any],
        reader_overrides: dict[str, Any],
        last_batch: str,
    ) -> None:
        super().__init__(owner)
        self.function = function
        self._last_batch = last_batch
        self._reader_overrides = freeze_all(reader_overrides)
        self.pipeline: object = None
        self._ops: dict[object, object] = {}

    def _op(self, op: Operator, args: Frozen, names: Names) -> object:
        key = (op.name, args, exact_key(args), names)
        handle = self._ops.get(key) or create_op(op.name, args, names)
        if not self.has_run:  # The library refuses any other.
            self._ops[key] = handle
        return handle

    def add(self, op: Operator, args: Frozen, inputs: Inputs, names: Names) -> tuple[Any, ...]:
        if op.reader and self._reader_overrides:
            args = tuple(dict(args + self._reader_overrides).items())
        batches = _batches_of(inputs, names)
        handles = tuple(batch._handle for batch in batches)
        try:
            handle = self._op(op, args, names)
            if self.has_run:
                self.count += 1
            else:  # Before the call, since a reader is known even if its first file is bad.
                self.record(op, args, users_line())
            made = _native.fdl_op_run(handle, handles, Context(pipeline=self.pipeline))
        except Error as error:
            raise _at_line(error, op.name, users_line()) from None
        outputs = tuple(map(DebugBatch, made))
        # The pipeline's stream is not the one on which another library may overwrite an input.
        if outputs and any(batch._producer is not None for batch in batches):
            outputs[0].wait()
        return outputs

    def add_source(self, source: InputSource) -> None:
        """Every step offers its sources anew, but the first ones keep their place."""
        if any(known.names == source.names for known in self.sources):
            return
        source.seek(self.pipeline)
        self.sources.append(source)
        source.join(self.pipeline, self.last_batch_in_effect(self._last_batch))

    def run_step(self) -> None:
        """Ends the step that is due, or gives it up and raises. Ctrl-C leaves it to begin again."""
        self.count = 0
        outer = definition.set(self)
        try:
            returned, names = split_outputs(self.function())
            batches = _batches_of(returned, (None,) * len(returned))
        except StepDue:
            return
        except Exception:
            _native.fdl_pipeline_end_step(self.pipeline, ((), ()))
            raise
        finally:
            definition.reset(outer)
        handles = tuple(batch._handle for batch in batches)
        try:
            _native.fdl_pipeline_end_step(self.pipeline, (handles, names))
        except Error as error:
            for missed in list(self.nodes.values())[self.count : self.count + 1]:
                _at_line(error, missed.op, missed.line)
            raise
        self.has_run = True
