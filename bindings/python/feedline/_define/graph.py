"""Defines a graph, and finds the line that made a node which fails."""

import itertools
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from feedline import _native
from feedline._abi.args import Frozen, TableKey, make_args
from feedline._abi.errors import Error, InvalidArgumentError, WrongTypeError
from feedline._abi.library import plugin_paths, schema_of
from feedline._abi.messages import in_fn_spelling, reword
from feedline._arrays.exports import host_array_of
from feedline._arrays.freezing import freeze_all
from feedline._arrays.tables import hand_over
from feedline._define.definition import Definition, split_outputs
from feedline._define.detached import Call, DetachedNode, calls_behind
from feedline._define.devices import devices_of
from feedline._define.locations import users_line
from feedline._functions.function import Function
from feedline._values.call import constant
from feedline._values.node import DataNode
from feedline._values.operand import Operand
from feedline._values.targets import Inputs, Names, Operator, definition


def _in_json(value: Any) -> Any:
    """A frozen value as graph JSON spells it."""
    if isinstance(value, tuple):
        return list(map(_in_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return os.fsdecode(value) if isinstance(value, bytes) else value


def _override_node(nodes: list[dict[str, Any]], key: str, value: Any) -> None:
    name, _, argument = key.rpartition(".")
    node = next((node for node in nodes if node["name"] == name), None)
    if node is None:
        raise InvalidArgumentError(f"'{key}': there is no node '{name}'")
    if argument == "name":
        raise InvalidArgumentError(f"'{key}': a node's name cannot be overridden")
    node["args"][argument] = value
    node.get("per_sample", {}).pop(argument, None)


class Pickled(NamedTuple):
    """A graph on its way to another process, which may have to load plug-ins before it."""

    text: str
    functions: dict[str, Function | None]
    plugins: dict[str, str]  # The files of its operators that are plug-ins'.
    tables: tuple[tuple[str, Any], ...] = ()  # Tables in memory, with their readers' names.


class Graph(Definition):
    def __init__(self, owner: object, options: dict[str, Any]) -> None:
        super().__init__(owner)
        self.handle = _native.fdl_graph_create(make_args(freeze_all(options)))
        self.has_outputs = False
        self._adopted: dict[Call, list[int]] = {}

    def load(self, text: bytes) -> dict[str, Any]:
        """Becomes the stored graph, and returns its options."""
        self.handle = _native.fdl_graph_from_json(text)
        self.has_outputs = True
        stored = json.loads(_native.fdl_graph_to_json(self.handle))
        for node in stored["nodes"]:
            self.record(Operator(node["op"]), (*node["args"].items(), ("name", node["name"])), None)
            if node["op"] == "host_function":
                self.functions[node["name"]] = None
        return dict(stored["options"])

    def give_code(self, functions: Mapping[str, Callable[..., Any]]) -> None:
        """Gives the functions of a stored graph their code, by their names."""
        for name, code in functions.items():
            if name not in self.functions:
                raise InvalidArgumentError(
                    f"the graph has no function '{name}'; it has {list(self.functions) or 'none'}"
                )
            self.functions[name] = Function.of_stored_node(code, self.nodes[name].args)

    def pickled(self) -> Pickled:
        plugins = {n.op: plugin_paths[n.op] for n in self.nodes.values() if n.op in plugin_paths}
        keys = ((name, node.args.get("table")) for name, node in self.nodes.items())
        tables = tuple((name, key.table) for name, key in keys if isinstance(key, TableKey))
        text = _native.fdl_graph_to_json(self.handle)
        return Pickled(text, dict(self.functions), plugins, tables)

    def unpickle(self, pickled: Pickled) -> None:
        """Like a stored graph, a pickle never loads a library by itself."""
        for op, path in pickled.plugins.items():
            if schema_of(op) is None:
                raise InvalidArgumentError(
                    f"the pipeline uses '{op}' of a plug-in that this process has not loaded; call "
                    f"feedline.load_plugin({path!r}) here before you use the pipeline"
                )
        stored = json.loads(pickled.text)
        keys = {f"{name}.table": hand_over(table) for name, table in pickled.tables}
        for option, key in keys.items():
            _override_node(stored["nodes"], option, key)
        self.load(json.dumps(stored).encode())
        self.override(keys)
        self.functions |= pickled.functions

    def override(self, options: dict[str, Any]) -> None:
        """Notes the arguments that options such as "Reader.shard_id" replace."""
        for key, value in options.items():
            name, _, argument = key.rpartition(".")
            if name in self.nodes:
                self.nodes[name].args[argument] = value

    def copy_with(self, options: dict[str, Any]) -> object:
        """The handle of the graph that a pipeline with these options runs."""
        stored = json.loads(_native.fdl_graph_to_json(self.handle))
        for key, value in freeze_all(options):
            if "." in key:
                _override_node(stored["nodes"], key, _in_json(value))
            else:
                stored["options"][key] = _in_json(value)
        return _native.fdl_graph_from_json(json.dumps(stored).encode())

    def _adopt(self, values: Iterable[Any]) -> None:
        """Adds the nodes behind these values that were made before any pipeline."""
        for call in calls_behind(values, self._adopted.__contains__):
            first, outer = self.count, definition.set(self)
            try:
                self._adopted[call] = [node._value for node in call.add_to(self)]
            finally:
                definition.reset(outer)
            for name in list(itertools.islice(reversed(self.nodes), self.count - first)):
                self.nodes[name] = self.nodes[name]._replace(line=call.line)

    def _value_of(self, data: Any) -> int:
        if isinstance(data, DetachedNode):
            return self._adopted[data._call][data._value]
        if not isinstance(data, DataNode):
            items = data if isinstance(data, list | tuple) else [data]
            if any(isinstance(item, Operand) for item in items):
                raise WrongTypeError(
                    f"found a {type(data).__name__}, expected a DataNode or an array; batches come "
                    "into a graph through fn.external_source"
                )
            outer = definition.set(self)
            try:
                data = constant(host_array_of(data))
            finally:
                definition.reset(outer)
        if data._graph is not self:
            raise InvalidArgumentError(f"the node '{data.name}' belongs to another pipeline")
        return int(data._value)

    def apply(
        self, op: Operator, args: Frozen, sets: Sequence[Inputs], names: Names
    ) -> list[tuple[Any, ...]]:
        self._adopt(itertools.chain(*sets))  # First, as the sets' nodes must follow each other.
        return super().apply(op, args, sets, names)

    def add(self, op: Operator, args: Frozen, inputs: Inputs, names: Names) -> tuple[Any, ...]:
        values = tuple(map(self._value_of, inputs))
        made = _native.fdl_graph_add(self.handle, op.name, make_args(args), (values, names))
        name = self.record(op, args, users_line())
        devices = devices_of(op, args, inputs, names, len(made))
        return tuple(DataNode(self, v, name, d) for v, d in zip(made, devices, strict=True))

    def set_outputs(self, returned: Any) -> None:
        outputs, names = split_outputs(returned)
        self._adopt(outputs)
        _native.fdl_graph_set_outputs(self.handle, (tuple(map(self._value_of, outputs)), names))
        self.has_outputs = True

    def locate(self, error: Error) -> Error:
        """Words an error that starts with a node's label as the user wrote that node."""
        if tagged := re.match(r"the feed with tag -?\d+: ", str(error)):
            return reword(
                error, f"{tagged[0]}{self.locate(reword(error, str(error)[tagged.end() :]))}"
            )
        for name, node in self.nodes.items():
            if str(error).startswith((f"{name}: ", f"{node.op} '{name}': ")):
                error = in_fn_spelling(error, node.op)
                if node.advice:
                    reword(error, f"{error}\n{node.advice}")
                return (
                    reword(error, f"{error}\nThe node was made here:\n  {node.line}")
                    if node.line
                    else error
                )
        return error
