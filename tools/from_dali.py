"""Checks that docs/from-dali.md shows the tested list of differences, or with --write makes it so.

It owns what stands between each `<!-- NAME -->` and the next `<!-- end -->` of the page.
"""

import argparse
import re
import sys
import textwrap
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LIST = ROOT / "tests/frameworks/dali/differences.toml"
PAGE = ROOT / "docs/from-dali.md"


def tolerance_of(row: dict[str, Any]) -> str:
    limits = row.get("cases", {}).values()
    parts = []
    if levels := max((limit for limit in limits if isinstance(limit, int)), default=0):
        parts.append(f"{levels} level{'s' * (levels > 1)}")
    if share := max((limit for limit in limits if isinstance(limit, float)), default=0):
        parts.append(f"{share * 100:g}%")
    return ", ".join(parts)


def table_of(rows: list[dict[str, Any]]) -> str:
    cells = [[row["about"], " ".join(row["text"].split()), tolerance_of(row)] for row in rows]
    width = 3 if any(line[2] for line in cells) else 2
    titles = ["Topic", "In Feedline", "Within"]
    lines = [f"| {' | '.join(line[:width])} |" for line in [titles, *cells]]
    return "\n".join([lines[0], "|---" * width + "|", *lines[1:]])


def updated(page: str) -> str:
    content = tomllib.loads(LIST.read_text())
    parts = {name: table_of(rows) for name, rows in content["tables"].items()}
    parts["hints"] = textwrap.fill(", ".join(f"`{name}`" for name in content["hints"]) + ".", 105)
    for name, text in parts.items():
        start, end = f"<!-- {name} -->\n", "<!-- end -->"
        place = re.search(f"{start}(.*?){end}", page, re.DOTALL)
        if place is None:
            sys.exit(f"{PAGE} lacks the lines {start.strip()} and {end}")
        page = f"{page[: place.start(1)]}\n{text}\n\n{page[place.end(1) :]}"
    return page


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="rewrite the page's tables")
    page = PAGE.read_text()
    if parser.parse_args().write:
        PAGE.write_text(updated(page))
    elif page != updated(page):
        print(f"{PAGE} does not show {LIST}; edit that, and run tools/from_dali.py --write")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
