"""The class of a graph's values, where DALI has it."""

from feedline._values.node import DataNode
from feedline._values.operand import NewAxis

__all__ = ["DataNode", "newaxis"]

newaxis = NewAxis()
