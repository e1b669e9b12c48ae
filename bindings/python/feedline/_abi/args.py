"""Python's values as the named arguments of the C ABI."""

from typing import Any, TypeAlias

from feedline import _native
from feedline._abi.errors import InvalidArgumentError, WrongTypeError

# Each value is a number, a string or a flat tuple of either, so that it can be a cache's key.
Frozen: TypeAlias = tuple[tuple[str, Any], ...]


def _set(args: object, name: str, values: tuple[Any, ...]) -> None:
    kinds = set(map(type, values))
    texts = [issubclass(kind, str | bytes) for kind in kinds]
    if any(texts) and not all(texts):
        raise WrongTypeError(f"argument '{name}' mixes strings and numbers")
    try:
        if any(texts):
            _native.fdl_args_set_strings(args, name, values)
        elif float in kinds:
            _native.fdl_args_set_floats(args, name, values)
        else:
            _native.fdl_args_set_ints(args, name, values)
    except (OverflowError, ValueError) as error:
        raise InvalidArgumentError(f"argument '{name}': {error}") from None


def make_args(frozen: Frozen) -> object:
    args = _native.fdl_args_create()
    for name, value in frozen:
        _set(args, name, value if type(value) is tuple else (value,))
    return args
