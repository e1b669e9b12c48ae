"""`audio_resample` against the tones that it is given, and against SciPy."""

import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.signal

from audio_references import hiss, pcm16, tone
from capi import Samples
from references import assert_near, assert_same, noise, refuses

RATES = [(44100, 16000), (48000, 16000), (8000, 16000), (11025, 16000), (22050, 48000)]
RATES += [(44101, 16000), (16000, 16593.7), (192000, 8000), (96000, 1001)]


def level(clip):
    """In decibels above a full-scale tone, away from the ends."""
    middle = clip[len(clip) // 4 : -len(clip) // 4].astype(float)
    return 10 * np.log10(2 * np.mean(middle**2) + 1e-30)


def resampled_tones(apply, hertz, in_rate, out_rate, **args):
    frames = round(1000 * max(in_rate / out_rate, 1))
    tones = [tone(each, in_rate, frames) for each in hertz]
    return apply("audio_resample", tones, in_rate=in_rate, out_rate=out_rate, **args)


def test_a_12_khz_tone_does_not_survive_16_khz(apply):
    (got,) = resampled_tones(apply, [12000], 44100, 16000)
    assert level(got) < -80


@pytest.mark.parametrize(("in_rate", "out_rate"), RATES)
def test_tones_in_the_pass_band_keep_level_and_phase(apply, in_rate, out_rate):
    """The error includes the images. At -40 dB it allows a gain of 0.09 dB."""
    hertz = np.linspace(0.02, 0.8, 14) * min(in_rate, out_rate) / 2
    for each, got in zip(hertz, resampled_tones(apply, hertz, in_rate, out_rate), strict=True):
        assert level(got - tone(each, out_rate, len(got))) < -40


@pytest.mark.parametrize(("in_rate", "out_rate"), [pair for pair in RATES if pair[0] > pair[1]])
def test_tones_above_the_new_nyquist_rate_are_removed(apply, in_rate, out_rate):
    hertz = np.geomspace(1.03 * out_rate / 2, 0.99 * in_rate / 2, 20)
    assert max(map(level, resampled_tones(apply, hertz, in_rate, out_rate))) < -68


def test_quality_sharpens_the_filter(apply):
    low, middle, high = (
        resampled_tones(apply, [7000, 9000], 44100, 16000, quality=quality)
        for quality in (0, 50, 100)
    )
    assert level(low[0]) < level(middle[0]) < -0.5
    assert level(high[0]) > -0.1
    assert level(low[1]) > level(middle[1]) > level(high[1])
    assert level(high[1]) < -110


@pytest.mark.parametrize(("up", "down"), [(160, 441), (2, 1), (1, 3), (1009, 1000), (3, 4001)])
def test_the_whole_clip_is_scipys_with_the_same_filter(apply, up, down):
    cutoff = 0.9 / max(up, down)
    lobes = np.arange(-int(16 / cutoff), int(16 / cutoff) + 1) * cutoff
    taps = np.sinc(lobes) * np.i0(6.8 * np.sqrt(np.maximum(1 - (lobes / 16) ** 2, 0)))
    clips = [hiss(frames) + 0.2 for frames in (12345, 1, 2, 50, 2049)]
    expected = [
        scipy.signal.resample_poly(clip.astype(float), up, down, window=taps / taps.sum())
        for clip in clips
    ]
    assert_near(apply("audio_resample", clips, in_rate=down, out_rate=up), expected, share=3e-4)


def test_lengths_are_rounded_up(apply):
    lengths = [0, 1, 2, 441, 442, 1000, 44100]
    clips = [hiss(n) for n in lengths]
    for scale in [Fraction(160, 441), Fraction(11, 10), Fraction(1, 4096), Fraction(3)]:
        got = apply("audio_resample", clips, scale=float(scale))
        assert [len(clip) for clip in got] == [math.ceil(n * scale) for n in lengths]
    wanted = [0, 7, 0, 1, 442, 999, 16001]
    got = apply("audio_resample", clips, out_length=Samples(wanted))
    assert [len(clip) for clip in got] == wanted
    assert_same(got[-1:], apply("audio_resample", clips[-1:], in_rate=44100, out_rate=16001))


def test_channels_and_batch_neighbours_do_not_mix(apply):
    clips = [hiss(3000, channels) for channels in (2, 1, 5, 2)]
    rates = np.array([44100, 8000, 16000, 31337.5])
    got = apply("audio_resample", clips, in_rate=Samples(rates), out_rate=16000)
    for clip, rate, together in zip(clips, rates, got, strict=True):
        assert_same(together.T, apply("audio_resample", clip.T, in_rate=rate, out_rate=16000))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64", "float16", "float64"])
def test_an_equal_rate_changes_nothing(apply, dtype):
    clips = [noise(3000, 2, dtype=dtype)]
    assert_same(apply("audio_resample", clips, in_rate=8000, out_rate=8000), clips)


def test_types_are_scaled_to_their_range(apply):
    def changed(values, dtype):
        return apply("audio_resample", [values], scale=1, dtype=dtype)[0].tolist()

    assert changed(np.float32([-2, -1, 0, 0.5, 1]), "uint8") == [0, 0, 128, 192, 255]
    assert changed(np.uint8([0, 128, 255]), "int16") == [-32768, 0, 32512]
    assert changed(np.int16([-32768, 0, 16384]), "float64") == [-1, 0, 0.5]


def test_integers_round_and_saturate(apply):
    square = pcm16(np.sign(tone(100, 8000, 2000)))
    (floats,) = apply("audio_resample", [square], scale=2, dtype="float32")
    assert floats.max() > 1.05
    expected = np.rint(floats * 32768).clip(-32768, 32767).astype("int16")
    assert_same(apply("audio_resample", [square], scale=2), [expected])


def test_nan_spreads_only_as_far_as_the_filter(apply):
    clip = hiss(9000)
    (clean,) = apply("audio_resample", [clip], in_rate=3, out_rate=1)
    clip[4500] = np.nan
    (got,) = apply("audio_resample", [clip], in_rate=3, out_rate=1)
    assert np.isnan(got[1490:1510]).all()
    assert_same([got[:1480], got[1520:]], [clean[:1480], clean[1520:]])


@pytest.mark.parametrize(
    ("clip", "args", "message"),
    [
        (hiss(9), {}, "exactly one of"),
        (hiss(9), {"scale": 2, "out_length": 3}, "exactly one of"),
        (hiss(9), {"in_rate": 2}, "need each other"),
        (hiss(9), {"in_rate": 0, "out_rate": 0}, "from 0 to 0"),
        (hiss(9), {"scale": 0}, "limit of 4096"),
        (hiss(9), {"scale": 1e300}, "limit of 4096"),
        (hiss(1 << 19), {"scale": 4096}, "too long"),
        (hiss(0), {"out_length": 3}, "the clip is empty"),
        (hiss(2, 2, 2), {"scale": 2}, "3 axes"),
        (hiss(2, 16000), {"scale": 2}, "time is the first axis"),
        (noise(9, dtype="bool"), {"scale": 2}, "is bool"),
    ],
)
def test_refusals(apply, clip, args, message):
    with refuses(message):
        apply("audio_resample", [clip], **args)


def test_channels_first_is_refused_by_its_layout(apply):
    with refuses("layout is 'ct'"):
        apply("audio_resample", [hiss(2, 100)], layout="ct", scale=2)
