"""No command of docs/installing.md escapes these tests."""

import re

from page import BLOCK, BLOCKS, TEXT


def test_each_section_with_commands_has_its_test():
    languages = ["Python", "Java", "C#", "C and C++"]
    assert list(BLOCKS) == ["Installing", *languages, "With pip, from source"]
    assert BLOCKS["Installing"] == ["./dev package\n"]  # It has started these tests.


def test_no_command_is_given_outside_a_block():
    assert re.findall(r"`(?:pip|mvn|dotnet|tar|micromamba) [^`]*`", BLOCK.sub("", TEXT)) == []
