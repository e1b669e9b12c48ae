"""The public names of each binding, as lines of text. As a program: prints Python's.

A line is a name or a signature, then the names of its parameters, each after "; ". The operator
functions are left to operators.txt.
"""

import importlib
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

MODULES = ["data_node", "pipeline", "plugin.base_iterator", "plugin.pytorch", "tensors", "types"]


def python_line(name, value):
    parameters = inspect.signature(value).parameters.values() if inspect.isfunction(value) else []
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return "; ".join([name, *(word for word in named if word not in ("self", "cls"))])


def python_members(kind):
    """Those that the package gives a class, whichever of its bases has them."""
    members, folders = {}, set()
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("feedline"):
            members |= inspect.get_annotations(base) | vars(base)
            folders.add(Path(inspect.getfile(base)).parent)
    for name, value in members.items():
        if name == "__init__":
            if kind.__name__.endswith(("Pipeline", "Iterator", "Info")):  # The rest are private.
                yield name, value
        elif name.startswith("__"):
            # What Enum and dataclass add differs between Python's versions.
            if inspect.isfunction(value) and Path(inspect.getfile(value)).parent in folders:
                yield name, None
        elif not name.startswith("_"):
            yield name, getattr(value, "__func__", value)


def python_lines():
    torch = MagicMock()  # Only the plugin's names are needed.
    torch.utils.data.DataLoader = object
    for name in ("", ".utils.data", ".utils.data._utils"):
        sys.modules[f"torch{name}"] = torch
    for name in ("collate", "pin_memory"):
        sys.modules[f"torch.utils.data._utils.{name}"] = torch
    classes = {}
    for path in ["feedline", *(f"feedline.{name}" for name in MODULES)]:
        module = importlib.import_module(path)
        for name in module.__all__:
            value = getattr(module, name)
            yield python_line(f"{path}.{name}", value)
            # DALI's classes of tensors have no instances of their own.
            if inspect.isclass(value) and path != "feedline.tensors":
                classes[value.__name__] = value
    for name, kind in classes.items():
        yield from (python_line(f"{name}.{key}", value) for key, value in python_members(kind))


def output_of(*command, **environment):
    return subprocess.check_output(command, text=True, env=os.environ | environment)


def python(package):
    return output_of(sys.executable, __file__, PYTHONPATH=str(package.parent)).splitlines()


def java(classes):
    files = [path for path in classes.glob("*.class") if not re.match(r"Fn[.$]", path.name)]
    listing = re.sub(r"\b(io\.feedline|java\.\w+)\.", "", output_of("javap", "-public", *files))
    for name, body in re.findall(
        r"^public [\w ]*?class ([\w$]+).*?\{(.*?)\}", listing, re.M | re.S
    ):
        yield from (f"{name} {member}" for member in re.findall(r"public (.*);", body))


def csharp(tests):
    listing = output_of("dotnet", tests, "--names")
    return re.sub(r"\b(Feedline|System(\.Collections(\.Generic)?)?)\.", "", listing).splitlines()


# How to list each language's names, and from which part of a build folder.
LANGUAGES = {
    "python": (python, "python/feedline"),
    "java": (java, "java/feedline/classes/io/feedline"),
    "csharp": (csharp, "csharp/bin/Tests.dll"),
}


def lines(language, build):
    """None if the build leaves out that language."""
    lister, part = LANGUAGES[language]
    return sorted(set(lister(build / part))) if (build / part).exists() else None


if __name__ == "__main__":
    print("\n".join(python_lines()))
