"""Edits that only some samples get."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from feedline import fn
from feedline._values.branches import Branch, open_branch, scope_of
from feedline.plugin.pytorch._loader.translate.arguments import coin
from feedline.plugin.pytorch._loader.translate.picture import Picture
from feedline.plugin.pytorch._loader.translate.rules import require

Edit = Callable[[Picture], Picture]


@contextmanager
def _branch(when: Any) -> Iterator[None]:
    token = open_branch.set(Branch(when, scope_of((when,))))
    try:
        yield
    finally:
        open_branch.reset(token)


def unchanged(picture: Picture) -> Picture:
    return picture


def either(condition: Any, picture: Picture, edit: Edit, other: Edit = unchanged) -> Picture:
    """`condition` is a bool for each sample of the branch that is open."""
    picture, opposite = picture.movable(), condition == 0
    with _branch(condition):
        first = edit(picture).movable()
    with _branch(opposite):
        second = other(picture).movable()
    require(first.kind == second.kind, "its branches give images of different types")
    if first.scaling != second.scaling:
        with _branch(condition):
            first = first.settled()
        with _branch(opposite):
            second = second.settled()
    return replace(
        first,
        node=fn.merge(first.node, second.node, condition=condition),
        size=first.size if first.size == second.size else None,
        has_mode_of_file=first.has_mode_of_file or second.has_mode_of_file,
    )


def maybe(probability: Any, picture: Picture, edit: Edit) -> Picture:
    return edit(picture) if probability >= 1 else either(coin(probability), picture, edit)


def one_of(number: Any, picture: Picture, edits: Sequence[Edit], first: int = 0) -> Picture:
    """Each sample gets the edit with its number."""
    if first == len(edits) - 1:
        return edits[first](picture)
    return either(
        number == first, picture, edits[first], lambda p: one_of(number, p, edits, first + 1)
    )


def choose(picture: Picture, edits: Sequence[Edit], weights: Any = None) -> Picture:
    return one_of(fn.random.choice(len(edits), p=weights), picture, edits)
