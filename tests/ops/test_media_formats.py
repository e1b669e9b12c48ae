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


@pytest.mark.parametrize("length", [1000, 20_011, 20_480, 48_001])
@pytest.mark.parametrize("container", ["mp4", "mov"])
def test_an_mp4s_sound_ends_where_the_encoded_one_did(container, length):
    data = sound(container, "aac", (length + 0.5) / 48000)
    [audio], _ = capi.apply("decoders.audio", [data])
    [end], _ = capi.apply("decoders.audio", [data], offset=0.01, duration=(length - 470) / 48000)
    assert len(audio) == length
    assert_same([end], [audio[480:]])


@pytest.mark.parametrize(
    ("clock", "ticks", "length"),
    [
        (1000, 500, 24_000),
        (48_000, 24_001, 24_001),
        (48_000, 24_570, 24_570),
        (1000, 511, 24_576),  # These two may be the whole length, rounded down.
        (600, 307, 24_576),
    ],
)
def test_an_mp4s_edit_list_may_state_the_end(clock, ticks, length):
    data = bytearray(sound("mp4", "aac", (24_576 + 0.5) / 48000))  # Its last packet is full.
    data[(at := data.index(b"mvhd") + 16) : at + 4] = clock.to_bytes(4, "big")
    data[(at := data.index(b"elst") + 12) : at + 4] = ticks.to_bytes(4, "big")
    assert len(capi.apply("decoders.audio", [np.frombuffer(data, "u1")])[0][0]) == length


def test_no_sound_is_lost_between_an_mp4s_fragments_or_to_a_short_packet():
    data = sound("mp4", "aac", movflags="empty_moov", frag_duration="100000")
    length = 48000 + 1024  # With the encoder's delay.
    assert len(capi.apply("decoders.audio", [data])[0][0]) == length
    data = bytearray(sound("mp4", "aac", use_editlist="0"))
    data[(at := data.index(b"stts") + 16) : at + 4] = (1000).to_bytes(4, "big")  # It was 1024.
    assert len(capi.apply("decoders.audio", [np.frombuffer(data, "u1")])[0][0]) == length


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
