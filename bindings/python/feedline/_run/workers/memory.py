"""The memory that a crew shares with its pipeline: one sparse file that has no name.

The kernel frees it with the last process that has it open, however that process ends, and the size
of /dev/shm does not limit it. Workers write it with system calls, which report a lack of memory as
an error, where a store to a mapping would be killed by SIGBUS.
"""

import ctypes
import mmap
import os
import weakref
from typing import Any

from feedline._abi.errors import ClosedError, InvalidArgumentError, OutOfMemoryError

SLOT_BYTES = 1 << 36  # Only the pages that are written exist.
_ALIGNMENT = 64

# Python's mmap would hold a file descriptor for each of what may be hundreds of mappings.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
_libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def create_file() -> int:
    """conda's Python is built for a C library that is too old for `os.memfd_create`."""
    close_on_exec = 1
    if (file := int(_libc.memfd_create(b"feedline", close_on_exec))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return file


def write_at(file: int, data: Any, position: int) -> None:
    rest = memoryview(data)
    while rest:
        written = os.pwrite(file, rest, position)
        rest, position = rest[written:], position + written


def read_at(file: int, size: int, position: int) -> bytes:
    data = os.pread(file, size, position)
    while len(data) < size:  # One call reads at most 2 GiB.
        data += os.pread(file, size - len(data), position + len(data))
    return data


class Writer:
    """Appends to a slot, after the bytes that it already has."""

    def __init__(self, file: int, start: int, used: int) -> None:
        self._file, self._start, self._used = file, start, used

    def append(self, data: Any) -> int:
        """Returns the offset of these bytes in the slot."""
        offset = -(-self._used // _ALIGNMENT) * _ALIGNMENT
        if offset + len(data) > SLOT_BYTES:
            raise InvalidArgumentError(f"a worker's part of a step is over {SLOT_BYTES >> 30} GiB")
        write_at(self._file, data, self._start + offset)
        self._used = offset + len(data)
        return offset


def _unmap(address: int, size: int, process: int) -> None:
    if os.getpid() == process:
        _libc.munmap(address, size)


class _Mapping:
    def __init__(self, file: int, position: int, size: int) -> None:
        access = mmap.PROT_READ | mmap.PROT_WRITE
        self.size = size
        self.address: int = _libc.mmap(None, size, access, mmap.MAP_SHARED, file, position)
        if self.address == -1:
            cause = os.strerror(ctypes.get_errno())
            raise OutOfMemoryError(f"cannot map {size} bytes of the workers' memory: {cause}")
        _libc.madvise(self.address, size, mmap.MADV_DONTFORK)
        # At exit the library's threads may still be reading it.
        unmapping: Any = weakref.finalize(self, _unmap, self.address, size, os.getpid())
        unmapping.atexit = False


class Slot:
    """A region for one task and its results. It is used again once nothing refers to it."""

    def __init__(self, number: int) -> None:
        self.number, self.start = number, number * SLOT_BYTES
        self.mapping: _Mapping | None = None

    def borrow(self) -> tuple[int, object]:
        """The memory's address, and an object that keeps the address valid."""
        if (mapping := self.mapping) is None:
            raise ClosedError("the pipeline has been closed")
        return mapping.address, (self, mapping)


class Slots:
    """Keeps pages and mappings from task to task, as new ones cost more than the copy does."""

    def __init__(self, file: int) -> None:
        self._file = file
        self._users: list[weakref.ref[Slot]] = []
        self._mappings: dict[int, _Mapping] = {}

    def take(self) -> Slot:
        free = (number for number, user in enumerate(self._users) if user() is None)
        slot = Slot(next(free, len(self._users)))
        self._users[slot.number : slot.number + 1] = [weakref.ref(slot)]
        return slot

    def map(self, slot: Slot, size: int) -> None:
        mapping = self._mappings.get(slot.number)
        if mapping is None or mapping.size < size:
            mapping = _Mapping(self._file, slot.start, min(2 * size, SLOT_BYTES))
        slot.mapping = self._mappings[slot.number] = mapping

    def mapped_sizes(self) -> list[int]:
        return [mapping.size for mapping in list(self._mappings.values())]

    def clear(self) -> None:
        """A mapping that a fed batch still uses goes with that batch."""
        self._mappings.clear()
        for slot in filter(None, (user() for user in self._users)):
            slot.mapping = None
