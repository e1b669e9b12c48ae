"""The handles of operators that run without a graph."""

import os
from functools import lru_cache

from feedline import _native
from feedline._abi.args import Frozen, make_args
from feedline._abi.streams import NONE
from feedline._abi.structs import Context


def create_op(name: str, args: Frozen, names: tuple[str | None, ...]) -> object:
    return _native.fdl_op_create(name, make_args(args), names)


def exact_key(args: Frozen) -> str:
    """The arguments themselves will not do, as Python holds 0.0 and -0.0 equal."""
    return repr(args)


@lru_cache(maxsize=1024)
def _cached_op(name: str, args: Frozen, names: tuple[str | None, ...], _key: str) -> object:
    return create_op(name, args, names)


os.register_at_fork(after_in_child=_cached_op.cache_clear)


def shared_op(name: str, args: Frozen, names: tuple[str | None, ...]) -> object:
    for _, value in args:
        if type(value) is not str:
            return _cached_op(name, args, names, exact_key(args))
    return _cached_op(name, args, names, "")


def copy_aside(batch: object, device: str, stream: int = NONE) -> object:
    """Copies a batch's handle in a call that no debug body records."""
    op = shared_op("copy", (("device", device),), (None,))
    return _native.fdl_op_run(op, (batch,), Context(stream))[0]
