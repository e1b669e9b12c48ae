"""Takes code from the manual's pages, so that the tests run what a reader sees."""

import contextlib
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def code_blocks(page, language):
    """Those of a page such as "README.md", in order."""
    if not (ROOT / "README.md").exists():
        pytest.skip("a bundle has no manual")
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def run_page(page, folder, replacing=("", "")):
    """Runs a page's Python blocks in that folder, as one program. Returns its globals."""
    # As a file, since conditionals and the DataLoader read the source of functions.
    program = folder / "page.py"
    program.write_text("\n".join(code_blocks(page, "python")).replace(*replacing))
    with contextlib.chdir(folder):
        return runpy.run_path(str(program))
