"""Keeps the speed under Hugging Face's Accelerate.

`Accelerator.prepare` reads a loader's attributes and makes one of PyTorch's own class with them,
and has no hook for another class. So one attribute carries a mark, by which a wrapper around
Accelerate's constructor knows to make ours instead. Other loaders are not affected.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any


class MarkedTimeout(float):
    convert: Callable[[Any], Any]  # Makes our loader of PyTorch's.


def marked(timeout: float, convert: Callable[[Any], Any]) -> float:
    adapter = getattr(sys.modules.get("accelerate.data_loader"), "DataLoaderAdapter", None)
    if adapter is None:
        return timeout
    if not hasattr(adapter.__init__, "knows_feedline"):
        adapter.__init__ = _wrapped(adapter.__init__)
    mark = MarkedTimeout(timeout)
    mark.convert = convert
    return mark


def _wrapped(initialize: Any) -> Any:
    """It looks only at what the constructor has made, so that may have any arguments."""

    @functools.wraps(initialize)
    def wrapper(self: Any, /, *args: Any, **options: Any) -> None:
        initialize(self, *args, **options)
        made = vars(self).get("base_dataloader")
        if isinstance(mark := getattr(made, "timeout", None), MarkedTimeout):
            self.base_dataloader = mark.convert(made)
            self.dl_state_dict = self.base_dataloader.state_dict()

    vars(wrapper)["knows_feedline"] = True
    return wrapper
