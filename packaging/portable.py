"""Makes a copy of the library that loads in any process on glibc 2.28, with no environment.

The environment's libraries that it loads go beside it. Both their files and their symbols get
names of their own: a host may have loaded another libjpeg or an older libstdc++ into the global
scope, whose symbols the loader would prefer even to those of a renamed file.

A module is copied likewise, without the libraries that the library itself brings. The names of its
own hold the module's too, so that no two packages have a file in common.
"""

import argparse
import functools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from notices import write_notices


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def loaded_libraries(library: Path, prefix: Path) -> dict[str, Path]:
    """Those from the environment, by the names that they are asked for."""
    found = re.findall(r"^\s*(\S+) => (/.*) \(0x", output("ldd", library), re.MULTILINE)
    paths = {name: Path(path).resolve() for name, path in found}
    return {name: path for name, path in paths.items() if path.is_relative_to(prefix)}


@functools.cache
def symbols_of(file: Path, nm: str) -> list[tuple[str, str, str]]:
    """The name, version and kind of each symbol that it defines or needs."""
    symbols = []
    for line in output(nm, "--dynamic", "--portability", "--no-sort", file).splitlines():
        symbol, kind = line.split()[:2]
        name, _, version = symbol.partition("@")
        symbols.append((name, version, kind))
    return symbols


def private_symbols(library: Path, dependencies: Iterable[Path], nm: str) -> set[str]:
    """What the dependencies define, apart from what the system may have too."""
    defined, system = set(), set()
    for file in [library, *dependencies]:
        for name, version, kind in symbols_of(file, nm):
            if version.startswith(("GLIBC_", "GCC_")):
                system.add(name)
            elif kind not in "AUvw" and file != library:
                defined.add(name)
    return defined - system


@dataclass
class Renames:
    files: dict[str, str] = field(default_factory=dict)
    symbols: dict[str, str] = field(default_factory=dict)

    def add(self, library: Path, dependencies: dict[str, Path], tag: str, nm: str) -> None:
        self.files |= {name: name.replace(".so", f"-{tag}.so", 1) for name in dependencies}
        symbols = private_symbols(library, dependencies.values(), nm)
        self.symbols |= {name: f"{tag}_{name}" for name in symbols}


def copy_renamed(source: Path, name: str, renames: Renames, options: argparse.Namespace) -> None:
    copy = options.destination / name
    output(options.strip, "--strip-unneeded", "-o", copy, source)
    used = {symbol for symbol, _, _ in symbols_of(source, options.nm)} & renames.symbols.keys()
    with tempfile.NamedTemporaryFile("w") as pairs:
        pairs.writelines(f"{symbol} {renames.symbols[symbol]}\n" for symbol in sorted(used))
        pairs.flush()
        output("patchelf", "--rename-dynamic-symbols", pairs.name, copy)
    replace = [word for pair in renames.files.items() for word in ("--replace-needed", *pair)]
    output("patchelf", "--set-soname", name, *replace, copy)
    output("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", copy)


def copy_libraries(
    options: argparse.Namespace, dependencies: dict[str, Path], shared: dict[str, Path]
) -> None:
    """`shared` are those that a module shares with the library."""
    # Two releases may share a process, so the names hold the version.
    tag = "fdl" + options.version.replace(".", "_")
    renames = Renames()
    if options.module_of:
        module = options.library.stem.removeprefix("libfeedline_")
        renames.add(options.library, dependencies, f"{tag}_{module}", options.nm)
        # Last, so that a template which both define is the C++ runtime's.
        renames.add(options.module_of, shared, tag, options.nm)
    else:
        renames.add(options.library, dependencies, tag, options.nm)
    for name, path in dependencies.items():
        copy_renamed(path, renames.files[name], renames, options)
    copy_renamed(options.library, options.library.name, renames, options)
    # A process must have only one unwinder, so the system's libgcc_s comes first. Our copy, whose
    # symbols keep their names, serves only for the arithmetic that an old one lacks.
    output("patchelf", "--add-needed", "libgcc_s.so.1", options.destination / options.library.name)


def build_inputs(build: Path, library: Path) -> set[Path]:
    """The headers and static libraries that went into the library, from Ninja's records."""
    names: set[str] = set()
    target = library.name.removeprefix("lib").partition(".")[0]
    for record in output("ninja", "-C", build, "-n", "-t", "deps").split("\n\n"):
        if re.match(rf"(modules/)?CMakeFiles/{target}(_core)?\.dir/|lib/lib{target}\.so", record):
            names.update(line.strip() for line in record.splitlines()[1:])
    return {(build / name).resolve() for name in names if ".so" not in Path(name).suffixes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("library", "build", "destination"):
        parser.add_argument(name, type=Path)
    for name in ("--version", "--nm", "--strip"):
        parser.add_argument(name, required=True)
    parser.add_argument("--module-of", type=Path, help="the library, if `library` is a module")
    options = parser.parse_args()
    if "CONDA_PREFIX" not in os.environ:
        parser.error("the libraries and their notices come from the environment: use ./dev build")
    prefix = Path(os.environ["CONDA_PREFIX"]).resolve()
    shared = loaded_libraries(options.module_of, prefix) if options.module_of else {}
    loaded = loaded_libraries(options.library, prefix)
    dependencies = {name: path for name, path in loaded.items() if name not in shared}
    shutil.rmtree(options.destination, ignore_errors=True)
    options.destination.mkdir(parents=True)
    inputs = build_inputs(options.build, options.library) | set(dependencies.values())
    write_notices(inputs, prefix, options.destination / "licenses")
    copy_libraries(options, dependencies, shared)


if __name__ == "__main__":
    main()
