"""Runs the transforms that were not translated: in worker processes, as PyTorch would."""

import multiprocessing
import os
import signal
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import torch
from torch.utils.data._utils import worker

from feedline._abi.dtypes import Array
from feedline._functions.call_info import current_call
from feedline.plugin.pytorch._loader.seeding import own_draws, seed_globals
from feedline.plugin.pytorch._loader.translate.user_steps import UserStep

_steps_of_worker: dict[str, UserStep] = {}


class WorkerOptions(NamedTuple):
    num_workers: int
    context: Any
    start: Callable[[int], None] | None
    dataset: Any
    seed: int


def _end_with_program() -> None:
    """A program that is killed cannot stop its workers."""
    if (program := multiprocessing.parent_process()) is not None:
        program.join()
        os._exit(1)


def _shut_down(pool: ProcessPoolExecutor, process: int) -> None:
    if process == os.getpid():
        pool.shutdown(wait=False, cancel_futures=True)


def _start_worker(steps: dict[str, UserStep], options: WorkerOptions, counter: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the program to handle.
    threading.Thread(target=_end_with_program, daemon=True).start()
    with counter.get_lock():
        number, counter.value = counter.value, counter.value + 1
    torch.set_num_threads(1)
    seed_globals(options.seed + number)
    worker._worker_info = worker.WorkerInfo(
        id=number,
        num_workers=options.num_workers,
        seed=options.seed + number,
        dataset=options.dataset,
    )
    _steps_of_worker.update(steps)
    if options.start is not None:
        options.start(number)


def _compute(step: UserStep, pixels: Array, seed: int) -> Array | None:
    """Each sample has its own seed, so the draws do not depend on the number of workers."""
    seed_globals(seed)
    return step(pixels)


def _compute_in_worker(name: str, pixels: Array, seed: int) -> Array | None:
    return _compute(_steps_of_worker[name], pixels, seed)


class UserCode:
    """The host functions of one pipeline. Their code is replaced for each epoch."""

    def __init__(self) -> None:
        self._steps: dict[str, UserStep] = {}
        self._pool: ProcessPoolExecutor | None = None
        self._end_pool: Callable[[], object] = lambda: None
        self._num_workers = 0

    def start(self, steps: dict[str, UserStep], options: WorkerOptions) -> None:
        if self._pool is not None and steps == self._steps:
            return
        self.stop()
        self._steps, self._num_workers = steps, options.num_workers
        if steps and options.num_workers > 0:
            context = options.context or multiprocessing.get_context()
            given = (steps, options._replace(context=None), context.Value("i", 0))
            self._pool = ProcessPoolExecutor(options.num_workers, context, _start_worker, given)
            self._end_pool = weakref.finalize(self, _shut_down, self._pool, os.getpid())
            self._pool.submit(int)  # So that they are forked now, from the program's own thread.

    def stop(self) -> None:
        self._pool, self._steps = None, {}
        self._end_pool()

    def _results(self, name: str, images: Sequence[Array], seeds: Sequence[int]) -> list[Any]:
        step, pool = self._steps[name], self._pool
        if pool is not None:
            share = -(-len(images) // (2 * self._num_workers))
            return list(
                pool.map(_compute_in_worker, [name] * len(images), images, seeds, chunksize=share)
            )
        with own_draws(0):  # The program's thread waits meanwhile, so nobody else draws.
            return [_compute(step, *each) for each in zip(images, seeds, strict=True)]

    def call(self, name: str, images: Sequence[Array]) -> list[Array | None]:
        call = current_call()
        results = self._results(name, images, call.seeds)
        for sample, result in enumerate(results):
            if result is None:
                call.fail_sample(sample, "your transform gave another type of image than on trial")
        return results
