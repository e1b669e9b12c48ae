"""Loops over one or more pipelines as DALI's iterators do, whatever the framework."""

import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Self, TypeAlias, TypeVar

from feedline._abi.errors import EndOfData, InvalidArgumentError, WrongTypeError
from feedline._abi.structs import Props
from feedline._abi.warnings import warn
from feedline._pipeline.facts import assignable
from feedline._values.outputs import Outputs, SkippedSample
from feedline.pipeline import Pipeline
from feedline.plugin._feeders import has_iter_setup
from feedline.plugin._policies import DROP, PARTIAL, LastBatchPolicy, impose, policy_of
from feedline.plugin._threads import Threads

AutoReset: TypeAlias = bool | Literal["yes", "no"] | None
Step: TypeAlias = list[dict[str, Any]]
_Run: TypeAlias = tuple[Props, Outputs | Exception]  # Where a pipeline was, and what it gave.
_Result = TypeVar("_Result")


def _has_moved(before: Props, after: Props) -> bool:
    return (after.epoch, after.step) != (before.epoch, before.step)


def _shared(name: str, values: list[Any]) -> Any:
    if len(set(values)) > 1:
        raise InvalidArgumentError(f"the pipelines differ in '{name}': {values}")
    return values[0]


class BaseIterator(Iterator[Step]):
    """Decides where loops end and which samples they get. A subclass makes the tensors.

    Threads may share an iterator, and each step goes to one of them. It pickles with its
    pipelines, as their graphs and place.

    Attributes:
        num_padding: For each pipeline, the samples at the end of the latest step that only repeat
            another.
        skipped: The samples that `on_error="skip"` left out of the latest step.
    """

    _reader_name: str | None = None
    _first_batch: Any = None  # A step that has been taken ahead, and is given next.

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int,
        reader_name: str | None,
        auto_reset: AutoReset,
        fill_last_batch: bool | None,
        last_batch_policy: LastBatchPolicy | None,
    ) -> None:
        self._pipes = list(pipelines) if isinstance(pipelines, Sequence) else [pipelines]
        if not self._pipes or not all(isinstance(pipe, Pipeline) for pipe in self._pipes):
            raise WrongTypeError(f"'pipelines' is {pipelines!r}, expected one or more pipelines")
        if auto_reset not in (True, False, None, "yes", "no"):
            raise InvalidArgumentError(f"'auto_reset' is {auto_reset!r}, expected True or False")
        self._size = int(size)
        if self._size == 0 or (self._size > 0 and reader_name):
            raise InvalidArgumentError("give 'reader_name' or a positive 'size', but not both")
        self._reader_name = reader_name
        self._auto_reset = "yes" if auto_reset in (True, "yes") else "no"
        self._policy = policy_of(self._pipes[0], last_batch_policy, fill_last_batch)
        self.batch_size: int = _shared("batch_size", [pipe.batch_size for pipe in self._pipes])
        for pipe in self._pipes:
            impose(self._policy, pipe)
        props = [pipe._props() for pipe in self._pipes]
        lengths = [each.num_samples if each.has_reader else None for each in props]
        self._has_reader = _shared("num_samples", lengths) is not None
        self._by_epoch = bool(reader_name) or not self._has_reader
        self._steps = self._steps_in_size() if self._size > 0 else None
        if reader_name:
            self._size = self._size_of_shard(reader_name)
        self._taken = self._steps_before_checkpoint()  # Steps, in this loop.
        self._ended = False
        self._is_untouched = True  # No step has been taken from the place that it was given.
        self._sampler_epoch: int | None = None  # This loop's epoch, if a trainer has named it.
        self._epoch_at_iter: int | None = None  # Where `iter` moves to, if no step comes first.
        self._looping_threads = Threads()
        self.num_padding = [0] * len(self._pipes)
        self.skipped: list[SkippedSample] = []

    def _size_of_step(self) -> int:
        """A reader's size is that of one shard. One that is given counts all the pipelines."""
        return self.batch_size * (1 if self._reader_name else len(self._pipes))

    def _steps_in_epoch(self) -> int:
        return Pipeline.__len__(self._pipes[0])  # A subclass's length may count samples.

    def _steps_in_size(self) -> int:
        per_step = self._size_of_step()
        if self._policy is not DROP:
            return math.ceil(self._size / per_step)
        if self._size < per_step:
            raise InvalidArgumentError(f"DROP leaves nothing: 'size' is below a step's {per_step}")
        return self._size // per_step

    def _steps_before_checkpoint(self) -> int:
        """A pipeline's checkpoint has no loop in it, but loops of `size` follow one another."""
        if self._steps is None or not self._pipes[0].is_restored_from_checkpoint:
            return 0
        place = self._place()
        earlier = place.epoch * self._steps_in_epoch() if self._has_reader else 0
        return (earlier + place.step) % self._steps

    def _size_of_shard(self, reader_name: str) -> int:
        metas = [pipe.reader_meta(reader_name) for pipe in self._pipes]
        shards = _shared("num_shards", [meta["number_of_shards"] for meta in metas])
        pipe = self._pipes[0]
        if pipe._has_own_batches():
            return pipe._built().sizes().shard_samples
        if pipe._epoch_sampler is None and (self._policy is DROP or metas[0]["pad_last_batch"]):
            return int(metas[0]["epoch_size_padded"] // shards)
        return self._steps_in_epoch() * self.batch_size

    @abstractmethod
    def _convert(self, outputs: Outputs, count: int) -> dict[str, Any]:
        """The first `count` samples of each output, by name."""

    def _convert_all(self, results: list[Outputs]) -> Any:
        return list(map(self._convert, results, self._counts(results)))

    # ---- Looping ----

    def _run_all(self, runs: list[_Run]) -> list[Outputs]:
        """Every pipeline takes the step even if one fails, so that they stay aligned."""
        for pipe in self._pipes:
            start = pipe._props()
            try:
                runs.append((start, pipe.run()))
            except Exception as error:
                if not isinstance(error, EndOfData) and not _has_moved(start, pipe._props()):
                    self._put_back(runs)  # The step is still to come, as when it was not fed.
                    raise
                runs.append((start, error))
            if not isinstance(outcome := runs[-1][1], Outputs | Exception):
                raise WrongTypeError(
                    f"{type(pipe).__name__}.run gives a {type(outcome).__name__}, but an iterator "
                    "needs what Pipeline.run gives; rename the method"
                )
        errors = [outcome for _, outcome in runs if isinstance(outcome, Exception)]
        before, after = runs[0][0], self._pipes[0]._props()
        self._is_untouched, self._epoch_at_iter = False, None
        self._taken += _has_moved(before, after)
        self._ended = (
            (self._by_epoch and after.epoch != before.epoch)
            or (self._steps is not None and self._taken >= self._steps)
            or any(isinstance(error, EndOfData) for error in errors)
        )
        if errors:
            raise errors[0]
        return [outcome for _, outcome in runs if isinstance(outcome, Outputs)]

    def _put_back(self, runs: list[_Run]) -> None:
        while runs:
            self._pipes[len(runs) - 1]._built().put_back(*runs.pop())

    def _is_dropped(self, results: list[Outputs]) -> bool:
        """A reader drops by itself. A source's last batch is known only once it has come."""
        return (self._policy is DROP and not self._has_reader) and any(
            outputs.last_in_epoch and len(outputs[0]) + len(outputs.skipped) < self.batch_size
            for outputs in results
        )

    def _drops_remainder(self) -> bool:
        """Whether the data may have a step beyond the loop, with the last samples of `size`."""
        is_counted = self._policy is DROP and self._steps is not None and not self._has_reader
        return is_counted and self._size % self._size_of_step() != 0

    def _is_remainder(self, results: list[Outputs]) -> bool:
        """Whether a loop's first step is the remainder that the loop before has dropped."""
        return (self._taken == 1 and self._drops_remainder()) and all(
            outputs.last_in_epoch and outputs.step == self._steps for outputs in results
        )

    def _counts(self, results: list[Outputs]) -> list[int]:
        """How many samples to give from each pipeline. Those past `size` give no batch at all."""
        if self._policy is not PARTIAL:
            return [len(outputs[0]) for outputs in results]
        counts = [len(outputs[0]) - outputs.num_padding for outputs in results]
        if self._taken != self._steps:
            return counts
        left = self._size - (self._taken - 1) * self._size_of_step()
        if self._reader_name:
            return [min(count, left) for count in counts]
        rooms = [left - sum(counts[:i]) for i in range(len(counts))]
        return [min(count, room) for count, room in zip(counts, rooms, strict=True) if room > 0]

    def __next__(self) -> Step:
        with self._looping_threads.turn():
            ahead, self._first_batch = self._first_batch, None
            step: Step = self._next_as(self._convert_all) if ahead is None else ahead
            return step

    def _next_as(self, convert: Callable[[list[Outputs]], _Result]) -> _Result:
        runs: list[_Run] = []
        with self._looping_threads.turn():
            place = self._taken, self._ended, self._is_untouched
            try:
                return convert(self._take_step(runs))
            except KeyboardInterrupt:
                self._put_back(runs)
                self._taken, self._ended, self._is_untouched = place
                raise

    def _take_step(self, runs: list[_Run]) -> list[Outputs]:
        if self._looping_threads.is_left_behind():
            self._looping_threads.leave_loop()
            raise StopIteration
        try:
            results = [] if self._ended else self._run_all(runs)
            if results and self._is_remainder(results):
                runs.clear()
                self._start_loop()
                results = self._run_all(runs)
        except EndOfData:
            results = []
        if not results or self._is_dropped(results):
            self._looping_threads.leave_loop()
            self._sampler_epoch = None
            if self._auto_reset in (True, "yes"):
                self._looping_threads.end_loop()
                self.reset()
            raise StopIteration
        self.num_padding = [0 if self._policy is PARTIAL else o.num_padding for o in results]
        self.skipped = [sample for outputs in results for sample in outputs.skipped]
        return results

    def next(self) -> Step:
        return self.__next__()

    def __iter__(self) -> Self:
        """Starts the next epoch if one has ended, and otherwise goes on where the last loop was."""
        with self._looping_threads.turn():
            if self._epoch_at_iter is not None:
                self._move_to(self._epoch_at_iter)
            elif self._ended and self._first_batch is None:
                self._looping_threads.end_loop()
                self.reset()
            self._looping_threads.join_loop()
        return self

    def _is_mid_epoch(self) -> bool:
        return self._pipes[0]._props().is_mid_epoch

    def reset(self) -> None:
        """Starts the next epoch after one has ended. In mid-epoch it only warns."""
        with self._looping_threads.turn():
            if self._ended:
                if self._taken == self._steps and self._drops_remainder():
                    # Unlike a source's last step, that of `iter_setup` is not marked.
                    for pipe in filter(has_iter_setup, self._pipes):
                        with suppress(EndOfData):
                            pipe.run()
                self._start_loop()
            elif self._taken > 0 and self._size > 0 and (self._steps or self._is_mid_epoch()):
                warn("reset() does nothing in mid-epoch; use set_epoch()")

    def _start_loop(self) -> None:
        self._taken, self._ended = 0, False
        for pipe in self._pipes:
            pipe.reset()

    def set_epoch(self, epoch: int) -> None:
        """Moves every pipeline to the start of an epoch."""
        self._move_to(epoch)

    # A subclass may have a `set_epoch`, an `epoch` or a `step` of its own, with another meaning.
    def _move_to(self, epoch: int) -> None:
        with self._looping_threads.turn():
            for pipe in self._pipes:
                pipe.set_epoch(epoch)
            self._taken, self._ended, self._epoch_at_iter = 0, False, None
            self._first_batch = None

    def _place(self) -> Props:
        return self._pipes[0]._built().position()

    def _step_in_loop(self) -> int:
        return self._place().step if self._steps is None else 0 if self._ended else self._taken

    # ---- Following a trainer ----

    def _prepare_loop(self, epoch: int) -> None:
        """Makes the next loop a whole one for a trainer's `epoch`, unless it was restored in it."""
        with self._looping_threads.turn():
            for pipe in self._pipes:
                pipe._built().tell_sampler_epoch(epoch)
            if (
                self._has_reader
                and self._size > 0
                and self._steps in (None, self._steps_in_epoch())
            ):
                self._prepare_epoch_of_reader(epoch)
            elif not self._ended:
                self._prepare_other_loop(epoch)
            self._sampler_epoch = epoch

    def _prepare_epoch_of_reader(self, epoch: int) -> None:
        if self._place().epoch == epoch and not self._is_mid_epoch():
            self._start_loop()  # Moving would drop what has been fed.
        elif self._place().epoch != epoch or not self._is_untouched:
            self._move_to(epoch)

    def _prepare_other_loop(self, epoch: int) -> None:
        """The data goes on from loop to loop. It may be endless, and must get past its start."""
        can_move = all(pipe._built().can_repeat() for pipe in self._pipes)
        if not self._is_untouched:
            if can_move and epoch == self._sampler_epoch and not self._has_reader:
                self._move_to(self._place().epoch)  # The same loop again, as after a sanity check.
            elif can_move and self._sampler_epoch is None:
                # Lightning has taken a batch ahead. If it calls `iter` again, it has dropped that.
                self._epoch_at_iter = epoch
            self._taken = 0
        elif can_move and self._place().epoch == 0 and not self._is_mid_epoch():
            self._move_to(epoch)  # It is new, and the trainer has reloaded it or has resumed.
        elif self._sampler_epoch not in (None, epoch):
            self._taken = 0  # It was restored in an earlier loop.

    # ---- Asking ----

    def __len__(self) -> int:
        """The steps in a whole epoch."""
        if self._size < 0:
            raise WrongTypeError("an iterator without 'reader_name' or 'size' has no length")
        return self._steps or self._steps_in_epoch()

    def __bool__(self) -> bool:
        return True

    @property
    def size(self) -> int:
        """The given size, or with `reader_name` that of a shard, as DALI counts it. Else -1."""
        return self._size

    @assignable
    def epoch(self) -> int:
        """The pipelines' epoch at the next step."""
        return self._place().epoch

    @assignable
    def step(self) -> int:
        """The next step's number in its loop."""
        return self._step_in_loop()

    # ---- Resuming ----

    def checkpoints(self) -> list[str]:
        """A checkpoint of each pipeline, for its `checkpoint` argument."""
        return [pipe.checkpoint() for pipe in self._pipes]

    def state_dict(self) -> dict[str, Any]:
        """The place of the next step, in strings and numbers alone."""
        with self._looping_threads.turn():
            state: dict[str, Any] = {"pipelines": self.checkpoints(), "step": self._step_in_loop()}
            if self._sampler_epoch is not None:
                state["sampler_epoch"] = self._sampler_epoch
            return state

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continues from `state_dict()`. A state that is refused changes nothing."""
        try:
            checkpoints, step = list(state_dict["pipelines"]), operator.index(state_dict["step"])
        except (KeyError, TypeError):
            raise InvalidArgumentError("the state is not from an iterator's state_dict()") from None
        if len(checkpoints) != len(self._pipes):
            raise InvalidArgumentError(
                f"the state is of {len(checkpoints)} pipelines, expected {len(self._pipes)}"
            )
        with self._looping_threads.turn():
            self._restore_all(checkpoints)
            self._taken, self._ended = step, self._steps is not None and step >= self._steps
            self._is_untouched, self._epoch_at_iter, self._first_batch = True, None, None
            self._sampler_epoch = state_dict.get("sampler_epoch")

    def _restore_all(self, checkpoints: list[str]) -> None:
        earlier = [pipe.checkpoint() for pipe in self._pipes]
        for i, pipe in enumerate(self._pipes):
            try:
                pipe.restore(checkpoints[i])
            except Exception:
                for moved, checkpoint in zip(self._pipes[:i], earlier, strict=False):
                    moved.restore(checkpoint)
                raise
