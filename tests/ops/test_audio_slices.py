"""`offset` and `duration` of `decoders.audio` give exactly a slice of the whole clip."""

import io

import numpy as np
import pytest

import capi
from audio_references import as_file, hiss, pcm16, tone, wav
from capi import Samples
from references import assert_same, refuses
from seeds import RNG

CODINGS = [("WAV", name) for name in ["PCM_16", "PCM_24", "FLOAT", "ULAW", "IMA_ADPCM"]]
CODINGS += [("AIFF", "PCM_16"), ("NIST", "PCM_16"), ("FLAC", "PCM_16"), ("OGG", "VORBIS")]
CODINGS += [("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III")]


def encoded(container, coding=None, seconds=6, rate=16000, channels=2):
    soundfile = pytest.importorskip("soundfile")
    frames, file = int(seconds * rate), io.BytesIO()
    bursts = tone(1.3, rate, frames)[:, None] ** 8
    clip = tone(440, rate, frames)[:, None] / 4 + hiss(frames, channels) * bursts
    soundfile.write(file, clip, rate, coding, format=container)
    return as_file(file.getvalue())


def check_slices(apply, file, count=10, **args):
    (whole,), (rate,) = apply("decoders.audio", [file], **args)
    size = len(whole)
    spans = [(0, 1), (1, 0), (size - 1, 0), (size - 900, 900), (size - 2000, size)]
    spans += zip(RNG.integers(0, size, count), RNG.integers(1, 5000, count), strict=True)
    offsets, durations = (Samples(list(each)) for each in np.array(spans).T / float(rate))
    got, _ = apply(
        "decoders.audio", [file] * len(spans), offset=offsets, duration=durations, **args
    )
    assert_same(got, [whole[first : first + (length or size)] for first, length in spans])


@pytest.mark.parametrize(("container", "coding"), CODINGS)
def test_slices_of_each_coding(apply, container, coding):
    check_slices(apply, encoded(container, coding))


@pytest.mark.parametrize("container", ["MP3", "OGG"])
@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (44100, 2)])
def test_slices_of_longer_lossy_files(apply, container, rate, channels):
    """Small MP3 frames borrow from many before them, and Ogg seeks stop before the last page."""
    check_slices(apply, encoded(container, seconds=10, rate=rate, channels=channels), 25)


@pytest.mark.parametrize("rate", [16000, 48000, 22051, 12345.678])
def test_slices_of_a_resampled_clip(apply, rate):
    for clip in (pcm16(hiss(100_000, 2)), hiss(50_000)):
        check_slices(apply, wav(clip, 44100), sample_rate=rate, downmix=clip.ndim == 1)


@pytest.mark.parametrize("container", ["FLAC", "OGG", "MP3"])
def test_slices_of_joined_files(apply, container):
    parts = [encoded(container, seconds=seconds, channels=1) for seconds in (3, 3)]
    check_slices(apply, np.concatenate(parts), 6, dtype="int16")


def test_a_flac_file_that_states_too_little_or_nothing(apply):
    for stated in (0, 20000):
        file = encoded("FLAC", seconds=3).copy()
        file[22:26] = list(stated.to_bytes(4, "big"))
        check_slices(apply, file, 6)


def test_it_seeks(apply):
    """Damage before and after the slice stops only a decoder that passes through it."""
    file = encoded("FLAC", seconds=20).copy()
    (expected,), _ = apply("decoders.audio", [file], offset=10, duration=1)
    file[len(file) // 50] ^= 1
    file[-len(file) // 50] ^= 1
    assert_same(apply("decoders.audio", [file], offset=10, duration=1)[0], [expected])
    with refuses("corrupt"):
        apply("decoders.audio", [file], offset=10)


@pytest.mark.parametrize("container", ["WAV", "FLAC", "OGG", "MP3"])
def test_an_offset_past_the_end_is_a_bad_sample(apply, container):
    file = encoded(container, seconds=2)
    for args in ({"offset": 2}, {"offset": 50, "duration": 1, "sample_rate": 22050}):
        with refuses(f"the offset is {args['offset']} s, but the clip lasts 2 s") as refusal:
            apply("decoders.audio", [file], **args)
        assert refusal.value.status == capi.BAD_DATA


def test_real_files(apply, data_folder):
    for name in ["aiff", "flac", "mp3", "ogg_vorbis", "opus", "wav"]:
        for path in sorted((data_folder / "formats" / name).rglob("*.*")):
            file = np.fromfile(path, np.uint8)
            clips, _ = capi.apply(
                "decoders.audio", [file, wav(hiss(1))], options={"on_error": "skip"}
            )
            if len(clips) == 2 and len(clips[0]) > 2000:
                check_slices(apply, file, 3)
