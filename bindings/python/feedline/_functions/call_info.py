"""What a function can ask about the call that it is computing."""

import operator
from collections.abc import Callable
from contextvars import ContextVar

from feedline._abi.errors import BadSampleError, InvalidArgumentError


class CallInfo:
    """One step's call of a function. `feedline.current_call()` gives it.

    Attributes:
        epoch: Of the step. It is 0 in an eager call.
        step: The step's number in its epoch. It is 0 in an eager call.
        num_samples: In the batch, without those that have been skipped.
        sample: Which of them the function is computing, or None if it takes whole batches.
        stream: The cudaStream_t on which GPU inputs get ready and outputs are read, or None.
    """

    __module__ = "feedline.types"

    def __init__(
        self, epoch: int, step: int, num_samples: int, draw_seeds: Callable[[], tuple[int, ...]]
    ) -> None:
        self.epoch, self.step, self.num_samples = epoch, step, num_samples
        self.sample: int | None = None
        self.stream: int | None = None
        self._draw_seeds = draw_seeds
        self._seeds: tuple[int, ...] | None = None
        self._bad: dict[int, BadSampleError] = {}

    @property
    def seeds(self) -> tuple[int, ...]:
        """For each sample a number below 2 ** 63, as reproducible as any operator's draws."""
        if self._seeds is None:
            self._seeds = self._draw_seeds()
        return self._seeds

    @property
    def seed(self) -> int:
        """The seed of the sample being computed, or of a whole batch's first."""
        return self.seeds[self.sample or 0]

    def fail_sample(self, sample: int, message: str) -> None:
        """Says that a sample is bad. The outputs keep its place, and what is there is not used."""
        if not 0 <= operator.index(sample) < self.num_samples:
            raise InvalidArgumentError(f"there is no sample {sample} among {self.num_samples}")
        self._bad[operator.index(sample)] = BadSampleError(message)


running_call: ContextVar[CallInfo | None] = ContextVar("feedline.call", default=None)


def current_call() -> CallInfo:
    """Within the function of `fn.python_function` and its kin: the seeds, the step and more."""
    if (info := running_call.get()) is None:
        raise InvalidArgumentError(
            "current_call() is for the function of fn.python_function, on the thread that calls it"
        )
    return info
