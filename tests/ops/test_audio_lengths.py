"""`decoders.audio` gives all the frames that a file holds, or says what it left out."""

import io
import re
import struct

import numpy as np
import pytest

import capi
from audio_references import as_file
from named_files import decode_named
from references import assert_near, assert_same, refuses

soundfile = pytest.importorskip("soundfile")

MP3_FRAME = 1152
ID3V2 = b"ID3\4\0\0\0\0\0\x20" + bytes(32)
ID3V1 = b"TAG" + b"title".ljust(125, b"\0")
# For each container: the bytes before its length of samples, and that length's format.
LENGTHS = {
    "WAV": (b"data", "<I"),
    "RF64": (b"ds64", "<12xQ"),
    "W64": (b"data", "<12xQ"),
    "AIFF": (b"SSND", ">I"),
    "CAF": (b"data", ">Q"),
    "AU": (b".snd", ">4xI"),
}


@pytest.fixture
def decode(device, capfd):
    """Returns the clip and the warnings, and checks that no library prints."""

    def run(file):
        capfd.readouterr()
        (clip,), warnings = decode_named("decoders.audio", {"clip": file}, device=device)
        assert capfd.readouterr() == ("", "")
        return clip, warnings

    return run


@pytest.fixture
def expect(decode):
    def run(file, samples, warning=None):
        clip, warnings = decode(file)
        assert_same([clip], [samples])
        assert [f"clip {warning}" in text for text in warnings] == [True] * (warning is not None)

    return run


def hiss(frames, channels=1, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, (frames, channels))


def encoded(clip, container, coding=None, rate=44100, **options):
    file = io.BytesIO()
    soundfile.write(file, clip, rate, coding, format=container, **options)
    return file.getvalue()


def read(file):
    return soundfile.read(io.BytesIO(file), dtype="float32", always_2d=True)[0]


def mp3_frames(file):
    """The frames of MPEG-1 layer III at 44.1 kHz."""
    kilobits = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320]
    frames = []
    while file:
        size = 144_000 * kilobits[file[2] >> 4] // 44100 + (file[2] >> 1 & 1)
        frames.append(file[:size])
        file = file[size:]
    return frames


def riff(*chunks):
    body = b"".join(
        name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2) for name, data in chunks
    )
    return b"RIFF" + struct.pack("<I", len(body) + 4) + b"WAVE" + body


def with_length(file, container, length):
    marker, layout = LENGTHS[container]
    size = struct.calcsize(layout[0] + layout[-1])
    at = file.index(marker) + 4 + struct.calcsize(layout) - size
    return file[:at] + struct.pack(layout[0] + layout[-1], length) + file[at + size :]


def test_a_variable_rate_mp3_with_no_xing_frame(decode):
    """Its loud start has large frames, from which libsndfile estimates too short a length."""
    clip = np.concatenate([hiss(8000), np.zeros((80000, 1)), hiss(8000, seed=1)])
    whole = encoded(clip, "MP3", bitrate_mode="VARIABLE", compression_level=0.1)
    xing, *frames = mp3_frames(whole)
    assert b"Xing" in xing
    bare = b"".join(frames)
    assert len(read(bare)) < len(clip) / 2
    found, warnings = decode(bare)
    assert (len(found), warnings) == (MP3_FRAME * len(frames), [])
    delay = 576 + 529  # The encoder's and the decoder's, which only the Xing frame has cut off.
    assert_near([found[delay : delay + len(clip)]], [read(whole)], share=1e-6)


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
@pytest.mark.parametrize(
    "before",
    [b"", ID3V2, bytes(3), ID3V2 + bytes(70000), ID3V2 * 2, b"ICY 200 OK\r\n" * 99],
    ids=len,
)
def test_an_mp3_with_something_before_and_after_its_frames(expect, before, rate):
    mp3 = encoded(hiss(9000, 2), "MP3", rate=rate)
    junk = np.random.default_rng(0).bytes(5000)
    for after in (b"", ID3V1, b"APETAGEX" + junk, junk):
        expect(before + mp3 + after, read(mp3))


def test_an_mp3_inside_wav(expect):
    mp3 = encoded(hiss(9000, 2), "MP3")
    form = struct.pack("<HHIIHHHHIHHH", 0x55, 2, 44100, 16000, 1, 0, 12, 1, 2, 417, 1, 1393)
    file = riff((b"fmt ", form), (b"fact", struct.pack("<I", 9000)), (b"data", mp3))
    assert_same([read(file)], [read(mp3)])
    expect(file, read(mp3))


@pytest.mark.parametrize("litter", [".AppleDouble", "._"])
def test_the_working_folder_does_not_matter(expect, decode, litter, tmp_path, monkeypatch):
    mp3 = encoded(hiss(9000), "MP3")
    samples = read(mp3)
    (tmp_path / litter).mkdir() if litter == ".AppleDouble" else (tmp_path / litter).touch()
    monkeypatch.chdir(tmp_path)
    for before in (b"", ID3V2, bytes(100)):
        expect(before + mp3, samples)
    with refuses("its format is not recognised"):
        decode(bytes(range(200)))


@pytest.mark.parametrize(
    "coding", [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None), ("FLAC", None)], ids=str
)
def test_joined_files_give_all_their_clips_or_an_error(expect, decode, coding):
    parts = [encoded(hiss(5000 * n, 2, n), *coding, rate=48000) for n in (1, 4, 2)]
    samples = np.concatenate([read(part) for part in parts])
    expect(b"".join(parts), samples)
    expect(b"".join(ID3V2 + part + ID3V1 for part in parts), samples)
    for other in (encoded(hiss(5000, 1), *coding, 48000), encoded(hiss(5000, 2), *coding, 16000)):
        with refuses("format changes after 5000 frames, from 48000 Hz and 2 channels"):
            decode(parts[0] + other)


def test_a_change_of_format_in_an_mp3_with_no_xing_frame_is_refused(decode):
    parts = [mp3_frames(encoded(hiss(9000, channels), "MP3"))[1:] for channels in (1, 2)]
    with refuses("format changes after"):
        decode(b"".join(parts[0] + parts[1]))


def test_an_ogg_link_that_follows_a_cut_one(expect):
    first, second = (encoded(hiss(40000, seed=seed), "OGG", "OPUS", 16000) for seed in (1, 2))
    cut = first[:-100]
    expect(
        cut + second, np.concatenate([read(first)[: len(read(cut))], read(second)]), "is damaged"
    )
    expect(first + second[:80], read(first), "is cut short")


@pytest.mark.parametrize("coding", ["VORBIS", "OPUS"])
def test_a_damaged_ogg_page_is_never_passed_over_in_silence(decode, coding):
    whole = encoded(hiss(150000), "OGG", coding, 48000)
    pages = [found.start() for found in re.finditer(b"OggS", whole)][2:]
    assert len(pages) > 2
    for at in [page + offset for page in pages for offset in (0, 300)]:
        try:
            _, (message,) = decode(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        except capi.Error as error:
            message = str(error)
        assert "clip is damaged" in message or "corrupt or cut short" in message


def test_a_second_stream_beside_the_first_is_reported(expect):
    first, second = (encoded(hiss(3000, seed=seed), "OGG") for seed in (1, 2))
    page = first.index(b"OggS", 1)
    expect(first[:page] + second[:page] + second[page:] + first[page:], read(first), "has several")


@pytest.mark.parametrize("coding", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("container", LENGTHS)
def test_a_length_that_was_never_written(expect, container, coding):
    whole = encoded(hiss(3000, 2), container, coding)
    for length in (0, 0x7FFFF000, 256 ** struct.calcsize("<" + LENGTHS[container][1][-1]) - 1):
        expect(with_length(whole, container, length), read(whole))


def test_a_wav_file_with_no_lengths_at_all(expect):
    for clip, endian in [(hiss(3000), "LITTLE"), (np.zeros(3000), "LITTLE"), (hiss(3000), "BIG")]:
        whole = encoded(clip, "WAV", endian=endian)
        for riff_length in (0, 36):
            start = whole[:4] + struct.pack("<I", riff_length)
            expect(start + with_length(whole, "WAV", 0)[8:], read(whole))


def test_metadata_after_the_samples_is_not_taken_for_audio(expect):
    form = struct.pack("<HHIIHH", 1, 1, 8000, 8000, 1, 8)
    notes = (b"LIST", b"INFOICMT" + struct.pack("<I", 200) + b"a" * 200)
    for frames in (0, 100, 101):
        file = riff((b"fmt ", form), (b"data", b"\xc0" * frames), notes)
        for after in (b"", ID3V1, bytes(999), b"stray"):
            expect(file + after, np.full((frames, 1), 0.5, "float32"))


def test_samples_past_a_stated_length_are_reported(expect):
    """soundfile and FFmpeg stop there too."""
    whole = encoded(hiss(3000), "WAV")
    expect(with_length(whole, "WAV", 2000), read(whole)[:1000], "goes on past the length")


@pytest.mark.parametrize("container", [*LENGTHS, "NIST", "OGG", "MP3"])
def test_a_cut_file_gives_its_beginning_and_a_warning(expect, decode, container):
    whole = encoded(hiss(90000), container)
    expect(whole, read(whole))
    clip, (warning,) = decode(whole[: len(whole) * 3 // 4])
    assert 40000 < len(clip) < 80000
    assert_same([clip], [read(whole)[: len(clip)]])
    assert "clip is cut short" in warning


@pytest.mark.parametrize("junk", [100, 5000])
@pytest.mark.parametrize("first_frame", [0, 1], ids=["xing", "bare"])
def test_an_mp3_is_decoded_past_damage_with_a_warning(decode, junk, first_frame):
    frames = mp3_frames(encoded(hiss(60000), "MP3"))[first_frame:]
    whole, _ = decode(b"".join(frames))
    clip, (warning,) = decode(b"".join([*frames[:20], b"x" * junk, *frames[20:]]))
    assert "clip is damaged" in warning
    assert len(whole) <= len(clip) < len(whole) + 2 * MP3_FRAME
    assert_near([clip[: len(whole)][-20000:]], [whole[-20000:]], share=1e-6)


def test_a_flac_file_with_more_frames_than_it_states(expect):
    whole = encoded(hiss(20000), "FLAC")
    expect(whole[:22] + struct.pack(">I", 4096) + whole[26:], read(whole))
    for after in (ID3V1, bytes(9999)):
        expect(ID3V2 + whole + after, read(whole))


def test_mp3_frames_are_not_imagined_in_noise(apply):
    for seed in range(5):
        with refuses("cannot open it as audio"):
            apply("decoders.audio", [as_file(np.random.default_rng(seed).bytes(1 << 20))])
