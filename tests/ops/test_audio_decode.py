"""`decoders.audio` against soundfile and SciPy, and on broken files."""

import io
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import capi
from audio_references import as_file, hiss, pcm16, tone, wav
from capi import Samples
from references import assert_near, assert_same, noise, numpy_cast, refuses

AUDIO_FOLDERS = ["aiff", "flac", "mp3", "ogg_vorbis", "opus", "wav"]
CODINGS = [("WAV", name) for name in ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "ULAW", "IMA_ADPCM"]]
CODINGS += [("WAVEX", "PCM_16"), ("AIFF", "PCM_16"), ("FLAC", "PCM_16"), ("FLAC", "PCM_24")]
FLOAT_CODINGS = [("WAV", "FLOAT"), ("WAV", "DOUBLE"), ("OGG", "VORBIS"), ("OGG", "OPUS")]
FLOAT_CODINGS.append(("MP3", "MPEG_LAYER_III"))


@pytest.fixture
def soundfile():
    return pytest.importorskip("soundfile")


def encoded(soundfile, clip, container, coding=None, **options):
    file = io.BytesIO()
    soundfile.write(file, clip, 16000, coding, format=container, **options)
    return as_file(file.getvalue())


def read(soundfile, file, dtype="float32"):
    return soundfile.read(io.BytesIO(file), dtype=dtype, always_2d=True)[0]


def refuses_as_bad(apply, file, message, **args):
    with refuses(f"sample 0.*({message})") as refusal:
        apply("decoders.audio", [file], **args)
    assert refusal.value.status == capi.BAD_DATA


def test_wav_files_of_each_type_and_rate(apply):
    """The byte after a file of odd size puts the next one's samples at an odd address."""
    clips = [noise(5001, 2, dtype="int16"), noise(1, 1), noise(300, 5, dtype="int16")]
    clips += [noise(77, 3, dtype="int32"), hiss(70000, 1), np.zeros((0, 2), "int16")]
    rates = [44100, 8000, 1234, 48000, 192000, 16000]
    files = [wav(clip, rate) for clip, rate in zip(clips, rates, strict=True)]
    files[0] = np.append(files[0], np.uint8(0))
    units = [clips[0] / 2**15, clips[1] / 128 - 1, clips[2] / 2**15, clips[3] / 2**31, *clips[4:]]
    audio, got_rates = apply("decoders.audio", files)
    assert_same(audio, [clip.astype("float32") for clip in units])
    assert_same(got_rates, np.float32(rates))
    audio, _ = apply("decoders.audio", files, dtype="int32")
    assert_same(audio, [numpy_cast(clip * 2.0**31, "int32") for clip in units])
    audio, _ = apply("decoders.audio", files, downmix=True)
    assert_near(audio, [clip.mean(axis=1) for clip in units], share=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "int16", "int32"])
def test_each_format_gives_what_soundfile_gives(apply, soundfile, dtype):
    files = [encoded(soundfile, hiss(3001, 2), *coding) for coding in CODINGS]
    files.append(encoded(soundfile, hiss(500), "WAV", "PCM_16", endian="BIG"))
    audio, _ = apply("decoders.audio", files, dtype=dtype)
    assert_same(audio, [read(soundfile, file, dtype) for file in files])


def test_floats_are_scaled_to_integers_and_saturate(apply, soundfile):
    square = np.sign(tone(300, 16000, 4000))  # Lossy codecs overshoot at its edges.
    files = [encoded(soundfile, square, *coding) for coding in FLOAT_CODINGS]
    floats = [read(soundfile, file) for file in files]
    assert_same(apply("decoders.audio", files)[0], floats)
    for got, clip in zip(apply("decoders.audio", files, dtype="int16")[0], floats, strict=True):
        np.testing.assert_allclose(got, (clip * 32768).clip(-32768, 32767), atol=0.55)


def test_each_clip_is_resampled_from_its_own_rate(apply):
    rates, wanted = [44100, 8000, 16000, 22050, 48000], [16000, 16000, 16000, 0, 11025.5]
    clips = [pcm16(hiss(4000, 2)) for _ in rates]
    files = [wav(clip, rate) for clip, rate in zip(clips, rates, strict=True)]
    audio, got_rates = apply(
        "decoders.audio", files, downmix=True, sample_rate=Samples(np.array(wanted))
    )
    assert got_rates == [16000, 16000, 16000, 22050, 11025.5]
    mono = [np.float32(clip.mean(axis=1) / 32768) for clip in clips]
    assert_same(audio, apply("audio_resample", mono, in_rate=Samples(rates), out_rate=got_rates))


def test_real_files_give_soundfiles_samples_or_are_refused(apply, soundfile, data_folder):
    folders = [data_folder / "formats" / name for name in AUDIO_FOLDERS] + [data_folder / "speech"]
    files, expected, refused = [], [], 0
    for path in sorted(path for folder in folders for path in folder.rglob("*.*")):
        file = np.fromfile(path, np.uint8)
        try:
            expected.append(soundfile.read(path, dtype="float32", always_2d=True))
            files.append(file)
        except soundfile.LibsndfileError:
            refuses_as_bad(apply, file, "cannot open it as audio")
            refused += 1
    assert files
    assert refused
    audio, rates = apply("decoders.audio", files)
    assert_same(audio, [samples for samples, _ in expected])
    assert rates == [rate for _, rate in expected]


def test_what_is_not_audio_is_refused(apply):
    refuses_as_bad(apply, as_file(b""), "the file is empty")
    refuses_as_bad(apply, as_file(range(200)), "not recognised")
    refuses_as_bad(apply, wav(pcm16(hiss(100)))[:30], "cannot open it as audio: .")
    with refuses("the input is float32, expected the bytes"):
        apply("decoders.audio", [hiss(10)])


def test_a_cut_wav_file_gives_the_frames_that_it_has(apply):
    clip = pcm16(hiss(1000, 2))
    claims_4_gb = wav(clip).copy()
    claims_4_gb[40:44] = as_file(struct.pack("<I", 0xFFFFFFF0))
    audio, _ = apply("decoders.audio", [wav(clip)[:-1001], claims_4_gb], dtype="int16")
    assert_same(audio, [clip[:749], clip])


@pytest.mark.parametrize("coding", [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None)])
def test_a_cut_stream_gives_its_beginning(apply, soundfile, coding):
    file = encoded(soundfile, hiss(64000), *coding)
    (whole, cut), _ = apply("decoders.audio", [file, file[: len(file) * 3 // 4]])
    assert len(whole) // 4 < len(cut) < len(whole)
    assert_near([cut], [whole[: len(cut)]], share=1e-5)


def claiming(flac, frames):
    """The length is the low 36 bits of these bytes of the stream info."""
    (field,) = struct.unpack(">Q", flac[18:26])
    return np.concatenate(
        [flac[:18], as_file(struct.pack(">Q", field >> 36 << 36 | frames)), flac[26:]]
    )


def test_a_stereo_clip_of_one_frame_is_not_taken_for_a_row_of_mono(apply):
    files = [wav(pcm16(hiss(1, 2)))]
    stereo, _ = apply("decoders.audio", files)
    mono, _ = apply("decoders.audio", files, downmix=True)
    assert (stereo.layout, mono.layout) == ("tc", "t")
    with refuses("the clip has 2 channels"):
        apply("spectrogram", stereo)
    assert_same(apply("spectrogram", list(stereo)), apply("spectrogram", [stereo[0][0]]))


def test_a_transposed_clip_has_a_spectrogram_only_if_it_is_mono(apply):
    def rows(channels):
        clips, _ = apply("decoders.audio", [wav(pcm16(hiss(4000, channels)))])
        return apply("transpose", clips, perm=[1, 0])

    mono = rows(1)
    assert_same(apply("spectrogram", mono), apply("spectrogram", [mono[0][0]]))
    with refuses("the clip has 2 channels; .* transpose it to 'tc'"):
        apply("spectrogram", rows(2))


def test_a_damaged_flac_file_is_refused(apply, soundfile):
    file = encoded(soundfile, hiss(20000), "FLAC")
    flipped = file.copy()
    flipped[len(file) // 2] ^= 0x10
    for bad in [file[: len(file) // 2], flipped, claiming(file, 20001)]:
        refuses_as_bad(apply, bad, "corrupt or cut short")


def test_a_flac_stream_of_unknown_length_is_read_to_its_end(apply, soundfile):
    file = encoded(soundfile, hiss(70000), "FLAC")
    assert_same(apply("decoders.audio", [claiming(file, 0)])[0], [read(soundfile, file)])


def test_a_tiny_file_that_claims_a_huge_length_is_refused(apply, soundfile):
    file = encoded(soundfile, np.zeros((10, 2)), "FLAC")
    refuses_as_bad(apply, claiming(file, 2**36 - 1), "the limit is 2147483647 samples")
    refuses_as_bad(apply, claiming(file, 2**30), "the limit is 2147483647 samples")
    refuses_as_bad(apply, claiming(file, 2**30 - 1), "cut short")


UNDER_A_CAP = """
import resource, sys, capi
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
graph = capi.Graph(batch_size=2, num_threads=1, prefetch_queue_depth=1, on_error="skip")
files, _ = graph.add("readers.file", files=sys.argv[1:])
pipeline = graph.build(*graph.add("decoders.audio", files))
pipeline.run()
print(pipeline.skipped)
"""


def test_memory_follows_what_a_file_holds_not_what_it_claims(soundfile, tmp_path):
    path = tmp_path / "8 GB.flac"
    claiming(encoded(soundfile, np.zeros((10, 2)), "FLAC"), 2**30 - 1).tofile(path)
    sound = tmp_path / "sound.wav"  # An epoch with no sound file at all is an error.
    wav(np.zeros(9, "int16")).tofile(sound)
    skipped = subprocess.check_output(
        [sys.executable, "-c", UNDER_A_CAP, path, sound],
        cwd=Path(__file__).parents[1] / "support",
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        text=True,
    )
    assert "cut short" in skipped


def test_a_rate_that_would_make_a_file_huge_is_refused(apply):
    clip = np.zeros(1 << 23, "int16")
    refuses_as_bad(apply, wav(clip[:1000], 4), "4 Hz, over 256 times lower", sample_rate=16000)
    refuses_as_bad(apply, wav(clip[:1000], 2**30), "limit of 4096 times", sample_rate=16000)
    refuses_as_bad(apply, wav(clip, 100), "too long", sample_rate=25600)


def test_bad_files_are_skipped_and_each_has_its_own_cause(device, tmp_path):
    clip = pcm16(hiss(50000, 1))
    contents = [wav(clip), as_file(b"text" * 100), wav(clip)[:36]] * 20
    paths = [tmp_path / f"{i}.wav" for i in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        content.tofile(path)
    graph = capi.Graph(batch_size=len(paths), num_threads=4, on_error="skip")
    data, labels = graph.add("readers.file", files=paths)
    audio, _ = graph.add("decoders.audio", data, device=device, dtype="int16")
    pipeline = graph.build(audio, labels)
    audio, labels = pipeline.run()
    assert_same(audio, [clip] * 20)
    assert np.ravel(labels).tolist() == list(range(0, 60, 3))
    for origin, message in pipeline.skipped:
        is_text = [str(path) for path in paths].index(origin) % 3 == 1
        assert ("the file is text" if is_text else "No 'data' chunk") in message
