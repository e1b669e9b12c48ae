"""How to run clang-tidy on a file, and whether it has passed the same content before."""

import hashlib
import json
import os
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "feedline/clang-tidy"
INCLUDE_FOLDERS = ["core", "modules", "capi/include", "tests/c", "samples/c"]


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


@cache
def included_by(path: Path) -> list[Path]:
    """Every file of the project that an #include of this one may mean, under any condition."""
    folders = [path.parent, *(ROOT / name for name in INCLUDE_FOLDERS)]
    names = re.findall(r'^\s*#\s*include\s*["<]([^">]+)', path.read_text(), re.MULTILINE)
    places = (folder / name for name in names for folder in folders)
    return [place.resolve() for place in places if place.is_file()]


def with_includes(path: Path) -> list[Path]:
    found = [path]
    for file in found:
        found += [other for other in dict.fromkeys(included_by(file)) if other not in found]
    return found


@cache
def compile_commands(build: Path) -> dict[str, str]:
    entries = json.loads((build / "compile_commands.json").read_text())
    return {entry["file"]: entry["command"] for entry in entries}


@cache
def settings() -> str:
    """The exact packages stand for the tool itself and for every header outside the project."""
    packages = sorted(os.listdir(Path(os.environ["CONDA_PREFIX"]) / "conda-meta"))
    files = [ROOT / ".clang-tidy", ROOT / "tools/precompiled.h"]
    return repr([packages, precompile(ROOT), *(file.read_text() for file in files)])


class Unit:
    """A source file. Its key holds all that the result depends on, wherever the checkout is."""

    def __init__(self, path: Path, build: Path) -> None:
        self.path = path
        self.command = clang_tidy(path, build)
        how = repr([settings(), self.command, compile_commands(build).get(str(path))])
        what = repr([file.read_text() for file in with_includes(path)])
        key = hashlib.sha256((how.replace(str(ROOT), "") + what).encode())
        self._mark = PASSED / key.hexdigest()

    def has_passed(self) -> bool:
        return self._mark.exists()

    def note_passed(self) -> None:
        PASSED.mkdir(parents=True, exist_ok=True)
        self._mark.touch()
