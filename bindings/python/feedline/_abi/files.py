"""Writes a file so that a kill or a full disk leaves the old one or the new one, whole."""

import errno
import os
import stat
from contextlib import suppress
from typing import TypeAlias

from feedline._abi.warnings import warn

FilePath: TypeAlias = str | os.PathLike[str]

_MOST_LINKS = 40  # As many as Linux follows.
_NOT_REPLACEABLE = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS)


def _file_behind(path: str) -> str | None:
    """Follows links. None if they lead to an open descriptor, as those of /dev/stdout do."""
    for _ in range(_MOST_LINKS):
        folder = os.path.realpath(os.path.dirname(path))
        if folder.startswith("/proc/"):
            return None
        path = os.path.join(folder, os.path.basename(path))
        if not os.path.islink(path):
            return path
        path = os.path.join(folder, os.readlink(path))
    return None


def _copy_rights(path: str, old: os.stat_result, descriptor: int) -> None:
    """Gives the new file the old one's rights, as far as this user and the file system allow."""
    for owner in (-1, old.st_gid), (old.st_uid, -1):
        with suppress(OSError):
            os.chown(descriptor, *owner)
    with suppress(OSError):
        os.chmod(descriptor, stat.S_IMODE(old.st_mode))
    with suppress(OSError):
        for name in os.listxattr(path):  # Access control lists are among them.
            with suppress(OSError):
                os.setxattr(descriptor, name, os.getxattr(path, name))


def _replace(path: str, old: os.stat_result | None, data: bytes) -> None:
    draft = os.path.join(os.path.dirname(path), f".feedline-{os.urandom(8).hex()}.tmp")
    mode = 0o600 if old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                _copy_rights(path, old, file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def _overwrite(path: str, data: bytes) -> None:
    """It takes the room first, so that a full disk leaves the old contents."""
    with open(path, "wb", opener=lambda name, _: os.open(name, os.O_WRONLY)) as file:
        old_size = os.fstat(file.fileno()).st_size
        if len(data) > old_size:
            try:
                os.posix_fallocate(file.fileno(), old_size, len(data) - old_size)
            except OSError:
                file.truncate(old_size)
                raise
        file.write(data)
        file.truncate()


def _write(path: str, data: bytes) -> None:
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    target = _file_behind(path)
    if target is None or (old and not stat.S_ISREG(old.st_mode)):
        with open(path, "wb") as file:
            file.write(data)
        return
    if old:
        os.close(os.open(target, os.O_WRONLY))  # A rename would not heed that it is read-only.
    try:
        _replace(target, old, data)
    except OSError as error:
        if not old or error.errno not in _NOT_REPLACEABLE:
            raise
        _overwrite(target, data)
        warn(
            f"'{path}' could not be replaced ({error.strerror}), so it was written in place, where "
            "a kill can damage it; keep it in a folder that this program may write to"
        )


def write_whole(path: FilePath, data: bytes) -> None:
    """Links, permissions and what is no regular file, such as a pipe, stay as they are."""
    try:
        _write(os.fspath(path), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
