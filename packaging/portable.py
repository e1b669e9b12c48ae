"""Makes a copy of the library that loads in any process on glibc 2.28, with no environment.

The environment's libraries that it loads go beside it. Both their files and their symbols get
names of their own: a host may have loaded another libjpeg or an older libstdc++ into the global
scope, whose symbols the loader would prefer even to those of a renamed file.

A module is copied likewise, without the libraries that the library itself brings.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

# Headers of the system, and what the notices of libgcc and libstdcxx cover.
UNLISTED_PACKAGES = ("sysroot_", "kernel-headers_", "gcc_impl_", "libgcc-devel", "libstdcxx-devel")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def loaded_libraries(library: Path, prefix: Path) -> dict[str, Path]:
    """Those from the environment, by the names that they are asked for."""
    found = re.findall(r"^\s*(\S+) => (/.*) \(0x", output("ldd", library), re.MULTILINE)
    paths = {name: Path(path).resolve() for name, path in found}
    return {name: path for name, path in paths.items() if path.is_relative_to(prefix)}


def private_symbols(library: Path, dependencies: list[Path], nm: str) -> set[str]:
    """What the dependencies define, apart from what the system may have too."""
    defined, system = set(), set()
    for file in [library, *dependencies]:
        for line in output(nm, "--dynamic", "--portability", file).splitlines():
            symbol, kind = line.split()[:2]
            name, _, version = symbol.partition("@")
            if version.startswith(("GLIBC_", "GCC_")):
                system.add(name)
            elif kind not in "AUvw" and file != library:
                defined.add(name)
    return defined - system


def copy_libraries(
    options: argparse.Namespace, dependencies: dict[str, Path], shared: dict[str, Path]
) -> None:
    """`shared` are those that a module shares with the library."""
    # Two releases may share a process, so the names hold the version.
    tag = "fdl" + options.version.replace(".", "_")
    names = {name: name.replace(".so", f"-{tag}.so", 1) for name in dependencies | shared}
    replace = [word for pair in names.items() for word in ("--replace-needed", *pair)]
    files = {names[name]: path for name, path in dependencies.items()}
    files[options.library.name] = options.library
    symbols = private_symbols(options.library, list(dependencies.values()), options.nm)
    if options.module_of:
        symbols |= private_symbols(options.module_of, list(shared.values()), options.nm)
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} {tag}_{name}\n" for name in sorted(symbols))
        renames.flush()
        for name, source in files.items():
            copy = options.destination / name
            output(options.strip, "--strip-unneeded", "-o", copy, source)
            output("patchelf", "--rename-dynamic-symbols", renames.name, copy)
            output("patchelf", "--set-soname", name, *replace, copy)
            output("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", copy)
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


def owners(files: set[Path], prefix: Path) -> list[dict[str, Any]]:
    wanted = {str(file.relative_to(prefix)) for file in files if file.is_relative_to(prefix)}
    packages = (json.loads(path.read_bytes()) for path in sorted(prefix.glob("conda-meta/*.json")))
    return [
        package
        for package in packages
        if not wanted.isdisjoint(package["files"])
        and not package["name"].startswith(UNLISTED_PACKAGES)
    ]


def copy_notices(packages: list[dict[str, Any]], prefix: Path, destination: Path) -> None:
    lines = [
        "Feedline includes the software below, as built by conda-forge, whose recipes name its",
        "sources. Each folder here holds the notices of one package. The shared libraries differ",
        "from conda-forge's only in the names of their files and symbols; packaging/portable.py in",
        "Feedline's sources does the same to any other build of them.",
        "",
    ]
    destination.mkdir()
    for package in packages:
        lines.append(f"{package['name']} {package['version']}: {package['license']}")
        folder = destination / package["name"]
        cached = Path(package["extracted_package_dir"]) / "info/licenses"
        if cached.is_dir():
            shutil.copytree(cached, folder)
        for name in package["files"]:
            if name.startswith("share/licenses/"):
                folder.mkdir(exist_ok=True)
                shutil.copy(prefix / name, folder)
    (destination / "README.txt").write_text("\n".join(lines) + "\n")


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
    packages = owners(
        build_inputs(options.build, options.library) | set(dependencies.values()), prefix
    )
    copy_notices(packages, prefix, options.destination / "licenses")
    copy_libraries(options, dependencies, shared)


if __name__ == "__main__":
    main()
