"""`nonsilent_region` against its definition, on the CPU, the GPU and through the host fallback."""

import numpy as np
import pytest

import capi
from audio_references import hiss, pcm16, region, utterance
from capi import Samples


@pytest.fixture(params=["cpu", "gpu", "fallback"])
def regions(request):
    where = {"device": "cpu"}
    if request.param != "cpu":
        request.getfixturevalue("gpu")
        where = {"device": "gpu", "host_fallback": request.param == "fallback"}

    def find(clips, **args):
        begin, length = capi.apply("nonsilent_region", clips, **where, **args)
        assert (begin.dtype, begin.ndim, length.dtype, length.ndim) == ("int32", 0) * 2
        return [(int(a), int(b)) for a, b in zip(begin, length, strict=True)]

    return find


def burst(frames, first, end, value=1.0):
    clip = np.zeros(frames, "float32")
    clip[first:end] = value
    return clip


def test_literal_regions(regions):
    clips = [burst(20000, 5000, 9000), np.zeros(30 * 16000, "f4"), hiss(0), hiss(1), hiss(100)]
    assert regions(clips) == [(2953, 8094), (0, 0), (0, 0), (0, 1), (0, 100)]


@pytest.mark.parametrize("window_length", [1, 2, 400, 2048, 9001])
def test_it_follows_the_definition(regions, window_length):
    clips = [utterance(frames) for frames in (30000, 8192, 8193, 1025, 3)]
    for args in [{}, {"cutoff_db": -20}, {"cutoff_db": -45.5, "reference_power": 0.01}]:
        args["window_length"] = window_length
        assert regions(clips, **args) == [region(clip, **args) for clip in clips]


def test_integers_and_channels(regions):
    clips = [pcm16(utterance(20000, channels)) for channels in (1, 2, 5)]
    clips[1][:, 0] = 0
    for args in [{"cutoff_db": -30}, {"reference_power": 2.0**30}]:
        assert regions(clips, **args) == [region(clip, **args) for clip in clips]


def test_arguments_vary_per_sample(regions):
    clip, cutoffs, windows = utterance(20000), [-10, -30, -50], [7, 3000, 512]
    got = regions([clip] * 3, cutoff_db=Samples(cutoffs), window_length=Samples(windows))
    assert got == [region(clip, c, None, w) for c, w in zip(cutoffs, windows, strict=True)]


def test_a_window_right_at_the_threshold_is_loud(regions):
    clips = [burst(30000, 5000, 19000, value) for value in (0.1, 1, 3e-30, 7e30)]
    assert regions(clips, cutoff_db=0, window_length=1000) == [(5000, 14000)] * 4
    assert regions(clips, cutoff_db=0.001) == [(0, 0)] * 4
    half_full = {"cutoff_db": 0, "reference_power": 0.5, "window_length": 1000}
    assert regions(clips[1:2], **half_full) == [(4500, 15000)]


def test_a_loud_part_does_not_drown_a_faint_one(regions):
    clip = burst(50000, 10000, 11000, 1e20) + burst(50000, 30000, 31000, 1e-3)
    clip += burst(50000, 45000, 46000, 1e-9)
    for args in [{"reference_power": 1e-2}, {"cutoff_db": -500}]:
        assert regions([clip], **args) == [region(clip, **args)]
        assert 31000 < sum(region(clip, **args)) < 45000


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_what_is_not_finite_is_loud_but_no_reference(regions, value):
    clips = [burst(20000, 5000, 9000) + burst(20000, 15000, 15001, value)]
    clips.append(burst(20000, 15000, 15001, value))
    assert regions(clips) == [(2953, 17048 - 2953), (12953, 4095)]


def test_the_longest_window(regions):
    clip = burst(2_500_000, 1_200_000, 1_200_100)
    assert regions([clip], window_length=1 << 20) == [(1_200_001 - 2**20, 2**21 + 98)]
