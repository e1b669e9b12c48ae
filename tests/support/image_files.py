"""Makes image files, and compares what decoders.image and Pillow make of them."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, ImageFile, ImageOps

import capi
import references
from png_files import chunk

OUTPUT_TYPES = ["RGB", "BGR", "GRAY", "ANY_DATA"]


def noise(*shape, dtype=np.uint8):
    """The same on every call, so that a file's bytes do not depend on which tests ran before."""
    rng = np.random.default_rng(sum(shape))
    return references.noise(*shape, dtype=np.dtype(dtype).name, rng=rng)


def picture(mode="RGB", width=45, height=31):
    return Image.fromarray(noise(height, width, 4)).convert("RGBA").convert(mode)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def png_of(width, height, depth, color_type, rows, before=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + chunk(b"IEND", b"")


def png_16(values):
    """Pillow writes 16 bits for gray alone."""
    height, width, channels = values.shape
    rows = [row.astype(">u2").tobytes() for row in values]
    return png_of(width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], rows)


def as_batch(files):
    return capi.Samples([np.frombuffer(file, np.uint8) for file in files], dtype="uint8", ndim=1)


def decode(files, device, **args):
    images = capi.apply("decoders.image", as_batch(files), device=device, **args)
    assert (images.layout, images.device) == ("HWC", device)
    return images


def decode_or_none(files, device, **args):
    """An image for each file, or None where it is refused."""
    graph = capi.Graph(batch_size=len(files), num_threads=2, on_error="skip")
    encoded = graph.add("external_source", name="files")
    images = graph.add("decoders.image", encoded, device=device, **args)
    pipeline = graph.build(images, graph.add("external_source", name="numbers"))
    pipeline.feed("files", as_batch(files))
    pipeline.feed("numbers", np.arange(len(files)).reshape(-1, 1))
    found = {int(number[0]): image for image, number in zip(*pipeline.run(), strict=True)}
    return [found.get(i) for i in range(len(files))]


def pillow(file, output_type="RGB", adjust_orientation=True, allow_truncated=False):
    assert ImageFile.LOAD_TRUNCATED_IMAGES or not allow_truncated
    image = Image.open(io.BytesIO(file))
    if adjust_orientation:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and file.startswith(b"P")):
        # Pillow would clip it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if output_type != "ANY_DATA":
        image = image.convert("L" if output_type == "GRAY" else "RGB")
    pixels = np.atleast_3d(np.asarray(image).astype(np.uint8))
    return pixels[..., ::-1] if output_type == "BGR" else pixels


def pillow_or_none(file, **args):
    try:
        return pillow(file, **args)
    except (OSError, SyntaxError, ValueError):
        return None


def expect_pillows(files, device, **args):
    for i, (file, image) in enumerate(zip(files, decode(files, device, **args), strict=True)):
        np.testing.assert_array_equal(image, pillow(file, **args), f"file {i}", strict=True)


def expect_pillows_verdicts(named_files, device, **args):
    found = decode_or_none(list(named_files.values()), device, **args)
    expected = [pillow_or_none(file, **args) for file in named_files.values()]
    pairs = zip(named_files, found, expected, strict=True)
    different = [name for name, a, b in pairs if not np.array_equal(a, b)]
    assert not different, different
    return sum(image is not None for image in found)
