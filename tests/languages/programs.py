"""Starts the programs that exist in all four languages."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["FEEDLINE_BUILD"])


def programs(name, python_folder):
    return {
        "c": [BUILD / "bin" / name],
        "python": [sys.executable, ROOT / python_folder / f"{name}.py"],
        "java": [BUILD / "bin" / f"{name}_java"],
        "csharp": ["dotnet", BUILD / "csharp/bin" / f"{name.title()}.dll"],
    }


def lines(*command):
    return subprocess.check_output(command, text=True).splitlines()
