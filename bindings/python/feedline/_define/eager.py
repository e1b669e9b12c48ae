"""Operators that run now: their settings, their random draws and their readers."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from feedline import _native
from feedline._abi.args import Frozen
from feedline._abi.errors import Error, InvalidArgumentError
from feedline._abi.ops import create_op, shared_op
from feedline._abi.streams import GONE, NONE, Stream, raw_stream
from feedline._abi.warnings import warn_of_process
from feedline._arrays.imports import import_batch
from feedline._define.detached import needs_graph, note_call
from feedline._values.batch import Batch
from feedline._values.inputs import all_batches, with_batches
from feedline._values.mistakes import warn_if_misread
from feedline._values.targets import Inputs, Names, Operator, definition, set_eager_target

_NEXT_STEP = -1


class Draws:
    """The state of eager calls since seeding: their count of draws, and their readers."""

    def __init__(self, seed: int) -> None:
        self.restart(seed)

    def restart(self, seed: int) -> None:
        self.seed = seed
        self.handle = _native.fdl_draws_create()
        # Not in the bounded cache, as a reader's handle holds its position.
        self.readers: dict[object, object] = {}
        # What a reader had read when its warning was raised as an error, for its next call.
        self.undelivered: dict[object, list[tuple[Any, ...]]] = {}

    def reader(self, op: Operator, args: Frozen, names: Names) -> object:
        key = (op.name, frozenset(args), names, os.getpid())
        if key not in self.readers:
            self.readers.setdefault(key, create_op(op.name, args, names))
        return self.readers[key]


@dataclass(frozen=True, slots=True)
class Settings:
    draws: Draws = field(default_factory=lambda: Draws(0))
    stream: Stream = None
    device_id: int = -1
    num_threads: int = 0
    max_pixels: int = 0
    may_detach: bool = True  # A call that cannot run now gives nodes, except within `eager`.

    def _batches_of(
        self, op: Operator, inputs: Inputs, names: Names, size: int | None
    ) -> tuple[Batch, ...]:
        shape = getattr(inputs[0], "shape", None)
        if names[0] is None and names.count(None) == 1:  # The only input, and no argument.
            warn_if_misread(op, inputs[0], shape)
        if len(inputs) == 1 and shape and self.stream is None:
            # A lone array needs no event, as the call is on its own stream.
            handle, producer, _ = import_batch(inputs[0], None, None, False)
            return (Batch(handle, True, producer),)
        return all_batches(with_batches(inputs, names), size)

    def apply(
        self, op: Operator, args: Frozen, sets: Sequence[Inputs], names: Names
    ) -> list[tuple[Any, ...]]:
        size = None
        for i, (name, value) in enumerate(args):
            if name == "batch_size":
                size, args = _checked_size(value), args[:i] + args[i + 1 :]
                break
        if size is None and not (names and isinstance(sets[0][0], Batch)):
            if self.may_detach and needs_graph(sets):
                return note_call(op, args, sets, names)
            if not names:
                raise InvalidArgumentError("here it runs at once, and so needs batch_size")
        draws = self.draws
        handle = draws.reader(op, args, names) if op.reader else shared_op(op.name, args, names)
        if op.reader and (undelivered := draws.undelivered.pop(handle, None)):
            return undelivered
        step = _NEXT_STEP if op.reader else 0
        # A Context's members from `device_id` to `pipeline`. A plain tuple is quicker to make.
        rest = (self.device_id, self.num_threads, draws.seed, 0, 0, step, size or 0, None)
        results: list[tuple[Any, ...]] = []
        for inputs in sets:
            stream, handles, must_wait = self.stream, [], False
            for data in inputs:
                if not isinstance(data, Batch):
                    inputs = self._batches_of(op, inputs, names, size)
                    break
            for data in inputs:
                handles.append(data._handle)
                if data._producer is GONE:
                    must_wait = self.stream is None
                elif stream is None:
                    # On the producer's stream, its later writes to the input wait for this call.
                    stream = data._producer
            context: tuple[Any, ...] = (NONE if stream is None else raw_stream(stream), *rest)
            if op.random or op.reader or self.max_pixels:
                context += (self.max_pixels, draws.handle, bool(results))
            try:
                made = _native.fdl_op_run(handle, tuple(handles), context)
            except Error:
                warn_of_process()
                raise
            results.append(tuple(map(Batch, made)))
            if must_wait:
                results[-1][0].wait()
        try:
            warn_of_process()
        except BaseException:
            if op.reader:
                draws.undelivered[handle] = results
            raise
        return results

    def advise(self, count: int, advice: str) -> None:
        """An eager call has no later errors."""


def _checked_size(size: Any) -> int:
    if type(size) is not int or not 0 < size <= _native.FDL_MAX_BATCH_SIZE:
        raise InvalidArgumentError(
            f"argument 'batch_size' is {size!r}, expected 1 to {_native.FDL_MAX_BATCH_SIZE}"
        )
    return size


# The default is shared on purpose: threads that set nothing count their draws together.
settings = ContextVar("feedline.settings", default=Settings())  # noqa: B039
set_eager_target(settings.get)


def seed(value: int) -> None:
    """Starts the random draws of eager calls, and eager readers, afresh from this seed."""
    settings.get().draws.restart(value)


@contextmanager
def eager(
    *,
    seed: int | None = None,
    stream: Stream = None,
    num_threads: int | None = None,
    device_id: int | None = None,
    max_pixels: int | None = None,
) -> Iterator[None]:
    """Operators in this block run at once with these settings, even in a pipeline's function.

    What is not given stays as it is. With a `seed`, the draws outside the block are not affected.
    An image that has more than `max_pixels`, decoded or made, is refused; 0 is no limit.
    """
    raw_stream(stream)
    given = {"stream": stream, "num_threads": num_threads, "device_id": device_id}
    given["max_pixels"] = max_pixels
    given["draws"] = None if seed is None else Draws(seed)
    changes = {name: value for name, value in given.items() if value is not None}
    outer_settings = settings.set(replace(settings.get(), may_detach=False, **changes))
    outer_definition = definition.set(None)
    try:
        yield
    finally:
        definition.reset(outer_definition)
        settings.reset(outer_settings)
