"""Checks that the links between the manual's pages lead somewhere."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def anchors_of(page: Path) -> list[str]:
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def faults(page: Path) -> list[str]:
    found = []
    prose = re.sub(r"```.*?```|`[^`]*`", "code", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose):
        target = page.parent / name if name else page
        if not target.exists():
            found.append(f"{page}: there is no file {name}")
        elif anchor and anchor not in anchors_of(target):
            found.append(f"{page}: {target.name} has no heading #{anchor}")
        elif anchor and anchors_of(target).count(anchor) > 1:  # Such as "C" and "C#".
            found.append(f"{page}: {target.name} has several headings for #{anchor}")
    return found


def main() -> int:
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    found = [fault for page in pages for fault in faults(page)]
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
