"""Sorts a pipeline's keyword arguments: the library's options, Python's own, and the function's."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.library import schemas
from feedline._run.sampler import Sampler

# DALI's options for its Python side, which the library is not given.
_OF_WORKERS = {"py_callback_pickler", "py_num_workers", "py_start_method"}
_IGNORED = {
    "enable_checkpointing",
    "enable_conditionals",
    "experimental_exec_dynamic",
    *_OF_WORKERS,
}

# A function with a parameter of such a name has it to itself, as it may be meant for a source.
_SAMPLERS = {"sampler", "batch_sampler"}


@functools.cache
def default_options() -> dict[str, Any]:
    return {option["name"]: option.get("default") for option in schemas()["options"]}


def for_library(options: dict[str, Any], sampler: Sampler | None) -> dict[str, Any]:
    """Those that have been given, under the library's names and in its forms."""
    given = {k: v for k, v in options.items() if v is not None and k not in _IGNORED}
    for name in "batch_size", "num_threads", "seed":
        if given.get(name) == -1:
            del given[name]
    if isinstance(depths := given.get("prefetch_queue_depth"), dict):
        given["prefetch_queue_depth"] = max(depths.values())
    if sampler is not None:
        given["external_order"] = True
        if sampler.gives_batches:
            given.setdefault("batch_size", sampler.largest_batch())
    return given


def sampler_of(sampler: Any, batch_sampler: Any) -> Sampler | None:
    if sampler is not None and batch_sampler is not None:
        raise InvalidArgumentError("give 'sampler' or 'batch_sampler', but not both")
    if batch_sampler is not None:
        return Sampler(batch_sampler, gives_batches=True)
    return None if sampler is None else Sampler(sampler, gives_batches=False)


def split_arguments(
    function: Callable[..., Any], given: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keyword arguments of the function, and those of its pipeline. Some may be both."""
    parameters = inspect.signature(function).parameters
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    own, options = {}, {}
    for name, value in given.items():
        is_option = name in {"checkpoint", *default_options(), *_IGNORED} or "." in name
        is_option = is_option or (name in _SAMPLERS and name not in parameters)
        if name in parameters or (takes_any and not is_option):
            own[name] = value
        if is_option or name not in own:
            options[name] = value
    return own, options
