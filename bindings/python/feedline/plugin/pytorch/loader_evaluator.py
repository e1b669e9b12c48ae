"""Tells whether a training loop waits for its loader, by running it on batches kept in memory."""

import json
import time
from collections import deque
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

from feedline._abi.errors import InvalidArgumentError
from feedline._abi.files import FilePath, write_whole

__all__ = ["LoaderEvaluator"]


class LoaderEvaluator:
    """Stands for a loader, and notes how long each batch took to come.

    Args:
        mode: "log" gives the loader's batches. "replay" reads them all once, here, and then gives
            the last few over and over, as many as the loader has. If training is faster that way,
            the loader holds it back.
        num_cached_batches: How many are kept for that.
        metrics_file: Where `save_metrics` writes by default.
    """

    def __init__(
        self,
        dataloader: Any,
        mode: str = "log",
        num_cached_batches: int = 20,
        metrics_file: FilePath | None = None,
    ) -> None:
        if mode not in ("log", "replay"):
            raise InvalidArgumentError(f"'mode' is {mode!r}, expected 'log' or 'replay'")
        self.dataloader, self.mode, self.metrics_file = dataloader, mode, metrics_file
        self.num_cached_batches = num_cached_batches
        self.cached_batches = deque(dataloader if mode == "replay" else (), num_cached_batches)
        self.cache_ready = bool(self.cached_batches)
        if mode == "replay" and not self.cache_ready:
            raise InvalidArgumentError("there is no batch to replay")
        self.batch_times: list[float] = []
        self._total_time = 0.0

    def __len__(self) -> int:
        return len(self.dataloader)

    def __iter__(self) -> Iterator[Any]:
        replays = self.mode == "replay"
        batches = islice(cycle(self.cached_batches), len(self)) if replays else self.dataloader
        self.batch_times = []
        start = asked = time.perf_counter()
        for batch in batches:
            self.batch_times.append(time.perf_counter() - asked)
            self._total_time = time.perf_counter() - start
            yield batch
            asked = time.perf_counter()
        self._total_time = time.perf_counter() - start

    def get_metrics(self) -> dict[str, Any]:
        """The latest loop's counts and times, in seconds. It is empty before the first batch."""
        if not (times := self.batch_times):
            return {}
        return {
            "mode": self.mode,
            "total_batches": len(times),
            "total_time": self._total_time,
            "avg_batch_time": sum(times) / len(times),
            "min_batch_time": min(times),
            "max_batch_time": max(times),
            "batch_times": list(times),
            "cached_batches": len(self.cached_batches),
            "cache_ready": self.cache_ready,
        }

    def save_metrics(self, filename: FilePath | None = None) -> None:
        """Writes them as JSON."""
        if (filename := filename or self.metrics_file) is None:
            raise InvalidArgumentError("give 'filename', or 'metrics_file' to the evaluator")
        write_whole(filename, json.dumps(self.get_metrics(), indent=2).encode())

    def print_summary(self) -> None:
        for name, value in self.get_metrics().items():
            if name != "batch_times":
                print(f"{name}: {value:.4f} s" if name.endswith("time") else f"{name}: {value}")
