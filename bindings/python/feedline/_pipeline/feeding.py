"""How a program feeds a pipeline's inputs."""

from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from feedline import _native
from feedline._abi.errors import Error, InvalidArgumentError, WrongTypeError
from feedline._abi.messages import reword
from feedline._abi.results import Results
from feedline._abi.streams import Stream
from feedline._abi.structs import props_of
from feedline._pipeline.storing import Storing
from feedline._run.feeding import Feed
from feedline._run.requests import JointFeed
from feedline._run.runner import Runner
from feedline._values.mistakes import advice_on_request
from feedline._values.node import DataNode
from feedline._values.outputs import Outputs


def _feed_flags(*, sync: bool, no_copy: bool, last: bool = False) -> int:
    flags = _native.FDL_FEED_SYNC if sync else 0
    flags |= _native.FDL_FEED_NO_COPY if no_copy else 0
    return flags | (_native.FDL_FEED_LAST if last else 0)


def _by_name(inputs: Mapping[str, Any] | None, named: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(() if inputs is None else inputs, **named)
    except (TypeError, ValueError):
        raise WrongTypeError(
            f"the inputs are a {type(inputs).__name__}; give each by the name of its "
            "external_source, such as files=[...], or all in a dict"
        ) from None


class Feeding(Storing):
    def feed_input(
        self,
        data_node: str | DataNode,
        data: Any,
        layout: str | None = None,
        cuda_stream: Stream = None,
        use_copy_kernel: bool = False,
        *,
        sync: bool = False,
        no_copy: bool = False,
        last: bool = False,
    ) -> None:
        """Queues a batch for an external source. It takes what `as_batch` takes.

        Host data has been copied on return, pinned data after the work on `cuda_stream`. GPU data
        is copied on `cuda_stream`, by default its library's current one, so later work on that
        stream may overwrite it at once.

        Args:
            sync: Block until the data has been read.
            no_copy: Use the data in place; it must not change until its step has been delivered.
            last: This is the last batch of its epoch.
        """
        handle = (self._runner or self._built()).handle
        name = data_node if isinstance(data_node, str) else data_node._input_name
        flags = _feed_flags(sync=sync, no_copy=no_copy, last=last) if sync or no_copy or last else 0
        self._requests.is_fed_ahead = True
        self._feed_of(name, data, layout, cuda_stream, flags).send(handle)

    def _feed_of(
        self, name: str, data: Any, layout: str | None = None, stream: Stream = None, flags: int = 0
    ) -> Feed:
        node = self._definition.nodes.get(name)
        if self._definition.sources:
            self._check_has_no_source(name)
        return Feed(name, data, layout, stream, flags, node.args if node else {})

    def _has_source(self, name: str) -> bool:
        return any(name in source.names for source in self._definition.sources)

    def _check_has_no_source(self, name: str) -> None:
        if self._has_source(name):
            raise InvalidArgumentError(f"input '{name}': it is fed by its source")

    def _inputs_missing(self, runner: Runner, given: Mapping[str, Any]) -> list[str]:
        """The inputs that the program has to feed besides the given ones."""
        names = props_of(runner.handle).input_names
        return [name for name in names if name not in given and not self._has_source(name)]

    def feed_inputs(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        tag: int = 0,
        cuda_stream: Stream = None,
        sync: bool = False,
        no_copy: bool = False,
        last: bool = False,
        **named: Any,
    ) -> None:
        """`feed_input` for several inputs, by their names: all join one step, or none is taken.

        The step's outputs have the `tag`, and its error names one that is not 0.
        """
        handle, given = self._built().handle, _by_name(inputs, named)
        for name in given:
            self._check_has_no_source(name)
        flags = _feed_flags(sync=sync, no_copy=no_copy, last=last)
        self._requests.is_fed_ahead = True
        JointFeed(given, tag, cuda_stream, flags).send(handle, Results())

    def submit(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        tag: int = 0,
        cuda_stream: Stream = None,
        sync: bool = False,
        no_copy: bool = False,
        blocking: bool = True,
        **named: Any,
    ) -> Future[Outputs]:
        """Feeds every input as `feed_inputs` does, and returns a future of that step's outputs.

        Any number of threads may submit, and `run` passes over their steps. While the queue is
        full this waits, or without `blocking` raises QueueFullError.
        """
        runner, given = self._built(), _by_name(inputs, named)
        if self._definition.sources:
            raise InvalidArgumentError("a pipeline with a Python source takes no requests; use run")
        if missing := self._inputs_missing(runner, given):
            unknown = given.keys() - set(props_of(runner.handle).input_names)
            besides = f", and has {sorted(unknown)}" if unknown else ""
            raise InvalidArgumentError(f"the request lacks the inputs {missing}{besides}")
        flags = _feed_flags(sync=sync, no_copy=no_copy) | _native.FDL_FEED_TICKET
        try:
            feed = JointFeed(given, tag, cuda_stream, flags)
            return self._requests.submit(runner, feed, blocking)
        except Error as error:
            if advice := advice_on_request(tuple(given.values()), error):
                reword(error, f"{error}\n{advice}")
            raise

    def end_input(self, name: str | None = None) -> None:
        """Says, for good, that this input, or every input, gets no more feeds."""
        _native.fdl_pipeline_end_input(self._built().handle, name)
