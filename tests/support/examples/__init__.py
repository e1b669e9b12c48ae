"""The calls that the contract test makes.

Each module here has `EXAMPLES`, which maps an operator's name to an Example or a list of them.
Each per-sample argument must have a value or a default, and an effect, in one of them.
"""

import importlib
import pkgutil
import runpy
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from references import noise
from seeds import seeded

_folder = tempfile.TemporaryDirectory()
FOLDER = Path(_folder.name)  # For the files of readers.

with seeded(__name__):
    IMAGES = [noise(*size, 3) for size in [(41, 57), (1, 1), (0, 6), (3, 300), (230, 2), (64, 64)]]


@dataclass
class Example:
    # A ragged batch, as a list of arrays or as Samples, for each input. At least three samples.
    inputs: list
    args: dict = field(default_factory=dict)
    # How far the GPU may be from the CPU: levels of an integer, or a share of a float sample's
    # largest finite magnitude.
    tolerance: float = 0
    # The output for a sample depends on the other samples of its batch.
    whole_batch: bool = False
    # Other valid values of a per-sample argument, if none lies close to the example's.
    other_values: dict = field(default_factory=dict)


def _as_list(examples):
    return examples if isinstance(examples, list) else [examples]


def examples_in(path):
    """Those of a plug-in, from a file like the modules here."""
    with seeded(Path(path).name):
        return {op: _as_list(examples) for op, examples in runpy.run_path(path)["EXAMPLES"].items()}


def all_examples():
    """A list of examples for each operator."""
    found = {}
    for module in pkgutil.iter_modules(__path__):
        with seeded(module.name):
            listed = importlib.import_module(f"{__name__}.{module.name}").EXAMPLES
        for op, examples in listed.items():
            found.setdefault(op, []).extend(_as_list(examples))
    return found
