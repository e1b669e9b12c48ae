"""The sound and images that the media module adds. tests/frameworks has more of AVIF and HEIC."""

import numpy as np
import pytest
from PIL import Image

import capi
from image_files import saved
from media_images import check_cut, check_image
from references import assert_near, assert_same, noise, refuses
from video_files import ffmpeg_sound, sound, video


def check_sound(data, device):
    expected, rate, _ = ffmpeg_sound(data)
    audio, rates = capi.apply("decoders.audio", [data], device=device)
    assert rates[0] == rate
    assert_near(audio, [expected], 1e-6)
    part, _ = capi.apply("decoders.audio", [data], device=device, offset=0.25, duration=0.125)
    assert_near(part, [expected[rate // 4 :][: len(part[0])]], 1e-6)
    assert abs(len(part[0]) - rate / 8) < 1


@pytest.mark.parametrize(
    ("container", "codec"),
    [("ipod", "aac"), ("adts", "aac"), ("asf", "wmav2"), ("ac3", "ac3"), ("matroska", "flac")],
)
def test_sound_is_ffmpegs(container, codec, device):
    check_sound(sound(container, codec, 0.5), device)


def test_real_sound(data_folder, device):
    paths = sorted((data_folder / "more-audio").iterdir())
    assert paths
    for path in paths:
        check_sound(np.fromfile(path, np.uint8), device)


def test_a_videos_sound():
    check_sound(video(15, sound="aac"), "cpu")
    with refuses("the file has no audio stream"):
        capi.apply("decoders.audio", [video(1)])
    with refuses("the file is cut"):
        capi.apply("decoders.audio", [sound("matroska", "aac")[:5000]])


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "I;16"])
@pytest.mark.parametrize("options", [{}, {"no_jp2": True, "irreversible": True}])
def test_jpeg_2000_is_pillows(mode, options, device):
    image = Image.fromarray(noise(21, 34, dtype="uint16") if "16" in mode else noise(21, 34, 4))
    check_image(bytes(saved(image.convert(mode), "JPEG2000", **options)), device)


def test_a_cut_jpeg_2000_is_a_bad_sample(capfd):
    check_cut(saved(Image.fromarray(noise(40, 40, 3)), "JPEG2000"), "JPEG 2000")
    assert capfd.readouterr() == ("", "")


def test_a_damaged_heic_shows_nothing_of_earlier_images(data_folder):
    data = np.fromfile(data_folder / "more-images/RGB_10__29x100.heif", np.uint8)
    other = np.fromfile(data_folder / "more-images/sample_still_photo.heic", np.uint8)
    data[2109] ^= 0x10  # libde265 gives up here, and FFmpeg notices nothing.
    results = [capi.apply("decoders.image", [*[other] * n, data])[-1] for n in range(3)]
    assert_same(results[1:], results[:2])
