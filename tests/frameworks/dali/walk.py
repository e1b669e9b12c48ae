"""Walks DALI's registry, and finds what a program can ask of DALI but not of Feedline.

A finding is "OPERATOR: KIND" or "OPERATOR(ARGUMENT): KIND"; differences.toml explains the kinds.
"""

import ast
import functools
import inspect
import warnings

import numpy as np
from nvidia.dali import backend
from nvidia.dali import types as dali_types
from nvidia.dali.ops import _names, _registry

import feedline as fl

MANY_INPUTS = 64  # DALI gives this or a larger limit for any number.
OUR_SCHEMAS = {schema["name"]: schema for schema in fl.schemas()["operators"]}
ENUMERATIONS = {
    "DATA_TYPE": (dali_types.DALIDataType, fl.types.DALIDataType),
    "IMAGE_TYPE": (dali_types.DALIImageType, fl.types.DALIImageType),
    "INTERP_TYPE": (dali_types.DALIInterpType, fl.types.DALIInterpType),
}


def member(module, path):
    """None if there is none."""
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), module)


def public_operators():
    """DALI's own name of each operator, by its name in `fn`."""
    named = {_names._op_name(key): key for key in _registry._all_registered_ops()}
    return {name: named[name] for name in sorted(named) if not name.startswith("_")}


def arguments_of(schema):
    return [name for name in schema.GetArgumentNames() if not name.startswith("_")]


def default_of(schema, name):
    """A member of an enumeration is DALI's own. None if there is no default."""
    if (schema.Name(), name) == ("DLTensorPythonFunction", "batch_processing"):
        return True  # DALI's Python always passes this in place of the schema's.
    if not schema.HasArgumentDefaultValue(name):
        return None
    value = ast.literal_eval(schema.GetArgumentDefaultValueString(name))
    kinds = ENUMERATIONS.get(schema.GetArgumentType(name).name)
    return kinds[0](value) if kinds else value


def as_ours(value):
    for theirs, ours in ENUMERATIONS.values():
        if isinstance(value, theirs):
            return getattr(ours, value.name)
    return value


def are_equal(ours, theirs):
    if isinstance(theirs, str):
        return str(ours).lower() == theirs.lower()
    ours, theirs = np.ravel(ours), np.ravel(theirs)
    if theirs.dtype.kind == "U" or ours.dtype.kind == "U":
        return ours.tolist() == theirs.tolist()
    # DALI prints its defaults with six decimals.
    return ours.shape == theirs.shape and np.allclose(ours * 1.0, theirs * 1.0, rtol=0, atol=1e-6)


def is_taken(function, schema, name):
    """Whether a call gets past the name of this argument, whatever it then lacks."""
    with fl.Pipeline(1, 1, None), warnings.catch_warnings(action="ignore"):
        inputs = [fl.fn.external_source(name=f"input{k}") for k in range(schema.MinNumInput())]
        try:
            function(*inputs, **{name: 1})
        except (fl.Error, TypeError) as error:
            return not any(
                f"{how} argument '{name}'" in str(error) for how in ("unknown", "keyword")
            )
    return True


def our_schema(name):
    return OUR_SCHEMAS.get(name) or OUR_SCHEMAS.get(name.removeprefix("experimental."))


def operator_findings(name, schema):
    ours = our_schema(name)
    if ours is None:  # Written in Python.
        return
    least = sum(not each["optional"] for each in ours["inputs"])
    most = MANY_INPUTS if any(each["repeats"] for each in ours["inputs"]) else len(ours["inputs"])
    if least > schema.MinNumInput() or most < min(schema.MaxNumInput(), MANY_INPUTS):
        yield "inputs"
    if {"gpu", "mixed"} & set(schema.GetSupportedBackends()) and ours.get("cpu_only"):
        yield "host"


def argument_findings(op, schema, name, parameter):
    specs = {spec["name"]: spec for spec in (our_schema(op) or {"args": []})["args"]}
    if schema.IsTensorArgument(name) and name in specs and not specs[name]["per_sample"]:
        yield "constant"
    theirs = default_of(schema, name)
    if parameter.default is parameter.empty:
        if schema.IsArgumentOptional(name):
            yield "required"
    elif theirs is None:
        return
    elif parameter.default is None:
        yield "unset"
    elif not are_equal(parameter.default, as_ours(theirs)):
        yield "default"


@functools.cache
def findings():
    found = set()
    for op, key in public_operators().items():
        schema, function = backend.GetSchema(key), member(fl.fn, op)
        if function is None:
            found.add(f"{op}: missing")
            continue
        if member(fl.ops, _names._op_name(key, "ops")) is None:
            found.add(f"{op}: class")
        # An old name of another operator has that one's findings.
        if schema.IsDeprecated() and schema.DeprecatedInFavorOf():
            continue
        found.update(f"{op}: {kind}" for kind in operator_findings(op, schema))
        parameters = inspect.signature(function).parameters
        for name in arguments_of(schema):
            parameter = parameters.get(name)
            if parameter is not None and parameter.kind is not parameter.POSITIONAL_ONLY:
                kinds = argument_findings(op, schema, name, parameter)
            elif not is_taken(function, schema, name):
                kinds = ["missing"]
            else:
                kinds = [] if schema.IsDeprecatedArg(name) else ["unlisted"]
            found.update(f"{op}({name}): {kind}" for kind in kinds)
    return found
