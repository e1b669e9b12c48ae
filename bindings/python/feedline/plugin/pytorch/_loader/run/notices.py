"""The loader's warnings, each given once."""

from collections import deque

from feedline._abi.errors import Error
from feedline._abi.warnings import warn
from feedline.plugin.pytorch._loader.translate.program import Program

NOT_DEFERRED = (
    "Feedline does not know how the data set loads its samples. If they are image files, have its "
    "__getitem__ return defer(transform)(path) in place of each transformed image"
)


class Notices:
    """A loader's warnings.

    They wait for `give`, so that one which is turned into an error costs no batch.
    """

    def __init__(self) -> None:
        self._known: set[str] = set()
        self.waiting: deque[str] = deque()

    def _add(self, message: str, key: str = "") -> None:
        if (key or message) not in self._known:
            self._known.add(key or message)
            self.waiting.append(message)

    def give(self) -> None:
        while self.waiting:
            warn(self.waiting.popleft())

    def of_workers(self, refusal: str, refusals: list[str]) -> None:
        for reason in [refusal] if refusal else refusals or [NOT_DEFERRED]:
            self._add(
                "the DataLoader leaves all the work to PyTorch's workers, and is no faster than "
                f"PyTorch's: {reason}"
            )

    def of_program(self, program: Program, num_workers: int) -> None:
        where = (
            f"{num_workers} worker processes"
            if num_workers
            else "this process, as num_workers is 0"
        )
        for step in program.steps:
            if step.why:
                self._add(
                    f"{step.title} cannot be translated: {step.why}. It runs as your own code, on "
                    f"the CPU and one image at a time, in {where}. That may limit the DataLoader "
                    "to some thousand images a second"
                )

    def of_cpu(self, caveat: str) -> None:
        if caveat:
            self._add(f"the DataLoader works on the CPU, which is many times slower, as {caveat}")

    def of_bad_sample(self, error: Error) -> None:
        self._add(
            "the DataLoader asks the data set itself, which is slow, for each sample that its "
            f"graph cannot compute. The first was: {str(error).splitlines()[0]}",
            key="bad sample",
        )

    def of_unusual_indices(self, indices: object) -> None:
        self._add(
            "the DataLoader asks the data set itself, which is slow, for indices such as "
            f"{indices!r:.60}",
            key="indices",
        )

    def of_collating_on_cpu(self, error: Exception) -> None:
        self._add(
            f"the collate_fn has raised {error!r} on images that are on the GPU, so the DataLoader "
            "fetches them to the CPU for it, which is slow",
            key="collate",
        )
