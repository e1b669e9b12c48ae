"""WebP, TIFF, BMP, GIF and PNM against Pillow; orientation and limits in every format."""

import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from image_files import (
    OUTPUT_TYPES,
    as_batch,
    decode,
    decode_or_none,
    exif_with,
    expect_pillows,
    expect_pillows_verdicts,
    noise,
    picture,
    pillow,
    png_of,
    saved,
)
from references import assert_same, refuses
from tiff_files import CMYK, GRAY, PALETTE, RGB, YCBCR, assembled, tiff_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")
each_output_type = pytest.mark.parametrize("output_type", OUTPUT_TYPES)

KINDS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM"]


@each_output_type
def test_awkward_sizes(device, output_type):
    sizes = [(1, 1), (1, 5000), (5000, 1), (3, 2), (33, 9)]
    files = [saved(picture("RGB", *size), kind) for size in sizes for kind in KINDS[2:]]
    files += [saved(picture("1", *size), kind) for size in sizes for kind in KINDS[3:]]
    expect_pillows(files, device, output_type=output_type)


@each_output_type
def test_webp(device, output_type):
    files = [
        saved(picture(mode), "WEBP", lossless=lossless, exact=True)
        for mode in ("RGB", "RGBA", "L")
        for lossless in (False, True)
    ]
    inset = Image.new("RGBA", (60, 50))
    inset.paste(picture(), (6, 10))
    for first in (picture(), inset):
        files += [saved(first, "WEBP", save_all=True, append_images=[first.rotate(180)])]
    expect_pillows(files, device, output_type=output_type)


def test_a_webp_with_damaged_alpha_is_bad_data_and_no_lack_of_memory(device):
    file = bytearray(saved(picture("RGBA"), "WEBP"))
    file[file.index(b"ALPH") + 8] = 0x42
    assert decode_or_none([file], device) == [None]


def gif_moved(file, canvas, corner):
    frame = file.index(b",\0\0\0\0")
    file = file[: frame + 1] + struct.pack("<HH", *corner) + file[frame + 5 :]
    return file[:6] + struct.pack("<HH", *canvas) + file[10:]


@each_output_type
def test_gif(device, output_type):
    files = [saved(picture(m), "GIF", interlace=i) for m in ("P", "L", "1") for i in (False, True)]
    files += [saved(picture("P"), "GIF", save_all=True, append_images=[picture("L")], loop=0)]
    files += [saved(picture("P"), "GIF", include_color_table=True, comment=b"x" * 600)]
    for options in ({}, {"transparency": 3}):
        small = saved(picture().quantize(8), "GIF", **options)
        files += [gif_moved(small, (60, 50), (5, 9)), gif_moved(small, (10, 10), (2, 3))]
    files += [small.replace(b",\0\0\0\0", b"\0,\0\0\0\0", 1), small[:-1]]
    files += [small[:10] + b"\0" + small[11:13] + small[13 + 3 * 8 :]]  # No colours at all.
    expect_pillows(files, device, output_type=output_type)


def bmp_of(width, height, bits, data, compression=0, header_bytes=40, masks=()):
    colors = noise(1 << bits, 3 if header_bytes == 12 else 4).tobytes() if bits <= 8 else b""
    if header_bytes == 12:
        header = struct.pack("<IHHHH", 12, width, height, 1, bits)
    else:
        header = struct.pack("<IiiHHI20x", header_bytes, width, height, 1, bits, compression)
        header = (header + struct.pack(f"<{len(masks)}I", *masks)).ljust(header_bytes, b"\0")
    return b"BM" + struct.pack("<8xI", 14 + len(header + colors)) + header + colors + data


@each_output_type
def test_bmp(device, output_type):
    files = [saved(picture(mode), "BMP") for mode in ("1", "L", "P", "RGB", "RGBA")]
    data = noise(999).tobytes()
    for bits in (1, 4, 8, 16, 24, 32):
        files += [bmp_of(13, 5, bits, data, header_bytes=size) for size in (12, 40, 64, 108, 124)]
        files += [bmp_of(13, -5, bits, data)]
    files += [bmp_of(13, 5, 16, data, 3, masks=(0xF800, 0x7E0, 0x1F))]
    for masks in [(0xFF, 0xFF00, 0xFF0000, 0xFF << 24), (0xFF << 24, 0xFF00, 0xFF, 0), (0,) * 4]:
        files += [bmp_of(13, 5, 32, data, 3, 124, masks)]
    # A run, literals and a row's end; a move into the next row; a run that is too long.
    runs = b"\2\x17" + b"\0\3abc\0" + b"\0\0" + b"\1\x05\0\2\2\1" + b"\x09\x42\0\0\0\1"
    files += [bmp_of(7, 3, 8, runs, 1), bmp_of(7, -3, 8, runs, 1)]
    files += [bmp_of(9, 3, 4, runs.replace(b"\0\3", b"\0\6"), 2)]
    expect_pillows(files, device, output_type=output_type)


def test_an_odd_count_of_4_bit_literals_which_pillow_misreads(device):
    file = bmp_of(4, 1, 4, b"\0\3\x12\x30\1\x40\0\1", 2)
    assert decode([file], device, output_type="ANY_DATA")[0].ravel().tolist() == [1, 2, 3, 4]


def pnm_of(values, most, plain):
    height, width, channels = values.shape
    header = (
        f"P{(2 if channels == 1 else 3) + 3 * (not plain)}\r\n# 1 2\n{width}\t{height} {most}\n"
    )
    if plain:
        return (header + "\n# a comment\n " + " ".join(map(str, values.ravel()))).encode()
    return header.encode() + values.astype(">u2" if most > 255 else "u1").tobytes()


@pytest.mark.parametrize("output_type", ["RGB", "GRAY"])
def test_pnm(device, output_type):
    files = [saved(picture(mode), "PPM") for mode in ("1", "L", "RGB")]
    files += [b"P1\n3 2\n010\n1 # 1\n0\t1", b"P5 2 1 255\n\n#", b"P5 2 1 7 \3\x09"]
    for most in (1, 100, 255, 256, 1000, 65535):
        values = np.arange(0, 1002 * (most // 1000 or 1), most // 1000 or 1) % (most + 1)
        files += [pnm_of(values.reshape(2, -1, c), most, p) for c in (1, 3) for p in (False, True)]
    expect_pillows(files, device, output_type=output_type)


@each_output_type
def test_tiff_as_pillow_writes_it(device, output_type):
    modes = ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"]
    codings = ["raw", "packbits", "tiff_lzw", "tiff_adobe_deflate"]
    pairs = [(mode, coding) for mode in modes for coding in codings]
    pairs += [("1", "group3"), ("1", "group4"), ("1", "tiff_ccitt"), ("YCbCr", "tiff_lzw")]
    pairs += [(mode, "jpeg") for mode in ("L", "RGB", "YCbCr", "CMYK")]
    files = [saved(picture(mode), "TIFF", compression=c, strip_size=600) for mode, c in pairs]
    files += [saved(picture(), "TIFF", big_tiff=True)]
    files += [saved(picture(), "TIFF", save_all=True, append_images=[picture("L", 3, 3)])]
    files += [saved(picture("1"), "TIFF", compression="group4", tiffinfo={266: 2})]
    expect_pillows(files, device, output_type=output_type)


LAYOUTS = [{}, {"tile": 16, "order": ">"}, {"planar": True}, {"planar": True, "tile": 32}]


@pytest.mark.parametrize("output_type", ["RGB", "GRAY"])
def test_tiff_layouts_and_depths(device, output_type):
    files = []
    for layout in LAYOUTS:
        for dtype in (np.uint8, np.uint16):
            gray, rgb, four = (noise(31, 45, channels, dtype=dtype) for channels in (1, 3, 4))
            files += [tiff_of(gray, GRAY, **layout), tiff_of(rgb, RGB, **layout)]
            files += [tiff_of(four, CMYK, **layout)]
            files += [tiff_of(four, RGB, tags={338: [extra]}, **layout) for extra in (0, 1, 2)]
    for bits in (1, 2, 4, 8):
        values = noise(31, 45, 1) >> (8 - bits)
        files += [tiff_of(values, photometric, bits, tile=16) for photometric in (0, GRAY)]
        files += [tiff_of(values, PALETTE, bits, tags={320: noise(3 << bits, dtype=np.uint16)})]
    files += [tiff_of(noise(31, 45, 6), RGB, tags={338: [2, 0, 0]})]
    subsampled = {256: [6], 257: [4], 258: [8] * 3, 259: [32773], 262: [YCBCR], 277: [3]}
    files += [assembled(subsampled, [b"\x23" + noise(36).tobytes()])]
    expect_pillows(files, device, output_type=output_type)


def test_deep_masks_keep_their_values(device):
    arrays = [noise(31, 45, channels, dtype=np.uint16) for channels in (1, 3, 4)]
    cases = [(pnm_of(a, 65535, plain), a) for a in arrays[:2] for plain in (False, True)]
    for layout in LAYOUTS:
        cases += [
            (tiff_of(a, p, **layout), a) for a, p in zip(arrays, [GRAY, RGB, CMYK], strict=True)
        ]
    mask = arrays[0] >> 4
    cases += [(tiff_of(mask.astype(t), GRAY), mask) for t in ("i2", "i4", "u4", "f4")]
    cases += [(tiff_of(mask, GRAY, 12), mask)]
    files, expected = zip(*cases, strict=True)
    assert_same(decode(files, device, output_type="ANY_DATA"), expected)
    assert_same(decode(files[-1:], device, output_type="GRAY"), [(mask >> 4).astype("uint8")])


@pytest.mark.parametrize(("dtype", "odd"), [("i2", -1), ("i4", 65536), ("f4", 7.5)])
def test_signed_and_floating_tiff_is_clipped_for_colours_but_never_for_masks(device, dtype, odd):
    files = [tiff_of(np.array([[[0], [200], [300], [odd]]], dtype), GRAY)]
    expect_pillows(files, device)
    with refuses(f"holds the value {odd}, but any_data needs whole numbers"):
        decode(files, device, output_type="ANY_DATA")


def test_tiff_of_gray_and_alpha(device):
    pixels = np.uint8([[[64, 128], [9, 0], [200, 255]]])
    premultiplied = tiff_of(pixels, GRAY, tags={338: [1]})
    expected = np.uint8([[[127, 128], [0, 0], [200, 255]]])
    assert_same(decode([premultiplied], device, output_type="ANY_DATA"), [expected])
    with refuses("gray with alpha in which zero is white"):
        decode([tiff_of(pixels, 0, tags={338: [2]})], device)


def test_tiff_tiles_may_not_reach_far_beyond_the_image(device):
    tile, count = zlib.compress(bytes(16 << 20), 1), 5000
    tags = {256: [16 * count], 257: [1], 258: [8], 259: [8], 262: [GRAY], 322: [16], 323: [1 << 20]}
    with refuses("tiles of 16 x 1048576 pixels do not suit its size"):
        decode([assembled(tags | {324: [8] * count, 325: [len(tile)] * count}, [tile])], device)
    expect_pillows([tiff_of(noise(1, 3000, 1), GRAY, tile=256)], device)


def png_with_text(key, text, how):
    info = PngImagePlugin.PngInfo()
    (info.add_itxt if "i" in how else info.add_text)(key, text, zip="z" in how)
    return saved(picture(), "PNG", pnginfo=info)


def turned_files(orientation):
    exif, xmp = exif_with(orientation), f'<x tiff:Orientation="{orientation}"/>'
    files = [saved(picture(mode), kind, exif=exif) for mode in ("RGB", "L") for kind in KINDS[:2]]
    files += [saved(picture(mode), "WEBP", exif=exif) for mode in ("RGB", "RGBA")]
    files += [saved(picture(), "WEBP", xmp=xmp.encode())]
    files += [saved(picture(), "TIFF", tiffinfo={700: xmp.encode()})]
    files += [tiff_of(noise(31, 45, 3), RGB, tile=16, tags={274: [orientation]})]
    profile = f"\nexif\n{len(exif.tobytes()):8}\n" + exif.tobytes().hex("\n", 9) + "\n"
    for how in ("", "z", "i", "iz"):
        files += [png_with_text("Raw profile type exif", profile, how)]
        files += [png_with_text("XML:com.adobe.xmp", xmp, how)]
    return [*files, png_with_text("exif", exif.tobytes(), "")]


@pytest.mark.parametrize("orientation", range(1, 10))
def test_each_orientation_wherever_it_is_kept(device, orientation):
    files = turned_files(orientation)
    assert {pillow(file).shape[0] for file in files} == {45 if 5 <= orientation <= 8 else 31}
    expect_pillows(files, device)
    assert {image.shape for image in decode(files, device, adjust_orientation=False)} == {
        (31, 45, 3)
    }


def test_ycbcr_tiff_is_turned_once(device):
    files = [tiff_of(noise(31, 45, 3), YCBCR, tags={274: [n], 530: [1, 1]}) for n in (1, 3, 6)]
    upright = pillow(files[0])
    assert_same(decode(files, device), [upright, np.rot90(upright, 2), np.rot90(upright, -1)])


@each_output_type
@pytest.mark.parametrize("adjust_orientation", [True, False])
def test_peek_image_shape_agrees_with_decoding(apply, device, output_type, adjust_orientation):
    files = [file for orientation in range(1, 9) for file in turned_files(orientation)[:9]]
    files += [saved(picture("L"), kind) for kind in KINDS]
    args = {"output_type": output_type, "adjust_orientation": adjust_orientation}
    expected = [np.array(image.shape) for image in decode(files, device, **args)]
    assert_same(apply("peek_image_shape", as_batch(files), **args), expected)


def test_peek_image_shape_needs_only_the_header(apply):
    start = saved(picture(), "JPEG")[:700]
    shapes = apply("peek_image_shape", as_batch([start]), dtype="float32")
    assert_same(shapes, [np.array([31, 45, 3], "float32")])
    with refuses("sample 1: the file is empty"):
        apply("peek_image_shape", as_batch([start, b""]))


def test_files_cut_short_get_pillows_verdict(device):
    files = {}
    for kind in KINDS[2:]:
        whole = saved(picture(), kind)
        files |= {f"{kind} {n}": whole[:n] for n in [*range(1, len(whole) - 2, 61), len(whole)]}
    assert expect_pillows_verdicts(files, device) == 5


def test_mutated_files_are_decoded_or_refused_in_silence(device, capfd):
    random = np.random.default_rng(0)
    wholes = [saved(picture("RGB", 9, 7), kind, exif=exif_with(6)) for kind in KINDS]
    wholes += [saved(picture("RGB", 9, 7), "TIFF", compression=c) for c in ("jpeg", "tiff_lzw")]
    files = []
    for whole in wholes * 100:
        file = np.frombuffer(whole, np.uint8).copy()
        file[random.integers(len(file), size=2)] ^= 1 << random.integers(4, size=2, dtype=np.uint8)
        files.append(file.tobytes())
    once, again = (decode_or_none(order, device) for order in (files, files[::-1]))
    assert 200 < sum(image is None for image in once) < 700
    assert all(np.array_equal(a, b) for a, b in zip(once, again[::-1], strict=True))
    assert capfd.readouterr() == ("", "")


def boastful_files(side=60_000):
    jpeg = b"\xff\xd8\xff\xc0\0\x0b\x08" + struct.pack(">HH", side, side) + b"\1\1\x11\0"
    frame = saved(Image.new("RGB", (1, 1)), "WEBP", lossless=True)[12:]
    webp = b"WEBPVP8X\x0a\0\0\0\2\0\0\0" + (side - 1).to_bytes(3, "little") * 2
    webp += b"ANIM\6\0\0\0" + bytes(6) + b"ANMF" + struct.pack("<I16x", 16 + len(frame)) + frame
    return {
        "a.jpg": jpeg + b"\xff\xda\0\x08\1\1\0\0\x3f\0" + bytes(70),
        "a.png": png_of(side, side, 8, 2, [b""]),
        "a.webp": b"RIFF" + struct.pack("<I", len(webp)) + webp,
        "a.tif": assembled({256: [side], 257: [side], 259: [5], 262: [GRAY]}, [bytes(14)]),
        "tile.tif": assembled({256: [1], 257: [1], 259: [5], 322: [side], 323: [side]}, [b"\0"]),
        "a.bmp": bmp_of(side, side, 24, bytes(46)),
        "runs.bmp": bmp_of(side, side, 4, b"\0\1", 2),
        "a.gif": gif_moved(saved(Image.new("P", (1, 1)), "GIF"), (side, side), (0, 0)),
        "a.ppm": f"P6 {side} {side} 255 ".encode() + bytes(80),
    }


UNDER_A_CAP = """
import resource, sys, capi
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
graph = capi.Graph(batch_size=10, num_threads=1, prefetch_queue_depth=1, on_error="skip")
files, _ = graph.add("readers.file", file_root=sys.argv[1])
pipeline = graph.build(graph.add("decoders.image", files))
pipeline.run()
print(*(message for _, message in pipeline.skipped), sep="\\n")
"""


def test_a_tiny_file_that_claims_a_huge_image_is_refused_under_a_memory_cap(tmp_path):
    for name, file in boastful_files().items():
        assert len(file) <= 120
        (tmp_path / name).write_bytes(file)
    picture().save(tmp_path / "sound.png")  # An epoch with no sound file at all is an error.
    messages = subprocess.check_output(
        [sys.executable, "-c", UNDER_A_CAP, tmp_path],
        cwd=Path(__file__).parents[1] / "support",
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        text=True,
    )
    assert ["60000 x 60000 pixels" in line for line in messages.splitlines()] == [True] * 9, (
        messages
    )
