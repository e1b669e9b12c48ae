"""usage: neighbours.py {before|after} LIBRARY,... TABLE VIDEO ARGUMENT...

Runs exchange.py with the arguments, and uses the libraries after it, or both before and after.
Everything is loaded into the global scope, where symbols of the same name would meet.
"""

import os
import runpy
import sys
from importlib import import_module

order, names, table, video = sys.argv[1:5]
del sys.argv[1:5]
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)


def use_pyarrow():
    assert import_module("pyarrow.parquet").ParquetFile(table).read().to_pydict() == {"n": [3, 4]}


def use_av():
    with import_module("av").open(video) as file:
        assert [frame.width for frame in file.decode(video=0)] == [64] * 4


def use_torch():
    assert import_module("torch").ones(3, 3).matrix_power(2).sum() == 27


def use_all():
    for name in names.split(","):
        {"pyarrow": use_pyarrow, "av": use_av, "torch": use_torch}[name]()


if order == "before":
    use_all()
runpy.run_path("exchange.py")
use_all()
