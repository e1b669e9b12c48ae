"""What the packages hold: their size, what their libraries load, and under which licences."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from feedline import __version__ as version
from jobs import PARTS
from user import DIST

PREFIX = Path(os.environ["CONDA_PREFIX"])
GLIBC = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|util|gcc_s))\.so\.\d")
OURS = re.compile(r"libfeedline(_\w+)?\.so(\.1)?|_native\.abi3\.so")
RUNTIME_LICENCE = "GPL-3.0-only WITH GCC-exception-3.1"


def package_file(language, part):
    name = ["feedline"] if part == "base" else ["feedline", part]
    pattern = {
        "python": f"{'_'.join(name)}-{version}-*.whl",
        "java": f"{'-'.join(name)}-{version}.jar",
        "csharp": f"{'.'.join(name).title()}.{version}.nupkg",
        "c": f"{'-'.join(name)}-{version}-*.tar.gz",
    }
    (file,) = DIST.glob(pattern[language])
    return file


@pytest.fixture(scope="module", params=["python", "java", "csharp", "c"])
def language(request):
    return request.param


@pytest.fixture(scope="module")
def unpacked(language, tmp_path_factory):
    folder = tmp_path_factory.mktemp(language)
    for part in PARTS:
        kind = {"format": "gztar", "filter": "data"} if language == "c" else {"format": "zip"}
        shutil.unpack_archive(package_file(language, part), folder / part, **kind)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def environment():
    """The records of conda's packages, by name."""
    records = [json.loads(path.read_bytes()) for path in PREFIX.glob("conda-meta/*.json")]
    return {record["name"]: record for record in records}


def libraries_in(folder):
    return {path.name: path for path in folder.rglob("*.so*") if ".so" in path.suffixes}


def notices_in(folder):
    """The folder of the notices, and what their list says of each package."""
    (readme,) = folder.rglob("licenses*/README.txt")
    return readme.parent, dict(re.findall(r"^(\S+) \S+: (.*(?:\n  .*)*)", readme.read_text(), re.M))


def forces_the_gpl(expression):
    """Of an SPDX expression. One with parentheses is not taken apart, to be safe."""
    choices = [expression] if "(" in expression else re.split(" or ", expression, flags=re.I)
    return all(re.search(r"(?<!L)GPL", choice) for choice in choices)


def test_the_reading_of_licences():
    assert all(map(forces_the_gpl, ["GPL-2.0-or-later", "MIT AND AGPL-3.0", "(A OR B) AND GPL-3"]))
    assert not any(map(forces_the_gpl, ["LGPL-2.1-or-later", "GPL-2.0-only OR FTL", "MIT"]))


def test_the_base_package_is_under_40_mb(language):
    assert package_file(language, "base").stat().st_size < 40_000_000


def test_no_two_packages_have_a_library_in_common(unpacked):
    names = [name for part in PARTS for name in libraries_in(unpacked / part)]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("part", PARTS)
def test_the_libraries_load_only_each_other_and_glibc_2_28(unpacked, part):
    own = libraries_in(unpacked / part)
    present = own | libraries_in(unpacked / "base")
    assert len(own) > 20
    for name, path in own.items():
        text = subprocess.check_output([os.environ["READELF"], "-dVW", path], text=True)
        assert re.findall(r"Library r(?:un)?path: \[(.*)\]", text) == ["$ORIGIN"], name
        for needed in re.findall(r"Shared library: \[(.*)\]", text):
            assert needed in present or GLIBC.fullmatch(needed), name
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", text)), default=0) <= 28, name


@pytest.mark.parametrize("part", PARTS)
def test_only_the_cpp_runtime_is_under_the_gpl(unpacked, part, environment):
    """The notices also list the packages whose headers and static libraries were built in."""
    _, listed = notices_in(unpacked / part)
    owners = {file: name for name, record in environment.items() for file in record["files"]}
    for name in libraries_in(unpacked / part):
        if not OURS.fullmatch(name):
            original = (PREFIX / "lib" / re.sub(r"-fdl\w+", "", name)).resolve()
            assert owners[str(original.relative_to(PREFIX.resolve()))] in listed, name
    licences = {name: environment[name]["license"] for name in listed}
    under_gpl = {name: licence for name, licence in licences.items() if forces_the_gpl(licence)}
    runtime = dict.fromkeys(["libgcc", "libstdcxx"], RUNTIME_LICENCE)
    assert under_gpl == (runtime if part == "base" else {})


@pytest.mark.parametrize("part", PARTS)
def test_the_notices_are_complete(unpacked, part, environment):
    folder, listed = notices_in(unpacked / part)
    assert re.match(
        r"\s*GNU GENERAL PUBLIC LICENSE\s*Version 3", (folder / "GPL-3.0.txt").read_text()
    )
    for name, entry in listed.items():
        texts = [path for path in (folder / name).rglob("*") if path.is_file()]
        assert any(not path.is_relative_to(folder / name / "recipe") for path in texts), name
        if "GPL" in environment[name]["license"]:
            assert re.search(r"Source: (https?|ftp)://[^\s{]+$", entry), name
    if part == "base":
        assert "based in part on the work of the Independent JPEG Group" in listed["libjpeg-turbo"]
        assert (folder / "libjpeg-turbo/README.ijg").is_file()
        assert {"libarchive", "nlohmann_json"} <= listed.keys()
