"""A pipeline as the transform of a PyTorch data set, whose workers only note its inputs."""

import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any, Self

import torch

from feedline._abi.errors import Error, InvalidArgumentError, WrongTypeError
from feedline._abi.messages import reword
from feedline._values.outputs import Outputs
from feedline.pipeline import Pipeline
from feedline.plugin._feeders import inputs_to_feed
from feedline.plugin.pytorch._tensors import stacked
from feedline.plugin.pytorch.experimental._references import (
    DALIOutputBatchRef,
    DALIOutputSampleRef,
    Proxy,
    Request,
    map_references,
)

__all__ = ["DALIOutputBatchRef", "DALIOutputSampleRef", "DALIServer", "DataLoader"]


class DALIServer:
    """Runs a pipeline on the samples that a data set has given to its `proxy`.

    It has no thread to start or stop, so `with`, `start_thread` and `stop_thread` do nothing.

    Args:
        pipeline: Its inputs are `fn.external_source` nodes with a name and no source.
        deterministic: Does nothing; batches always run in the loader's order.

    Attributes:
        proxy: Takes one sample of each input, and gives a placeholder for each output. Several
            inputs go by name. `default_collate` joins the placeholders of a batch.
    """

    def __init__(self, pipeline: Pipeline, deterministic: bool = False) -> None:
        if not isinstance(pipeline, Pipeline):
            raise WrongTypeError(f"'pipeline' is a {type(pipeline).__name__}, expected a Pipeline")
        if str(pipeline._option("on_error")).lower() == "skip":
            raise InvalidArgumentError(
                "on_error='skip' would take samples from the pipeline's outputs, but not from "
                "their labels in the rest of the batch"
            )
        names, props = inputs_to_feed(pipeline), pipeline._props()
        if not props.input_names or pipeline._definition.sources:
            raise InvalidArgumentError(
                "the proxy needs a pipeline whose inputs are fn.external_source without a source"
            )
        self._pipe, self._id = pipeline, uuid.uuid4().hex
        self.proxy = Proxy(self._id, names, len(props.output_names))

    def _submitted(self, request: Request) -> Future[Outputs]:
        if request.future is None:
            names = self._pipe._props().input_names
            inputs = {name: [sample[name] for sample in request.samples] for name in names}
            request.future = self._pipe.submit(inputs)
        return request.future

    def _start(self, batch: Any) -> Any:
        """Sets the pipeline to work on a batch, without waiting."""

        def submit(reference: DALIOutputBatchRef) -> DALIOutputBatchRef:
            if reference.request.server == self._id:
                self._submitted(reference.request)
            return reference

        map_references(submit, batch)
        return batch

    def produce_data(self, obj: Any) -> Any:
        """A collated batch, with a tensor in place of each of this server's placeholders."""

        def tensor_of(reference: DALIOutputBatchRef) -> Any:
            if reference.request.server != self._id:
                return reference
            outputs = self._submitted(reference.request).result()
            self._pipe._built().give_warnings()
            try:
                return stacked(outputs[reference.output_idx])
            except Error as error:
                raise reword(error, f"output {reference.output_idx}: {error}") from None

        return map_references(tensor_of, self._start(obj))

    def start_thread(self) -> None:
        pass

    def stop_thread(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


class _Epoch(Iterator[Any]):
    """Keeps the pipeline at work on the batches to come. An error waits for its batch's turn."""

    def __init__(self, server: DALIServer, batches: Any) -> None:
        self._server, self._batches = server, batches
        self._ahead: deque[tuple[Any, Exception | None]] = deque()
        self._has_ended = False

    def __len__(self) -> int:
        return len(self._batches)

    def __next__(self) -> Any:
        while not self._has_ended and len(self._ahead) <= self._server._pipe.prefetch_queue_depth:
            if self._ahead and self._ahead[-1][1] is not None:
                break  # It may be a timeout or a dead worker, which asking again would repeat.
            try:
                self._ahead.append((self._server._start(next(self._batches)), None))
            except StopIteration:
                self._has_ended = True
            except Exception as error:
                self._ahead.append((None, error))
        if not self._ahead:
            raise StopIteration
        batch, failure = self._ahead.popleft()
        if failure is not None:
            raise failure
        return self._server.produce_data(batch)


class DataLoader(torch.utils.data.DataLoader):  # type: ignore[misc, type-arg, unused-ignore]
    """PyTorch's `DataLoader` with a server as its first argument, whose outputs it fills in.

    The pipeline works `prefetch_queue_depth` batches ahead of the loop.
    """

    def __init__(self, dali_server: DALIServer, *args: Any, **kwargs: Any) -> None:
        if not isinstance(dali_server, DALIServer):
            raise WrongTypeError(
                f"the first argument is a {type(dali_server).__name__}, expected a DALIServer"
            )
        self.dali_server = dali_server
        super().__init__(*args, **kwargs)

    def __iter__(self) -> Iterator[Any]:
        return _Epoch(self.dali_server, super().__iter__())
