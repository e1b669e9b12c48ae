"""Reads a source's callable or iterable, and finds a place in it."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

from feedline._abi.errors import InvalidArgumentError, WrongTypeError


def _takes_an_argument(function: Any) -> bool:
    try:
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    except ValueError:
        return False
    return any(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)


class Items:
    """The items that a source's callable, iterable or generator function gives.

    Only an iterable has a place. A callable is told its own, if it takes an argument.
    """

    def __init__(self, origin: Any, cycle: str) -> None:
        self.origin, self._cycles = origin, cycle == "quiet"
        self.is_iterable = isinstance(origin, Iterable) or inspect.isgeneratorfunction(origin)
        # An iterator class of the user's may start over in its __iter__; the built-in ones cannot.
        self.one_pass = isinstance(origin, Iterator) and not inspect.ismethod(origin.__iter__)
        if not self.is_iterable and not callable(origin):
            raise WrongTypeError(
                f"fn.external_source: the source is a {type(origin).__name__}, expected a "
                "callable, an iterable or a generator function"
            )
        if cycle != "no" and (self.one_pass or not self.is_iterable):
            raise InvalidArgumentError(
                "fn.external_source: 'cycle' needs a source that can start over, such as a list or "
                "a generator function"
            )
        self.is_indexed = not self.is_iterable and _takes_an_argument(origin)
        self.replays = self.is_indexed or (self.is_iterable and not self.one_pass)
        self.is_spent = False  # It has one pass, and that has begun.
        self.wraps = False  # The place counts on from pass to pass.
        self._iterator: Iterator[Any] | None = None
        self._passed = self._to_skip = 0
        self._latest: Any = None

    @property
    def place(self) -> int:
        return self._passed + self._to_skip

    def seek(self, place: int) -> None:
        """It reads nothing yet. An iterator that cannot go back stays where it is."""
        self._iterator, self._passed, self._to_skip = None, 0, 0 if self.is_spent else place

    def skip(self, count: int) -> None:
        self._to_skip += count

    def _advance(self) -> bool:
        """Reads an item, or returns False and starts the next pass."""
        if self._iterator is None:
            self.is_spent = self.one_pass
            origin = self.origin
            self._iterator = iter(origin if isinstance(origin, Iterable) else origin())
        self._passed += 1
        try:
            self._latest = next(self._iterator)
        except StopIteration:
            self._passed -= 1
            if self._passed == 0 or not (self._cycles or self.wraps):
                raise
            self.seek(self._to_skip % self._passed)
            return False
        return True

    def catch_up(self) -> None:
        while self.is_iterable and self._to_skip > 0:
            try:
                moved = self._advance()
            except StopIteration:
                raise
            except Exception:  # It belongs to a step that is not to be delivered.
                moved = True
            self._to_skip -= moved

    def get(self, index: Any) -> Any:
        if self.is_iterable:
            self.catch_up()
            while not self._advance():
                pass
        else:
            self._latest = self.origin(index) if self.is_indexed else self.origin()
        return self._latest

    def repeat(self, index: Any) -> Any:
        """The item before the place, whose index is `index`."""
        return self.get(index) if self.is_indexed or self._latest is None else self._latest
