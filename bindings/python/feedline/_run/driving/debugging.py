"""Runs a debug pipeline's body, also early, to learn what the pipeline consists of."""

from contextlib import suppress

from feedline import _native
from feedline._abi.errors import (
    BadDataError,
    FileError,
    NoDataError,
    NotFoundError,
    StepDue,
    TimedOutError,
)
from feedline._abi.structs import props_of
from feedline._abi.warnings import warn
from feedline._define.debug import Body
from feedline._define.definition import Definition
from feedline._functions.threads import FunctionThreads
from feedline._run.driving.held import Step
from feedline._run.driving.supplying import RunOptions, Supplying


class Debugging(Supplying):
    def __init__(self, handle: object, definition: Definition, options: RunOptions) -> None:
        super().__init__(handle, definition, options)
        self._body = definition if isinstance(definition, Body) else None
        self.is_debug = self._body is not None
        self.function_threads = FunctionThreads(handle, definition.functions)
        if self._body is not None:
            self._body.pipeline, self._body.function_threads = handle, self.function_threads

    def run_body(self) -> None:
        """Runs the program's function for the step that the library has said is due."""
        assert self._body is not None
        self._run_body(self._body)

    def _run_body(self, body: Body) -> None:
        had_run = body.has_run
        try:
            body.run_step()
        except Exception:
            self._step_used()
            raise
        if body.has_run and not had_run and self._sources:
            self._tell_sources_options()
            self._align_with_reader()
        if body.has_run and not had_run and self._sampling and self._sampling.has_other_rank():
            self._give_indices(is_early=True)  # The body has shown that its reader has shards.
            self._fill(1)

    def _learn(self, whole: bool) -> None:
        """A debug pipeline has to run a step to know itself. One that fails shows the reader."""
        body = self._body
        if body is None or body.has_run:
            return
        with self._locked(), suppress(NoDataError, TimedOutError, StopIteration):
            while not body.has_run and (whole or not self._held):
                if self._held and (error := self._held[-1].error):
                    is_of_data = isinstance(error, BadDataError | FileError | NotFoundError)
                    if not is_of_data or len(self._held) >= props_of(self.handle).num_steps:
                        raise error
                self._try_step(body)

    def _try_step(self, body: Body) -> None:
        self._give_indices(is_early=True)
        self._fill(1)
        step = Step(self.handle)
        with suppress(StepDue):  # Nothing can be delivered before the body has run.
            _native.fdl_pipeline_run(self.handle, 0)
        try:
            self._run_body(body)
        except Exception as error:
            if not props_of(self.handle).has_reader:
                raise
            step.error = error
            self._held.append(step)

    def _align_with_reader(self) -> None:
        """A debug body may have called a source before the reader that its place depends on."""
        props = props_of(self.handle)
        uninformed = [s.names[0] for s in self._sources if s.was_told_no_indices]
        if not props.has_reader or not (props.epoch > 0 or props.is_mid_epoch or uninformed):
            return
        if self.can_repeat():
            _native.fdl_pipeline_restore(self.handle, _native.fdl_pipeline_checkpoint(self.handle))
            if self._sampling is not None:
                self._sampling.give_again()
            for source in self._sources:
                source.seek(self.handle)
            self._fill(1)
        elif uninformed:
            warn(
                f"the source of '{uninformed[0]}' was not told the reader's indices for the first "
                "step, which cannot be repeated; in a debug pipeline, call the reader first"
            )
