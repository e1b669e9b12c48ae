"""The shared library as a file."""

import os
import re
import subprocess


def test_it_needs_no_cuda_library():
    listing = subprocess.check_output(["ldd", os.environ["FEEDLINE_LIBRARY"]], text=True)
    needed = re.findall(r"(\S+) =>", listing)
    assert "libc.so.6" in needed
    assert not [name for name in needed if name.startswith(("libcu", "libnv"))]
