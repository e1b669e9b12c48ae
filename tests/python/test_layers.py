"""The lint of the package's imports finds each way of pointing the wrong way."""

import runpy
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[2] / "tools/python_layers.py"
pytestmark = pytest.mark.skipif(not TOOL.exists(), reason="a bundle has no tools")


@pytest.mark.parametrize(
    ("file", "code", "fault"),
    [
        ("_run/c.py", "from feedline._abi.a import x\nfrom feedline import _native", None),
        ("_abi/c.py", "def f():\n  from feedline._run import b", "import feedline._run.b"),
        ("_abi/c.py", "if TYPE_CHECKING:\n  from .._run.b import x", "import feedline._run.b"),
        ("_run/c.py", "import feedline.public", "import feedline.public"),
        ("_run/c.py", "from feedline import Batch", "must not import feedline"),
        ("_abi/c.py", "importlib.import_module('feedline.fn')", "import feedline.fn"),
        ("_run/c.py", "from . import b", None),
        ("_run/late.py", "from . import b", "in a circle"),
        ("_loose.py", "", "no place"),
    ],
)
def test_faults(tmp_path, file, code, fault):
    files = {"_abi/a.py": "", "_run/late.py": "", "public.py": "from feedline._run.b import x"}
    files |= {"_run/b.py": "def f():\n  import feedline._run.late", file: code}
    for name, text in files.items():
        (tmp_path / "feedline" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "feedline" / name).write_text(text)
    found = list(runpy.run_path(str(TOOL))["faults"](tmp_path / "feedline"))
    assert [fault in line for line in found] == ([True] if fault else [])
