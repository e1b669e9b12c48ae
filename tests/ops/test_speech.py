"""The audio operators together: from files to padded log-mel features."""

import numpy as np
import pytest

import audio_references as ref
import capi
from audio_references import hiss, pcm16, tone, utterance, wav
from references import assert_near, assert_same

STFT = {"nfft": 512, "window_length": 400, "window_step": 160}
MEL = {"nfilter": 80, "sample_rate": 16000}
STAGES = ["audio", "begin", "length", "trimmed", "emphasized", "spectrum", "mel", "decibels"]
STAGES += ["mfcc", "padded"]

FILES = [
    wav(pcm16(utterance(40000, 2)), 44100),
    wav(np.zeros(30 * 16000, "int16")),
    wav(utterance(9000), 8000),
    wav(pcm16(hiss(100))),
    wav(pcm16(utterance(30000)), 22051),
]


def features(files, device, falling_back=(), **options):
    """The outputs of each stage, by name."""
    graph = capi.Graph(batch_size=len(files), prefetch_queue_depth=1, **options)

    def add(op, *inputs, **args):
        return graph.add(op, *inputs, host_fallback=op in falling_back, **args)

    data = graph.add("external_source", name="files")
    audio, _ = add("decoders.audio", data, device=device, downmix=True, sample_rate=16000)
    begin, length = add("nonsilent_region", audio)
    trimmed = add("slice", audio, begin, length, axes=0)
    emphasized = add("preemphasis_filter", trimmed)
    spectrum = add("spectrogram", emphasized, **STFT)
    mel = add("mel_filter_bank", spectrum, **MEL)
    decibels = add("to_decibels", mel, cutoff_db=-80)
    mfcc = add("mfcc", decibels, normalize=True, lifter=22)
    padded = add("pad", decibels, fill_value=-80)
    pipeline = graph.build(
        audio, begin, length, trimmed, emphasized, spectrum, mel, decibels, mfcc, padded
    )
    pipeline.feed("files", files)
    outputs = pipeline.run()
    assert {output.device for output in outputs} == {device}
    return dict(zip(STAGES, outputs, strict=True))


def assert_same_features(got, expected):
    for stage in STAGES:
        assert_same(got[stage], expected[stage])


def test_files_become_trimmed_and_padded_features(device):
    got = features(FILES, device)
    regions = [ref.region(clip) for clip in got["audio"]]
    assert list(zip(got["begin"], got["length"], strict=True)) == regions
    assert regions[0][0] > 0
    assert regions[1] == (0, 0)
    expected = []
    for clip, (begin, length) in zip(got["audio"], regions, strict=True):
        spectrum = ref.spectrogram(ref.preemphasis(clip[begin : begin + length]), **STFT)
        expected.append(ref.decibels(ref.mel_filters(512, **MEL) @ spectrum, cutoff_db=-80))
    assert expected[1].shape == (80, 0)
    longest = max(each.shape[1] for each in expected)
    padded = [np.pad(e, [(0, 0), (0, longest - e.shape[1])], constant_values=-80) for e in expected]
    assert_near(got["padded"], padded, share=1e-4)


@pytest.mark.parametrize("falling_back", [(), ["nonsilent_region"], ["slice", "spectrogram"]])
def test_the_gpu_gives_the_bits_of_the_cpu(gpu, falling_back):
    assert_same_features(features(FILES, "gpu", falling_back), features(FILES, "cpu"))


def test_threads_change_nothing():
    one, five = (features(FILES, "cpu", num_threads=count) for count in (1, 5))
    assert_same_features(one, five)


def test_the_instruction_set_changes_nothing(use_narrower_vectors):
    best = features(FILES, "cpu")
    use_narrower_vectors()
    assert_same_features(features(FILES, "cpu"), best)


def test_an_hour_ends_as_exactly_as_it_begins(device):
    """The same sound near both ends of an hour, which is loud in between."""
    rate, second = 11025, pcm16(tone(1000, 11025, 11025) * np.hanning(11025))
    clip = np.tile(second, 3600)
    clip[:rate] = clip[-rate:] = 0
    graph = capi.Graph(batch_size=1, prefetch_queue_depth=1)
    data = graph.add("external_source", name="file")
    audio, _ = graph.add("decoders.audio", data, device=device, downmix=True, sample_rate=8000)
    spectrum = graph.add("spectrogram", audio, window_length=200, window_step=200)
    mel = graph.add("mel_filter_bank", spectrum, nfilter=20, sample_rate=8000)
    pipeline = graph.build(*graph.add("nonsilent_region", audio), graph.add("to_decibels", mel))
    results = []
    for seconds in (np.append(clip[: 4 * rate], clip[-rate:]), clip):
        pipeline.feed("file", [wav(seconds, rate)])
        results.append([output[0] for output in pipeline.run()])
    (begin, length, levels), (hour_begin, hour_length, hour_levels) = results
    assert 6000 < begin < 8000
    assert (hour_begin, hour_length) == (begin, length + 3595 * 8000)
    assert hour_levels.shape == (20, 144001)
    assert_same([hour_levels[:, :100], hour_levels[:, -100:]], [levels[:, :100], levels[:, -100:]])


def test_real_speech_gives_librosas_features(device, data_folder):
    librosa = pytest.importorskip("librosa")
    paths = sorted((data_folder / "speech").rglob("*.*"))
    got = features([np.fromfile(path, np.uint8) for path in paths], device)
    filters = librosa.filters.mel(sr=16000, n_fft=512, n_mels=80)
    for i, clip in enumerate(got["emphasized"]):
        assert (got["begin"][i], got["length"][i]) == ref.region(got["audio"][i])
        stft = librosa.stft(clip, n_fft=512, win_length=400, hop_length=160, pad_mode="reflect")
        spectrum = np.abs(stft) ** 2
        decibels = librosa.power_to_db(filters @ spectrum, ref=np.max, amin=1e-30)
        mfcc = librosa.feature.mfcc(S=decibels, lifter=22)
        ours = [got[stage][i] for stage in ("spectrum", "mel", "decibels", "mfcc")]
        assert_near(ours, [spectrum, filters @ spectrum, decibels, mfcc], share=1e-4)


@pytest.mark.parametrize("also_on_the_cpu", [False, True])
def test_a_decoder_whose_audio_goes_straight_to_the_gpu_moves_there(gpu, also_on_the_cpu):
    def outcome(**options):
        graph = capi.Graph(batch_size=6, seed=3, on_error="skip", **options)
        files = graph.add("external_source", name="files")
        audio, rates = graph.add("decoders.audio", files, downmix=True)
        uploaded = graph.add("copy", audio, device="gpu")
        resampled = graph.add("audio_resample", uploaded, in_rate=rates, out_rate=16000)
        outputs = [graph.add("noise.gaussian", resampled), rates, graph.add("shapes", audio)]
        pipeline = graph.build(*outputs, *[audio] * also_on_the_cpu)
        pipeline.feed("files", [*FILES, FILES[0][:20]])
        got = pipeline.run()
        return got, pipeline.skipped, pipeline.checkpoint(), pipeline.stats()["nodes"][1]["device"]

    (got, *notes, place), (expected, *plain_notes, plain_place) = outcome(), outcome(optimize=False)
    assert (place, plain_place) == ("cpu" if also_on_the_cpu else "gpu", "cpu")
    assert notes == plain_notes
    assert [output.device for output in got] == [output.device for output in expected]
    for output, plain in zip(got, expected, strict=True):
        assert_same(output, plain)
