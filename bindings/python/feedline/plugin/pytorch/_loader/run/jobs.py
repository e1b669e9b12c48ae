"""One batch on its way: what it feeds to graphs, and how it is made of their results."""

from collections.abc import Callable, Sequence
from typing import Any

from feedline._abi.errors import Error
from feedline.plugin.pytorch._loader.data.packets import Feed, Packet, Slot
from feedline.plugin.pytorch._loader.data.rows import BatchOfRows
from feedline.plugin.pytorch._loader.run.collating import (
    collated,
    collated_with_slots,
    filled,
    spread,
)
from feedline.plugin.pytorch._loader.run.results import Result
from feedline.plugin.pytorch._loader.structures import leaves_of
from feedline.plugin.pytorch._loader.translate.program import SOURCE, Output, Program


class Job:
    """The work for one batch. A job without feeds only has to be finished."""

    def __init__(self, feeds: Sequence[Feed] = ()) -> None:
        self.feeds = feeds
        self.results: list[Any] = []  # For each feed a Result, or what went wrong with its step.


class ReadyJob(Job):
    """A batch that needs no more work, or the exception that takes its place."""

    def __init__(self, batch: Any = None, error: Exception | None = None) -> None:
        super().__init__()
        self.batch, self.error = batch, error


class DataSetJob(Job):
    """A batch whose indices we cannot look up, so that the data set itself gets them."""


class GraphJob(Job):
    def with_slots(self) -> list[Any]:
        raise NotImplementedError

    def collated(self) -> Any:
        """The batch as `default_collate` would make it."""
        return collated_with_slots(self.with_slots(), self.results)

    def samples(self, on_cpu: bool) -> list[Any]:
        return filled(self.with_slots(), self.results, on_cpu)

    def mended(self, load: Callable[[int, Error], Any]) -> "GraphJob":
        """A job in which `load(place, why)` replaces each sample that a graph could not compute."""
        samples = self.with_slots()
        for place, sample in enumerate(samples):
            slots = (leaf for leaf in leaves_of(sample) if type(leaf) is Slot)
            errors = (self.results[slot.feed].failures.get(slot.row) for slot in slots)
            if error := next(filter(None, errors), None):
                samples[place] = load(place, error)
        job = PacketJob(Packet(samples, [], []))
        job.results = self.results
        return job


class PacketJob(GraphJob):
    def __init__(self, packet: Packet) -> None:
        super().__init__(packet.feeds)
        self._samples = packet.samples

    def with_slots(self) -> list[Any]:
        return list(self._samples)


class RowsJob(GraphJob):
    def __init__(self, program: Program, rows: BatchOfRows) -> None:
        super().__init__([Feed(program, {SOURCE: rows.sources})])
        self._sample, self._fields, self._count = program.sample, rows.fields, len(rows.sources)

    def with_slots(self) -> list[Any]:
        def slots(output: Output) -> list[Slot]:
            return [Slot(0, row, output) for row in range(self._count)]

        return spread(self._sample, slots, self._fields, self._count)

    def collated(self) -> Any:
        return collated(self._sample, self.results[0], self._fields)

    def samples(self, on_cpu: bool) -> list[Any]:
        result: Result = self.results[0]

        def images(output: Output) -> list[Any]:
            return list(result.samples(output, on_cpu).values())

        return spread(self._sample, images, self._fields, self._count)
