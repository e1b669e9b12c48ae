"""Writes photos and labels as Parquet. It is ours as the GPU host may have no pyarrow."""

import struct

ROWS_IN_GROUP = 100  # As `datasets` writes images.
I32, I64, BINARY, LIST, STRUCT = 5, 6, 8, 9, 12  # Thrift's types.
INT64, BYTE_ARRAY = 2, 6  # Parquet's.
PLAIN, RLE, RLE_DICTIONARY = 0, 3, 8


def varint(number):
    rest = number >> 7
    return bytes([number & 127 | 128 * (rest > 0)]) + (varint(rest) if rest else b"")


def encoded(kind, value):
    if kind == BINARY:
        return varint(len(value)) + value
    if kind == LIST:
        item, items = value
        head = bytes([0xF0 | item]) + varint(len(items))
        return head + b"".join(encoded(item, each) for each in items)
    if kind != STRUCT:
        return varint(2 * value)
    fields = (bytes([own]) + varint(2 * key) + encoded(own, x) for key, (own, x) in value.items())
    return b"".join(fields) + b"\0"


def snappy(data):
    """In literals of 64 KiB, which is what Snappy makes of JPEG."""
    parts = (data[start : start + 2**16] for start in range(0, len(data), 2**16))
    return varint(len(data)) + b"".join(struct.pack("<BH", 61 << 2, len(x) - 1) + x for x in parts)


def page(data, count, encoding, compress, is_dictionary=False):
    """Its bytes, and how many they would be without compression."""
    stored = snappy(data) if compress else data
    own = {1: (I32, count), 2: (I32, encoding)}
    header = {1: (I32, 2 * is_dictionary), 2: (I32, len(data)), 3: (I32, len(stored))}
    if is_dictionary:
        header[7] = (STRUCT, own)
    else:
        header[5] = (STRUCT, own | {3: (I32, RLE), 4: (I32, RLE)})
    head = encoded(STRUCT, header)
    return head + stored, len(head) + len(data)


def write_chunk(file, path, kind, values, compress):
    start, count = file.tell(), len(values)
    data = b"".join(
        struct.pack("<q", x) if kind == INT64 else struct.pack("<I", len(x)) + x for x in values
    )
    pages = [page(data, count, PLAIN, compress, is_dictionary=compress)]
    places = {9: (I64, start)}
    if compress:
        indices = b"\x08" + b"".join(bytes([2, i]) for i in range(count))
        pages.append(page(indices, count, RLE_DICTIONARY, compress))
        places = {9: (I64, start + len(pages[0][0])), 11: (I64, start)}
    file.writelines(stored for stored, _ in pages)
    metadata = {
        1: (I32, kind),
        2: (LIST, (I32, [PLAIN, RLE, RLE_DICTIONARY])),
        3: (LIST, (BINARY, path)),
        4: (I32, int(compress)),
        5: (I64, count),
        6: (I64, sum(size for _, size in pages)),
        7: (I64, file.tell() - start),
    }
    return {2: (I64, start), 3: (STRUCT, metadata | places)}


def write_photos(path, photos, compress):
    """With `compress`, in Snappy's dictionary pages, as pyarrow writes by default."""
    required = {3: (I32, 0)}
    schema = [
        {4: (BINARY, b"schema"), 5: (I32, 2)},
        required | {4: (BINARY, b"image"), 5: (I32, 1)},
        {1: (I32, BYTE_ARRAY)} | required | {4: (BINARY, b"bytes")},
        {1: (I32, INT64)} | required | {4: (BINARY, b"label")},
    ]
    groups = []
    with open(path, "wb") as file:
        file.write(b"PAR1")
        for first in range(0, len(photos), ROWS_IN_GROUP):
            own, start = photos[first : first + ROWS_IN_GROUP], file.tell()
            chunks = [
                write_chunk(file, [b"image", b"bytes"], BYTE_ARRAY, own, compress),
                write_chunk(file, [b"label"], INT64, range(first, first + len(own)), compress),
            ]
            sizes = {2: (I64, file.tell() - start), 3: (I64, len(own))}
            groups.append({1: (LIST, (STRUCT, chunks))} | sizes)
        footer = {1: (I32, 2), 2: (LIST, (STRUCT, schema)), 3: (I64, len(photos))}
        text = encoded(STRUCT, footer | {4: (LIST, (STRUCT, groups))})
        file.write(text + struct.pack("<I", len(text)) + b"PAR1")
