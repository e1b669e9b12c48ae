"""What `for outputs in pipeline` iterates over."""

from collections.abc import Callable, Iterator

from feedline._run.runner import Runner
from feedline._values.outputs import Outputs


class Loop(Iterator[Outputs]):
    """The rest of one epoch. Unlike a generator, it can go on after a step has failed."""

    def __init__(self, runner: Runner, run: Callable[[], Outputs]) -> None:
        runner.begin_loop()
        self._runner, self._run = runner, run
        self._epoch = runner.position().epoch
        self._done = False

    def __next__(self) -> Outputs:
        if self._done:
            raise StopIteration
        try:
            outputs = self._run()
        except StopIteration:
            self._finish()
            raise
        except Exception:
            self._done = self._runner.position().epoch != self._epoch
            raise
        finally:
            self._runner.note_loop(self._epoch)
        if outputs.last_in_epoch:
            self._finish()
        return outputs

    def _finish(self) -> None:
        self._done = True
        self._runner.reset()
