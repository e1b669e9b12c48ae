"""Prints the public names of the Python package, in the form that names.py describes.

It finds the modules by walking the package, and puts stand-ins in the place of the frameworks, so
that the list is the same whichever of them are installed.
"""

import ast
import dis
import importlib
import importlib.machinery
import inspect
import pkgutil
import sys
from pathlib import Path
from types import ModuleType

FRAMEWORKS = {"clu", "jax", "paddle", "tensorflow", "torch"}

# Programs get these objects from the package; see docs/compatibility.md.
PRIVATE_CONSTRUCTORS = {"Batch", "CallInfo", "DataNode", "Outputs", "SkippedSample", "Tensor"}
PRIVATE_MEMBERS = {"DALIOutputBatchRef", "DALIOutputSampleRef", "Feature"}

# The first release recorded the members of these modules' classes without the module's name.
FIRST_MODULES = {
    "feedline",
    "feedline.data_node",
    "feedline.pipeline",
    "feedline.plugin.base_iterator",
    "feedline.plugin.pytorch",
    "feedline.types",
}


class StandIn(type):
    """The type of anything in a framework. It serves as a base class, a decorator and a hint."""

    def __getattr__(cls, name):
        return stand_in(name)

    def __getitem__(cls, _):
        return cls

    def __setitem__(cls, *_):
        pass


def stand_in(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return StandIn(name, (), {"__init__": lambda *_, **__: None, "__call__": lambda _, f: f})


class FrameworkImporter:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in FRAMEWORKS:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, _):
        return None

    def exec_module(self, module):
        module.__getattr__ = stand_in


def exported(module):
    """Its `__all__`, or else what it defines itself or takes whole from another module."""
    if hasattr(module, "__all__"):
        return list(module.__all__)
    body = ast.parse(inspect.getsource(module)).body if "__file__" in vars(module) else []
    imports = (node for node in body if isinstance(node, ast.Import | ast.ImportFrom))
    borrowed = {alias.asname or alias.name for node in imports for alias in node.names}
    return [name for name in vars(module) if not name.startswith("_") and name not in borrowed]


def modules_from(path, module):
    """It and the public modules within it, whether they are files or made when it runs."""
    yield path, module
    within = {name: getattr(module, name) for name in exported(module)}
    for file in pkgutil.iter_modules(getattr(module, "__path__", [])):
        name = f"{path}.{file.name}"
        try:
            if not file.name.startswith("_"):
                within[file.name] = importlib.import_module(name)
        except ImportError as error:
            if error.name != name:  # A few are there only to refuse one of DALI's by name.
                raise
    for name, value in within.items():
        if isinstance(value, ModuleType):
            yield from modules_from(f"{path}.{name}", value)


def lines_of(name, value):
    """Its parameters by name, and again with their places where those count."""
    parameters = inspect.signature(value).parameters.values() if inspect.isfunction(value) else []
    parameters = [p for p in parameters if p.name not in ("self", "cls")]
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    yield "; ".join([name, *named])
    placed = [
        f"{i} {p.name}" for i, p in enumerate(parameters) if p.kind == p.POSITIONAL_OR_KEYWORD
    ]
    if placed:
        yield "; ".join([f"{name} by position", *placed])


def is_written_in(package, function):
    return inspect.isfunction(function) and Path(inspect.getfile(function)).is_relative_to(package)


def members(kind, package):
    """Those that the package gives a class, whichever of its bases has them."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("feedline"):
            if is_written_in(package, constructor := vars(base).get("__init__")):
                steps = dis.get_instructions(constructor)
                found |= {step.argval: None for step in steps if step.opname == "STORE_ATTR"}
            found |= inspect.get_annotations(base) | vars(base)
    for name, value in found.items():
        if name == "__init__":
            if kind.__name__ not in PRIVATE_CONSTRUCTORS:
                yield name, value
        elif name.startswith("__"):
            # What Enum and dataclass add differs between Python's versions.
            if is_written_in(package, value):
                yield name, None
        elif not name.startswith("_"):
            yield name, getattr(value, "__func__", value)


def lines():
    sys.meta_path.insert(0, FrameworkImporter())
    top = importlib.import_module("feedline")
    package = Path(top.__file__).parent
    for path, module in modules_from("feedline", top):
        yield path
        # DALI's classes of operators and of tensors have the members of `fn`, Batch and Tensor.
        repeats_others = path.startswith(("feedline.backend", "feedline.ops", "feedline.tensors"))
        for name in exported(module):
            value = getattr(module, name)
            # The arguments of the generated functions are those of operators.txt.
            is_generated = callable(value) and is_written_in(package / "fn", inspect.unwrap(value))
            yield from lines_of(f"{path}.{name}", None if is_generated else value)
            if inspect.isclass(value) and not repeats_others and name not in PRIVATE_MEMBERS:
                owner = value.__name__ if path in FIRST_MODULES else f"{path}.{value.__name__}"
                for key, member in members(value, package):
                    yield from lines_of(f"{owner}.{key}", member)


if __name__ == "__main__":
    print("\n".join(lines()))
