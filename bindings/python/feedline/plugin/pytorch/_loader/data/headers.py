"""What Pillow makes of a file, from its header."""

import io
import os
from typing import Any

from feedline.plugin.pytorch._loader.translate.translation import NeedsWorkers

File = str | os.PathLike[str] | bytes | bytearray | memoryview

_TIFF_SUFFIXES = (b".tif", b".tiff")
_TIFF_STARTS = (b"II*\0", b"MM\0*")
_ORIENTATION_TAG = 0x0112


def is_tiff(source: bytes, is_path: bool = True) -> bool:
    """Pillow turns these upright by itself, and no others."""
    return source[-5:].lower().endswith(_TIFF_SUFFIXES) if is_path else source[:4] in _TIFF_STARTS


def opened(file: File) -> Any:
    from PIL import Image

    return Image.open(file if isinstance(file, str | os.PathLike) else io.BytesIO(file))


def size_of(file: File, turns_upright: bool = False) -> tuple[int, int]:
    """The height and width."""
    with opened(file) as image:
        may_turn = turns_upright and image.format != "TIFF"  # A TIFF's size is upright as it is.
        is_turned = may_turn and image.getexif().get(_ORIENTATION_TAG) in (5, 6, 7, 8)
        width, height = image.size
    return (width, height) if is_turned else (height, width)


def check_first_file(file: File, must_be_rgb: bool = False) -> None:
    """It speaks for its data set. One that cannot be opened is dealt with in its turn."""
    try:
        with opened(file) as image:
            mode = image.mode
    except Exception:
        return
    if mode.startswith("I"):
        raise NeedsWorkers(
            "its images are 16-bit gray, which Pillow clips and Feedline would scale"
        )
    if must_be_rgb and mode != "RGB":
        raise NeedsWorkers("its images are not RGB, and its transform does not convert them")
