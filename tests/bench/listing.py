"""Time and memory to build a pipeline over a million files, which it makes in FOLDER.

usage: listing.py FOLDER
"""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))
import capi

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


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(root, way):
    """The caller's own copy of the names is not counted."""
    if way == "files":
        paths = capi.array_of(ctypes.c_char_p, (f"{root}/{n}".encode() for n, _ in names()))
        labels = capi.array_of(ctypes.c_int64, (label for _, label in names()))
    before, start = megabytes("VmRSS"), time.process_time()
    given = {"file_root": {way: root}, "file_list": {way: f"{root}/list.txt"}, "files": {}}[way]
    args, graph = capi.make_args(given), capi.Graph(batch_size=256)
    if way == "files":
        count = ctypes.c_int64(len(paths))
        capi.check(capi.lib.fdl_args_set_strings(args, b"files", paths, count))
        capi.check(capi.lib.fdl_args_set_ints(args, b"labels", labels, count))
    outputs, two, none = (ctypes.c_int64 * 2)(), ctypes.c_int64(2), ctypes.c_int64(0)
    node = (b"readers.file", args, None, None, none, outputs, two, ctypes.byref(ctypes.c_int64()))
    capi.check(capi.lib.fdl_graph_add(graph, *node))
    del args, node
    graph.build(capi.Value(outputs[0])).run_batches()
    seconds, peak = time.process_time() - start, megabytes("VmHWM") - before
    print(f"{way:10} {seconds:.1f} s of CPU, {peak:.0f} MB at the peak")


if len(sys.argv) == 3:
    measure(*sys.argv[1:])
else:
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
        make_files(Path(folder))
        for way in ("file_root", "file_list", "files"):
            subprocess.run([sys.executable, __file__, folder, way], check=True)
