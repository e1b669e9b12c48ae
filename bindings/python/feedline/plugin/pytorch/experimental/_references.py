"""What a data set has in place of a pipeline's outputs, on their way from a worker to the loop."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
import torch
from torch.utils.data._utils.collate import default_collate_fn_map

from feedline._abi.dtypes import to_array
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._values.outputs import Outputs
from feedline.plugin.pytorch._loader.structures import Leaf, map_leaves


class Request:
    """The inputs of one step, which all of its outputs refer to."""

    def __init__(self, server: str, samples: list[dict[str, Any]]) -> None:
        self.server, self.samples = server, samples
        self.future: Future[Outputs] | None = None  # Once it has been submitted.


class _Call:
    """One sample's inputs. The first of a batch keeps the requests that have been made of it."""

    def __init__(self, server: str, inputs: dict[str, Any]) -> None:
        self.server, self.inputs = server, inputs
        self.requests: dict[tuple[int, ...], Request] = {}


class DALIOutputSampleRef(Leaf):
    """Takes the place of one output in a sample."""

    __slots__ = ("call", "output_idx")

    def __init__(self, call: _Call, output_idx: int) -> None:
        self.call, self.output_idx = call, output_idx

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"the proxy's result has no '{name}', as it is computed after the data set has "
            "returned it; do this in the pipeline"
        )


class DALIOutputBatchRef(Leaf):
    """Takes the place of one output in a batch."""

    __slots__ = ("output_idx", "request")

    def __init__(self, request: Request, output_idx: int) -> None:
        self.request, self.output_idx = request, output_idx


def _collate(column: Sequence[Any], *, collate_fn_map: Any = None) -> DALIOutputBatchRef:
    first = column[0]
    kinds = {isinstance(x, DALIOutputSampleRef) and (x.call.server, x.output_idx) for x in column}
    if len(kinds) > 1:
        raise InvalidArgumentError(
            "the samples of a batch must have the same output of one proxy in this place"
        )
    samples = [sample.call.inputs for sample in column]
    request = Request(first.call.server, samples)
    request = first.call.requests.setdefault(tuple(map(id, samples)), request)
    return DALIOutputBatchRef(request, first.output_idx)


default_collate_fn_map[DALIOutputSampleRef] = _collate


def _own_copy(value: Any) -> Any:
    """The data set may fill the same buffer again. A tensor would cost a file of shared memory."""
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, torch.Tensor) and (value.is_cuda or value.dtype == torch.bfloat16):
        return value.detach().clone(memory_format=torch.contiguous_format)
    return value if isinstance(value, bytes) else np.array(to_array(value), order="C")


class Proxy:
    """Notes one sample's inputs. It holds nothing of the pipeline, so any worker can have it."""

    def __init__(self, server: str, input_names: Sequence[str], num_outputs: int) -> None:
        self._server, self._names, self._num_outputs = server, list(input_names), num_outputs

    def __call__(self, /, *unnamed: Any, **inputs: Any) -> Any:
        if len(unnamed) == len(self._names) == 1 and not inputs:
            inputs = {self._names[0]: unnamed[0]}
        elif unnamed or inputs.keys() != set(self._names):
            raise WrongTypeError(
                f"the proxy is given {len(unnamed)} inputs without a name and {list(inputs)}, "
                f"expected {self._names}; only a single input needs no name"
            )
        call = _Call(self._server, {name: _own_copy(value) for name, value in inputs.items()})
        outputs = tuple(DALIOutputSampleRef(call, i) for i in range(self._num_outputs))
        return outputs[0] if len(outputs) == 1 else outputs


def map_references(change: Callable[[DALIOutputBatchRef], Any], batch: Any) -> Any:
    """A like structure with changed references. An object of the program's changes in place."""
    seen: set[int] = set()
    changes = 0

    def visit(leaf: Any) -> Any:
        nonlocal changes
        if isinstance(leaf, DALIOutputSampleRef):
            raise InvalidArgumentError(
                "a result of the proxy has not been collated; give the loader a 'batch_size', and "
                "have a 'collate_fn' pass such results to torch.utils.data.default_collate"
            )
        if isinstance(leaf, DALIOutputBatchRef):
            changed = change(leaf)
            changes += changed is not leaf
            return changed
        if id(leaf) not in seen and not isinstance(leaf, torch.Tensor | type | ModuleType):
            seen.add(id(leaf))
            for name, member in list(getattr(leaf, "__dict__", {}).items()):
                before, changed = changes, map_leaves(visit, member)
                if changes != before:
                    vars(leaf)[name] = changed
        return leaf

    return map_leaves(visit, batch)
