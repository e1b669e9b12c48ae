"""decoders.image against Pillow, on both devices."""

import struct

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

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
    png_of,
    saved,
)
from references import assert_near, assert_same

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")


@pytest.mark.parametrize("output_type", OUTPUT_TYPES)
def test_every_kind_of_file_in_one_batch(device, output_type):
    files = [saved(picture(), "JPEG", subsampling=s) for s in ("4:4:4", "4:2:2", "4:2:0")]
    files += [saved(picture(mode), "JPEG") for mode in ("L", "CMYK")]
    files += [saved(picture(mode), "JPEG", progressive=True) for mode in ("RGB", "L", "CMYK")]
    files += [saved(picture(), "JPEG", keep_rgb=True)]
    files += [saved(picture(), "JPEG", restart_marker_blocks=2, optimize=True)]
    files += [saved(picture(mode), "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    files += [saved(picture().quantize(4), "PNG", bits=2, transparency=1)]
    files += [saved(picture(), "PNG", transparency=(1, 2, 3))]
    files += [png_of(4, 1, depth, 0, [b"\x1b\xf0"[: depth // 2]]) for depth in (2, 4)]
    files += [png_of(3, 1, 8, 3, [b"\0\1\7"], before=chunk(b"PLTE", b"abcdef"))]
    for size in [(1, 1), (1, 5000), (5000, 1)]:
        files += [saved(picture("RGB", *size), kind) for kind in ("JPEG", "PNG")]
    expect_pillows(files, device, output_type=output_type)


@pytest.mark.parametrize("output_type", OUTPUT_TYPES)
def test_each_orientation_comes_out_upright(device, output_type):
    kinds = [("RGB", "JPEG"), ("L", "JPEG"), ("CMYK", "JPEG"), ("P", "PNG"), ("RGBA", "PNG")]
    files = [
        saved(picture(mode, 301, 70), kind, exif=exif_with(orientation))
        for mode, kind in kinds
        for orientation in range(10)
    ]
    assert pillow(files[6]).shape == (301, 70, 3)
    expect_pillows(files, device, output_type=output_type)
    expect_pillows(files, device, output_type=output_type, adjust_orientation=False)


def test_orientation_in_xmp_after_the_pixels_or_damaged(device):
    attribute, element = b'<x tiff:Orientation="6"/>', b"<tiff:Orientation>8</tiff:Orientation>"
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", element.decode())
    plain = saved(picture(), "PNG")
    turned = [
        saved(picture(), "JPEG", xmp=attribute),
        saved(picture(), "JPEG", xmp=element),
        saved(picture(), "PNG", pnginfo=text),
        plain[:-12] + chunk(b"eXIf", exif_with(6).tobytes()[6:]) + plain[-12:],
    ]
    assert {pillow(file).shape for file in turned} == {(45, 31, 3)}
    unturned = [
        saved(picture(), "JPEG", xmp=attribute, exif=exif_with(1)),
        saved(picture(), "JPEG", exif=exif_with(6).tobytes()[:20]),
        saved(picture(), "JPEG", exif=b"Exif\0\0not a TIFF structure"),
    ]
    expect_pillows(turned + unturned, device)


def test_16_bit_gray_alone_can_be_refused(device):
    files = [png_16(noise(5, 7, channels, dtype=np.uint16)) for channels in (3, 1, 2, 4)]
    files.append(saved(Image.new("L", (7, 5)), "PNG"))
    images = decode_or_none(files, device, allow_16_bit_gray=False)
    assert [image is None for image in images] == [False, True, False, False, False]


def test_16_bit_values_are_scaled_or_kept(device):
    values = np.array([[[0], [255], [256], [65535]]], np.uint16)
    assert decode([png_16(values)], device)[0].tolist() == [[[v] * 3 for v in (0, 0, 1, 255)]]
    arrays = [values, *(noise(5, 7, channels, dtype=np.uint16) for channels in (1, 2, 3, 4))]
    files = [png_16(array) for array in arrays]
    for output_type in ("RGB", "BGR", "GRAY"):
        expect_pillows(files, device, output_type=output_type)
    wide = decode(files, device, output_type="ANY_DATA")
    narrow = decode(files, device, output_type="ANY_DATA", dtype="uint8")
    for array, kept, scaled in zip(arrays, wide, narrow, strict=True):
        np.testing.assert_array_equal(kept, array, strict=True)
        np.testing.assert_array_equal(scaled, (array >> 8).astype(np.uint8), strict=True)
    turned = saved(Image.fromarray(arrays[1][..., 0]), "PNG", exif=exif_with(6))
    found = decode([turned], device, output_type="ANY_DATA")[0]
    np.testing.assert_array_equal(found, np.rot90(arrays[1], -1), strict=True)


def test_8_bit_values_are_widened_unchanged(device):
    files = [saved(picture(), "JPEG", exif=exif_with(6)), saved(picture("P"), "PNG")]
    deep = png_16(noise(2, 2, 1, dtype=np.uint16))
    for images in (
        decode([*files, deep], device, output_type="ANY_DATA"),
        decode(files, device, output_type="ANY_DATA", dtype="uint16"),
    ):
        assert images.dtype == "uint16"
        for file, image in zip(files, images[:2], strict=True):
            np.testing.assert_array_equal(image, pillow(file, "ANY_DATA"))


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "int8", "int16", "int32", "float32"])
def test_values_are_scaled_to_the_range_of_the_type(device, dtype):
    files = [saved(picture(), "JPEG"), saved(Image.new("RGB", (3, 2), "white"), "PNG")]
    white = 1 if dtype == "float32" else np.iinfo(dtype).max
    images = decode(files, device, dtype=dtype)
    assert images.dtype == dtype
    assert_near(images, [pillow(x) / 255 * white for x in files], 0.5 * (white > 1), share=2e-7)


def test_any_data_is_scaled_by_the_depth_of_each_file(device):
    deep, shallow = noise(5, 7, 2, dtype=np.uint16), picture("RGBA")
    files = [png_16(deep), saved(shallow, "PNG")]
    images = decode(files, device, output_type="ANY_DATA", dtype="float32")
    assert_near(images, [deep / 65535, np.asarray(shallow) / 255], share=2e-7)


def test_ycbcr_is_that_of_the_conversion_also_for_a_window_that_a_crop_asks_for(device):
    files = [saved(picture(), "JPEG"), saved(picture("L"), "PNG")]
    spaces = {"image_type": "rgb", "output_type": "ycbcr"}
    expected = capi.apply("color_space_conversion", list(map(pillow, files)), **spaces)
    assert_same(decode(files, device, output_type="YCbCr"), expected)
    graph = capi.Graph(batch_size=2, num_threads=1)
    source = graph.add("external_source", name="files")
    images = graph.add(
        "decoders.image", source, device=device, output_type="ycbcr", dtype="float32"
    )
    pipeline = graph.build(graph.add("crop", images, crop=[9, 11], crop_pos_x=1, crop_pos_y=1))
    pipeline.feed("files", as_batch(files))
    assert_near(pipeline.run()[0], [image[-9:, -11:] / 255 for image in expected], 0.51 / 255)


def with_frame(precision=8, height=31, width=45):
    file = saved(picture(), "JPEG")
    at = file.index(b"\xff\xc0") + 4
    return file[:at] + struct.pack(">BHH", precision, height, width) + file[at + 5 :]


def first_half(file):
    return file[: len(file) // 2]


REFUSALS = {
    "the file is empty": b"",
    "unknown image format, starting with the bytes 01 02": bytes(range(1, 99)),
    "JPEG: the file is truncated": first_half(saved(picture("RGB", 200, 200), "JPEG")),
    "truncated after 100 bytes": saved(picture(), "JPEG")[:100],
    "the file is truncated": first_half(saved(picture(), "JPEG", progressive=True)),
    "PNG: the file is truncated": first_half(saved(picture(), "PNG")),
    "12-bit samples": with_frame(precision=12),
    "65000 x 60000 pixels; the limit is 178956970": with_frame(height=60000, width=65000),
    "2000000000 x 2000000000 pixels": png_of(2_000_000_000, 2_000_000_000, 8, 0, []),
    "WebP: the file is truncated": first_half(saved(picture(), "WEBP")),
    "TIFF: the file is truncated": first_half(saved(picture(), "TIFF")),
    "TIFF: photometric interpretation 8 ": saved(Image.new("LAB", (2, 2)), "TIFF"),
    "BMP: the file is truncated": first_half(saved(picture(), "BMP")),
    "GIF: the file is truncated": first_half(saved(picture(), "GIF")),
    "PNM: the file is truncated": first_half(saved(picture(), "PPM")),
    "PNM: a sample is '8', expected 0 to 7": b"P2 1 2 7 7 8",
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_file_is_named_with_its_cause(device, cause, tmp_path, capfd):
    good = saved(picture(), "JPEG")
    for name, file in {"a.jpg": good, "bad.jpg": REFUSALS[cause], "c.jpg": good}.items():
        (tmp_path / name).write_bytes(file)
    graph = capi.Graph(batch_size=2, num_threads=2)
    encoded, _ = graph.add("readers.file", file_root=tmp_path)
    pipeline = graph.build(graph.add("decoders.image", encoded, device=device))
    with pytest.raises(capi.Error, match=rf"bad\.jpg.*{cause}") as error:
        pipeline.run()
    assert error.value.status == capi.BAD_DATA
    np.testing.assert_array_equal(pipeline.run()[0][0], pillow(good))
    assert capfd.readouterr() == ("", "")


def test_damaged_files_get_pillows_verdict(device):
    files = {}
    random = np.random.default_rng(0)
    for kind, options in enumerate([{}, {"progressive": True}, {"restart_marker_blocks": 2}]):
        whole = saved(picture(), "JPEG", **options)
        scan = whole.index(b"\xff\xda") + 14
        for size in [*range(3, len(whole), 37), *range(len(whole) - 9, len(whole))]:
            files[f"{kind} cut to {size}"] = whole[:size]
            files[f"{kind} ended at {size}"] = whole[:size] + b"\xff\xd9"
        for at in random.integers(scan, len(whole), 60):
            files[f"{kind} changed at {at}"] = whole[:at] + random.bytes(1) + whole[at + 1 :]
    png = saved(picture(), "PNG")
    files["PNG without its end"] = png[:-12]
    files["PNG with a bad last checksum"] = png[:-13] + bytes([png[-13] ^ 1]) + png[-12:]
    files["PNG with a bad first checksum"] = png[:32] + bytes([png[32] ^ 1]) + png[33:]
    files |= {f"PNG cut to {size}": png[:size] for size in range(8, len(png) - 30, 97)}
    assert 100 < expect_pillows_verdicts(files, device) < len(files) - 100


def test_bad_arguments_and_inputs(device):
    files = [saved(picture(), "PNG")]
    with pytest.raises(capi.Error, match=r"dtype.*float64"):
        decode(files, device, dtype="float64")
    with pytest.raises(capi.Error, match="output_type"):
        decode(files, device, output_type="HSV")
    with pytest.raises(capi.Error, match="input is float32, expected the bytes"):
        capi.apply("decoders.image", [np.zeros(9, np.float32)], device=device)


def test_an_empty_batch(device):
    images = decode([], device)
    assert (len(images), images.dtype, images.ndim) == (0, "uint8", 3)


@pytest.mark.parametrize("output_type", ["RGB", "GRAY"])
def test_conformance_files_get_pillows_verdict(device, data_folder, output_type):
    kinds = ["bmp", "exif", "gif", "jpeg", "png", "pnm", "tiff", "webp"]
    paths = [path for kind in kinds for path in (data_folder / "formats" / kind).rglob("*.*")]
    files = {str(path): path.read_bytes() for path in paths}
    assert 0 < expect_pillows_verdicts(files, device, output_type=output_type) < len(files)


def test_photos(device, data_folder):
    files = [path.read_bytes() for path in (data_folder / "photos").glob("*/*")]
    assert files
    expect_pillows(files, device)


def test_a_png_too_small_for_its_pixels_is_refused_by_its_header(device):
    with pytest.raises(capi.Error, match=r"\d+ bytes cannot hold 178000000 x 1 pixels"):
        decode([png_of(178_000_000, 1, 16, 6, [b""])], device)
    expect_pillows([saved(Image.new("L", (4000, 4000)), "PNG", compress_level=9)], device)


def test_camera_photos_in_a_batch_of_over_four_gibibytes(gpu):
    large = picture("RGB", 400, 300).resize((4000, 3000))
    files = [saved(large, "JPEG", restart_marker_rows=1), saved(large, "JPEG", subsampling=1)]
    graph = capi.Graph(batch_size=124, prefetch_queue_depth=1)
    images = graph.add("decoders.image", graph.add("external_source", name="x"), device="gpu")
    pipeline = graph.build(graph.add("resize", graph.add("flip", images), size=(30, 40)))
    pipeline.feed("x", as_batch(files * 62))
    expected = [
        Image.fromarray(pillow(file)[:, ::-1]).resize((40, 30), Image.BILINEAR) for file in files
    ]
    np.testing.assert_array_equal(pipeline.run()[0], np.tile(expected, (62, 1, 1, 1)))
    assert pipeline.stats()["nodes"][1]["counters"]["gpu_decoded"] == 124
