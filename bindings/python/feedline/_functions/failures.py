"""Carries a function's exceptions to the errors of their steps. The library carries only text."""

import traceback
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from feedline._abi.args import Frozen
from feedline._abi.errors import BadDataError, Error, UserCodeError
from feedline._functions.call_info import CallInfo
from feedline._values.batch import Batch

# Nobody asks for those of skipped samples, or of steps that were prefetched and then dropped.
_MOST_KEPT = 64


class _Failure(NamedTuple):
    node: str
    mark: str  # The part of the step's error by which it is known.
    cause: BaseException | traceback.TracebackException


def _storable(text: str) -> str:
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def _text_of(exception: BaseException) -> str:
    """The exception's type and message, even if its `__str__` fails."""
    return _storable("".join(traceback.format_exception_only(exception)).strip())


class Failures:
    def __init__(self) -> None:
        self._of_steps: deque[_Failure] = deque(maxlen=_MOST_KEPT)
        self._of_samples: deque[_Failure] = deque(maxlen=_MOST_KEPT)

    def report_error(
        self, node: str, exception: BaseException, info: CallInfo, inputs: Sequence[Batch]
    ) -> Frozen:
        """The report for fdl_pipeline_end_call."""
        mark, sample = f"in step {info.step} of epoch {info.epoch}, ", ""
        if info.sample is not None:
            origin = next(filter(None, (batch[info.sample].source_info() for batch in inputs)), "")
            sample = f" on sample {info.sample}" + (f" ({origin})" if origin else "")
        self._of_steps.append(_Failure(node, mark, exception))
        return (("error", f"{mark}it failed{_storable(sample)} with {_text_of(exception)}"),)

    def report_bad_samples(self, node: str, info: CallInfo) -> Frozen:
        bad, info._bad = info._bad, {}  # Their tracebacks lead back to `info`, in a cycle.
        messages = tuple(_storable(str(error)) or "it is bad" for error in bad.values())
        for message, error in zip(messages, bad.values(), strict=True):
            if error.__traceback__ is not None:
                # Unlike the exception, this does not keep the batch alive.
                trace = traceback.TracebackException.from_exception(error, lookup_lines=False)
                self._of_samples.append(_Failure(node, f": {message}", trace))
        return ("bad_samples", tuple(bad)), ("messages", messages)

    def explain(self, error: Error, node: str | None = None) -> Error:
        """Adds the function's traceback. Without `node`, the error must name it as C does."""
        if not isinstance(error, UserCodeError | BadDataError):
            return error
        kept = self._of_steps if isinstance(error, UserCodeError) else self._of_samples
        for failure in reversed(kept.copy()):
            is_of_node = failure.node == node or f"host_function '{failure.node}': " in str(error)
            if not is_of_node or failure.mark not in str(error):
                continue
            if isinstance(failure.cause, BaseException):
                error.__cause__ = failure.cause
            else:
                error.add_note("".join(failure.cause.format()).rstrip())
            with suppress(ValueError):  # A function's thread may have pushed it out.
                kept.remove(failure)
            break
        return error
