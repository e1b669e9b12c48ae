"""Gathers the notices of the environment's packages that a library holds or loads."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

Package = dict[str, Any]  # A record of conda-meta.

# Headers of the system, and what the notices of libgcc and libstdcxx cover.
UNLISTED_PACKAGES = ("sysroot_", "kernel-headers_", "gcc_impl_", "libgcc-devel", "libstdcxx-devel")

# A package that has no notices, and the one of the same recipe that has them.
NOTICES_ELSEWHERE = {"libfreetype6": "freetype"}

# What a licence requires the documentation to say.
STATEMENTS = {
    "libjpeg-turbo": "This software is based in part on the work of the Independent JPEG Group.",
    "libfreetype6": "It is used under the FTL.\n"
    "  This software is based in part on the work of the FreeType Team.",
}

INTRODUCTION = """\
Feedline includes the software below, as built by conda-forge. Each folder here holds the notices of
one package. The C++ runtime's exception and version 3 of the LGPL refer to GPL-3.0.txt.

Where a licence entitles you to the source, its address is given, and the folder's recipe/ has the
patches and scripts that it was built with. You may replace those shared libraries. They differ from
conda-forge's only in the names of their files and symbols; packaging/portable.py in Feedline's
sources does the same to any other build of them.
"""


def installed_packages(prefix: Path) -> dict[str, Package]:
    records = (json.loads(path.read_bytes()) for path in sorted(prefix.glob("conda-meta/*.json")))
    return {record["name"]: record for record in records}


def info_folder(package: Package) -> Path:
    """Conda installs no notices and no recipe, but keeps them in its cache."""
    folder = Path(package["extracted_package_dir"]) / "info"
    if not folder.is_dir():
        raise SystemExit(f"conda's cache has lost {package['name']}: delete .env and try again")
    return folder


def copy_licences(package: Package, prefix: Path, folder: Path) -> None:
    folder.mkdir()
    if (cached := info_folder(package) / "licenses").is_dir():
        shutil.copytree(cached, folder, dirs_exist_ok=True)
    for name in package["files"]:
        if name.startswith("share/licenses/") or name.endswith("/README.ijg"):
            shutil.copy(prefix / name, folder)


def copy_recipe(package: Package, folder: Path) -> str:
    """Returns the address of the source that the recipe starts from."""
    recipe = info_folder(package) / "recipe"
    for file in [*recipe.rglob("*.patch"), *recipe.rglob("*.sh")]:
        copy = folder / file.relative_to(recipe)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    # Conda has two tools that build packages, and each names this file in its own way.
    (rendered,) = [*recipe.glob("meta.yaml"), *recipe.glob("rendered_recipe.yaml")]
    found = re.search(r"^ *source:.*?url:[\s-]*(\S+)", rendered.read_text(), re.M | re.S)
    if found is None:
        raise SystemExit(f"{rendered} does not say where its source is")
    return found[1]


def write_notices(files: set[Path], prefix: Path, destination: Path) -> None:
    """Those of the packages that any of `files` belong to."""
    installed = installed_packages(prefix)
    wanted = {str(file.relative_to(prefix)) for file in files if file.is_relative_to(prefix)}
    destination.mkdir()
    lines = [INTRODUCTION]
    for name, package in installed.items():
        if wanted.isdisjoint(package["files"]) or name.startswith(UNLISTED_PACKAGES):
            continue
        lines.append(f"{name} {package['version']}: {package['license']}")
        package = installed[NOTICES_ELSEWHERE.get(name, name)]
        copy_licences(package, prefix, destination / name)
        if name in STATEMENTS:
            lines.append(f"  {STATEMENTS[name]}")
        if re.search("GPL|MPL", package["license"]):
            lines.append(f"  Source: {copy_recipe(package, destination / name / 'recipe')}")
    (destination / "README.txt").write_text("\n".join(lines) + "\n")
    # GCC's packages have only their exception. Those of its linker have the licence itself.
    gpl = info_folder(installed["ld_impl_linux-64"]) / "licenses/COPYING3"
    shutil.copy(gpl, destination / "GPL-3.0.txt")
