"""Each case gives DALI's results, or differs from them just as differences.toml says."""

import pytest

pytest.importorskip("nvidia.dali")

import walk
from cases import Later, all_cases
from comparing import differences, run
from listed import DIFFERENCES, FINDINGS

import feedline as fl

CASES = all_cases()


@pytest.fixture(autouse=True)
def with_data_in_an_empty_folder(data_folder, tmp_path, monkeypatch):
    """`dump_image` writes into the working directory."""
    monkeypatch.chdir(tmp_path)


def differences_in(case):
    theirs = run("nvidia.dali", case)
    try:
        ours = run("feedline", case)
    except fl.Error:
        if "refused" not in DIFFERENCES[case.name]:
            raise
        return {"refused": True}
    return differences(ours, theirs, case.is_random, case.factor)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_it_is_dalis_or_differs_as_listed(case):
    found, listed = differences_in(case), DIFFERENCES[case.name]
    assert found.keys() == listed.keys(), found
    if listed.get("values", True) is not True:
        # A tolerance far above the error would be a listed difference that is no longer true.
        assert listed["values"] / 4 <= found["values"] <= listed["values"]


def test_each_listed_case_exists():
    assert {name for name, listed in DIFFERENCES.items() if listed} <= CASES.keys()


def unset_defaults():
    """Pairs of an operator's first case and an argument that has a default only in DALI."""
    for finding in sorted(walk.findings()):
        if finding.endswith("): unset"):
            op, name = finding.removesuffix("): unset").split("(")
            case = next((case for case in CASES.values() if case.op == op), None)
            if case and not case.function and name not in case.args:
                yield pytest.param(case, name, id=f"{op}({name})")


@pytest.mark.parametrize(("case", "name"), list(unset_defaults()))
def test_spelling_out_a_default_of_dalis_changes_nothing(case, name):
    """Wherever it changes nothing in DALI, which refuses some of its own defaults."""
    default = walk.default_of(walk.backend.GetSchema(walk.public_operators()[case.op]), name)
    spelled = {name: Later(lambda library: walk.as_ours(default) if library is fl else default)}

    def changes_nothing(library):
        try:
            return not differences(
                run(library, case, **spelled), run(library, case), case.is_random
            )
        except (fl.Error, RuntimeError, TypeError, ValueError):
            return False

    is_kept = changes_nothing("feedline") or not changes_nothing("nvidia.dali")
    assert is_kept != (f"{case.op}({name}): spelled" in FINDINGS)
