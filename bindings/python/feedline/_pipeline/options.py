"""Sorts a pipeline's keyword arguments: the library's options, Python's own, and the function's."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.library import schemas
from feedline._abi.warnings import warn
from feedline._run.sampler import Sampler

# DALI's options for its Python side, which the library is not given.
_OF_WORKERS = {"py_callback_pickler", "py_num_workers", "py_start_method"}
_IGNORED = {
    "enable_checkpointing",
    "enable_conditionals",
    "experimental_exec_dynamic",
    *_OF_WORKERS,
}

# The options of the first release. A later one must not take its name away from a function that
# already had an argument of that name, so this list never grows.
_FIRST_OPTIONS = {
    "batch_size",
    "checkpoint",
    "debug",
    "device_id",
    "input_queue_depth",
    "last_batch",
    "num_threads",
    "on_error",
    "optimize",
    "prefetch_queue_depth",
    "seed",
    "set_affinity",
    *_IGNORED,
}
_SAMPLERS = {"sampler", "batch_sampler"}


@functools.cache
def default_options() -> dict[str, Any]:
    return {option["name"]: option.get("default") for option in schemas()["options"]}


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def for_library(options: dict[str, Any], sampler: Sampler | None) -> dict[str, Any]:
    """The options that have been given, under the library's names and in its forms."""
    given = {k: v for k, v in options.items() if v is not None and k not in _IGNORED}
    if given.get("seed") == -1:
        warn(
            "seed=-1 means the seed 0, not a random one as in DALI, so each pipeline that is made "
            "this way has the same order and draws; give each its own seed, or call set_epoch"
        )
    for name in "batch_size", "num_threads", "seed":
        if given.get(name) == -1:
            del given[name]
    if isinstance(depths := given.get("prefetch_queue_depth"), dict):
        given["prefetch_queue_depth"] = max(depths.values())
    for name, anything in ("output_dtype", ""), ("output_ndim", -1), ("output_layout", ""):
        if name in given:
            given[name] = [anything if item is None else item for item in as_list(given[name])]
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
    function: Callable[..., Any], given: dict[str, Any], declared: Collection[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keyword arguments of the function, and those of its pipeline. Some may be both.

    `declared` has the options that `pipeline_def` was given.
    """
    parameters = inspect.signature(function).parameters
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    all_options = {*default_options(), *_SAMPLERS}
    own, options = {}, {}
    for name, value in given.items():
        is_declared = name in declared and name in all_options
        is_option = name in _FIRST_OPTIONS or is_declared or "." in name
        if name in parameters or (takes_any and not is_option):
            own[name] = value
        if is_option or name not in own:
            options[name] = value
        elif name in all_options and name not in parameters and value is not None:
            warn(
                f"'{name}' goes to the function's ** parameter, and is not used as the pipeline's "
                f"option. For the option, give pipeline_def {name}=None or a value; for the "
                f"function, give it a parameter named {name}"
            )
    return own, options
