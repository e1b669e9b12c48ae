"""`allow_truncated` against Pillow under LOAD_TRUNCATED_IMAGES, on both devices."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile

import capi
from image_files import (
    OUTPUT_TYPES,
    as_batch,
    chunk,
    decode,
    decode_or_none,
    exif_with,
    expect_pillows,
    expect_pillows_verdicts,
    noise,
    picture,
    pillow,
    png_16,
    saved,
)
from named_files import decode_named
from references import assert_same, refuses


@pytest.fixture(autouse=True)
def load_truncated_images(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)


def interlaced_png(pixels):
    """Pillow cannot write one."""
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in pixels[y::dy, x::dx]]
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 1)
    packed = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", packed) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def cut(file, share=0.6):
    return file[: int(len(file) * share)]


def cuts_of(wholes, step):
    return {
        f"{name} cut to {size}": whole[:size]
        for name, whole in wholes.items()
        for size in [*range(9, len(whole), step), *range(len(whole) - 30, len(whole) + 1)]
    }


def test_a_jpeg_cut_anywhere_gets_pillows_verdict(device):
    wholes = {
        "baseline": saved(picture(), "JPEG"),
        "restarts": saved(picture(), "JPEG", restart_marker_blocks=2, subsampling=0),
        "gray": saved(picture("L"), "JPEG", exif=exif_with(6)),
        "CMYK": saved(picture("CMYK"), "JPEG"),
        "progressive": saved(picture(), "JPEG", progressive=True),
        "progressive CMYK": saved(picture("CMYK"), "JPEG", progressive=True),
    }
    files = cuts_of(wholes, 7)
    decoded = expect_pillows_verdicts(files, device, allow_truncated=True)
    assert len(files) / 2 < decoded < len(files)  # Those cut within their headers stay refused.


def test_a_png_cut_anywhere_gets_pillows_verdict(device):
    stripes = Image.fromarray(np.tile(noise(3, 9, 3), (30, 20, 1)))
    wholes = {mode: saved(picture(mode), "PNG") for mode in ("1", "L", "LA", "P", "RGBA")}
    wholes["stripes"] = saved(stripes, "PNG", exif=exif_with(6))
    wholes["interlaced"] = interlaced_png(noise(31, 45, 3))
    wholes["16 bits"] = png_16(noise(20, 9, 3, dtype=np.uint16))
    files = cuts_of(wholes, 13)
    files |= cuts_of({"several chunks": saved(picture("RGB", 200, 150), "PNG")}, 4999)
    decoded = expect_pillows_verdicts(files, device, allow_truncated=True)
    assert len(files) / 2 < decoded < len(files)


@pytest.mark.parametrize("output_type", OUTPUT_TYPES)
def test_cut_and_whole_files_share_a_batch(device, output_type):
    wholes = [saved(picture("RGB", 200, 90), kind, exif=exif_with(5)) for kind in ("JPEG", "PNG")]
    wholes += [saved(picture("P"), "PNG"), saved(picture("RGB", 99, 70), "JPEG")]
    files = [file for whole in wholes for file in (cut(whole, 0.8), whole, cut(whole))]
    expect_pillows(files, device, output_type=output_type, allow_truncated=True)


def test_a_window_has_the_pixels_of_the_whole(device):
    files = [cut(saved(picture("RGB", 200, 150), kind)) for kind in ("JPEG", "PNG")]
    graph = capi.Graph(batch_size=2)
    encoded = graph.add("external_source", name="x")
    images = graph.add("decoders.image", encoded, device=device, allow_truncated=True)
    pipeline = graph.build(graph.add("crop", images, crop=(100, 100)))
    pipeline.feed("x", as_batch(files))
    assert_same(pipeline.run()[0], [pillow(file)[25:125, 50:150] for file in files])
    assert pipeline.stats()["nodes"][1]["counters"]["decoded_pixels"] == 2 * 100 * 100
    args = {"device": device, "seed": 1}
    crop = "decoders.image_random_crop"
    repaired = [saved(Image.fromarray(pillow(file)), "PNG") for file in files]
    assert_same(
        capi.apply(crop, as_batch(files), allow_truncated=True, **args),
        capi.apply(crop, as_batch(repaired), **args),
    )


def test_the_first_bytes_of_a_large_png(device):
    files = [saved(picture("RGB", 1000, 900), "PNG")[:2000]]
    with refuses("cannot hold 1000 x 900 pixels; allow_truncated=true"):
        decode(files, device)
    expect_pillows(files, device, allow_truncated=True)
    shapes = capi.apply("peek_image_shape", as_batch(files), allow_truncated=True)
    assert shapes[0].tolist() == [900, 1000, 3]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_cut_file_is_refused_by_default_and_else_named_in_one_warning(device, kind):
    whole = saved(picture("RGB", 200, 200), kind)
    files = {"a": saved(picture(), "JPEG"), "b": cut(whole), "c": cut(whole)}
    with refuses(r"/b\).*truncated.*allow_truncated=true"):
        decode_named("decoders.image", files, device=device)
    _, (warning,) = decode_named("decoders.image", files, device=device, allow_truncated=True)
    assert "b is cut short" in warning


def test_other_faults_and_formats_stay_refused(device):
    png = saved(picture(), "PNG")
    at = png.index(b"IDAT") + 4
    files = [png[:at] + b"\xff\xff" + png[at + 2 :]]
    files += [cut(saved(picture(), kind)) for kind in ("WEBP", "TIFF", "BMP", "GIF", "PPM")]
    *found, last = decode_or_none([*files, png], device, allow_truncated=True)
    assert found == [None] * len(files)
    np.testing.assert_array_equal(last, pillow(png))


def test_a_checkpoint_suits_the_graph_with_the_argument_and_without(tmp_path):
    """So a run that stopped at a cut file can go on."""
    (tmp_path / "a.png").write_bytes(saved(picture(), "PNG"))

    def checkpoint(**args):
        graph = capi.Graph(batch_size=1, seed=1)
        encoded, _ = graph.add("readers.file", files=[tmp_path / "a.png"])
        return graph.build(graph.add("decoders.image", encoded, **args)).checkpoint()

    assert checkpoint() == checkpoint(allow_truncated=False) == checkpoint(allow_truncated=True)
    assert checkpoint() != checkpoint(output_type="gray")
