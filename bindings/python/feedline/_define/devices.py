"""Tells from an operator's schema where a node's outputs will be, before any pipeline is built."""

from feedline._abi.args import Frozen
from feedline._abi.library import schema_of
from feedline._values.node import DataNode
from feedline._values.targets import Inputs, Names, Operator


def devices_of(op: Operator, args: Frozen, inputs: Inputs, names: Names, count: int) -> list[str]:
    """For each of the `count` outputs, a value of the argument `device`."""
    schema, given = schema_of(op.name) or {}, dict(args)
    num_inputs = names.count(None)
    followed = {"cpu": 0, "any_input": num_inputs}.get(schema.get("default_device", ""), 1)
    found = [x._device for x in inputs[: min(followed, num_inputs)] if isinstance(x, DataNode)]
    by_default = "gpu" if "gpu" in found else "auto" if "auto" in found else "cpu"
    device = given.get("device", by_default).lower().replace("mixed", "gpu")
    on_host = {output["name"] for output in schema.get("outputs", ()) if output.get("on_host")}
    outputs = op.outputs_given(num_inputs, given)
    if len(outputs) != count:
        return [device] * count
    return ["cpu" if output in on_host else device for output in outputs]
