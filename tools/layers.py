"""Checks that includes point one way between the library's folders."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each folder may include itself, the folders listed for it, and whatever those may include.
BELOW = {
    "capi": ["plugin", "show", "table"],
    "plugin": ["exec"],
    "exec": ["graph"],
    "graph": ["dataset"],
    "show": ["op"],
    "dataset": ["op", "io"],
    "ops": ["dataset", "table", "codec"],
    "table": ["op", "io"],
    "io": ["device"],
    "op": ["data"],
    "codec": ["data"],
    "data": ["device"],
    "device": ["base"],
    "base": [],
}


def allowed(layer: str) -> set[str]:
    return {layer}.union(*(allowed(lower) for lower in BELOW[layer]))


def faults(path: Path, layer: str) -> list[str]:
    if layer not in BELOW:
        return [f"{path}: the folder {layer} has no place among the layers"]
    included = re.findall(r'^#\s*include "([^"/]+)/', path.read_text(), re.MULTILINE)
    return [f"{path}: {layer} must not include {up}/" for up in set(included) - allowed(layer)]


def main() -> int:
    files = [(path, "capi") for path in (ROOT / "capi").glob("*.*")]
    for folder in (ROOT / "core").iterdir():
        files += [(path, folder.name) for path in folder.rglob("*.*")]
    found = [fault for path, layer in files for fault in faults(path, layer)]
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
