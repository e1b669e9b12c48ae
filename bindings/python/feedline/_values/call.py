"""Takes a call of an operator to the graph or debug body being defined, or runs it now."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from feedline._abi.dtypes import Array, code_of, name_of
from feedline._abi.errors import Error, InvalidArgumentError
from feedline._abi.messages import in_fn_spelling, reword
from feedline._abi.ops import create_op
from feedline._abi.warnings import warn
from feedline._arrays.freezing import PLAIN, freeze, freeze_table
from feedline._arrays.tables import key_for
from feedline._values.branches import Branch, open_branch, scope_of
from feedline._values.mistakes import advice_on_inputs
from feedline._values.several import Several, advice_for
from feedline._values.targets import Inputs, Names, Operator, PerSample, definition, target_of

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_set(data: Any) -> bool:
    return isinstance(data, (list, tuple)) and any(isinstance(item, PerSample) for item in data)


def _sets_of(inputs: Inputs, op: Operator) -> list[Inputs]:
    lengths = [len(data) for data in inputs if is_set(data)]
    if len(set(lengths)) > 1:
        raise InvalidArgumentError(
            f"{op.name}: the lists of inputs have the lengths {lengths}, expected equal ones"
        )
    columns = [data if is_set(data) else [data] * lengths[0] for data in inputs]
    return list(zip(*columns, strict=True))


def _in_branch(branch: Branch, op: Operator, inputs: Inputs, args: dict[str, Any]) -> Any:
    """The argument `when` of a call in a branch."""
    given = args.get("when")
    # An input is fed every sample, and a constant costs nothing.
    if op.name in ("external_source", "constant"):
        return given
    if scope_of((*inputs, *args.values())) is not branch.scope:
        return given
    if isinstance(given, PerSample):
        return call(Operator("copy"), (given,), {})  # The copy has only the branch's samples.
    return branch.when if given is None or freeze("when", given) == 1 else given


def call(op: Operator, inputs: Inputs, args: dict[str, Any]) -> Any:
    if (branch := open_branch.get()) is not None:
        args = args | {"when": _in_branch(branch, op, inputs, args)}
    names: Names = (None,) * len(inputs)
    frozen = []
    try:
        for name, value in args.items():
            if type(value) in PLAIN:
                frozen.append((name, value))
            elif isinstance(value, str):  # An enum's member, as in `freeze`, but without the call.
                frozen.append((name, str.__str__(value)))
            elif isinstance(value, PerSample):
                inputs += (value,)
                names += (name,)
            elif name == "table" and op.name == "readers.table" and value is not None:
                frozen.append((name, key_for(value, definition.get())))
            elif value is not None:
                frozen.append((name, freeze(name, value)))
        sets = None
        for data in inputs:
            if isinstance(data, (list, tuple)) and is_set(data):
                sets = _sets_of(inputs, op)
                break
        if sets is None:
            outputs = target_of(inputs).apply(op, tuple(frozen), (inputs,), names)[0]
            if len(outputs) == 1:
                return outputs[0]
            given = op.outputs_given(names.count(None), args)
            return Several.of(op, outputs, given) if given else outputs
        target = target_of(sets[0])
        results = target.apply(op, tuple(frozen), sets, names)
    except Error as error:
        advice = advice_for((*inputs, *args.values()))
        if advice := advice or advice_on_inputs(op, inputs[: names.count(None)], error):
            reword(error, f"{error}\n{advice}")
        raise in_fn_spelling(error, op.name) from None
    if advice := advice_for(inputs):
        target.advise(len(sets), advice)
        warn(
            f"fn.{op.name} runs once for each item of a tuple: {advice}, or list() if all are meant"
        )
    by_output = tuple(map(list, zip(*results, strict=True)))
    return by_output[0] if len(by_output) == 1 else by_output


def operator(name: str, **kind: Any) -> Callable[[_Function], _Function]:
    """Gives a generated declaration its code, which passes on only what the caller gave."""
    op = Operator(name, **kind)

    def implement(declaration: _Function) -> _Function:
        @functools.wraps(declaration)
        def function(*inputs: Any, **args: Any) -> Any:
            return call(op, inputs, args)

        return cast(_Function, function)

    return implement


def missing_operator(module: str, name: str) -> AttributeError:
    """Has the library's message, which names what may have been meant."""
    message = f"module '{module}' has no attribute '{name}'"
    if not name.startswith("_"):
        try:
            create_op(".".join([*module.split(".")[2:], name]), (), ())
        except Error as error:
            message += f": {error}"
    return AttributeError(message)


def constant(array: Array, **args: Any) -> Any:
    """The operator that gives this array for each sample."""
    code_of(array.dtype)  # Refuses what is no number.
    is_builtin = array.dtype.kind in "biuf"  # bfloat16 is not.
    elements = freeze_table(array if is_builtin else array.astype(np.float32))
    args["idata" if array.dtype.kind in "biu" else "fdata"] = elements
    return call(
        Operator("constant"), (), {"dtype": name_of(array.dtype), "shape": array.shape} | args
    )
