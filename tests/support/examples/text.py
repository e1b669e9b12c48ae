"""Examples of the operators that read text and other bytes."""

import gzip
import zlib

import capi
from audio_references import as_file
from capi import Samples
from examples import IMAGES, Example
from reader_support import npy


def texts(*items):
    return [as_file(item.encode()) for item in items]


RECORDS = texts('{"a": [1, 2], "t": "é"}', '{"a": [], "t": ""}', '{"t": "cat", "a": [7]}')
BLOCKS = [as_file(b"\x60" + bytes(range(i, i + 6))) for i in range(3)]  # LZ4, all literal.
# Streams of one length, so that any of them is a chunk.
STREAMS = [as_file(b"".join(zlib.compress(bytes([i, k]), 0) for k in range(4))) for i in range(3)]
EACH = len(STREAMS[0]) // 4

EXAMPLES = {
    "decoders.number": Example([texts("9", " 1000\n", "-3.0")]),
    "decoders.json": [
        Example([RECORDS], {"field": "t"}),
        Example([RECORDS], {"field": "a", "dtype": "int16", "ndim": 1}),
    ],
    "decoders.numpy": Example(
        [[as_file(npy(image)) for image in IMAGES]], {"dtype": "float32", "ndim": 3}
    ),
    "decoders.inflate": [
        Example(
            [BLOCKS], {"shape": [2, 3], "layout": "HW"}, other_values={"shape": [[3, 2], [1, 6]]}
        ),
        Example(
            [[as_file(gzip.compress(image.tobytes())) for image in IMAGES]], {"algorithm": "gzip"}
        ),
        Example(
            [STREAMS],
            {"algorithm": "zlib", "shape": 2, "chunk_offsets": [0], "chunk_sizes": [EACH]},
            other_values={"chunk_offsets": [[EACH], [2 * EACH]]},
        ),
        Example(
            [STREAMS],
            {"algorithm": "zlib", "shape": 2, "chunk_sizes": [EACH]},
            other_values={"chunk_sizes": [[EACH] * 2, [EACH] * 4]},
        ),
    ],
    "io.file.read": Example([texts(__file__, capi.__file__, gzip.__file__)]),
    "get_property": Example([Samples(IMAGES, "HWC")], {"key": "layout"}),
}
