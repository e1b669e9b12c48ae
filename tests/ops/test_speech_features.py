"""The features and augmentations of speech models, against NumPy."""

import numpy as np
import pytest

import audio_references as ref
import capi
import feedline as fl
from audio_references import hiss, pcm16, tone, utterance
from capi import Samples
from feedline import fn
from references import assert_near, assert_same, refuses


@pytest.mark.parametrize(("n_mels", "chunk_length"), [(80, 2), (128, 2), (80, 0)])
def test_whisper_at_every_edge_of_the_padding(apply, n_mels, chunk_length):
    lengths = [1, 119, 120, 121, 280, 281, 9000, 31700, 31959, 31999, 32000]
    clips = [*map(hiss, lengths), utterance(20000), np.zeros(500, "float32"), hiss(0)]
    args = {"n_mels": n_mels, "chunk_length": chunk_length}
    features, counts = apply("whisper_features", clips, return_length=True, **args)
    assert_near(features, [ref.whisper_features(clip, **args) for clip in clips], 1e-4)
    assert (features.layout, counts.device) == ("ft", "cpu")
    masks = [np.arange(16000 * chunk_length or len(c) // 160 * 160) < len(c) for c in clips]
    assert_same(counts, np.int32([mask[::160].sum() for mask in masks]))


def test_whisper_cuts_at_30_seconds_and_says_so(device):
    clips = [hiss(16000), hiss(31 * 16000)]
    with pytest.warns(fl.Warning, match="sample 1 lasts 31 s.*cut to the 30 s"):
        features = fn.whisper_features(clips, device=device, name=device).as_array()
    assert features.shape == (2, 80, 3000)
    assert_near(features, map(ref.whisper_features, clips), 1e-4)


def test_whisper_takes_other_rates_types_and_channels(apply):
    clips, rates = (
        [pcm16(hiss(9000, 2)), pcm16(hiss(900, 1)), pcm16(hiss(999, 3))],
        [44100, 16e3, 8e3],
    )
    each = Samples(list(np.float32(rates)))
    mono = [(clip.mean(axis=1) / 2**15).astype("float32") for clip in clips]
    resampled = apply("audio_resample", mono, in_rate=each, out_rate=16000)
    got = apply("whisper_features", clips, sample_rate=each, chunk_length=1)
    assert_near(got, [ref.whisper_features(clip, chunk_length=1) for clip in resampled], 1e-4)


@pytest.mark.parametrize("snip_edges", [True, False])
def test_kaldi_fbank(apply, snip_edges):
    clips = [pcm16(hiss(frames) + 0.1) for frames in (0, 79, 80, 399, 400, 559, 560, 9000)]
    clips.append(np.zeros(1000, "int16"))
    got = apply("kaldi_fbank", clips, num_mel_bins=40, snip_edges=snip_edges)
    assert_near(got, [ref.kaldi_fbank(clip, 40, snip_edges) for clip in clips], 2e-3)
    assert got.layout == "tf"
    with refuses("2 channels; decode it with downmix"):
        apply("kaldi_fbank", [hiss(900, 2)])


def test_kaldis_dither_has_the_energy_of_its_deviation(apply):
    silence = [np.zeros(16000, "float32")] * 2
    first, second = apply("kaldi_fbank", silence, dither=3, use_energy=True)
    assert np.exp(first[:, 0]).mean() == pytest.approx(399 * 9, rel=0.05)
    assert (first != second).mean() > 0.99


def snr_of(clip, mixed):
    return 10 * np.log10((clip**2.0).sum(axis=0) / ((mixed - clip) ** 2.0).sum(axis=0))


def test_noise_is_cut_or_repeated_and_scaled_in_each_channel(apply):
    clips = [hiss(3000, 2) * np.float32([1, 0.01]), hiss(5000, 1), hiss(700, 3)]
    noises = [utterance(3000, 2), hiss(300, 1) * 1e-12, utterance(900, 1)]
    ratios = [20, 0, -5]
    got = apply("add_noise", clips, noises, snr=Samples(list(np.array(ratios))), noise_pos=0.25)
    parts = [noises[0], np.resize(noises[1], (5000, 1)), noises[2][50:750]]
    for clip, part, snr, mixed in zip(clips, parts, ratios, got, strict=True):
        gain = np.linalg.norm(clip, axis=0) / np.linalg.norm(part.astype(float), axis=0)
        assert_near([mixed], [clip + part * gain * 10 ** (-snr / 20)], share=1e-6)
        assert snr_of(clip, mixed) == pytest.approx(snr, abs=1e-3)


def test_every_part_of_a_longer_noise_is_drawn(apply):
    got = apply("add_noise", [np.float32([1, 1])] * 200, [np.float32([1, 2, 3, 4, 5])] * 200, snr=0)
    starts = np.rint([(a - 1) / (b - a) for a, b in got]).astype(int)
    assert np.bincount(starts)[0] == 0
    assert [25 < count < 75 for count in np.bincount(starts)[1:]] == [True] * 4


def test_silence_and_noise_of_other_channels(apply):
    clip, silence = hiss(50), np.zeros(50, "float32")
    got = apply("add_noise", [clip, clip, silence], [silence, silence[:0], clip], snr=0)
    assert_same(got, [clip, clip, silence])
    with refuses("the noise has 2 channels, expected 1 or the clip's 1"):
        apply("add_noise", [clip], [hiss(50, 2)], snr=0)


@pytest.mark.parametrize("layout", ["ft", "tf", "cft"])
def test_masks_are_whole_stripes_of_the_mean_and_spare_the_padding(apply, layout):
    features = hiss(2, 40, 300) + 3 if layout == "cft" else hiss(40, 300) + 3
    features[..., 200:] = -100
    turned = np.transpose if layout == "tf" else np.asarray
    given = [np.ascontiguousarray(turned(features))] * 20
    got = apply("spec_augment", given, layout=layout, length=200, time_mask_param=50)
    for result in map(turned, got):
        assert_same([result[..., 200:]], [features[..., 200:]])
        changed = (result != features)[..., :200]
        first = changed.reshape(-1, 40, 200)[0]
        assert (changed == first.all(axis=0) | first.all(axis=1)[:, None]).all()
        assert result[..., :200][changed] == pytest.approx(features[..., :200].mean(), rel=1e-6)
    assert len({result.tobytes() for result in got}) == 20


@pytest.mark.parametrize(("p", "limit"), [(1, 10), (0.3, 6)])
def test_masks_have_torchaudios_widths_and_places(apply, p, limit):
    args = {"n_time_masks": 1, "time_mask_param": 10, "n_freq_masks": 0, "zero_masking": True}
    got = np.array(apply("spec_augment", [np.ones((1, 20), "float32")] * 4000, p=p, **args))[:, 0]
    widths, starts = np.mgrid[0.005:1:0.01, 0.005:1:0.01]
    widths *= limit
    starts = np.floor(starts * (20 - widths))
    covered = [((starts <= i) & (i < starts + np.floor(widths))).mean() for i in range(20)]
    assert (got == 0).mean(axis=0) == pytest.approx(covered, abs=0.03)
    assert np.bincount((got == 0).sum(axis=1)) / 4000 == pytest.approx(
        [1 / limit] * limit, abs=0.03
    )


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("args", [{}, {"nfft": 64, "power": 1}, {"nfft": 7}])
def test_power_spectrum(apply, axis, args):
    arrays = [hiss(*shape) for shape in [(3, 50, 4), (1, 1, 1), (41, 2, 37), (1, 19, 2), (1, 1, 9)]]
    expected = [
        np.abs(np.fft.rfft(a, args.get("nfft"), axis)) ** args.get("power", 2) for a in arrays
    ]
    assert_near(apply("power_spectrum", arrays, axis=axis, **args), expected, share=1e-5)


def test_a_power_spectrum_feeds_mel_filters_and_warns_of_a_cut():
    clips = Samples([tone(1000, 16000, 400), hiss(0)], "t")
    spectra = capi.apply("power_spectrum", clips, nfft=512)
    assert (spectra.layout, spectra[0].argmax(), spectra[1].any()) == ("f", 32, False)
    with pytest.warns(fl.Warning, match="400 values, of which only the first 256 count"):
        fn.power_spectrum([clips[0]], nfft=256)
    with refuses("sample 1.*axis 0 has 0 values"):
        capi.apply("power_spectrum", clips)
