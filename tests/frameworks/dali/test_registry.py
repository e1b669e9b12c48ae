"""All that DALI's registry offers is the same here, or in differences.toml."""

import re

import pytest

pytest.importorskip("nvidia.dali")

import walk
from cases import all_cases
from listed import FINDINGS, HINTS

COMPARED = {case.op for case in all_cases().values()}


def parts_of(finding):
    return re.fullmatch(r"([\w.]+)(?:\((\w+)\))?: (\w+)", finding).groups()


def needs_listing(finding):
    op, name, kind = parts_of(finding)
    # test_values.py shows that leaving such an argument out means what DALI's default does.
    return not (kind == "unset" and op in COMPARED) and not (kind == "unlisted" and name in HINTS)


def test_it_is_the_release_that_the_list_is_about():
    assert pytest.importorskip("nvidia.dali").__version__ == "2.4.0"


def test_each_difference_is_listed():
    assert sorted(filter(needs_listing, walk.findings() - FINDINGS)) == []


def test_each_listed_difference_is_still_true():
    # Whether an unset default may be spelled out is for test_values.py to say.
    unset = {
        finding.replace(": unset", ": spelled") for finding in walk.findings()
    } - walk.findings()
    assert sorted(FINDINGS - unset - set(filter(needs_listing, walk.findings()))) == []


def test_each_hint_is_an_argument_that_is_passed_over():
    passed_over = {name for _, name, kind in map(parts_of, walk.findings()) if kind == "unlisted"}
    assert sorted(HINTS - passed_over) == []


def test_each_operator_that_dali_runs_on_the_cpu_is_compared():
    expected = set()
    for op, key in walk.public_operators().items():
        schema = walk.backend.GetSchema(key)
        is_old_name = schema.IsDeprecated() and schema.DeprecatedInFavorOf()
        if "cpu" in schema.GetSupportedBackends() and not is_old_name:
            expected.add(op)
    left_out = {
        op for op, name, kind in map(parts_of, FINDINGS) if (name, kind) == (None, "missing")
    }
    assert sorted(expected - left_out - COMPARED) == []
