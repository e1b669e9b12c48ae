"""What differences.toml says the tests will find."""

import tomllib
from collections import defaultdict
from pathlib import Path

_content = tomllib.loads(Path(__file__).with_name("differences.toml").read_text())
_rows = [row for table in _content["tables"].values() for row in table]

HINTS = set(_content["hints"])
FINDINGS = {finding for row in _rows for finding in row.get("walk", [])}
TOLERANCES = {key: error for row in _rows for key, error in row.get("programs", {}).items()}

# For each case, its differences as `comparing.differences` gives them, with the greatest distance.
DIFFERENCES = defaultdict(dict)
for _row in _rows:
    for _name, _how in _row.get("cases", {}).items():
        if isinstance(_how, int | float):
            DIFFERENCES[_name]["values"] = _how
        else:
            DIFFERENCES[_name] |= dict.fromkeys([_how] if isinstance(_how, str) else _how, True)
