"""The public names of each binding, as lines of text.

A line is a name or a signature, then the names of its parameters, each after "; ". The operator
functions' arguments are left to operators.txt.
"""

import os
import re
import subprocess
import sys
from pathlib import Path


def output_of(*command, **environment):
    return subprocess.check_output(command, text=True, env=os.environ | environment)


def python(package):
    program = Path(__file__).with_name("python_names.py")
    return output_of(sys.executable, program, PYTHONPATH=str(package.parent)).splitlines()


def java(classes):
    """Those of its sub-packages, nested classes and interfaces too."""
    files = [path for path in classes.rglob("*.class") if not path.name.startswith("Fn$")]
    listing = re.sub(r"\b(io\.feedline|java\.\w+)\.", "", output_of("javap", "-public", *files))
    for name, body in re.findall(
        r"^public [\w ]*?(?:class|interface) ([\w$.]+).*?\{(.*?)\}", listing, re.M | re.S
    ):
        members = re.findall(r"public (.*);", body)
        yield from (f"{name} {member}" for member in members if "Fn$" not in member)


def csharp(tests):
    listing = output_of("dotnet", tests, "--names")
    return re.sub(r"\b(Feedline|System(\.Collections(\.Generic)?)?)\.", "", listing).splitlines()


# How to list each binding's names, and from which part of a build folder.
LANGUAGES = {
    "python": (python, "python/feedline"),
    "java": (java, "java/feedline/classes/io/feedline"),
    "djl": (java, "java/feedline-djl/classes/io/feedline"),
    "csharp": (csharp, "csharp/bin/Tests.dll"),
}


def lines(language, build):
    """None if the build leaves out that binding."""
    lister, part = LANGUAGES[language]
    return sorted(set(lister(build / part))) if (build / part).exists() else None
