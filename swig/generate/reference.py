"""Writes the reference of the operators and pipeline options, in Markdown."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from .schemas import Argument, Input, Operator, Schemas, load

INTRODUCTION = """\
# Operator reference

Generated from the library's schemas. The names are those of C and of graph JSON; Python has them
under `feedline.fn`. An argument that may vary per sample also takes another operator's output.
"""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.replace("|", "\\|").split()) for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def span(least: float | None, most: float | None) -> str:
    if least is None or most is None:
        return f"at most {most:.10g}" if most is not None else f"at least {least:.10g}"
    return f"{least:.10g}" if least == most else f"{least:.10g} to {most:.10g}"


def type_of(arg: Argument) -> str:
    parts = ["path" if arg.path else arg.type]
    if arg.min is not None or arg.max is not None:
        parts.append(span(arg.min, arg.max))
    if arg.may_be_list:
        any_number = arg.max_count is None and arg.min_count <= 1
        parts.append("a list" if any_number else f"{span(arg.min_count, arg.max_count)} values")
    return ", ".join(parts + (["required"] if arg.required else []))


def arguments(args: Iterable[Argument]) -> str:
    rows = ((f"`{arg.name}`", type_of(arg), arg.full_doc) for arg in args)
    return table(("Argument", "Type", "Meaning"), rows)


def describe(spec: Input) -> str:
    parts = [spec.doc]
    if spec.layouts:
        parts.append(f"Default layouts: {', '.join(f'`{layout}`' for layout in spec.layouts)}.")
    if spec.optional:
        parts.append("Optional.")
    if spec.repeats:
        parts.append("Any number more may follow.")
    return " ".join(parts)


def section(op: Operator) -> str:
    each = f" One for each of `{op.output_for_each}`." if op.output_for_each else ""
    ports = [("input", f"`{spec.name}`", describe(spec)) for spec in op.inputs]
    ports += [("output", f"`{output.name}`", output.full_doc() + each) for output in op.outputs]
    parts = [f"### {op.name}\n", f"{op.doc}\n", table(("", "Name", "Meaning"), ports)]
    own = [arg for arg in op.args if not arg.is_common]
    return "\n".join(parts + ([arguments(own)] if own else []))


def reference(schemas: Schemas) -> str:
    operators = schemas.operators
    common = [arg for arg in operators[0].args if arg.is_common]
    index = ", ".join(f"[`{op.name}`](#{op.name.replace('.', '')})" for op in operators)
    parts = [INTRODUCTION, f"{index}\n", "## Pipeline options\n", arguments(schemas.options)]
    parts += ["## Arguments of every operator\n", arguments(common), "## Operators\n"]
    return "\n".join(parts + [section(op) for op in operators])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(
        reference(load(Path(sys.argv[1]), with_when=True)), encoding="utf-8"
    )
