"""What DALI has under this name."""

from feedline.plugin.pytorch.experimental import proxy

__all__ = ["proxy"]
