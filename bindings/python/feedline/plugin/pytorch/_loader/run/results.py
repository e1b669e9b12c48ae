"""The outputs of one step as tensors, and the samples that the graph could not compute."""

import sys
from collections.abc import Sequence

import numpy as np
import torch

from feedline._abi.errors import BadDataError, Error
from feedline._values.batch import Batch
from feedline._values.outputs import Outputs
from feedline.plugin.pytorch._loader.translate.program import Output, Program
from feedline.plugin.pytorch._tensors import listed, stacked


class Result:
    """A row is a sample's place in what was fed."""

    def __init__(
        self, batches: Sequence[Batch], rows: Sequence[int], failures: dict[int, Error]
    ) -> None:
        self.failures = failures  # By row.
        self._batches, self._rows = batches, rows
        self._samples: dict[tuple[int, bool], dict[int, torch.Tensor]] = {}

    @staticmethod
    def of(outputs: Outputs, program: Program) -> "Result":
        failures = {skipped.place: skipped.kind(skipped.message) for skipped in outputs.skipped}
        if program.channels_output is not None and outputs.places:
            for i in np.flatnonzero(outputs[program.channels_output].as_array() != 3):
                message = "an image is not RGB, and the transform does not convert it"
                failures[outputs.places[i]] = BadDataError(message)
        return Result(outputs, outputs.places, failures)

    @staticmethod
    def failed(count: int, error: Error) -> "Result":
        return Result((), (), dict.fromkeys(range(count), error))

    def __len__(self) -> int:
        return len(self._rows)

    def stacked(self, output: Output) -> torch.Tensor:
        batch = self._batches[output.index]
        # Samples of different shapes get the error that PyTorch's loader would give.
        return stacked(batch) if batch.is_dense_tensor() else torch.stack(listed(batch))

    def samples(self, output: Output, on_cpu: bool = False) -> dict[int, torch.Tensor]:
        if (key := (output.index, on_cpu)) not in self._samples:
            batch = self._batches[output.index]
            batch = batch.as_cpu() if on_cpu else batch
            tensors = stacked(batch).unbind() if batch.is_dense_tensor() else listed(batch)
            if output.is_tv_image:
                image = sys.modules["torchvision.tv_tensors"].Image
                tensors = [tensor.as_subclass(image) for tensor in tensors]
            self._samples[key] = dict(zip(self._rows, tensors, strict=True))
        return self._samples[key]
