"""The image decoders warn of what they leave out or slow down, and of nothing else."""

import re

import numpy as np
import pytest
from PIL import Image

from image_files import noise, picture, pillow, png_16, saved
from named_files import decode_named
from references import assert_same
from tiff_files import GRAY, RGB, tiff_of

BASELINE = saved(picture("RGB", 99, 70), "JPEG")
PROGRESSIVE = saved(picture(), "JPEG", progressive=True)
UNFINISHED = PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xc4")] + b"\xff\xd9"
CMYK = saved(picture("CMYK"), "JPEG")
PNG = saved(picture("RGBA"), "PNG")


def warnings_for(files, device, **args):
    named = {f"file{i}": file for i, file in enumerate(files)}
    return decode_named("decoders.image", named, device=device, **args)[1]


def two_frames(kind):
    return saved(picture(), kind, save_all=True, append_images=[Image.new("RGB", (45, 31))])


LOSSES = {
    "ended early": (BASELINE[: len(BASELINE) // 2] + b"\xff\xd9", "is damaged"),
    **{kind: (two_frames(kind), "has several frames") for kind in ("GIF", "PNG", "WEBP", "TIFF")},
    "floats to 1": (tiff_of(np.float32(noise(9, 9, 1) / 255), GRAY), "holds numbers .* any_data"),
    "signed": (tiff_of(np.full((9, 9, 1), -1000, "int16"), GRAY), "holds numbers"),
    "five channels": (tiff_of(noise(9, 9, 5), RGB, tags={338: [0, 0]}), "has more than four"),
    "16-bit mask": (png_16(noise(9, 9, 1).astype("uint16")), "comes out black.* any_data"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_is_reported_once_with_its_first_file(device, loss):
    file, words = LOSSES[loss]
    (warning,) = warnings_for([BASELINE, file, BASELINE, file], device)
    assert re.search(f"file1 {words}", warning)


@pytest.mark.parametrize(
    "start", [BASELINE[: len(BASELINE) // 3], PROGRESSIVE[:-9]], ids=["baseline", "progressive"]
)
def test_damage_is_reported_from_a_window_too(device, start):
    files = {"good.jpg": PROGRESSIVE, "bad.jpg": start + b"\xff\xd9"}
    op, area = "decoders.image_random_crop", (0.5, 0.6)
    _, (warning,) = decode_named(op, files, device=device, random_area=area, seed=1)
    assert "bad.jpg is damaged" in warning


def test_the_few_odd_files_of_an_ordinary_set_cause_no_warning(device):
    scan = BASELINE.index(b"\xff\xda")
    odd = [PROGRESSIVE, CMYK, PNG, saved(picture(), "JPEG", exif=b"Exif\0\0damaged")]
    odd += [
        BASELINE[:scan] + b"stray" + BASELINE[scan:],
        BASELINE[:-2] + b"stray" * 9 + b"\xff\xd9",
    ]
    odd += [saved(picture(), kind) for kind in ("GIF", "WEBP", "TIFF")]
    odd += [png_16(noise(9, 9, 3, dtype=np.uint16)), tiff_of(np.float32(noise(9, 9, 1)), GRAY)]
    assert warnings_for(odd + [BASELINE] * 21, device) == []
    for small_batch in ([PNG], [PNG] * 9, [PROGRESSIVE] * 9, [CMYK, PNG, PROGRESSIVE, BASELINE]):
        assert warnings_for(small_batch, device) == []


def test_a_tiffs_thumbnail_is_no_page(device):
    thumbnail = Image.new("RGB", (4, 3))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    file = saved(picture(), "TIFF", save_all=True, append_images=[thumbnail])
    assert warnings_for([file], device) == []


def test_mixed_depths_warn_unless_the_type_is_pinned():
    files = [PNG, png_16(noise(9, 9, 3, dtype=np.uint16))]
    (warning,) = warnings_for(files, "cpu", output_type="any_data")
    assert "file1 has 16 bits and file0 has 8" in warning
    assert "'dtype'" in warning
    assert warnings_for(files, "cpu", output_type="any_data", dtype="uint16") == []
    assert warnings_for(files[1:], "cpu", output_type="any_data") == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            [BASELINE] * 15 + [CMYK] + [UNFINISHED] * 16,
            "unfinished or unusual progressive JPEG, such as file16",
        ),
        ([CMYK] * 8, "CMYK JPEG, such as file0"),
        ([saved(picture(), "BMP")] * 2, "BMP, such as file0"),
    ],
    ids=["progressive", "CMYK", "BMP"],
)
def test_a_real_share_of_host_decoding_warns_once_with_the_kind(device, files, words):
    named = {f"file{i}": file for i, file in enumerate(files)}
    images, warnings = decode_named("decoders.image", named, device=device)
    assert_same(images, [pillow(file) for file in files])
    count = f"{len(files) - files.count(BASELINE)} of a batch's {len(files)} files"
    assert [count in text and words in text for text in warnings] == [True] * (device == "gpu")


def test_bits_that_a_wide_type_does_not_get(device):
    deep = png_16(noise(9, 9, 3, dtype=np.uint16))
    [warning] = warnings_for([deep], device, dtype="float32")[-1:]
    assert re.search("file0.* keep only 8", warning)
    assert warnings_for([BASELINE], device, dtype="float32") == []


@pytest.mark.parametrize(("name", "exact"), [("use_fast_idct", 0), ("jpeg_fancy_upsampling", 1)])
def test_shortcuts_that_are_not_taken(name, exact):
    assert warnings_for([BASELINE], "cpu", **{name: exact}) == []
    [warning] = warnings_for([BASELINE], "cpu", **{name: 1 - exact})
    assert f"'{name}' has no effect" in warning
