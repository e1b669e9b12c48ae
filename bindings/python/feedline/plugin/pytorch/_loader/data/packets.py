"""What PyTorch's workers hand over: a finished batch, or samples whose images are still to come."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import get_worker_info
from torch.utils.data._utils.pin_memory import pin_memory

from feedline._abi.dtypes import Array
from feedline.plugin.pytorch._loader.data.deferring import Deferred, Request, Scope, current
from feedline.plugin.pytorch._loader.structures import Leaf, map_leaves
from feedline.plugin.pytorch._loader.translate.motions import LENGTHS
from feedline.plugin.pytorch._loader.translate.program import SOURCE, Output, Program

# Each tensor that a worker sends costs a file of shared memory, which only larger ones repay.
_MOST_BYTES_BY_VALUE = 1 << 16


class Feed(NamedTuple):
    """The samples of a batch that one program computes."""

    program: Program
    inputs: dict[str, Any]


class Slot(Leaf):
    """The place of one image in a sample."""

    __slots__ = ("feed", "output", "row")

    def __init__(self, feed: int, row: int, output: Output) -> None:
        self.feed, self.row, self.output = feed, row, output

    def __reduce__(self) -> tuple[Any, ...]:
        return Slot, (self.feed, self.row, self.output)


class _SmallTensor:
    """It pickles by value, and comes back as the tensor."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._parts = tensor.numpy(), type(tensor), vars(tensor)

    def __reduce__(self) -> tuple[Any, ...]:
        return _tensor_of, self._parts


def _tensor_of(array: Array, kind: type, attributes: dict[str, Any]) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    if kind is not torch.Tensor:
        tensor = tensor.as_subclass(kind)
    vars(tensor).update(attributes)
    return tensor


def _for_sending(value: Any) -> Any:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return value
    try:
        return _SmallTensor(value) if value.nbytes <= _MOST_BYTES_BY_VALUE else value
    except (TypeError, RuntimeError):  # NumPy cannot hold it.
        return value


class Finished:
    """A batch in which no graph has a part."""

    def __init__(self, batch: Any, refusals: list[str]) -> None:
        self.batch, self.refusals = batch, refusals

    def pin_memory(self) -> "Finished":
        return Finished(pin_memory(self.batch), self.refusals)


class Packet:
    """What a worker hands over for a batch: its samples with slots, and the feeds for those.

    It is no tuple, so that PyTorch does not look into it for tensors to pin.
    """

    def __init__(self, samples: list[Any], feeds: list[Feed], refusals: list[str]) -> None:
        self.samples, self.feeds, self.refusals = samples, feeds, refusals


def _feed_of(requests: list[Request]) -> Feed:
    first, sources = requests[0], [request.source for request in requests]
    inputs: dict[str, Any] = {SOURCE: np.array(sources, bytes) if first.is_path else sources}
    for motion in first.translated.motions:
        absent = (0,) * (1 + LENGTHS[motion.kind])
        rows = [request.numbers.get(motion.input, absent) for request in requests]
        inputs[motion.input] = np.array(rows, np.float32)
    return Feed(first.translated.program, inputs)


class Packer:
    """The `collate_fn` of the workers."""

    def __init__(self, collate: Callable[[Any], Any]) -> None:
        self._collate = collate

    def __call__(self, samples: Any) -> Finished | Packet:
        scope = current.scope
        if scope is None or not scope.has_deferred:
            return Finished(self._collate(samples), scope.refusals if scope else [])
        groups: dict[int, list[Request]] = {}
        places: dict[int, tuple[int, int]] = {}
        is_sent = get_worker_info() is not None

        def packed(leaf: Any) -> Any:
            if type(leaf) is not Deferred:
                return _for_sending(leaf) if is_sent else leaf
            if id(request := leaf.request) not in places:
                group = groups.setdefault(id(request.translated), [])
                places[id(request)] = list(groups).index(id(request.translated)), len(group)
                group.append(request)
            return Slot(*places[id(request)], leaf.output)

        with_slots = map_leaves(packed, list(samples))
        if not groups:
            return Finished(self._collate(samples), scope.refusals)
        return Packet(with_slots, list(map(_feed_of, groups.values())), scope.refusals)


class WorkerStart:
    """The `worker_init_fn` of the workers."""

    def __init__(self, users_own: Callable[[int], None] | None, defers: bool) -> None:
        self._users_own, self._defers = users_own, defers

    def __call__(self, worker: int) -> None:
        if self._users_own is not None:
            self._users_own(worker)
        current.scope = Scope() if self._defers else None
