"""What a translation gives: a stored graph, and how its outputs make a sample."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from feedline.plugin.pytorch._loader.translate.picture import Symbol
from feedline.plugin.pytorch._loader.translate.user_steps import UserStep

SOURCE = "source"  # The input that is fed the images' paths or bytes.


class Decoding(NamedTuple):
    """How the data set's own loader would open a file."""

    is_path: bool = True
    turns_upright: bool = False
    converts_to_rgb: bool = True


@dataclass(frozen=True)
class Output(Symbol):
    """The place of one of the graph's outputs in a sample."""

    index: int
    is_tv_image: bool = False


@dataclass(frozen=True)
class Field(Symbol):
    """The place of a value that does not go through the graph, such as the label."""

    name: str


class Step(NamedTuple):
    """A line of `explain`."""

    title: str
    place: str = ""  # Empty for the graph's device.
    why: str = ""  # Why it could not be translated.


@dataclass(frozen=True, eq=False)
class Program:
    graph: str  # For the CPU. The nodes in `device_nodes` take it elsewhere.
    device_nodes: tuple[str, ...]
    sample: Any  # Its structure, with an Output or a Field for each value.
    steps: tuple[Step, ...]
    user_steps: dict[str, UserStep]
    # The output with each file's own number of channels, if the graph counts on three.
    channels_output: int | None

    def does_the_same_as(self, other: "Program") -> bool:
        parts = ("graph", "sample", "user_steps")
        return all(getattr(self, part) == getattr(other, part) for part in parts)
