"""pip builds the last commit from a git URL. That is a whole build, so it is run apart."""

import os
import shutil
import subprocess
from pathlib import Path

from page import BLOCKS, ROOT
from user import User

USES_A_MODULE = """
from feedline import fn
print(fn.readers.table(paths="table.csv", columns="n", batch_size=2).as_array().sum())
"""


def test_pip_builds_from_a_git_url(tmp_path):
    (commands,) = BLOCKS["With pip, from source"]
    user = User(tmp_path)
    user.folder /= "clone"
    subprocess.run(["git", "clone", "--quiet", ROOT, user.folder], check=True)
    user.variables |= {
        "PATH": f"{Path(shutil.which('micromamba')).parent}:/usr/bin:/bin",
        "CONDA_ENVS_DIRS": str(tmp_path / "environments"),
        **{
            k: v for k, v in os.environ.items() if k.startswith(("CUDAARCHS", "CMAKE_", "SKBUILD_"))
        },
    }
    (tmp_path / "environments").mkdir()
    user.run(commands)
    user.folder = tmp_path
    (tmp_path / "table.csv").write_text("n\n3\n4\n")
    assert user.run('environments/feedline/bin/python -c "$1"', USES_A_MODULE) == ["7"]
