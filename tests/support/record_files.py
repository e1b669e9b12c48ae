"""Writes TFRecord and RecordIO files, by their formats' descriptions."""

import re
import struct

import numpy as np


def _crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 0xFF]
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def length_field(length):
    return struct.pack("<Q", length) + checksum(struct.pack("<Q", length))


def framed(record):
    return length_field(len(record)) + record + checksum(record)


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def feature(values, packed=True):
    """Bytes, a list of bytes, or numbers, whose NumPy type tells the kind of list."""
    values = [values] if isinstance(values, bytes) else values
    if isinstance(values, list) and values and isinstance(values[0], bytes):
        return field(1, b"".join(field(1, value) for value in values))
    numbers = np.ravel(values)
    if numbers.dtype.kind == "f":
        kind, tag, parts = 2, b"\x0d", [struct.pack("<f", x) for x in numbers]
    else:
        kind, tag, parts = 3, b"\x08", [varint(int(x)) for x in numbers]
    return field(kind, field(1, b"".join(parts)) if packed else b"".join(tag + p for p in parts))


def example(features, packed=True):
    entries = (field(1, n.encode()) + field(2, feature(v, packed)) for n, v in features.items())
    return field(1, b"".join(field(1, entry) for entry in entries))


def write_tfrecord(path, examples, compress=bytes):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(compress(b"".join(framed(example(features)) for features in examples)))
    return path


MAGIC = struct.pack("<I", 0xCED7230A)


def image_record(image, labels):
    """In parts, if the magic number occurs at a multiple of four bytes."""
    flag, first = (len(labels), 0) if isinstance(labels, list) else (0, labels)
    record = struct.pack(f"<IfQQ{flag}f", flag, first, 7, 0, *(labels if flag else [])) + image
    cuts = [at.start() for at in re.finditer(re.escape(MAGIC), record) if at.start() % 4 == 0]
    parts = [record[a + 4 : b] for a, b in zip([-4, *cuts], [*cuts, len(record)], strict=True)]
    kinds = [1] + [2] * (len(parts) - 2) + [3] if cuts else [0]
    return b"".join(
        MAGIC + struct.pack("<I", kind << 29 | len(part)) + part + bytes(-len(part) % 4)
        for kind, part in zip(kinds, parts, strict=True)
    )
