"""What `if`, `and`, `or`, `not` and conditional expressions do in rewritten code."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import TracebackType
from typing import Any, NamedTuple, Self

from feedline._abi.errors import Error, InvalidArgumentError, StepDue
from feedline._define.conditionals.changes import Change, Journal
from feedline._define.conditionals.joining import Joiner, Unmergeable
from feedline._define.locations import Line, users_line
from feedline._values.branches import Branch, open_branch, scope_of
from feedline._values.call import call
from feedline._values.operand import Operand, Symbolic
from feedline._values.targets import Operator, definition


class Findings(NamedTuple):
    """What conditions have left to be explained, with the line of each."""

    unset: dict[str, tuple[str, Line]]  # The variables that could not be merged, and why.
    abandoned: list[Line]  # An exception has left one of their branches.


findings: ContextVar[Findings] = ContextVar("feedline.findings")


def is_data(value: object) -> bool:
    """A plain batch in a pipeline's function is not part of its steps."""
    return isinstance(value, Symbolic if definition.get() else Operand)


def truth(value: Any) -> Any:
    """Bools on the host, for the samples of the branch that is open, or else a plain bool."""
    if not is_data(value):
        return bool(value)
    return call(Operator("cast"), (value,), {"dtype": "bool", "device": "cpu"})


def negation(value: Any) -> Any:
    return call(Operator("math.eq"), (value, 0), {}) if is_data(value) else not value


def cannot_merge(what: str, why: str, line: Line) -> Error:
    return InvalidArgumentError(
        f"{what} {why}, but the condition is decided for each sample, so both branches must leave "
        f"data or numbers in it, arranged alike\nThe condition is here:\n  {line}"
    )


class _Fork:
    """One condition on data. Its branches run in turn, each from the same state."""

    def __init__(self, value: Any, variables: Callable[[], object], roots: list[object]) -> None:
        self.line = users_line()
        self._condition = truth(value)
        self._opposite = negation(self._condition)
        self._variables, self._roots = variables, roots
        self._changes: list[dict[int, Change]] = []
        self._journal: Journal | None = None
        self._open(self._condition)

    def _open(self, when: Any) -> None:
        self._journal = Journal(self._variables, self._roots)
        self._token = open_branch.set(Branch(when, scope_of((when,))))

    def abandon(self) -> None:
        """Does nothing once the branches have been joined."""
        if self._close() and (found := findings.get(None)):
            found.abandoned.append(self.line)

    def _close(self) -> Journal | None:
        journal, self._journal = self._journal, None
        if journal is not None:
            journal.close()
            open_branch.reset(self._token)
        return journal

    def _end_branch(self) -> None:
        if journal := self._close():
            self._changes.append(journal.undo())

    def switch(self) -> None:
        self._end_branch()
        self._open(self._opposite)

    def join(self, if_true: Any = None, if_false: Any = None) -> Any:
        """Merges what the branches have changed, and these two values."""
        self._end_branch()
        joiner = Joiner(self._condition, *self._changes)
        try:
            joiner.settle_all()
            result = joiner.values(if_true, if_false)
        except Unmergeable as problem:
            why, what, *_ = *problem.args, "the expression"
            raise cannot_merge(what, why, self.line) from None
        if found := findings.get(None):
            found.unset.update({name: (why, self.line) for name, why in joiner.unset.items()})
        return result


class Choice:
    """An `if` statement with its `elif`s; see `rewriting`."""

    def __init__(self, variables: Callable[[], object]) -> None:
        self._variables = variables
        self._forks: list[_Fork] = []
        self._latest: _Fork | None = None  # Set if the test just made was on data.
        self._is_decided = False  # A plain test was true.

    def __enter__(self) -> Self:
        return self

    def test(self, value: Any) -> bool:
        if not is_data(value):
            self._is_decided = bool(value)
            return self._is_decided
        frame = sys._getframe(1)
        self._latest = _Fork(value, self._variables, [*frame.f_locals.values(), frame.f_globals])
        self._forks.append(self._latest)
        return True

    def otherwise(self) -> bool:
        if self._latest is not None:
            self._latest.switch()
            self._latest = None
        return not self._is_decided

    def end(self) -> None:
        while self._forks:
            self._forks.pop().join()

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if not self._forks:
            return
        for fork in reversed(self._forks):
            fork.abandon()
        place = f"The condition is here:\n  {self._forks[-1].line}"
        if error is None:
            raise InvalidArgumentError(
                "`break`, `continue` or `return` leaves a branch whose condition is decided for "
                "each sample; set a variable there instead. A `return` works where it ends a "
                f"whole branch of an `if` that is in no loop, `with` or `try`\n{place}"
            )
        if not isinstance(error, Error | StepDue) and not getattr(error, "__notes__", None):
            error.add_note(f"Python runs both branches of a condition on data. {place}")


def choose(value: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    if not is_data(value):
        return if_true() if value else if_false()
    fork = _Fork(value, lambda: None, [if_true, if_false])
    try:
        first = if_true()
        fork.switch()
        return fork.join(first, if_false())
    finally:
        fork.abandon()


def both(first: Any, second: Callable[[], Any]) -> Any:
    return choose(first, second, lambda: first)


def either(first: Any, second: Callable[[], Any]) -> Any:
    return choose(first, lambda: first, second)
