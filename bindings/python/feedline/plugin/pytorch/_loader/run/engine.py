"""A built pipeline that is fed batch after batch, and is kept from epoch to epoch."""

import json
import os
import warnings
from functools import partial
from typing import Any

import numpy as np

from feedline import _native
from feedline._abi.dtypes import Array, code_of
from feedline._abi.errors import BadDataError, Error, InvalidArgumentError, UserCodeError
from feedline._abi.streams import NONE
from feedline._values.batch import Batch
from feedline.pipeline import Pipeline
from feedline.plugin.pytorch._loader.run.results import Result
from feedline.plugin.pytorch._loader.run.user_code import UserCode
from feedline.plugin.pytorch._loader.translate.program import SOURCE, Program

MOST_FEEDS = 16

# The loader does these things on purpose, and has warnings of its own.
_EXPECTED_WARNINGS = ("on_error=skip", "moving to another epoch")


def _as_batch(sources: Array | list[bytes], owner: object) -> Any:
    if isinstance(sources, list):
        return sources
    if sources.ndim == 1:  # Paths, each padded with zeros.
        return sources.view(np.uint8).reshape(len(sources), -1)
    addresses, lengths = map(tuple, sources.T.tolist())
    kind = (len(sources), code_of("uint8"), 1, _native.FDL_DEVICE_CPU, None)
    return Batch(
        _native.fdl_batch_wrap((*kind, lengths, 0, addresses, None, 0, False), NONE, owner)
    )


class Engine:
    def __init__(self, program: Program, gpu: int | None) -> None:
        self.user_code, self.process = UserCode(), os.getpid()
        on_gpu = {} if gpu is None else {f"{name}.device": "gpu" for name in program.device_nodes}
        self._pipeline = Pipeline.deserialize(
            program.graph,
            functions={name: partial(self.user_code.call, name) for name in program.user_steps},
            device_id=gpu,
            input_queue_depth=MOST_FEEDS,
            on_error="skip",
            skip_unfit=True,
            **on_gpu,
        )
        with warnings.catch_warnings():  # A translation that was given up may have left one.
            warnings.filterwarnings("ignore", "the function .* is never called")
            self._pipeline._built().ignore_warnings(_EXPECTED_WARNINGS)
        self._checkpoint = json.loads(self._pipeline.checkpoint())
        self._inputs = frozenset(self._pipeline.input_names)

    def move_to(self, seed: int, offset: int) -> None:
        """Drops what was fed. The next sample gets the draws of that seed and position."""
        self._pipeline.restore(json.dumps(self._checkpoint | {"seed": str(seed), "offset": offset}))

    def feed(self, inputs: dict[str, Any], owner: object) -> None:
        """`owner` keeps the files alive that are given by their address."""
        sources = _as_batch(inputs[SOURCE], owner)
        if len(inputs) == 1:
            self._pipeline.feed_input(SOURCE, sources)
        else:
            used = {name: data for name, data in inputs.items() if name in self._inputs}
            self._pipeline.feed_inputs(used | {SOURCE: sources})

    def run(self, program: Program, count: int, timeout: float | None) -> Result | Exception:
        """Raises only if no step has been used up."""
        runner = self._pipeline._built()
        progress = runner.progress
        try:
            return Result.of(self._pipeline.run(timeout=timeout), program)
        except (InvalidArgumentError, BadDataError) as error:
            return Result.failed(count, error)
        except Error as error:
            if runner.progress == progress:
                raise
            is_users = isinstance(error, UserCodeError) and isinstance(error.__cause__, Exception)
            return error.__cause__ if is_users else error  # type: ignore[return-value]
