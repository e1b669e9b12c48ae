"""The built-in augmentations as rows for `fn.apply_draws`, which runs any mix of them at once."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from feedline import fn
from feedline._values.operand import Operand
from feedline.auto_aug.core._tables import item, look_up


class Kind(IntEnum):
    """The operations' numbers in `draws`."""

    IDENTITY = 0
    SHEAR_X = 1
    SHEAR_Y = 2
    TRANSLATE_X = 3
    TRANSLATE_Y = 4
    ROTATE = 5
    BRIGHTNESS = 6
    COLOR = 7
    CONTRAST = 8
    SHARPNESS = 9
    POSTERIZE = 10
    SOLARIZE = 11
    AUTO_CONTRAST = 12
    EQUALIZE = 13
    INVERT = 14
    SOLARIZE_ADD = 15

    @property
    def is_geometric(self) -> bool:
        return Kind.SHEAR_X <= self <= Kind.ROTATE


class Edit(NamedTuple):
    kind: Kind = Kind.IDENTITY
    value: float = 0
    axis: int | None = None  # The value is a share of this item of the argument `shape`.


# For the function of each built-in augmentation: the edit that a parameter stands for, if any.
EDITS: dict[Callable[..., Any], Callable[[Any], Edit | None]] = {}

_SAMPLINGS = {"nn": 0, "linear": 1, "cubic": 2}


def sampling_of(options: dict[str, Any]) -> int | None:
    """None if `apply_draws` cannot move pixels as these options say."""
    if options.get("fill_value", 0) is None or not options.get("rotate_keep_size", True):
        return None
    name = str(options.get("interp_type") or "linear")
    return _SAMPLINGS.get(name.lower().removeprefix("interp_"))


def rows_of(edits: Sequence[Edit], index: Any, options: dict[str, Any]) -> Any:
    """For each sample, the one row of the edit at its index."""
    sampling = sampling_of(options) or 0
    fixed = [(e.kind, e.value * (e.axis is None), sampling * e.kind.is_geometric) for e in edits]
    table = np.array(fixed, np.float64)[:, None]
    varying = []
    for axis in sorted({edit.axis for edit in edits if edit.axis is not None}):
        shares = np.array([[(0, e.value * (e.axis == axis), 0)] for e in edits], np.float64)
        extent = item(options["shape"], axis)
        if isinstance(extent, Operand):
            varying.append(look_up(shares, index) * extent)
        else:
            table += shares * extent
    return sum(varying, look_up(table, index))


def apply_rows(data: Any, rows: Sequence[Any], options: dict[str, Any]) -> Any:
    if not rows:
        return data
    draws = rows[0] if len(rows) == 1 else fn.cat(*rows)
    return fn.apply_draws(data, draws, fill_value=options.get("fill_value", 128))
