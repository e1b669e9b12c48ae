"""A class for each function of `fn`, as DALI has: `ops.readers.File` for `fn.readers.file`.

`ops.Resize(size=224)(images, interp_type=...)` is `fn.resize(images, size=224, interp_type=...)`.
"""

import sys
from typing import TYPE_CHECKING, Any

import feedline.fn as _fn
from feedline._compat.classes import mirror as _mirror
from feedline._compat.operators import Compose as Compose
from feedline._compat.operators import DLTensorPythonFunction as DLTensorPythonFunction
from feedline._compat.operators import ExternalSource as ExternalSource
from feedline._compat.operators import PythonFunction as PythonFunction

_OWN_NAMES = ["Compose"]  # The classes that `fn` has no function for.
_mirror(sys.modules[__name__], _fn)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
