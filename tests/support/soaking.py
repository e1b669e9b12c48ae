"""Measures of the whole process, and whether they grow. A test that uses them is `own_process`."""

import ctypes
import gc
import operator
import os
import re
from pathlib import Path

from waiting import wait_until


class Mallinfo(ctypes.Structure):
    NAMES = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_int) for name in NAMES.split())


def heap_bytes():
    """What malloc has given out. Unlike resident memory, this falls with each free."""
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = Mallinfo
    heap = mallinfo()
    return heap.uordblks + heap.hblkhd


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def peak_resident_bytes():
    """getrusage's peak would start at that of the parent process."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


def soak(count, body, memory_of=resident_bytes, most_growth=8 << 20, more_threads=2, more_files=0):
    """Compares the end of `count` runs with the end of a warm-up."""

    def usage():
        return memory_of(), len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))

    for i in range(count // 10):
        body(i)
    memory, threads, files = usage()
    limits = memory + most_growth, threads + more_threads, files + more_files
    for i in range(count):
        body(i)
    wait_until(  # Other threads may still be letting go of things.
        lambda: all(map(operator.le, usage(), limits)),
        lambda: f"memory, threads and files are {usage()}, over {limits}",
    )
