"""Where the graph runs, and where a batch's tensors go."""

import os
from typing import Any, TypeAlias

import torch

from feedline._abi.errors import NoGpuError
from feedline._abi.library import gpu_count
from feedline.plugin.pytorch._loader.structures import map_leaves

Device: TypeAlias = str | int | torch.device | None

_CPU = torch.device("cpu")
_LEAST_BYTES_ASIDE = 1 << 20  # A smaller upload is not worth a stream of its own.


def check_device(device: Device) -> None:
    if not (device is None or device == "auto" or isinstance(device, int)):
        torch.device(device)


def own_gpu() -> int:
    """The current one. But that is 0 also if the program has never set one, and uses another."""
    if torch.cuda.is_initialized() and (current := torch.cuda.current_device()) != 0:
        return int(current)
    count = torch.cuda.device_count()
    in_use = [index for index in range(count) if torch.cuda.memory_reserved(index) > 0]
    of_rank = int(os.environ.get("LOCAL_RANK", "0")) % count
    return int(of_rank if of_rank in in_use or not in_use else in_use[0])


def _chosen(device: Device, pin_memory: bool) -> torch.device:
    if device is None or device == "auto":
        wants_gpu = device == "auto" or pin_memory or torch.cuda.is_initialized()
        return torch.device("cuda", own_gpu()) if wants_gpu and torch.cuda.is_available() else _CPU
    chosen = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if chosen.type != "cuda":
        return chosen
    if not torch.cuda.is_available():
        raise NoGpuError(
            f"'device' is {device!r}, but PyTorch has no GPU; 'auto' takes what there is"
        )
    return torch.device("cuda", own_gpu()) if chosen.index is None else chosen


class Placement:
    """Where a loader's graph runs, and where its batches are delivered.

    It is chosen at the start of each epoch, as a rank may set its GPU late.
    """

    def __init__(self, device: Device, pin_memory: bool) -> None:
        self.device = _chosen(device, pin_memory)
        is_cuda = self.device.type == "cuda"
        self.gpu: int | None = self.device.index if is_cuda and gpu_count() > 0 else None
        self.moves_all = device is not None and self.device != _CPU
        self.pins = (pin_memory or (self.moves_all and is_cuda)) and torch.cuda.is_available()
        self._side_stream: Any = None
        self.caveat = ""
        if is_cuda and self.gpu is None:
            self.caveat = "Feedline cannot use this GPU or its driver"
        elif device is None and not is_cuda and torch.cuda.device_count() > 0:
            self.caveat = "the program has not used CUDA yet; give device='auto' to take the GPU"

    @property
    def graph_device(self) -> str:
        return "cpu" if self.gpu is None else f"cuda:{self.gpu}"

    def _uploaded(self, tensor: torch.Tensor) -> torch.Tensor:
        """The host runs ahead of the GPU, so on another stream this overlaps the previous step."""
        if tensor.nbytes < _LEAST_BYTES_ASIDE:
            return tensor.to(self.device, non_blocking=True)
        self._side_stream = self._side_stream or torch.cuda.Stream(self.device)
        with torch.cuda.stream(self._side_stream):
            uploaded = tensor.to(self.device, non_blocking=True)
        stream = torch.cuda.current_stream(self.device)
        stream.wait_stream(self._side_stream)
        uploaded.record_stream(stream)
        return uploaded

    def _placed(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if self.pins and value.is_cpu and value.layout == torch.strided:
            value = value.pin_memory()
            if self.moves_all and self.device.type == "cuda":
                return self._uploaded(value)
        return value.to(self.device) if self.moves_all else value

    def place(self, batch: Any) -> Any:
        return map_leaves(self._placed, batch) if self.pins or self.moves_all else batch
