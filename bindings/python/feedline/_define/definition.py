"""What a pipeline knows of its operators, whether they form a graph or a debug body."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from feedline._abi.args import Frozen
from feedline._abi.errors import InvalidArgumentError, WrongTypeError
from feedline._abi.library import schema_of
from feedline._define.locations import Line
from feedline._functions.function import Function
from feedline._values.several import advice_for
from feedline._values.targets import Inputs, Names, Operator, definition


class InputSource(Protocol):
    """What a definition needs of a callable or iterable that feeds some of its inputs."""

    names: list[str]

    def seek(self, pipeline: object) -> None:
        """Moves to the pipeline's position."""

    def join(self, pipeline: object, last_batch: str) -> None:
        """Feeds the step of a debug body that is under way."""


class Node(NamedTuple):
    op: str
    args: dict[str, Any]
    line: Line | None
    advice: str = ""  # For when it fails.

    @property
    def is_reader(self) -> bool:
        """An external input that has a length is one."""
        is_sized_input = self.op == "external_source" and "length" in self.args
        return is_sized_input or bool((schema_of(self.op) or {}).get("reader"))


class Definition(ABC):
    def __init__(self, owner: object) -> None:
        self.owner = weakref.ref(owner)  # So that the last reference ends the pipeline.
        self.nodes: dict[str, Node] = {}
        self.sources: list[InputSource] = []
        self.functions: dict[str, Function | None] = {}  # A stored graph lacks their code.
        self.sample_inputs: set[str] = set()  # The inputs with batch=False and no source.
        self.count = 0  # How many nodes it has so far.
        self.has_run = False  # A debug body has, so its calls now repeat those of its first step.

    @abstractmethod
    def add(self, op: Operator, args: Frozen, inputs: Inputs, names: Names) -> tuple[Any, ...]:
        """The outputs of one operator on one set of inputs."""

    def readers(self) -> dict[str, dict[str, Any]]:
        """The arguments of each reader that has a part in the epoch."""
        readers = {name: node.args for name, node in self.nodes.items() if node.is_reader}
        return {name: args for name, args in readers.items() if not args.get("independent")}

    def last_batch_in_effect(self, option: str) -> str:
        """`pad_last_batch` on any of the readers known so far overrides the option."""
        pads = any(args.get("pad_last_batch") for args in self.readers().values())
        return "pad" if pads else option.lower()

    def add_source(self, source: InputSource) -> None:
        self.sources.append(source)

    def apply(
        self, op: Operator, args: Frozen, sets: Sequence[Inputs], names: Names
    ) -> list[tuple[Any, ...]]:
        results = [self.add(op, args, sets[0], names)]
        for i, inputs in enumerate(sets[1:], 1):
            own = dict(args)
            if op.random:
                own["repeat_draws"] = True
            if "name" in own:
                own["name"] = f"{own['name']}[{i}]"
            results.append(self.add(op, tuple(own.items()), inputs, names))
        return results

    def advise(self, count: int, advice: str) -> None:
        for name in list(self.nodes)[self.count - count : self.count]:
            self.nodes[name] = self.nodes[name]._replace(advice=advice)

    def record(self, op: Operator, args: Frozen, line: Line | None) -> str:
        """Notes a node that has been added, and returns its name."""
        given = dict(args)
        name = str(given.get("name") or f"{op.name}#{self.count}")
        if op.name == "constant":  # The library holds its table, which may be large.
            given = {}
        self.nodes[name] = Node(op.name, given, line)
        self.count += 1
        return name


def current_definition() -> Definition | None:
    """The definition of the pipeline whose function is running, if any."""
    target = definition.get()
    return target if isinstance(target, Definition) else None


def split_outputs(returned: Any) -> tuple[Inputs, Names]:
    """What a pipeline's function returns: one output, a sequence of them, or a dict by name."""
    if isinstance(returned, Mapping):
        outputs, names = tuple(returned.values()), tuple(returned)
    else:
        outputs = tuple(returned) if isinstance(returned, list | tuple) else (returned,)
        names = (None,) * len(outputs)
    if not outputs or any(output is None for output in outputs):
        raise InvalidArgumentError(f"a pipeline needs outputs, but its function gave {returned!r}")
    if advice := advice_for(outputs):
        raise WrongTypeError(f"one of the pipeline's outputs is a tuple: {advice}")
    return outputs, names
