"""Volumes for the tests, in any layout. References work on FDHWC, and are rearranged afterwards."""

import numpy as np

from references import noise

LAYOUTS = ["DHW", "DHWC", "CDHW", "FDHWC", "FCDHW", "CFDHW"]
SIZES = [(5, 6, 7), (1, 1, 1), (1, 9, 130), (67, 2, 3), (4, 33, 1)]


def volumes(layout, dtype="float32", sizes=SIZES):
    """As FDHWC, with one frame or channel if the layout has none."""
    frames, channels = 2 if "F" in layout else 1, 3 if "C" in layout else 1
    return [noise(frames, *size, channels, dtype=dtype) for size in sizes]


def laid_out(samples, layout):
    return [np.ascontiguousarray(np.einsum(f"FDHWC->{layout}", v, dtype=v.dtype)) for v in samples]
