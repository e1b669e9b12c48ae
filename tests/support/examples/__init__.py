"""The calls that the contract test makes.

Each module here has `EXAMPLES`, which maps an operator's name to an Example or a list of them.
"""

import importlib
import pkgutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from references import noise

_folder = tempfile.TemporaryDirectory()
FOLDER = Path(_folder.name)  # For the files of readers.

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


def all_examples():
    """A list of examples for each operator."""
    found = {}
    for module in pkgutil.iter_modules(__path__):
        for op, examples in importlib.import_module(f"{__name__}.{module.name}").EXAMPLES.items():
            found.setdefault(op, []).extend(examples if isinstance(examples, list) else [examples])
    return found
