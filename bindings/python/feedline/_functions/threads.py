"""A thread for each function of a pipeline, which takes its calls and ends them."""

import atexit
import ctypes
import json
import threading
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress

from feedline import _native
from feedline._abi.args import make_args
from feedline._abi.errors import CancelledError, ClosedError, Error, InvalidArgumentError
from feedline._abi.streams import raw_stream
from feedline._abi.structs import props_of
from feedline._abi.warnings import warn
from feedline._functions.call_info import CallInfo
from feedline._functions.failures import Failures
from feedline._functions.function import Computation, Function
from feedline._functions.libraries import Library, library_of
from feedline._values.batch import Batch
from feedline._values.together import Together

_FOREVER = -1
_SECONDS_TO_FINISH_AT_EXIT = 1.0


class FunctionThreads:
    """The threads of one built pipeline. They end with it, and do not keep it alive."""

    def __init__(self, pipeline: object, functions: Mapping[str, Function | None]) -> None:
        self.functions = functions  # A debug body adds to them, and replaces them at every step.
        self.failures = Failures()
        self._pipeline = _native.borrow_pipeline(pipeline)
        self._stopped = threading.Event()
        self._started: set[str] = set()
        if functions:
            self._start_those_needed()

    def _start_those_needed(self) -> None:
        statistics = json.loads(_native.fdl_pipeline_stats(self._pipeline))
        needed = {node["name"] for node in statistics["nodes"]}
        for name, function in self.functions.items():
            if name not in needed:
                warn(
                    f"the function '{name}' is never called, as no output of the pipeline needs "
                    "its result; with num_outputs=0 it would run at every step"
                )
            elif function is None:
                raise InvalidArgumentError(
                    f"the stored graph has the function '{name}', but not its code; call "
                    f"deserialize with functions={{'{name}': your_function}}"
                )
            else:
                self.start(name)

    def start(self, name: str) -> None:
        if name in self._started:
            return
        if not self._started:
            weakref.finalize(self, self._stopped.set).atexit = False  # type: ignore[misc]
        _Server(self, name).start()
        self._started.add(name)

    def stop(self) -> None:
        """A function that takes one sample at a time is given no further one."""
        if self._started:
            self._stopped.set()


class _Server(threading.Thread):
    """The thread that answers the calls of one function.

    Between calls it does not hold the function, which may be a method of the pipeline itself.
    """

    def __init__(self, owner: FunctionThreads, node: str) -> None:
        super().__init__(name=f"feedline {node}", daemon=True)
        self._owner, self._node = weakref.ref(owner), node
        self._pipeline, self._is_over = owner._pipeline, owner._stopped
        self._libraries: dict[tuple[str, int | None], Library] = {}

    def run(self) -> None:
        while True:
            try:
                self._answer(*_native.fdl_pipeline_next_call(self._pipeline, self._node, _FOREVER))
            except (CancelledError, ClosedError):
                return
            except Error:  # The library has failed the step with the same error.
                pass

    def _function(self) -> Function:
        owner = self._owner()
        if owner is None or (function := owner.functions[self._node]) is None:
            raise ClosedError("the pipeline has been closed")
        return function

    def _failures(self) -> Failures:
        owner = self._owner()
        return owner.failures if owner else Failures()

    def _library_for(self, function: Function, inputs: list[Batch]) -> Library:
        gpu = inputs[0].device_id() if inputs else None
        if not inputs and str(function.device or "cpu").lower() != "cpu":
            gpu = chosen if (chosen := props_of(self._pipeline).device_id) >= 0 else None
        key = function.library, gpu
        if key not in self._libraries:
            self._libraries[key] = library_of(*key, own_stream=True)
        return self._libraries[key]

    def _answer(self, number: int, num_outputs: int, seeds: tuple[int, ...], given: object) -> None:
        names, epoch, step, *_ = _native.fdl_outputs_info(given)
        info = CallInfo(epoch, step, len(seeds), lambda: seeds)
        inputs: list[Batch] = []
        try:
            inputs += [Batch(_native.fdl_outputs_get(given, i)) for i in range(len(names))]
            function = self._function()
            library = self._library_for(function, inputs)
            computation = Computation(function, library, info, num_outputs, self._is_over.is_set)
            outputs = computation.run(inputs)
            report = self._failures().report_bad_samples(self._node, info) if info._bad else None
        except BaseException as exception:
            outputs = Together((), None)
            report = self._failures().report_error(self._node, exception, info, inputs)
        stream, args = raw_stream(outputs.stream), report and make_args(report)
        _native.fdl_pipeline_end_call(self._pipeline, number, outputs.handles, stream, args)

    def cancel(self) -> None:
        self._is_over.set()
        with suppress(ClosedError):
            _native.fdl_pipeline_cancel(self._pipeline)


def _still_running(servers: list[_Server]) -> list[_Server]:
    deadline = time.monotonic() + _SECONDS_TO_FINISH_AT_EXIT
    for server in servers:
        server.join(max(deadline - time.monotonic(), 0))
    return [server for server in servers if server.is_alive()]


@atexit.register
def _end_servers() -> None:
    """Python unwinds a daemon thread that outlives it, which aborts within PyTorch and others."""
    own = threading.current_thread()
    servers = [t for t in threading.enumerate() if isinstance(t, _Server) and t is not own]
    for server in servers:
        server.cancel()
    busy = _still_running(servers)
    for server in busy:
        thread, exception = ctypes.c_ulong(server.ident or 0), ctypes.py_object(SystemExit)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, exception)
    _still_running(busy)
