"""Keeps the speed under Hugging Face's Accelerate.

`Accelerator.prepare` reads a loader's attributes and makes one of PyTorch's own class with them,
and has no hook for another class. So one attribute carries a mark, by which a wrapper around
Accelerate's constructor knows to make ours instead. Other loaders are not affected.
"""

import functools
import sys
from typing import Any


class MarkedTimeout(float):
    loader_class: Any
    device: Any


def marked(timeout: float, loader_class: type, device: object) -> float:
    adapter = getattr(sys.modules.get("accelerate.data_loader"), "DataLoaderAdapter", None)
    if adapter is None:
        return timeout
    if not hasattr(adapter.__init__, "knows_feedline"):
        adapter.__init__ = _wrapped(adapter.__init__)
    mark = MarkedTimeout(timeout)
    mark.loader_class, mark.device = loader_class, device
    return mark


def _wrapped(initialize: Any) -> Any:
    @functools.wraps(initialize)
    def wrapper(
        self: Any,
        dataset: Any,
        use_stateful_dataloader: bool = False,
        batch_sampler: Any = None,
        **options: Any,
    ) -> None:
        initialize(self, dataset, use_stateful_dataloader, batch_sampler, **options)
        if isinstance(mark := options.get("timeout"), MarkedTimeout):
            options |= {"batch_sampler": batch_sampler, "device": mark.device}
            self.base_dataloader = mark.loader_class(dataset, **options)
            self.dl_state_dict = self.base_dataloader.state_dict()

    vars(wrapper)["knows_feedline"] = True
    return wrapper
