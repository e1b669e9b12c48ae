"""The built-in augmentations, for images of uint8. They give Pillow's pixels.

`shear_x.augmentation(mag_range=(0, 0.5))` makes a variant of one. The recipes run all of them in
one operator. Each function here says what that does, and is itself used only for what that cannot
do, such as `fill_value=None`, which repeats the border.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from feedline import fn
from feedline._abi.dtypes import Array
from feedline._abi.errors import InvalidArgumentError
from feedline.auto_aug.core._augmentation import augmentation
from feedline.auto_aug.core._edits import EDITS, Edit, Kind
from feedline.auto_aug.core._tables import item, repeated

_Function = TypeVar("_Function", bound=Callable[..., Any])

# ---- From magnitudes to parameters ----

_SMOOTHING = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13  # Pillow's ImageFilter.SMOOTH.
_UNCHANGED = np.pad([[1]], 1)


def warp_x_param(magnitude: float) -> list[float]:
    return [magnitude, 0]


def warp_y_param(magnitude: float) -> list[float]:
    return [0, magnitude]


def shift_enhance_range(magnitude: float) -> float:
    """A factor, which changes nothing at the magnitude 0."""
    return 1 + magnitude


def sharpness_kernel(magnitude: float) -> Array:
    """It smooths at -1, changes nothing at 0 and sharpens above."""
    return np.asarray(_UNCHANGED + magnitude * (_UNCHANGED - _SMOOTHING), np.float32)


def sharpness_kernel_shifted(magnitude: float) -> Array:
    """`sharpness_kernel` for a magnitude that is a factor, where 1 changes nothing."""
    return sharpness_kernel(magnitude - 1)


def poster_mask_uint8(magnitude: float) -> Array:
    """The mask that keeps this many high bits, and at least one."""
    bits = min(max(round(float(magnitude)), 1), 8)
    return np.array(256 - 2 ** (8 - bits), np.uint8)


def solarize_add_shift(shift: float) -> np.uint8:
    if not 0 <= shift < 128:
        raise InvalidArgumentError(f"solarize_add: the shift is {shift}, expected 0 to below 128")
    return np.uint8(shift)


# ---- From parameters to edits ----


def _is(edit_of: Callable[[Any], Edit | None]) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        EDITS[function] = edit_of
        return function

    return register


def _plain(kind: Kind) -> Callable[[Any], Edit]:
    return lambda value: Edit(kind, 0 if value is None else float(value))


def _along(kinds: tuple[Kind, Kind], sign: int, axis: int | None = None) -> Callable[[Any], Any]:
    """Makes the edit of a parameter (x, y). There is one only if x or y is 0."""

    def edit_of(pair: Array) -> Edit | None:
        x, y = map(float, pair)
        return None if x and y else Edit(kinds[y != 0], sign * (x + y), axis)

    return edit_of


def _bits_of(mask: Array) -> Edit | None:
    found = [bits for bits in range(9) if np.array_equal(mask, 256 - 2 ** (8 - bits))]
    return Edit(Kind.POSTERIZE, found[0]) if found else None


def _sharpness_of(kernel: Any) -> Any:
    return 1 - 13 * item(kernel, 0, 0)


def _checked_sharpness(kernel: Array) -> Edit:
    factor = float(_sharpness_of(kernel)) if kernel.shape == (3, 3) else np.nan
    if np.isnan(factor) or not np.allclose(kernel, sharpness_kernel_shifted(factor), atol=1e-5):
        raise InvalidArgumentError("sharpness: it takes only the kernels of sharpness_kernel")
    return Edit(Kind.SHARPNESS, factor)


_SHEARS = (Kind.SHEAR_X, Kind.SHEAR_Y)
_SHIFTS = (Kind.TRANSLATE_X, Kind.TRANSLATE_Y)

# ---- Geometry ----


def _warp(data: Any, pair: Any, places: list[list[int]], fill_value: Any, interp_type: Any) -> Any:
    """The two numbers go at these places in the rows of the matrix that moves the pixels."""
    matrix = item(pair, slice(None), None) * repeated(places, data) + repeated(np.eye(2, 3), data)
    return fn.warp_affine(
        data, matrix=matrix, inverse_map=False, fill_value=fill_value, interp_type=interp_type
    )


def _shift(data: Any, offset: Any, fill_value: Any, interp_type: Any) -> Any:
    return _warp(data, offset, [[0, 0, 1], [0, 0, 1]], fill_value, interp_type)


@augmentation(mag_range=(0, 0.3), randomly_negate=True, mag_to_param=warp_x_param)
@_is(_along(_SHEARS, -1))
def shear_x(data: Any, shear: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Slants the image about its top left corner."""
    return _warp(data, shear, [[0, 1, 0], [1, 0, 0]], fill_value, interp_type)


shear_y = shear_x.augmentation(mag_to_param=warp_y_param, name="shear_y")


@augmentation(mag_range=(0, 1), randomly_negate=True, mag_to_param=warp_x_param)
@_is(_along(_SHIFTS, 1, axis=1))
def translate_x(
    data: Any, rel_offset: Any, shape: Any, fill_value: Any = 128, interp_type: Any = None
) -> Any:
    """Shifts the image by a share of the width in `shape`, which starts with height and width."""
    return _shift(data, rel_offset * item(shape, 1), fill_value, interp_type)


@augmentation(mag_range=(0, 1), randomly_negate=True, mag_to_param=warp_y_param)
@_is(_along(_SHIFTS, 1, axis=0))
def translate_y(
    data: Any, rel_offset: Any, shape: Any, fill_value: Any = 128, interp_type: Any = None
) -> Any:
    """Shifts the image by a share of the height in `shape`."""
    return _shift(data, rel_offset * item(shape, 0), fill_value, interp_type)


@augmentation(
    mag_range=(0, 250), randomly_negate=True, mag_to_param=warp_x_param, name="translate_x"
)
@_is(_along(_SHIFTS, 1))
def translate_x_no_shape(
    data: Any, offset: Any, fill_value: Any = 128, interp_type: Any = None
) -> Any:
    """Shifts the image by a number of pixels."""
    return _shift(data, offset, fill_value, interp_type)


translate_y_no_shape = translate_x_no_shape.augmentation(
    mag_to_param=warp_y_param, name="translate_y"
)


@augmentation(mag_range=(0, 30), randomly_negate=True)
@_is(_plain(Kind.ROTATE))
def rotate(
    data: Any,
    angle: Any,
    fill_value: Any = 128,
    interp_type: Any = None,
    rotate_keep_size: bool = True,
) -> Any:
    """Turns the image counterclockwise, by degrees."""
    return fn.rotate(
        data,
        angle=angle,
        keep_size=rotate_keep_size,
        fill_value=fill_value,
        interp_type=interp_type,
    )


# ---- Colour ----

_enhancement = augmentation(
    mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range
)


@_enhancement
@_is(_plain(Kind.BRIGHTNESS))
def brightness(data: Any, parameter: Any) -> Any:
    return fn.adjust_brightness(data, factor=parameter)


@_enhancement
@_is(_plain(Kind.CONTRAST))
def contrast(data: Any, parameter: Any) -> Any:
    return fn.adjust_contrast(data, factor=parameter)


@_enhancement
@_is(_plain(Kind.COLOR))
def color(data: Any, parameter: Any) -> Any:
    return fn.adjust_saturation(data, factor=parameter)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=sharpness_kernel)
@_is(_checked_sharpness)
def sharpness(data: Any, kernel: Any) -> Any:
    """The kernel is one that `sharpness_kernel` has made."""
    return fn.sharpness(data, factor=_sharpness_of(kernel))


@augmentation(mag_range=(0, 4), mag_to_param=poster_mask_uint8)
@_is(_bits_of)
def posterize(data: Any, mask: Any) -> Any:
    return data & mask


@augmentation(mag_range=(256, 0))
@_is(_plain(Kind.SOLARIZE))
def solarize(data: Any, threshold: Any) -> Any:
    return fn.solarize(data, threshold=threshold)


@augmentation(mag_range=(0, 110), mag_to_param=solarize_add_shift)
@_is(_plain(Kind.SOLARIZE_ADD))
def solarize_add(data: Any, shift: Any) -> Any:
    """Raises the levels below 128."""
    return data + (data < 128) * shift


@augmentation
@_is(_plain(Kind.INVERT))
def invert(data: Any, _: None) -> Any:
    return fn.invert(data)


@augmentation
@_is(_plain(Kind.EQUALIZE))
def equalize(data: Any, _: None) -> Any:
    return fn.equalize(data)


@augmentation
@_is(_plain(Kind.AUTO_CONTRAST))
def auto_contrast(data: Any, _: None) -> Any:
    return fn.autocontrast(data)


@augmentation
@_is(_plain(Kind.IDENTITY))
def identity(data: Any, _: None) -> Any:
    return data
