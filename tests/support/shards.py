"""Writes tar shards for the tests."""

import io
import tarfile


def write_shard(path, members, kind=tarfile.PAX_FORMAT):
    """A member is a TarInfo, a pair of name and content, or a name, which is also its content."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w", format=kind) as archive:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                archive.addfile(member)
                continue
            name, content = (member, member.encode()) if isinstance(member, str) else member
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path
