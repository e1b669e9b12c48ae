"""What `for outputs in pipeline` iterates over."""

from collections.abc import Callable, Iterator
from typing import NoReturn

from feedline._abi.errors import WrongTypeError
from feedline._run.runner import Runner
from feedline._values.outputs import Outputs


class Loop(Iterator[Outputs]):
    """The rest of one epoch. Threads may share it, and it can go on after a step has failed."""

    def __init__(self, runner: Runner, run: Callable[[], Outputs]) -> None:
        self._runner, self._run = runner, run
        self._place = runner.begin_loop()
        self._done = False

    def __next__(self) -> Outputs:
        if self._done:
            raise StopIteration
        with self._runner.loop_lock():
            if self._done:
                raise StopIteration
            return self._take_step()

    def _take_step(self) -> Outputs:
        try:
            outputs = self._runner.run_in_loop(self._place, self._run)
        except StopIteration:
            self._finish()
            raise
        except Exception:
            if self._runner.position().epoch != self._place.epoch:
                self._done = True
            raise
        if outputs.last_in_epoch:
            self._finish()
        return outputs

    def _finish(self) -> None:
        self._done = True
        self._runner.reset()

    def __reduce__(self) -> NoReturn:
        raise WrongTypeError(
            "a loop over a pipeline cannot be pickled; send the pipeline, whose next loop goes on "
            "from the same step"
        )
