"""Time and memory to build a pipeline over a million files, which it makes in FOLDER.

usage: listing.py FOLDER
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from feedline import fn, pipeline_def
from timing import megabytes

CLASSES = FILES_IN_CLASS = 1000


def names():
    for c in range(CLASSES):
        for i in range(FILES_IN_CLASS):
            yield f"n{c:08}/n{c:08}_{i:05}.JPEG", c


def make_files(root):
    with open(root / "list.txt", "w") as listing:
        for name, label in names():
            if name.endswith("_00000.JPEG"):
                first = root / name
                first.parent.mkdir()
                first.touch()
            else:
                os.link(first, f"{root}/{name}")
            print(name, label, file=listing)


def measure(root, way):
    """The caller's own copy of the names is not counted."""
    given = {way: f"{root}/list.txt" if way == "file_list" else root}
    if way == "files":
        given = {"files": [f"{root}/{n}" for n, _ in names()], "labels": [c for _, c in names()]}
    before, start = megabytes("VmRSS"), time.process_time()
    pipeline_def(lambda: fn.readers.file(**given)[0])(batch_size=256).run()
    seconds, peak = time.process_time() - start, megabytes("VmHWM") - before
    print(f"{way:10} {seconds:.1f} s of CPU, {peak} MB at the peak")


if len(sys.argv) == 3:
    measure(*sys.argv[1:])
else:
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
        make_files(Path(folder))
        for way in ("file_root", "file_list", "files"):
            subprocess.run([sys.executable, __file__, folder, way], check=True)
