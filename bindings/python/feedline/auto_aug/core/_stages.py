"""Applies one of several augmentations to each sample, stage after stage."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._define.conditionals.choices import choose
from feedline._define.conditionals.converting import with_conditionals
from feedline.auto_aug.core._augmentation import Augmentation, SignedBin
from feedline.auto_aug.core._edits import Edit, apply_rows, rows_of
from feedline.auto_aug.core._tables import look_up


class Entry(NamedTuple):
    augmentation: Augmentation | None  # None leaves the sample as it is.
    bin: int = 0
    sign: int = 0


class Stage(NamedTuple):
    entries: Sequence[Entry]
    chosen: Any  # For each sample, the index of its entry.


def select(
    ops: Sequence[Callable[..., Any]], selected_op_idx: Any, *args: Any, **kwargs: Any
) -> Any:
    """Gives each sample the result of the function at its own index, on these arguments."""
    if not ops:
        raise InvalidArgumentError("select: 'ops' is empty")

    def among(first: int, end: int) -> Any:
        if end - first == 1:
            return with_conditionals(ops[first])(*args, **kwargs)
        middle = (first + end) // 2
        is_early = selected_op_idx < middle
        return choose(is_early, lambda: among(first, middle), lambda: among(middle, end))

    return among(0, len(ops))


def check_augmentations(augmentations: Iterable[Any], options: dict[str, Any]) -> None:
    unused = set(options)
    for augmentation in augmentations:
        if not isinstance(augmentation, Augmentation):
            raise WrongTypeError(
                f"{augmentation!r} is no augmentation; decorate it with @augmentation"
            )
        unused -= augmentation._options.keys()
    if unused:
        raise InvalidArgumentError(f"none of the augmentations takes the argument '{min(unused)}'")


def _apply_own(
    augmentation: Augmentation, stage: Stage, bins: int, options: dict[str, Any], data: Any
) -> Any:
    def column(values: list[int]) -> Any:
        return look_up(np.array(values, np.int32), stage.chosen)

    own_bins = {entry.bin for entry in stage.entries if entry.augmentation is augmentation}
    magnitude = own_bins.pop() if len(own_bins) == 1 else column([e.bin for e in stage.entries])
    if augmentation.randomly_negate:
        magnitude = SignedBin(magnitude, column([entry.sign for entry in stage.entries]))
    return augmentation(data, magnitude_bin=magnitude, num_magnitude_bins=bins, **options)


def _sort(
    stage: Stage, bins: int, options: dict[str, Any]
) -> tuple[list[Edit], list[Augmentation]]:
    """An edit for each entry, and the augmentations that edits cannot stand for."""
    places: dict[Augmentation, list[int]] = {}
    for place, entry in enumerate(stage.entries):
        if entry.augmentation is not None:
            places.setdefault(entry.augmentation, []).append(place)
    edits, others = [Edit()] * len(stage.entries), []
    for augmentation, own in places.items():
        found = augmentation._edits((stage.entries[place][1:] for place in own), bins, options)
        if found is None:
            others.append(augmentation)
        for place, edit in zip(own, found or (), strict=False):
            edits[place] = edit
    return edits, others


def apply_stages(data: Any, stages: Iterable[Stage], bins: int, options: dict[str, Any]) -> Any:
    """Built-in augmentations share one operator, and each other one gets a branch."""
    rows: list[Any] = []  # The draws of the stages that have yet to be applied.
    for stage in stages:
        edits, others = _sort(stage, bins, options)
        own_rows = [rows_of(edits, stage.chosen, options)] if set(edits) != {Edit()} else []
        if not others:
            rows += own_rows
            continue
        data, rows = apply_rows(data, rows, options), []
        ops = [functools.partial(_apply_own, other, stage, bins, options) for other in others]
        numbers: dict[object, int] = {other: number for number, other in enumerate(others)}
        branches = [numbers.get(entry.augmentation, len(others)) for entry in stage.entries]
        if len(others) in branches:
            ops.append(functools.partial(apply_rows, rows=own_rows, options=options))
        data = select(ops, look_up(np.array(branches, np.int32), stage.chosen), data)
    return apply_rows(data, rows, options)
