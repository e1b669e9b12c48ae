"""A pipeline that feeds itself in `iter_setup`, and DALI's way to run a step in three calls."""

from abc import abstractmethod
from contextlib import AbstractContextManager, nullcontext

from feedline._abi.errors import EndOfData
from feedline._abi.streams import Stream
from feedline._compat.names import PipelineAPIType
from feedline._pipeline.feeding import Feeding
from feedline._values.outputs import Outputs


class _Setups:
    """What the calls of `iter_setup` have come to."""

    ahead = 0  # The steps that `schedule_run` has set up, and that nobody has asked for.
    end_is_next = False  # After those, the data ends.
    is_mid_epoch = False  # It has set up a step since it last raised StopIteration.
    was_reset = False  # In mid-epoch, and it has not been called since.


class Scheduling(Feeding):
    def _start_unbuilt(self) -> None:
        super()._start_unbuilt()
        self._setups = _Setups()

    @abstractmethod
    def run(self, cuda_stream: Stream = None, /) -> Outputs: ...

    def iter_setup(self) -> None:
        """Is called before each step, for a subclass to feed its inputs.

        StopIteration ends the epoch.
        """

    def _call_iter_setup(self) -> bool:
        """Returns whether there is a step.

        DALI calls it ahead, and so has seen an epoch's end by the time a program that counts its
        samples calls `reset`. Here that end shows only afterwards, and must not end the new epoch.
        """
        setups = self._setups
        may_be_old_end, setups.was_reset = setups.was_reset, False
        try:
            self.iter_setup()
        except StopIteration:
            setups.is_mid_epoch = False
            return may_be_old_end and self._call_iter_setup()
        setups.is_mid_epoch = True
        return True

    def _set_up_step(self) -> None:
        setups = self._setups
        if setups.ahead:
            setups.ahead -= 1
        elif setups.end_is_next or not self._call_iter_setup():
            setups.end_is_next = False
            raise EndOfData("iter_setup has no more data")

    def _note_moved(self) -> None:
        """What was fed ahead has been dropped."""
        self._setups.ahead, self._setups.end_is_next = 0, False

    def reset(self) -> None:
        """Lets `run` go on to the next epoch after a source has raised StopIteration."""
        self._built().reset()
        self._setups.end_is_next, self._setups.was_reset = False, self._setups.is_mid_epoch

    def schedule_run(self) -> None:
        """Calls `iter_setup` for a step to come. Readers and sources prefetch without it."""
        setups = self._setups
        if self._built().has_ended() or setups.end_is_next:
            return
        if self._call_iter_setup():
            setups.ahead += 1
        else:
            setups.end_is_next = True

    def share_outputs(self, cuda_stream: Stream = None) -> Outputs:
        """`run`, but without `cuda_stream` the host waits for the data, as it does in DALI."""
        outputs = self.run(cuda_stream)
        if cuda_stream is None:
            for batch in outputs:
                batch.wait()
        return outputs

    outputs = share_outputs

    def release_outputs(self) -> None:
        """It does nothing, as outputs live for as long as the program refers to them."""

    def empty(self) -> bool:
        """Whether every step of `schedule_run` has been taken."""
        return self._setups.ahead == 0

    # Programs' own iterators are modelled on DALI's, and call these as those do.
    def _prefetch(self) -> None:
        if self.empty():
            self.schedule_run()

    def enable_api_check(self, enable: bool) -> None:
        """It does nothing, as the ways to run a pipeline may always be mixed."""

    def _check_api_type(self, kind: PipelineAPIType) -> None:
        pass

    def _check_api_type_scope(self, kind: PipelineAPIType) -> AbstractContextManager[None]:
        return nullcontext()
