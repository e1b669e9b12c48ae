"""Pre-emphasis, spectrograms, mel filters, decibels and MFCCs against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.fft

import audio_references as ref
import capi
from audio_references import hiss, pcm16, tone
from capi import Samples
from references import assert_near, assert_same, noise, numpy_cast, refuses

SPEECH = {"nfft": 512, "window_length": 400, "window_step": 160}


@pytest.fixture
def apply(device):
    """Here `layout` is the operator's own argument."""
    return lambda op, clips, **args: capi.apply(op, clips, device=device, **args)


@pytest.mark.parametrize("border", ["zero", "clamp", "reflect"])
def test_preemphasis(apply, border):
    mono = [hiss(n) for n in (10001, 0, 1, 2)]
    channels = [pcm16(hiss(*shape)) for shape in [(3000, 2), (1, 3), (0, 2), (2, 7)]]
    for clips in [mono, channels]:
        got = apply("preemphasis_filter", clips, border=border, preemph_coeff=0.9)
        assert_same(got, [ref.preemphasis(clip, 0.9, border) for clip in clips])


def test_preemphasis_rounds_and_saturates(apply):
    clip = noise(1000, dtype="int16")
    got = apply("preemphasis_filter", [clip], dtype="int16")
    assert_same(got, [numpy_cast(ref.preemphasis(clip), "int16")])


SMOOTH_SIZES = [1, 2, 3, 4, 5, 6, 8, 30, 75, 400, 512, 1024, 1200, 2048, 8192, 10000, 32768]
OTHER_SIZES = [7, 14, 401, 441, 1102, 2047, 4099, 8194]


@pytest.mark.parametrize("nfft", SMOOTH_SIZES + OTHER_SIZES)
def test_spectrograms_of_any_size(apply, nfft):
    args = {"window_length": nfft, "window_step": nfft // 3 + 1, "power": 1}
    clips = [hiss(7 * nfft + 11), tone(1000, 16000, 2 * nfft + 2), hiss(nfft // 2 + 1)]
    expected = [ref.spectrogram(clip, **args) for clip in clips]
    assert_near(apply("spectrogram", clips, **args), expected, share=1e-5)


@pytest.mark.parametrize(
    "args",
    [
        {},
        SPEECH,
        {**SPEECH, "reflect_padding": False},
        {**SPEECH, "center_windows": False},
        {"nfft": 101, "window_length": 64, "window_step": 1},
        {"nfft": 64, "window_length": 33, "window_step": 500, "window_fn": np.hamming(33)},
        {"window_length": 16, "window_step": 2**31 - 1},
    ],
)
def test_windows_and_clips_shorter_than_one(apply, args):
    clips = [hiss(n) for n in (8000, 0, 1, 2, 100, 399, 400, 511, 512, 513)]
    expected = [ref.spectrogram(clip, **args) for clip in clips]
    got = apply("spectrogram", clips, **args)
    assert (got.layout, got.dtype) == ("ft", "float32")
    assert_near(got, expected, share=1e-5)
    assert_same(apply("spectrogram", clips, **args, layout="tf"), [each.T for each in got])


def test_a_spectrogram_takes_rows_columns_and_integers(apply):
    clip = pcm16(hiss(3000))
    (expected,) = apply("spectrogram", [clip.astype("float32")])
    assert_same(apply("spectrogram", [clip[:, None], clip[None]]), [expected] * 2)


def test_a_spectrogram_for_each_channel(apply):
    clips = [hiss(5000, 2), hiss(1, 3), hiss(0, 2), hiss(700, 1)]
    expected = [np.stack(apply("spectrogram", clip.T, **SPEECH)) for clip in clips]
    assert_same(apply("spectrogram", clips, **SPEECH, layout="cft"), expected)
    got = apply("spectrogram", clips, **SPEECH, layout="ctf")
    assert_same(got, [each.transpose(0, 2, 1) for each in expected])


def test_nan_reaches_only_the_windows_that_hold_it(apply):
    clip = hiss(8000)
    (clean,) = apply("spectrogram", [clip], **SPEECH)
    clip[4000] = np.nan
    (got,) = apply("spectrogram", [clip], **SPEECH)
    clean[:, 24:27] = np.nan
    assert_same([got], [clean])


MEL_ARGS = [
    {},
    {"nfilter": 80, "sample_rate": 16000},
    {"nfilter": 23, "sample_rate": 16000, "freq_low": 20, "freq_high": 7600, "mel_formula": "htk"},
    {"nfilter": 1, "sample_rate": 8000, "freq_low": 1200, "normalize": False},
]


@pytest.mark.parametrize("args", MEL_ARGS)
def test_mel_filters(apply, args):
    spectra = [hiss(*shape) ** 2 for shape in [(257, 1100), (201, 17), (1025, 1), (257, 0), (9, 5)]]
    expected = [ref.mel_filters(2 * len(each) - 2, **args) @ each for each in spectra]
    assert_near(apply("mel_filter_bank", spectra, **args), expected, share=1e-5)
    odd = apply("mel_filter_bank", spectra[1:2], nfft=401, **args)
    assert_near(odd, [ref.mel_filters(401, **args) @ spectra[1]], share=1e-5)


@pytest.mark.parametrize(("op", "args"), [("mel_filter_bank", {"nfilter": 9}), ("mfcc", {})])
def test_the_frequency_axis_is_f_or_else_the_last_but_one(apply, op, args):
    cube = hiss(2, 65, 40)
    planes = np.stack(apply(op, cube, **args))
    for layout, order in [("cft", (0, 1, 2)), ("ctf", (0, 2, 1)), ("fct", (1, 0, 2))]:
        got = apply(op, Samples([cube.transpose(order)], layout), **args)
        assert got.layout == layout
        assert_same(got, [planes.transpose(order)])
    assert_same(apply(op, [cube], **args), [planes])
    assert_same(apply(op, [cube[0, :, 0]], **args), [planes[0, :, 0]])


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("dct_type", [1, 2, 3, 4])
def test_mfcc_is_scipys_dct(apply, dct_type, normalize):
    mels = [hiss(*shape) for shape in [(80, 33), (2, 3), (13, 2), (40, 20)]]
    norm = "ortho" if normalize else None
    for axis in (0, -1):
        whole = [scipy.fft.dct(mel.astype(float), dct_type, axis=axis, norm=norm) for mel in mels]
        got = apply("mfcc", mels, dct_type=dct_type, normalize=normalize, axis=axis)
        assert_near(got, [each[:20] if axis == 0 else each[:, :20] for each in whole], share=1e-5)


def test_liftering(apply):
    mel = hiss(40, 9)
    lift = 1 + 11 * np.sin(np.pi * np.arange(1, 14) / 22)
    expected = scipy.fft.dct(mel.astype(float), axis=0)[:13] * lift[:, None]
    assert_near(apply("mfcc", [mel], n_mfcc=13, lifter=22), [expected], share=1e-5)


@pytest.mark.parametrize(
    "args", [{}, {"reference": 1, "cutoff_db": -1000}, {"multiplier": 20, "cutoff_db": -80}]
)
def test_decibels(apply, args):
    every_size = np.geomspace(1e-45, 3e38, 20001).astype("float32")
    samples = [every_size, hiss(5000), np.zeros(7, "float32"), hiss(0), np.float32([0.3])]
    for got, sample in zip(apply("to_decibels", samples, **args), samples, strict=True):
        np.testing.assert_allclose(got, ref.decibels(sample, **args), 3e-7, 5e-5)


def test_decibels_of_special_values(apply):
    (got,) = apply("to_decibels", [np.float32([np.nan, np.inf, -np.inf, -1, 0, 4, 0.04])])
    np.testing.assert_allclose(got, [np.nan, np.inf, -200, -200, -200, 0, -20], 1e-6)
    assert apply("to_decibels", [np.int16(100)], reference=1)[0] == pytest.approx(20)


@pytest.mark.parametrize(
    ("op", "sample", "args", "message"),
    [
        ("spectrogram", hiss(900, 2), {}, "2 channels; decode it with downmix"),
        ("spectrogram", hiss(900), {"nfft": 400}, "at least 'window_length'"),
        ("spectrogram", hiss(900), {"window_fn": [1.0, 1.0]}, "'window_fn' has 2 values"),
        ("spectrogram", hiss(), {}, "0 axes"),
        ("mel_filter_bank", hiss(257, 3), {"freq_high": 30000}, "half of 'sample_rate'"),
        ("mel_filter_bank", hiss(257, 3), {"freq_low": 22050}, "less than 'freq_high'"),
        ("mel_filter_bank", hiss(257, 3), {"nfft": 400}, "257 bins, not 201"),
        ("mel_filter_bank", hiss(1, 3), {}, "at least 2"),
        ("mfcc", hiss(40, 3), {"axis": 2}, "'axis' holds 2, but there are 2 axes"),
        ("mfcc", hiss(1, 3), {"dct_type": 1}, "needs at least 2"),
        ("mfcc", hiss(100000), {"n_mfcc": 100000}, "more than the limit"),
        ("to_decibels", hiss(3), {"reference": 1e-60}, "too small"),
    ],
)
def test_refusals(apply, op, sample, args, message):
    with refuses(message):
        apply(op, [sample], **args)
