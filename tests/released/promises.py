"""What a library promises, as lines of text. As a program: records them for a new release.

usage: promises.py LIBRARY FOLDER
LIBRARY is in the folder lib of a build with all languages, and with DJL's classes.
"""

import ctypes
import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import names

INCLUDE = Path(__file__).resolve().parents[2] / "capi/include"
HEADERS = ["feedline.h", "feedline_plugin.h"]


def symbols(library):
    command = [os.environ.get("READELF", "readelf"), "--wide", "--dyn-syms", library]
    listing = subprocess.check_output(command, text=True)
    return sorted(re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\w+)", listing))


def schemas(library):
    text = ctypes.c_char_p()
    assert ctypes.CDLL(library).fdl_schemas(ctypes.byref(text)) == 0
    return json.loads(text.value)


def argument_lines(owner, arguments):
    """What may only grow, such as the choices, has a line for each item."""
    for argument in arguments:
        start = f"{owner} {argument['name']}"
        default = f" = {json.dumps(argument['default'])}" if "default" in argument else ""
        yield f"{start}: {argument['type']}{default}"
        yield from (f"{start} takes {choice}" for choice in argument.get("choices", []))
        if argument["per_sample"]:
            yield f"{start} varies per sample"


def demands(described):
    """What a caller must give. A released operator may never ask for more."""
    for op in described["operators"]:
        needed = [arg["name"] for arg in op["args"] if arg["required"]]
        inputs = sum(not given["optional"] for given in op["inputs"])
        outputs = ", ".join(each["name"] for each in op["outputs"] if "only_if" not in each)
        yield f"{op['name']}({', '.join([f'{inputs} inputs', *needed])}) -> {outputs}"
        optional = (each for each in op["outputs"] if "only_if" in each)
        yield from (f"{op['name']} gives {each['name']} if {each['only_if']}" for each in optional)


def operator_lines(library):
    described = schemas(library)
    lines = [*demands(described), *argument_lines("options", described["options"])]
    common = set.intersection(
        *({arg["name"] for arg in op["args"]} for op in described["operators"])
    )
    for op in described["operators"]:
        lines += [
            f"{op['name']} input {i}: {given['name']}" for i, given in enumerate(op["inputs"])
        ]
        for arg in op["args"]:
            lines += argument_lines("*" if arg["name"] in common else op["name"], [arg])
    return sorted(set(lines))


@functools.cache
def name_lines(library, language):
    return names.lines(language, Path(library).resolve().parents[1])


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    for header in HEADERS:
        shutil.copy(INCLUDE / header, folder)
    (folder / "symbols.txt").write_text("\n".join(symbols(sys.argv[1])) + "\n")
    (folder / "operators.txt").write_text("\n".join(operator_lines(sys.argv[1])) + "\n")
    for language in names.LANGUAGES:
        found = name_lines(sys.argv[1], language) or sys.exit(f"the build leaves out {language}")
        (folder / f"{language}.txt").write_text("\n".join(found) + "\n")
