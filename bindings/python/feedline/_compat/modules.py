"""Modules that have no file, for `import` to find once their parent has been imported."""

import sys
from types import ModuleType


def add_module(name: str, doc: str) -> ModuleType:
    return sys.modules.setdefault(name, ModuleType(name, doc))
