"""The schemas as the generators see them. As a program: writes a library's schemas to a file."""

import ctypes
import itertools
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

COMMON_ARGUMENTS = ("name", "device", "host_fallback", "when")  # Every operator has them.

# The type of an argument's choices is named after its operator and itself, such as ResizeMode, and
# that of a pipeline option after the option. These are the exceptions, by "operator argument" or
# by the argument alone. Arguments with one type name share one type, which has all their choices.
CHOICE_TYPES = {
    "image_type": "ImageType",
    "output_type": "ImageType",
    "interp_type": "InterpType",
    "interp": "InterpType",
    "border_mode": "BorderMode",
    "pixel_origin": "PixelOrigin",
    "experimental.filter border": "FilterBorder",
    "experimental.filter mode": "FilterMode",
    "mag_filter": "InterpType",
    "min_filter": "InterpType",
    "mel_formula": "MelFormula",
    "missing_component_behavior": "MissingComponentBehavior",
    "out_of_bounds_policy": "OutOfBoundsPolicy",
    "augmix style": "AugmentStyle",
    "auto_augment style": "AugmentStyle",
    "rand_augment style": "AugmentStyle",
    "trivial_augment style": "AugmentStyle",
    "crop rounding": "CropRounding",
    "crop_mirror_normalize rounding": "CropRounding",
    "decoders.image_crop rounding": "CropRounding",
    "resize_crop_mirror rounding": "CropRounding",
    "resize_crop_mirror mode": "ResizeMode",
    "experimental.resize mode": "ResizeMode",
    "experimental.tensor_resize mode": "ResizeMode",
    "tensor_resize mode": "ResizeMode",
    "size_rounding": "SizeRounding",
    "readers.video_resize mode": "ResizeMode",
    "segmentation.random_object_bbox format": "ObjectBboxFormat",
    "threshold_type": "BboxThresholdType",
    "get_property key": "PropertyKey",
    "last_sequence_policy": "LastSequencePolicy",
    "crop_mirror_normalize output_layout": "ImageLayout",
    "dump_image input_layout": "ImageLayout",
    "in_format": "BoxFormat",
    "out_format": "BoxFormat",
    "boxes.draw format": "BoxFormat",
    "boxes.sanitize format": "BoxFormat",
    "boxes.transform format": "BoxFormat",
    "mosaic format": "BoxFormat",
    "decoders.inflate algorithm": "InflateAlgorithm",
    "readers.file kind": "FileKind",
    "color_space_conversion matrix": "ColorMatrix",
    "color_space_conversion range": "ColorRange",
    "experimental.debayer algorithm": "DebayerAlgorithm",
    "sampling": "ClipSampling",
    "pad_mode": "VideoPadMode",
    "file_list_format": "FileListFormat",
    "file_list_rounding": "FileListRounding",
    "annotated_orientation": "AnnotatedOrientation",
    "preemphasis_filter border": "PreemphasisBorder",
}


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
    owner: str = field(default="", compare=False)  # Its operator, or nothing for an option.

    @property
    def is_common(self) -> bool:
        return self.name in COMMON_ARGUMENTS

    @property
    def is_table(self) -> bool:
        """Each language takes a table here, for which the library knows only a key."""
        return (self.owner, self.name) == ("readers.table", "table")

    @property
    def choice_type(self) -> str | None:
        """The name in Java and C# of the type that lists its choices, if there is one."""
        if self.type != "string" or not self.choices or self.may_be_list or self.is_common:
            return None
        key = f"{self.owner} {self.name}"
        by_rule = "".join(map(str.capitalize, re.split("[ ._]", key)))
        return CHOICE_TYPES.get(key) or CHOICE_TYPES.get(self.name, by_rule)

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
        if self.per_sample and self.choices:
            parts.append("It may vary per sample, as a choice's place in that list, from 0.")
        elif self.per_sample:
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
    # The flag, or the optional input, without which it is not there; or "argument!=choice"; or
    # "a|b", for arguments of which one must be given.
    only_if: str | None = None
    on_host: bool = False

    @property
    def unless(self) -> tuple[str, str] | None:
        """An argument, and that one of its choices with which it is not there."""
        argument, _, choice = (self.only_if or "").partition("!=")
        return (argument, choice) if choice else None

    @property
    def any_of(self) -> list[str]:
        return self.only_if.split("|") if self.only_if and "|" in self.only_if else []

    def full_doc(self, spell: Callable[[str], str] = str) -> str:
        """With when it is there, and where. Code is in backticks."""
        when = f" Only with `{spell(self.only_if)}`." if self.only_if else ""
        if self.any_of:
            when = f" Only with {' or '.join(f'`{spell(name)}`' for name in self.any_of)}."
        if self.unless:
            when = f" Not where `{spell(self.unless[0])}` is `{self.unless[1]}`."
        return self.doc + when + " It is always in host memory." * self.on_host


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
    cpu_only: bool = False
    reads_across_samples: bool = False
    default_device: str = "first_input"  # Or "any_input" or "cpu".
    # Of one of `typed_forms`: the end of its function's name, and the flags that it sets.
    suffix: str = ""
    set_flags: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        """What comes before the dot, or nothing."""
        return self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def input_index(self, name: str | None) -> int | None:
        return next((i for i, item in enumerate(self.inputs) if item.name == name), None)

    @property
    def output_flags(self) -> list[str]:
        """The arguments that add outputs."""
        plain = (item for item in self.outputs if not item.unless and not item.any_of)
        names = (item.only_if for item in plain if item.only_if)
        return list(dict.fromkeys(name for name in names if self.input_index(name) is None))

    @property
    def typed_forms(self) -> list["Operator"]:
        """The functions of Java and C#, where no argument can change the type of the result.

        An operator that gives one output unless flags add more has a function for each set of
        those flags, which are then not arguments. Any other is one function, whose result has a
        null for each output that is not there.
        """
        flags = self.output_flags
        if not flags or sum(item.only_if not in flags for item in self.outputs) > 1:
            return [self]
        args = [arg for arg in self.args if arg.name not in flags]
        forms = []
        for count in range(len(flags) + 1):
            for chosen in itertools.combinations(flags, count):
                there = (item for item in self.outputs if item.only_if in (None, *chosen))
                outputs = [replace(item, only_if=None) for item in there]
                # A flag that adds several outputs counts by its first.
                added = (next(o.name for o in self.outputs if o.only_if == flag) for flag in chosen)
                suffix = "_with_" * bool(chosen) + "_and_".join(added)
                forms.append(
                    replace(self, args=args, outputs=outputs, suffix=suffix, set_flags=chosen)
                )
        return forms


@dataclass(frozen=True)
class ChoiceType:
    arguments: set[str] = field(default_factory=set)
    choices: set[str] = field(default_factory=set)
    varying: set[str] = field(default_factory=set)  # The arguments that may vary per sample.

    def doc(self, spell: Callable[[str], str]) -> str:
        names = ", ".join(f"`{spell(name)}`" for name in sorted(self.arguments))
        return f"The choices for {names}. Each argument lists those that it takes."


@dataclass(frozen=True)
class Schemas:
    options: list[Argument]
    operators: list[Operator]

    @property
    def typed_options(self) -> list[Argument]:
        """Those of Java and C#. Only C and Python offer debug mode."""
        return [option for option in self.options if option.name != "debug"]

    @property
    def choice_types(self) -> dict[str, ChoiceType]:
        found: dict[str, ChoiceType] = {}
        for argument in self.options + [arg for op in self.operators for arg in op.args]:
            if argument.choice_type:
                kind = found.setdefault(argument.choice_type, ChoiceType())
                kind.arguments.add(argument.name)
                kind.choices.update(argument.choices)
                if argument.per_sample:
                    kind.varying.add(argument.name)
        return found


def subgroups_of(operators: list[Operator]) -> dict[str, list[str]]:
    """The names within each group, such as "file" in "io". The outermost group is "" and first."""
    paths = (op.group.split(".") for op in operators)
    groups = sorted({".".join(path[:end]) for path in paths for end in range(len(path) + 1)})
    parts = [group.rpartition(".") for group in groups if group]
    return {group: [name for outer, _, name in parts if outer == group] for group in groups}


def operator_of(described: dict[str, Any], with_when: bool = False) -> Operator:
    parts: dict[str, Any] = {
        "inputs": [Input(**item) for item in described["inputs"]],
        "outputs": [Output(**item) for item in described["outputs"]],
        "args": [
            Argument(**item, owner=described["name"])
            for item in described["args"]
            if with_when or item["name"] != "when"
        ],
    }
    return Operator(**described | parts)


def load(path: Path, with_when: bool = False) -> Schemas:
    """Java and C# leave out the argument `when`, which their blocks attach."""
    data = json.loads(path.read_text())
    options = [Argument(**option) for option in data["options"]]
    return Schemas(options, [operator_of(op, with_when) for op in data["operators"]])


def main(library: str, destination: Path) -> None:
    text = ctypes.c_char_p()
    if ctypes.CDLL(library).fdl_schemas(ctypes.byref(text)) != 0 or text.value is None:
        sys.exit(f"{library} gave no schemas")
    if not destination.exists() or destination.read_bytes() != text.value:
        destination.write_bytes(text.value)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
