"""This build keeps all that each release promised."""

import os
import re
from pathlib import Path

import pytest

import names
import promises

LIBRARY = os.environ["FEEDLINE_LIBRARY"]
RELEASES = sorted(Path(__file__).parent.glob("v[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def each_recorded(*files):
    """Runs a test for those of the files that each release has."""
    paths = [release / file for release in RELEASES for file in files if (release / file).exists()]
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.name}")


def lines_of(path):
    return set(path.read_text().splitlines())


def declarations(header):
    """Functions, constants and macros, and each struct member with those before it."""
    code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
    found = re.findall(
        r"FDL_API [^;#]*;|static inline [^{]*|FDL_\w+ = -?\d+|#define FDL_(?!\w*ABI).*"
        r"|typedef [^{;]*;",
        code,
    )
    for name, body in re.findall(r"struct (fdl_\w+) \{([^{}]*)\}", code):
        members = body.split(";")
        found += [f"{name}: {';'.join(members[:n])}" for n in range(1, len(members))]
    return {" ".join(text.split()) for text in found}


@each_release
def test_its_functions_are_exported(release):
    assert lines_of(release / "symbols.txt") <= set(promises.symbols(LIBRARY))


def test_only_the_headers_functions_are_exported_and_no_more_than_sixty_four():
    header = (promises.INCLUDE / "feedline.h").read_text()
    declared = re.findall(r"FDL_API [^(#]*?(fdl_\w+)\(", header)
    assert promises.symbols(LIBRARY) == sorted(declared)
    assert len(declared) <= 64


@each_recorded(*promises.HEADERS)
def test_its_declarations_stand(path):
    promised = declarations(path)
    assert len(promised) > 100
    assert promised - declarations(promises.INCLUDE / path.name) == set()


@each_release
def test_its_operators_keep_their_arguments_and_defaults(release):
    assert lines_of(release / "operators.txt") - set(promises.operator_lines(LIBRARY)) == set()


def with_parameters(lines):
    """Each name, and each of its parameters, so that more may be added."""
    parts = (line.split("; ") for line in lines)
    return {(name, parameter) for name, *parameters in parts for parameter in ["", *parameters]}


@each_recorded(*(f"{language}.txt" for language in names.LANGUAGES))
def test_its_public_names_stand(path):
    current = promises.name_lines(LIBRARY, path.stem)
    if current is None:
        pytest.skip(f"the build leaves out {path.stem}")
    promised = with_parameters(lines_of(path))
    assert len(promised) > (2 if path.stem == "djl" else 150)
    assert promised - with_parameters(current) == set()
