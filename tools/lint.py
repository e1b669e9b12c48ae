"""Runs the linters, or the formatters, on the project's files."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
C_FAMILY = {".c", ".cc", ".cu", ".cuh", ".h", ".java"}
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


def toolchain() -> list[str]:
    prefix = Path(os.environ["CONDA_PREFIX"])
    sysroot = prefix / "x86_64-conda-linux-gnu/sysroot"
    return [f"--gcc-toolchain={prefix}", "--target=x86_64-conda-linux-gnu", f"--sysroot={sysroot}"]


def precompile(build: Path) -> list[str]:
    """Makes the header that halves clang-tidy's time for a C++ file."""
    cuda = Path(os.environ["CONDA_PREFIX"]) / "targets/x86_64-linux/include"
    flags = ["-std=gnu++20", "-O3", "-fPIC", "-fpch-instantiate-templates", f"-isystem{cuda}"]
    files = [str(ROOT / "tools/precompiled.h"), "-o", str(build / "lint.pch")]
    return ["clang++-22", *toolchain(), *flags, "-xc++-header", *files]


def clang_tidy(path: Path, build: Path) -> list[str]:
    prefix = Path(os.environ["CONDA_PREFIX"])
    command = ["clang-tidy", "--quiet", str(path)]
    if path.suffix != ".cu":
        flags = toolchain()
        if path.suffix == ".cc":
            flags += ["-include-pch", str(build / "lint.pch"), "-Xclang", "-fno-validate-pch"]
        return [*command, "-p", str(build), *(f"--extra-arg={flag}" for flag in flags)]
    # clang does not understand nvcc's command lines.
    cuda = prefix / "targets/x86_64-linux"
    # Its CUDA mode always includes a header of cuRAND, which the project does not use.
    stand_ins = build / "lint"
    stand_ins.mkdir(exist_ok=True)
    (stand_ins / "curand_mtgp32_kernel.h").touch()
    return [
        *command,
        "--",
        *toolchain(),
        *("-xcuda", "-std=c++20", "--cuda-host-only", "-nocudalib", f"--cuda-path={cuda}"),
        *("-Wno-unknown-cuda-version", f"-I{ROOT}/core", f"-I{ROOT}/capi/include"),
        *(f"-isystem{d}" for d in (cuda / "include", cuda / "include/cccl", prefix / "include")),
        f"-isystem{stand_ins}",
    ]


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
    tools += [
        ([sys.executable], [str(ROOT / "tools" / name)]) for name in ("layers.py", "links.py")
    ]
    units = [f for f in files if f.suffix in {".c", ".cc", ".cu"}]
    return [tool + names for tool, names in tools if names] + [clang_tidy(f, build) for f in units]


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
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
    todo = commands(files, options.build)
    if options.build and any(f.suffix == ".cc" for f in files):
        subprocess.run(precompile(options.build), check=True)
    print(f"lint: {len(todo)} runs over {len(files)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, todo)).count(False)
    print(f"lint: {failures} of them failed" if failures else "lint: clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
