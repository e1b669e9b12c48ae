"""The public class."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import torch

from feedline.plugin.pytorch._loader.accelerate import marked
from feedline.plugin.pytorch._loader.explaining import explain
from feedline.plugin.pytorch._loader.lightning import as_lightning_expects
from feedline.plugin.pytorch._loader.run.devices import Device, check_device
from feedline.plugin.pytorch._loader.run.epoch import Epoch, KeptBetweenEpochs
from feedline.plugin.pytorch._loader.run.progress import progress_of, state_of


class DataLoader(torch.utils.data.DataLoader):  # type: ignore[misc, type-arg, unused-ignore]
    """PyTorch's `DataLoader`, whose images are decoded and transformed by a Feedline pipeline.

    It takes the same arguments, and gives the same samples in the same order. What it cannot
    translate runs as it would have, with a warning. `explain()` says what runs where.

    Args:
        device: By default, images come on the GPU if the program has used CUDA or asks for
            `pin_memory`, and all else stays on the CPU. "auto" puts every tensor on this process's
            GPU if there is one. A device such as "cuda:1" or "cpu" puts them there.
        options: The keyword-only arguments of PyTorch's, such as `persistent_workers`.
    """

    __module__ = "feedline.plugin.pytorch"

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        device: Device = None,
        **options: Any,
    ) -> None:
        check_device(device)
        self.device = device
        self._kept = KeptBetweenEpochs()
        super().__init__(
            dataset,
            batch_size=batch_size,
            shuffle=shuffle,
            sampler=sampler,
            batch_sampler=batch_sampler,
            num_workers=num_workers,
            collate_fn=collate_fn,
            pin_memory=pin_memory,
            drop_last=drop_last,
            timeout=timeout,
            worker_init_fn=worker_init_fn,
            multiprocessing_context=multiprocessing_context,
            generator=generator,
            **options,
        )

    @property
    def timeout(self) -> float:
        return marked(self.__dict__["timeout"], partial(_converted, device=self.device))

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self.__dict__["timeout"] = float(seconds) if isinstance(seconds, float) else seconds

    def __iter__(self) -> Iterator[Any]:
        """A new epoch, or after `load_state_dict` the rest of that state's."""
        return Epoch(self, self._kept)

    def explain(self) -> str:
        """Each step that an epoch would take if it started now, and where it would run.

        A data set of the program's own is asked for its first sample, to see whether it defers.
        """
        return explain(self)

    def state_dict(self) -> dict[str, Any]:
        """The place of the latest loop's next batch, whatever has been prefetched."""
        return as_lightning_expects(state_of(self, self._kept.progress))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The next loop gives the rest of that epoch, or a new one if nothing of it is left."""
        self._kept.progress, self._kept.loaded = progress_of(self, state_dict), state_dict

    def __setstate__(self, members: dict[str, Any]) -> None:
        self.__dict__.update(members)
        if self._kept.loaded is not None and self._kept.progress is None:
            self.load_state_dict(self._kept.loaded)


def _converted(other: Any, device: Device) -> DataLoader:
    """A loader of our class with the data set, samplers and options of one of PyTorch's."""
    loader = DataLoader.__new__(DataLoader)
    own = {
        "device": device,
        "_kept": KeptBetweenEpochs(),
        "_iterator": None,
        "timeout": float(other.timeout),
    }
    loader.__dict__.update(vars(other) | own)
    return loader
