"""Checks that no two of the library's types have one name, which the linker would mix up."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = {".h", ".cuh", ".cc", ".cu"}


def types_in(path: Path) -> Iterator[str]:
    """It relies on the format: only what stands directly in a namespace begins a line."""
    namespaces: list[str] = []
    for line in path.read_text().splitlines():
        if opened := re.fullmatch(r"namespace ?([\w:]*) \{.*", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (found := re.match(r"(?:struct|class) (\w+)(?: final)? [{:]", line)) and all(
            namespaces
        ):
            yield "::".join([*namespaces, found[1]])


def main() -> int:
    places = defaultdict(set)
    for folder in "core", "capi", "modules":
        for path in (ROOT / folder).rglob("*.*"):
            if path.suffix in SOURCES and "include" not in path.relative_to(ROOT).parts:
                for name in types_in(path):
                    places[name].add(str(path.relative_to(ROOT)))
    twice = {name: paths for name, paths in places.items() if len(paths) > 1}
    for name, paths in twice.items():
        print(f"{name} is defined in {' and '.join(sorted(paths))}")
    return 1 if twice else 0


if __name__ == "__main__":
    sys.exit(main())
