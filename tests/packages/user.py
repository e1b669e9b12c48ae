"""A user's shell: an empty folder, each language's own tools, and no more of the environment."""

import os
import re
import shlex
import shutil
import subprocess

from page import ROOT

DIST = ROOT / "dist"
TOOLS = "cmake dotnet java mvn ninja pkg-config python"

# How this machine reaches the registries of pip, Maven and conda.
KEPT_VARIABLES = re.compile(r"HOME|(PIP|SSL_CERT|MAMBA)_.*|.*_(proxy|CA_BUNDLE)", re.I)


class User:
    def __init__(self, scratch):
        self.folder, tools = scratch / "work", scratch / "tools"
        self.folder.mkdir()
        tools.mkdir()
        (self.folder / "dist").symlink_to(DIST)
        programs = {name: name for name in TOOLS.split()}
        for name, program in (
            programs | {"cc": os.environ["CC"], "c++": os.environ["CXX"]}
        ).items():
            path = shutil.which(program)
            (tools / name).write_text(f'#!/bin/sh\nexec {shlex.quote(path)} "$@"\n')
            (tools / name).chmod(0o755)
        self.variables = {k: v for k, v in os.environ.items() if KEPT_VARIABLES.fullmatch(k)}
        self.variables |= {"PATH": f"{tools}:/usr/bin:/bin", "LANG": "C.UTF-8"}

    def copy(self, *names):
        for name in names:
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
                ROOT / name, self.folder / (ROOT / name).name
            )

    def attempt(self, script, *arguments, **variables):
        return subprocess.run(
            ["bash", "-euc", script, "bash", *arguments],
            cwd=self.folder,
            env=self.variables | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def run(self, script, *arguments, **variables):
        """The lines that it prints."""
        done = self.attempt(script, *arguments, **variables)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout.splitlines()

    def enter_venv(self, python="python", *options):
        self.run('"$@" venv', python, "-m", "venv", *options)
        self.variables["PATH"] = f"{self.folder}/venv/bin:{self.variables['PATH']}"
