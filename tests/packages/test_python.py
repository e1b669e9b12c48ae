"""The wheels, alone and beside libraries that bring their own Arrow, FFmpeg and C++ runtime."""

import sys

import pytest

from jobs import EXCHANGE, PARTS
from page import BLOCKS, ROOT

BASE, MODULES = BLOCKS["Python"]


def test_from_an_empty_folder(user, jobs):
    user.copy("samples/python/evaluate.py", EXCHANGE / "exchange.py")
    user.enter_venv()
    user.run(BASE)
    jobs.check_evaluate(user, "python evaluate.py")
    jobs.check(user, "python exchange.py", ["base"])
    user.run(MODULES)
    jobs.check(user, "python exchange.py", PARTS)
    user.run("pip uninstall --yes feedline-arrow")
    jobs.check(user, "python exchange.py", ["base", "media"])


# The environment's pyarrow and PyAV load the very libraries that the modules were made from. Those
# beside PyTorch are wheels, with builds of their own.
@pytest.mark.parametrize(
    ("python", "names"),
    [(sys.executable, "pyarrow,av"), (ROOT / "build/frameworks/bin/python", "torch,pyarrow,av")],
    ids=["conda", "frameworks"],
)
def test_beside_other_libraries(user, jobs, python, names):
    if not (ROOT / python).exists():
        pytest.skip("`./dev test --all packages` makes the environment with PyTorch")
    user.copy("tests/packages/neighbours.py", EXCHANGE / "exchange.py")
    user.enter_venv(python, "--system-site-packages")
    user.run(BASE + MODULES)
    for order in "before", "after":
        jobs.check(user, f"python neighbours.py {order} {names} {jobs.table} {jobs.video}", PARTS)
