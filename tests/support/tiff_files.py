"""Writes the kinds of TIFF that Pillow reads but cannot write."""

import struct
import zlib

import numpy as np

GRAY, RGB, PALETTE, CMYK, YCBCR = 1, 2, 3, 5, 6


def assembled(tags, blocks, order="<"):
    """One page. `tags` maps numbers to lists of longs; `blocks` are its strips or tiles."""
    offsets, counts = (324, 325) if 322 in tags else (273, 279)
    sizes = [len(block) for block in blocks]
    tags = {offsets: list(8 + np.cumsum([0, *sizes[:-1]])), counts: sizes, **tags}
    body, entries = b"".join(blocks), b""
    for tag, values in sorted(tags.items()):
        packed = struct.pack(f"{order}{len(values)}I", *values)
        if len(values) > 1:
            packed, body = struct.pack(f"{order}I", 8 + len(body)), body + packed
        entries += struct.pack(f"{order}HHI", tag, 4, len(values)) + packed
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return start + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def packed_rows(block, bits, order):
    rows = block.reshape(len(block), -1)
    if bits == 8 * rows.itemsize:
        return rows.astype(rows.dtype.newbyteorder(order)).tobytes()
    digits = (rows[..., None] >> np.arange(bits)[::-1] & 1).reshape(len(rows), -1)
    return np.packbits(digits, axis=1).tobytes()


def tiff_of(values, photometric, bits=None, order="<", planar=False, tile=None, tags=None):
    """Deflated, in strips of 7 rows or in square tiles. `values` is HWC."""
    height, width, channels = values.shape
    bits = bits or 8 * values.itemsize
    rows, columns = (tile, tile) if tile else (7, width)
    if tile:
        values = np.pad(values, [(0, -height % tile), (0, -width % tile), (0, 0)])
    blocks = [
        zlib.compress(packed_rows(plane[y : y + rows, x : x + columns], bits, order))
        for plane in (np.moveaxis(values, 2, 0) if planar else [values])
        for y in range(0, height, rows)
        for x in range(0, width, columns)
    ]
    known = {256: [width], 257: [height], 258: [bits] * channels, 259: [8], 262: [photometric]}
    known |= {277: [channels], 284: [1 + planar], 339: [" uif".index(values.dtype.kind)] * channels}
    known |= {322: [tile], 323: [tile]} if tile else {278: [rows]}
    return assembled(known | (tags or {}), blocks, order)
