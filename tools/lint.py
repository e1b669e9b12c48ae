"""Runs the linters, or the formatters, on the project's files."""

import argparse
import operator
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import tidy

ROOT = Path(__file__).resolve().parent.parent
C_FAMILY = {".c", ".cc", ".cu", ".cuh", ".h", ".hpp", ".java"}
LINT_TARGETS = {".cs": "lint_csharp", ".java": "lint_java"}


def project_files() -> list[Path]:
    listing = subprocess.check_output(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
    )
    return [ROOT / name for name in listing.splitlines() if (ROOT / name).is_file()]


def is_shell(path: Path) -> bool:
    return path.read_bytes().startswith(b"#!/usr/bin/env bash")


def is_source(path: Path) -> bool:
    return not any(path.is_relative_to(ROOT / folder) for folder in ("tests", "bench"))


def commands(files: list[Path], build: Path | None) -> list[list[str]]:
    """The checks to run, or without a build folder the formatters."""
    c_family = [str(f) for f in files if f.suffix in C_FAMILY]
    python = [str(f) for f in files if f.suffix == ".py"]
    csharp = [str(f.relative_to(ROOT)) for f in files if f.suffix == ".cs"]
    dotnet_format = ["dotnet", "format", "whitespace", "--folder"]
    if build is None:
        tools = [(["clang-format", "-i"], c_family), (["ruff", "format"], python)]
        tools.append(([*dotnet_format, "--include"], csharp))
        return [tool + names for tool, names in tools if names]
    tools = [
        (["clang-format", "--dry-run", "--Werror"], c_family),
        (["ruff", "format", "--check"], python),
        (["ruff", "check"], python),
        (["mypy"], [name for name in python if is_source(Path(name))]),
        ([*dotnet_format, "--verify-no-changes", "--include"], csharp),
        (["shellcheck"], [str(f) for f in files if is_shell(f)]),
    ]
    compiled = sorted({LINT_TARGETS[f.suffix] for f in files if f.suffix in LINT_TARGETS})
    tools.append((["cmake", "--build", str(build), "--target"], compiled))
    checks = ("layers.py", "python_layers.py", "type_names.py", "links.py", "from_dali.py")
    tools += [([sys.executable], [str(ROOT / "tools" / name)]) for name in checks]
    return [tool + names for tool, names in tools if names]


def passes(command: list[str], on_success: Callable[[], None] = lambda: None) -> bool:
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        on_success()
    else:
        print(f"{command[0]} failed:\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--build", type=Path, help="the folder with compile_commands.json")
    mode.add_argument("--format", action="store_true", help="rewrite the files instead")
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    files = [f.resolve() for f in options.files] or project_files()
    todo = [partial(passes, command) for command in commands(files, options.build)]
    if options.build:
        units = [tidy.Unit(f, options.build) for f in files if f.suffix in {".c", ".cc", ".cu"}]
        changed = [unit for unit in units if not unit.has_passed()]
        if any(unit.path.suffix == ".cc" for unit in changed):
            subprocess.run(tidy.precompile(options.build), check=True)
        todo += [partial(passes, unit.command, unit.note_passed) for unit in changed]
        print(f"lint: clang-tidy has passed {len(units) - len(changed)} unchanged files before")
    print(f"lint: {len(todo)} runs over {len(files)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(operator.call, todo)).count(False)
    print(f"lint: {failures} of them failed" if failures else "lint: clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
