"""The code blocks of docs/installing.md, so that the tests run what the page says."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TEXT = (ROOT / "docs/installing.md").read_text()
BLOCK = re.compile(r"^```\w*\n(.*?)^```$", re.M | re.S)

# By heading. A test unpacks its section's list, so it fails if a block is added there.
BLOCKS = {
    section.partition("\n")[0]: BLOCK.findall(section)
    for section in re.split(r"^#+ ", TEXT, flags=re.M)
    if BLOCK.search(section)
}
