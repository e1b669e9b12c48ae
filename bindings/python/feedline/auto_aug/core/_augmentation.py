"""A function on images, together with the magnitudes at which it can be applied."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from feedline import fn
from feedline._abi.dtypes import Array
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._define.conditionals.converting import with_conditionals
from feedline._values.operand import Operand
from feedline.auto_aug.core._edits import EDITS, Edit, apply_rows, rows_of, sampling_of
from feedline.auto_aug.core._tables import item, look_up, repeated, sized_like

_KEPT: Any = object()  # The default of a setting that may also be set to None.


@dataclass(frozen=True)
class SignedBin:
    bin: Any
    random_sign: Any  # 1 negates the magnitude.

    @property
    def signed_magnitude_idx(self) -> Any:
        return 2 * self.bin + self.random_sign

    def __getitem__(self, index: int) -> "SignedBin":
        own = item(self.bin, index) if isinstance(self.bin, Operand) else self.bin
        return SignedBin(own, item(self.random_sign, index))


def signed_bin(
    magnitude_bin: Any, random_sign: Any = None, seed: int | None = None, shape: Any = None
) -> SignedBin:
    """A bin, or one for each sample, with a sign for the augmentations that negate at random.

    `random_sign` is 1 for the negated samples. By default it is drawn, with this seed and shape.
    """
    if not isinstance(magnitude_bin, int | Operand):
        raise WrongTypeError(f"'magnitude_bin' is {magnitude_bin!r}, expected an int or data")
    if random_sign is None:
        size = sized_like(magnitude_bin) if isinstance(magnitude_bin, Operand) else {}
        random_sign = fn.random.coin_flip(seed=seed, shape=shape or None, **size)
    elif seed is not None or shape is not None:
        raise InvalidArgumentError("'seed' and 'shape' cannot be combined with 'random_sign'")
    return SignedBin(magnitude_bin, random_sign)


def check_bin(value: Any, count: int, what: str) -> None:
    if not isinstance(value, int) or not 0 <= value < count:
        raise InvalidArgumentError(f"{what} is {value!r}, expected a bin from 0 to {count - 1}")


def check_count(value: Any, name: str, least: int = 1) -> None:
    if not isinstance(value, int) or value < least:
        raise InvalidArgumentError(f"'{name}' is {value!r}, expected an int of at least {least}")


class Augmentation:
    """What the decorator `augmentation` makes, which describes the arguments."""

    def __init__(
        self,
        op: Callable[..., Any],
        mag_range: Any = None,
        randomly_negate: bool | None = None,
        mag_to_param: Callable[[Any], Any] | None = None,
        param_device: str | None = None,
        name: str | None = None,
    ) -> None:
        self.op = op
        self.mag_range = mag_range
        self.randomly_negate = bool(randomly_negate)
        self.mag_to_param: Callable[[Any], Any] = mag_to_param or np.asarray
        self.param_device = param_device or "cpu"
        self.name = name or str(getattr(op, "__name__", op))
        self.__doc__ = op.__doc__
        listed = list(inspect.signature(op).parameters.values())
        if len(listed) < 2 or listed[1].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD:
            raise self._error("its function must take the data and a parameter by position")
        by_name = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        self._options = {p.name: p for p in listed[2:] if p.kind in by_name}

    def __repr__(self) -> str:
        return f"Augmentation({self.name!r}, {self.mag_range!r}, {self.randomly_negate})"

    def _error(self, text: str) -> InvalidArgumentError:
        return InvalidArgumentError(f"augmentation '{self.name}': {text}")

    def augmentation(
        self,
        mag_range: Any = _KEPT,
        randomly_negate: bool | None = _KEPT,
        mag_to_param: Callable[[Any], Any] | None = _KEPT,
        param_device: str | None = _KEPT,
        name: str | None = _KEPT,
        augmentation_cls: "type[Augmentation] | None" = None,
    ) -> "Augmentation":
        """The same function with some of the settings replaced."""
        given = {"mag_range": mag_range, "randomly_negate": randomly_negate, "name": name}
        given |= {"mag_to_param": mag_to_param, "param_device": param_device}
        settings = {key: getattr(self, key) if x is _KEPT else x for key, x in given.items()}
        return (augmentation_cls or type(self))(self.op, **settings)

    def _magnitudes(self, count: int | None) -> Array:
        if isinstance(self.mag_range, np.ndarray):
            if count not in (None, len(self.mag_range)):
                found = len(self.mag_range)
                raise self._error(f"it has {found} magnitudes, but 'num_magnitude_bins' is {count}")
            return self.mag_range
        if np.shape(self.mag_range) != (2,):
            raise self._error(f"'mag_range' is {self.mag_range!r}, expected two ends or an array")
        if count is None:
            raise self._error("it needs 'num_magnitude_bins'")
        return np.linspace(self.mag_range[0], self.mag_range[1], count, dtype=np.float32)

    def _parameter(self, magnitudes: Array, magnitude_bin: int, sign: int) -> Array:
        check_bin(magnitude_bin, len(magnitudes), f"augmentation '{self.name}': the magnitude")
        magnitude = magnitudes[magnitude_bin]
        return np.asarray(
            self.mag_to_param(-magnitude if sign and self.randomly_negate else magnitude)
        )

    def _own_options(self, options: dict[str, Any]) -> dict[str, Any]:
        for name, parameter in self._options.items():
            if parameter.default is parameter.empty and name not in options:
                advice = ", or use the form that ends in _no_shape" * (self.op in EDITS)
                raise self._error(f"it needs the argument '{name}'; give that{advice}")
        return {name: options[name] for name in self._options if name in options}

    def _edits(
        self, bins: Iterable[tuple[Any, int]], count: int | None, options: dict[str, Any]
    ) -> list[Edit] | None:
        """An edit for each bin and sign, or None unless `apply_draws` can do all that this does."""
        if self.op not in EDITS or type(self) is not Augmentation:
            return None
        self._own_options(options)
        magnitudes = None if self.mag_range is None else self._magnitudes(count)
        edits = []
        for pair in bins:
            edit = EDITS[self.op](
                None if magnitudes is None else self._parameter(magnitudes, *pair)
            )
            if edit is None or (edit.kind.is_geometric and sampling_of(options) is None):
                return None
            edits.append(edit)
        return edits

    def __call__(
        self,
        data: Any,
        *,
        magnitude_bin: Any = None,
        num_magnitude_bins: int | None = None,
        **kwargs: Any,
    ) -> Any:
        """Applies it at a bin, which may be data or a `signed_bin`. Of `kwargs`, the function gets
        those that it names."""
        options = self._own_options(kwargs)
        function = with_conditionals(self.op)
        if self.mag_range is None:
            return function(data, None, **options)
        if magnitude_bin is None:
            raise self._error("it has a 'mag_range', so it needs 'magnitude_bin'")
        magnitudes = self._magnitudes(num_magnitude_bins)
        is_signed = isinstance(magnitude_bin, SignedBin)
        index = magnitude_bin.bin if is_signed else magnitude_bin
        bins = range(len(magnitudes)) if isinstance(index, Operand) else [index]
        index = index if isinstance(index, Operand) else repeated(np.int32(0), data)
        if self.randomly_negate:
            sign = magnitude_bin.random_sign if is_signed else None
            index = signed_bin(index, sign).signed_magnitude_idx
        pairs = [(each, sign) for each in bins for sign in range(1 + self.randomly_negate)]

        if edits := self._edits(pairs, num_magnitude_bins, options):
            return apply_rows(data, [rows_of(edits, index, options)], options)
        parameters = [self._parameter(magnitudes, *pair) for pair in pairs]
        if len(kinds := {f"{x.dtype}{list(x.shape)}" for x in parameters}) > 1:
            found = " and ".join(sorted(kinds))
            raise self._error(f"'mag_to_param' gives {found}, expected one type and shape")
        device = "gpu" if self.param_device == "gpu" else None
        return function(data, look_up(parameters, index, device=device), **options)


@overload
def augmentation(
    function: Callable[..., Any],
    *,
    mag_range: Any = None,
    randomly_negate: bool | None = None,
    mag_to_param: Callable[[Any], Any] | None = None,
    param_device: str | None = None,
    name: str | None = None,
    augmentation_cls: type[Augmentation] | None = None,
) -> Augmentation: ...
@overload
def augmentation(
    function: None = None,
    *,
    mag_range: Any = None,
    randomly_negate: bool | None = None,
    mag_to_param: Callable[[Any], Any] | None = None,
    param_device: str | None = None,
    name: str | None = None,
    augmentation_cls: type[Augmentation] | None = None,
) -> Callable[[Callable[..., Any]], Augmentation]: ...
def augmentation(
    function: Callable[..., Any] | None = None,
    *,
    mag_range: Any = None,
    randomly_negate: bool | None = None,
    mag_to_param: Callable[[Any], Any] | None = None,
    param_device: str | None = None,
    name: str | None = None,
    augmentation_cls: type[Augmentation] | None = None,
) -> Any:
    """Makes an augmentation of a function `(data, parameter, ...)`, which may use conditionals.

    Args:
        mag_range: The magnitudes of the first and the last bin, or an array with each bin's.
            Without it the parameter is None.
        randomly_negate: Half of the samples get the negative magnitude.
        mag_to_param: Turns a magnitude into the parameter, which is a number or an array.
        param_device: "gpu" puts the parameter there. With "cpu" and "auto" it is on the host, and
            an operator that needs it on the GPU moves it.
        name: By default the function's.
        augmentation_cls: A subclass of `Augmentation` to make.
    """
    make = functools.partial(
        augmentation_cls or Augmentation,
        mag_range=mag_range,
        randomly_negate=randomly_negate,
        mag_to_param=mag_to_param,
        param_device=param_device,
        name=name,
    )
    if isinstance(function, Augmentation):
        raise WrongTypeError(
            f"'{function.name}' is an augmentation already; its .augmentation() makes a variant"
        )
    return make if function is None else make(function)
