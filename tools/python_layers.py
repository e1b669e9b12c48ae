"""Checks that the Python package's imports point one way, type-only and lazy ones included."""

import ast
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent / "bindings/python/feedline"

# Each may import itself and those before it. The public modules come after them all.
LAYERS = ["_native", "_abi", "_arrays", "_values", "_functions", "_define", "_run", "_pipeline"]
LAYERS += ["fn", "_compat", "_utils"]
IMPORT_FUNCTIONS = ("import_module", "__import__")


def module_name(path: Path, package: Path) -> str:
    parts = path.relative_to(package.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def layer_of(module: str) -> str:
    return module.partition(".")[2].partition(".")[0]


def rank_of(module: str) -> int:
    layer = layer_of(module)
    return LAYERS.index(layer) if layer in LAYERS else len(LAYERS)


def names_imported(path: Path, package: Path) -> Iterator[str]:
    """In full, so that `from feedline import fn` gives "feedline.fn"."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = path.relative_to(package.parent).parts[: -node.level] if node.level else ()
            origin = ".".join([*start, *filter(None, [node.module])])
            yield from (f"{origin}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(IMPORT_FUNCTIONS):
            yield from (str(arg.value) for arg in node.args if isinstance(arg, ast.Constant))


def imports_by_module(package: Path) -> dict[str, set[str]]:
    paths = {module_name(path, package): path for path in sorted(package.rglob("*.py"))}
    modules = {*paths, "feedline", "feedline._native", "feedline.fn"}  # The build makes those two.

    def module_of(name: str) -> str:
        return name if name in modules else module_of(name.rpartition(".")[0])

    return {
        module: {
            module_of(name)
            for name in names_imported(path, package)
            if name.partition(".")[0] == "feedline"
        }
        for module, path in paths.items()
    }


def faults(package: Path) -> Iterator[str]:
    imports = imports_by_module(package)
    for module, imported in imports.items():
        if layer_of(module).startswith("_") and layer_of(module) not in LAYERS:
            yield f"{module} has no place among the layers"
        for other in sorted(imported):
            if rank_of(other) > rank_of(module):
                yield f"{module} must not import {other}"
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        yield "these import each other in a circle: " + ", ".join(reversed(error.args[1]))


def main() -> int:
    found = list(faults(Path(sys.argv[1]) if sys.argv[1:] else PACKAGE))
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
