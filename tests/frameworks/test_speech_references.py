"""The speech operators against transformers, torchaudio and kaldi-native-fbank themselves.

No CPU build of torchaudio suits this folder's environment, so its tests run where it is installed.
"""

import numpy as np
import pytest
import torch

import capi
from audio_references import hiss, tone, utterance
from references import assert_near


@pytest.fixture(params=["made", "recorded"])
def clips(request):
    if request.param == "made":
        return [utterance(40000), tone(440, 16000, 9000) / 2 + hiss(9000) / 50, hiss(500_000)]
    paths = sorted((request.getfixturevalue("data_folder") / "speech/sentences").rglob("*.*"))
    files = [np.fromfile(path, np.uint8) for path in paths[:8]]
    return list(capi.apply("decoders.audio", files, downmix=True, sample_rate=16000)[0])


def assert_same_fbanks(got, expected):
    """Over 80 dB below a window's peak, the references' own float32 errs by more than 2e-3."""
    for ours, theirs in zip(got, map(np.asarray, expected), strict=True):
        is_faint = theirs < theirs.max(axis=1, keepdims=True) - np.log(1e8)
        assert_near([ours], [theirs], 0.05)
        assert_near([ours[~is_faint]], [theirs[~is_faint]], 2e-3)


@pytest.mark.parametrize("n_mels", [80, 128])
def test_whisper_features_are_those_of_transformers(apply, clips, n_mels):
    extractor = pytest.importorskip("transformers").WhisperFeatureExtractor(feature_size=n_mels)
    expected = extractor(clips, sampling_rate=16000, return_attention_mask=True)
    features, lengths = apply("whisper_features", clips, n_mels=n_mels, return_length=True)
    assert_near(features, expected["input_features"], 1e-4)
    assert list(lengths) == [sum(mask) for mask in expected["attention_mask"]]


@pytest.mark.parametrize(
    "args",
    [
        {},
        {"num_mel_bins": 80},
        {"num_mel_bins": 80, "snip_edges": False, "high_freq": -400},
        {"num_mel_bins": 64, "window_type": "hanning", "htk_compat": True, "use_energy": True},
        {"window_type": "hamming", "use_energy": True, "raw_energy": False, "energy_floor": 0},
        {"window_type": "blackman", "blackman_coeff": 0.4, "round_to_power_of_two": False},
        {"window_type": "rectangular", "remove_dc_offset": False, "preemphasis_coefficient": 0},
        {"sample_frequency": 22050, "frame_length": 20, "frame_shift": 30, "snip_edges": False},
        {"use_power": False, "low_freq": 100, "high_freq": 5000},
    ],
    ids=str,
)
def test_kaldi_fbank_is_torchaudios(apply, clips, args):
    kaldi = pytest.importorskip("torchaudio.compliance.kaldi")
    scaled = [clip * 32768 for clip in clips]
    expected = [kaldi.fbank(torch.from_numpy(clip)[None], **args) for clip in scaled]
    assert_same_fbanks(apply("kaldi_fbank", scaled, **args), expected)


@pytest.mark.parametrize("snip_edges", [True, False])
def test_kaldi_fbank_is_that_of_kaldis_own_code(apply, clips, snip_edges):
    native = pytest.importorskip("kaldi_native_fbank")
    options = native.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, snip_edges
    options.mel_opts.num_bins = 80
    expected = []
    for clip in clips:
        fbank = native.OnlineFbank(options)
        fbank.accept_waveform(16000, clip.tolist())
        fbank.input_finished()
        expected.append([fbank.get_frame(i) for i in range(fbank.num_frames_ready)])
    got = apply("kaldi_fbank", clips, num_mel_bins=80, snip_edges=snip_edges)
    assert_same_fbanks(got, expected)


def test_noise_is_added_as_by_torchaudio(apply):
    functional = pytest.importorskip("torchaudio.functional")
    clip, noise = utterance(9000, 2), hiss(9000, 2)
    expected = functional.add_noise(*map(torch.from_numpy, (clip.T, noise.T)), torch.tensor([7, 7]))
    assert_near(apply("add_noise", [clip], [noise], snr=7), [expected.numpy().T], share=1e-5)


@pytest.mark.parametrize("p", [1.0, 0.2])
def test_masks_cover_what_those_of_torchaudio_do(apply, p):
    transforms = pytest.importorskip("torchaudio.transforms")
    args = {"n_time_masks": 2, "time_mask_param": 40, "n_freq_masks": 3, "freq_mask_param": 6}
    features = np.arange(16 * 30, dtype="float32").reshape(16, 30)
    torch.manual_seed(0)
    theirs = transforms.SpecAugment(**args, p=p)(torch.from_numpy(features).expand(8000, 16, 30))
    ours = np.array(apply("spec_augment", [features] * 8000, p=p, **args))
    assert set(ours[ours != features]) == {features.mean()}
    assert_near(
        [(ours != features).mean(axis=0)], [(theirs.numpy() != features).mean(axis=0)], 0.04
    )
