"""Writes the package `fn`: a documented function for each operator, and stubs with its types."""

import keyword
import shutil
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .schemas import Argument, Operator, load, subgroups_of

# These take Python's callables, so their functions are written by hand: the module, and the names.
HAND_WRITTEN = {
    "external_source": ("feedline._run.external_source", ["external_source"]),
    "host_function": (
        "feedline._define.python_function",
        ["dl_tensor_python_function", "python_function"],
    ),
}

# Its argument `features` may be a dictionary, and its outputs are then one too.
WITH_FEATURES = "readers.tfrecord"

TITLE = '"""Operators, generated from their schemas."""\n'

MODULE_IMPORTS = """\
from feedline._values.call import missing_operator as _missing_operator
from feedline._values.call import operator as _operator
from feedline._values.features import by_feature_name as _by_feature_name
"""

# The stubs leave it out, so that a type checker still finds a wrong name.
MODULE_GETATTR = "def __getattr__(name):\n    raise _missing_operator(__name__, name)\n"

STUB_IMPORTS = """\
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeVar, overload

from numpy.typing import ArrayLike

from feedline._values.batch import Batch
from feedline._values.operand import Operand
from feedline.data_node import DataNode

_Data = TypeVar("_Data", bound=Operand)
"""


def type_of(arg: Argument) -> str:
    one = {"bool": "bool | int", "int": "int", "float": "float", "string": "str", "dtype": "Any"}
    item = "str | PathLike[str]" if arg.path else one.get(arg.type, arg.type)
    item = "Any" if arg.is_table else item
    forms = [item] if arg.may_be_one else []
    if arg.may_be_list:
        forms.append(f"Sequence[{item}]")
        if arg.type != "string":
            forms.append("ArrayLike")
    if arg.name == "features" and arg.type == "string":
        forms.append("Mapping[str, object]")
    if arg.per_sample:
        forms.append("Operand")
    return " | ".join(forms + ([] if arg.required else ["None"]))


def default_of(arg: Argument) -> str:
    default = tuple(arg.default) if isinstance(arg.default, list) else arg.default
    return "" if arg.required else f" = {default!r}"


def arguments_of(op: Operator) -> list[Argument]:
    """Its own first, then those that every operator has."""
    return sorted(op.args, key=lambda arg: (arg.is_common, not arg.required))


def input_name(op: Operator, name: str) -> str:
    taken = keyword.iskeyword(name) or any(arg.name == name for arg in op.args)
    return f"{name}_" if taken else name


def parameters(op: Operator, input_types: list[str] | None, batch_size: str = "") -> str:
    """With `input_types`, one for each input, all are annotated."""
    typed = input_types is not None
    parts, star = [], "*"
    for spec, kind in zip(op.inputs, input_types or [""] * len(op.inputs), strict=True):
        name, annotation = input_name(op, spec.name), f": {kind}" if typed else ""
        if spec.repeats:
            star = f"*{name}{annotation}"
        else:
            parts.append(name + annotation + (" = None" if spec.optional else ""))
    parts += ["/", star] if parts else [star]
    for arg in arguments_of(op):
        parts.append(arg.name + (f": {type_of(arg)}" if typed else "") + default_of(arg))
    return "".join(f"\n    {part}," for part in parts + ([batch_size] if batch_size else [])) + "\n"


def needs_batch_size(op: Operator) -> bool:
    return all(spec.optional for spec in op.inputs)


def docstring(op: Operator) -> str:
    entries = [(input_name(op, spec.name), spec.doc) for spec in op.inputs]
    entries += [(arg.name, arg.full_doc) for arg in arguments_of(op)]
    if needs_batch_size(op):
        entries.append(("batch_size", "For an eager call with no input, the number of samples."))
    sections = {"Args": entries, "Returns": [(item.name, item.full_doc()) for item in op.outputs]}
    text = "\n\n".join(textwrap.fill(paragraph, 92) for paragraph in op.doc.split("\n\n"))
    wrapper = textwrap.TextWrapper(96, initial_indent=" " * 4, subsequent_indent=" " * 8)
    for title, items in sections.items():
        lines = [wrapper.fill(f"{name}: {doc}") for name, doc in items]
        text += f"\n\n{title}:\n" + "\n".join(lines)
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\0", "")
    return textwrap.indent(f'"""{escaped}\n"""', " " * 4)


def declaration(op: Operator, name: str = "") -> str:
    kinds = "".join(f", {kind}=True" for kind in ("random", "reader") if getattr(op, kind))
    if len(op.outputs) > 1:
        kinds += f", outputs={tuple(output.name for output in op.outputs)!r}"
    if conditions := [item.only_if for item in op.outputs if item.only_if]:
        kinds += f", only_if={tuple(op.input_index(name) or name for name in conditions)!r}"
    listed = parameters(op, None, "batch_size=None" if needs_batch_size(op) else "")
    head = f"def {name or op.short_name}({listed}):"
    outer = "@_by_feature_name\n" if op.name == WITH_FEATURES else ""
    return f'{outer}@_operator("{op.name}"{kinds})\n{head}\n{docstring(op)}\n'


def result_of(op: Operator, each: str) -> str:
    if op.output_for_each:
        return "Any"
    return each if len(op.outputs) == 1 else f"tuple[{', '.join([each] * len(op.outputs))}]"


def narrowed(op: Operator, arg: Argument, flag: str | None) -> Argument:
    """With only the values that add no output but this flag's, and that take none away."""
    if arg.name in op.output_flags:
        return replace(arg, type=f"Literal[{arg.name == flag}]", required=arg.name == flag)
    removing = {item.unless for item in op.outputs}
    if (arg.name, "false") in removing:
        return replace(arg, type="Literal[True]")
    usual = [choice for choice in arg.choices if (arg.name, choice) not in removing]
    return arg if usual == arg.choices else replace(arg, type=f"Literal{usual}")


def with_known_outputs(op: Operator, count: int, flag: str | None) -> Operator:
    """As it is when it is called with at most `count` inputs, and no flag but this one."""
    needed = max((op.input_index(item.only_if) or 0 for item in op.outputs), default=0)
    inputs = [
        replace(spec, optional=False) if 0 < i <= needed else spec
        for i, spec in enumerate(op.inputs[:count])
    ]
    args = [narrowed(op, arg, flag) for arg in op.args]
    given = (None, flag, *(spec.name for spec in inputs))
    outputs = [item for item in op.outputs if item.only_if in given or item.unless]
    return replace(op, inputs=inputs, args=args, outputs=outputs)


def usual_calls(op: Operator) -> Iterator[Operator]:
    """Those whose outputs a type checker is told: with one flag that adds outputs, or none."""
    places = (op.input_index(item.only_if) for item in op.outputs)
    least = min((place for place in places if place is not None), default=len(op.inputs))
    for count in range(least, len(op.inputs) + 1):
        for flag in [None, *op.output_flags]:
            yield with_known_outputs(op, count, flag)


def heads(op: Operator) -> Iterator[str]:
    """Nodes give nodes and batches batches; lists of either give lists; arrays give either."""
    loose = ["Any"] * len(op.inputs)
    if needs_batch_size(op):
        forms = [(loose, "batch_size: int", "Batch"), (loose, "", "Any" if loose else "DataNode")]
    else:
        forms = [
            (["_Data", *loose[1:]], "", "_Data"),
            (["list[_Data] | tuple[_Data, ...]", *loose[1:]], "", "list[_Data]"),
            (loose, "", "Any"),
        ]
    for inputs, size, each in forms:
        yield f"def {op.short_name}({parameters(op, inputs, size)}) -> {result_of(op, each)}:"


def stub(op: Operator) -> str:
    calls = [] if any(item.any_of for item in op.outputs) else usual_calls(op)
    listed = [head for call in calls for head in heads(call)]
    if op.output_flags or any(item.unless for item in op.outputs):
        size = "batch_size: int | None = None" * needs_batch_size(op)
        loose = parameters(op, ["Any"] * len(op.inputs), size)
        listed.append(f"def {op.short_name}({loose}) -> Any:")
    mark = "@overload\n" * (len(listed) > 1)
    return "".join(f"{mark}{head}\n{docstring(op)}\n" for head in listed)


def write_module(folder: Path, group: str, operators: list[Operator], children: list[str]) -> None:
    path = folder.joinpath(*group.split("."), "__init__" * bool(children))
    path.parent.mkdir(exist_ok=True)
    module_name = f"feedline.fn.{group}".rstrip(".")
    head = "".join(f"from {module_name} import {name} as {name}\n" for name in children)
    generated = [op for op in operators if op.name not in HAND_WRITTEN]
    public = children + [op.short_name for op in generated]
    for module, names in (HAND_WRITTEN[op.name] for op in operators if op not in generated):
        head += "".join(f"from {module} import {name} as {name}\n" for name in names)
        public += names
    head += f"\n__all__ = {sorted(public)!r}\n"
    files = {
        ".py": [TITLE, MODULE_IMPORTS + head, MODULE_GETATTR, *map(declaration, generated)],
        ".pyi": [TITLE, STUB_IMPORTS + head, *map(stub, generated)],
    }
    for suffix, parts in files.items():
        path.with_suffix(suffix).write_text("\n".join(parts), encoding="utf-8")


def copy_generator(folder: Path) -> None:
    """`load_plugin` declares a plug-in's operators with the code that has declared ours."""
    folder.mkdir(exist_ok=True)
    for name in ("__init__.py", "python.py", "schemas.py"):
        shutil.copyfile(Path(__file__).with_name(name), folder / name)


def main(schemas: Path, package: Path) -> None:
    operators = load(schemas, with_when=True).operators
    folder = package / "fn"
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.rglob("*.py*"):
        stale.unlink()
    copy_generator(folder / "_generator")
    # The build looks at the outermost module alone, so that comes last.
    for group, children in reversed(subgroups_of(operators).items()):
        write_module(folder, group, [op for op in operators if op.group == group], children)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
