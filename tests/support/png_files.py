"""Makes PNG files from their compressed streams, and damages them."""

import random
import struct
import zlib

import numpy as np

CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
# The first column and row of each pass, and their spacing.
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
ADAM7 += [(0, 1, 1, 2)]


def chunk(kind, content):
    checksum = zlib.crc32(kind + content)
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)


def filtered_rows(width, height, depth, color_type, interlaced=False, spread=3):
    """Small differences under random filters, which compress about as a photo's do."""
    rng, passes = np.random.default_rng(width * height + depth), []
    for x, y, x_step, y_step in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        columns, count = len(range(x, width, x_step)), len(range(y, height, y_step))
        size = -(-columns * CHANNELS[color_type] * depth // 8)
        rows = rng.laplace(0, spread, (count if size else 0, 1 + size)).astype(int)
        rows[:, 0] = rng.integers(0, 5, len(rows))
        passes.append(rows.astype(np.uint8).tobytes())
    return b"".join(passes)


def deflated(rows, level=6, strategy=zlib.Z_DEFAULT_STRATEGY):
    packer = zlib.compressobj(level, strategy=strategy)
    return packer.compress(rows) + packer.flush()


def png_around(stream, width, height, depth, color_type, interlaced=False, before=b""):
    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlaced)
    if color_type == 3:
        before += chunk(b"PLTE", random.Random(depth).randbytes(3 << depth))
    data = b"".join(chunk(b"IDAT", stream[at : at + 8191]) for at in range(0, len(stream), 8191))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + before + data + chunk(b"IEND", b"")


def png_like_a_photo(*header, before=b"", **compression):
    return png_around(deflated(filtered_rows(*header), **compression), *header, before=before)


def damaged(data, draws, within=None):
    """One bit flipped, one byte replaced, or a few bytes dropped or repeated."""
    at, length = draws.randrange(min(len(data), within or len(data))), draws.randint(1, 9)
    flipped = (at + 1, bytes([data[at] ^ 1 << draws.randrange(8)]))
    others = [(at + 1, draws.randbytes(1)), (at + length, b""), (at, data[at : at + length])]
    end, new = draws.choice([flipped] * 5 + others)
    return data[:at] + new + data[end:]


def with_its_checksum(stream):
    """The stream with the checksum of what it now inflates to, if it still has an end."""
    inflater = zlib.decompressobj(-15)
    try:
        rows = inflater.decompress(stream[2:])
    except zlib.error:
        return stream
    if not inflater.eof:
        return stream
    return stream[: len(stream) - len(inflater.unused_data)] + struct.pack(">I", zlib.adler32(rows))


def mutated_png(header, stream, draws):
    """Most of the damage is under the right checksums, so that only the decoding can find it."""
    kind = draws.randrange(10)
    if kind == 0:
        return damaged(png_around(stream, *header), draws)
    if kind == 1:
        width, height, *rest = header
        sides = [max(side + draws.randint(-1, 1), 1) for side in (width, height)]
        return png_around(stream, *sides, *rest)
    stream = damaged(stream, draws, within=80 if kind < 4 else None)
    return png_around(stream if kind == 4 else with_its_checksum(stream), *header)
