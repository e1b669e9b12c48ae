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


def lines_of(path):
    return set(path.read_text().splitlines())


def declarations(header):
    """Functions, constants and macros, and each struct member with those before it."""
    code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
    found = re.findall(
        r"FDL_API [^;#]*;|FDL_\w+ = -?\d+|#define FDL_(?!ABI).*|typedef [^{;]*;", code
    )
    for body, name in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+);", code, re.S):
        members = body.split(";")
        found += [f"{name}: {';'.join(members[:n])}" for n in range(1, len(members))]
    return {" ".join(text.split()) for text in found}


@each_release
def test_its_functions_are_exported(release):
    assert lines_of(release / "symbols.txt") <= set(promises.symbols(LIBRARY))


def test_only_the_headers_functions_are_exported_and_no_more_than_sixty_four():
    declared = re.findall(r"FDL_API [^(#]*?(fdl_\w+)\(", promises.HEADER.read_text())
    assert promises.symbols(LIBRARY) == sorted(declared)
    assert len(declared) <= 64


@each_release
def test_its_declarations_stand(release):
    promised = declarations(release / "feedline.h")
    assert len(promised) > 150
    assert promised - declarations(promises.HEADER) == set()


@each_release
def test_its_operators_keep_their_arguments_and_defaults(release):
    assert lines_of(release / "operators.txt") - set(promises.operator_lines(LIBRARY)) == set()


def with_parameters(lines):
    """Each name, and each of its parameters, so that more may be added."""
    parts = (line.split("; ") for line in lines)
    return {(name, parameter) for name, *parameters in parts for parameter in ["", *parameters]}


@each_release
@pytest.mark.parametrize("language", names.LANGUAGES)
def test_its_public_names_stand(release, language):
    current = promises.name_lines(LIBRARY, language)
    if current is None:
        pytest.skip(f"the build leaves out {language}")
    promised = with_parameters(lines_of(release / f"{language}.txt"))
    assert len(promised) > 150
    assert promised - with_parameters(current) == set()
