"""The schemas as the generators see them. As a program: writes a library's schemas to a file."""

import ctypes
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Argument:
    name: str
    type: str  # bool, int, float, string or dtype
    doc: str
    required: bool
    per_sample: bool
    min_count: int
    max_count: int | None = None  # None is any number.
    default: Any = None
    min: float | None = None
    max: float | None = None
    choices: list[str] = field(default_factory=list)
    path: bool = False
    non_finite: bool = False  # It may be infinite or NaN.

    @property
    def may_be_one(self) -> bool:
        return self.min_count <= 1

    @property
    def may_be_list(self) -> bool:
        return self.max_count != 1

    @property
    def full_doc(self) -> str:
        """With the choices, the default and whether it may vary. Code is in backticks."""
        parts = [self.doc]
        if self.choices:
            parts.append(f"One of {', '.join(f'`{choice}`' for choice in self.choices)}.")
        if self.default is not None:
            parts.append(f"Default: `{json.dumps(self.default)}`.")
        if self.per_sample:
            parts.append("It may vary per sample.")
        return " ".join(parts)


@dataclass(frozen=True)
class Input:
    name: str
    doc: str
    layouts: list[str]
    optional: bool
    repeats: bool


@dataclass(frozen=True)
class Output:
    name: str
    doc: str


@dataclass(frozen=True)
class Operator:
    name: str  # Such as "decoders.image".
    doc: str
    random: bool
    reader: bool
    inputs: list[Input]
    outputs: list[Output]
    args: list[Argument]
    output_for_each: str | None = None  # The one output repeats for each value of this argument.

    @property
    def group(self) -> str:
        """What comes before the dot, or nothing."""
        return self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Schemas:
    options: list[Argument]
    operators: list[Operator]


def load(path: Path) -> Schemas:
    data = json.loads(path.read_text())
    parts = {"inputs": Input, "outputs": Output, "args": Argument}
    operators = [
        Operator(**op | {key: [kind(**item) for item in op[key]] for key, kind in parts.items()})
        for op in data["operators"]
    ]
    return Schemas([Argument(**option) for option in data["options"]], operators)


def main(library: str, destination: Path) -> None:
    text = ctypes.c_char_p()
    if ctypes.CDLL(library).fdl_schemas(ctypes.byref(text)) != 0 or text.value is None:
        sys.exit(f"{library} gave no schemas")
    if not destination.exists() or destination.read_bytes() != text.value:
        destination.write_bytes(text.value)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
