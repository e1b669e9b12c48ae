"""The class of a graph's values, where DALI has it."""

from feedline._values.node import DataNode

__all__ = ["DataNode"]
