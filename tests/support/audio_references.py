"""Clips for the audio tests, and what NumPy and SciPy make of them."""

import io

import numpy as np
import scipy.io.wavfile
import scipy.signal

from seeds import RNG


def hiss(*shape):
    return RNG.uniform(-0.5, 0.5, shape).astype("float32")


def tone(hertz, rate, frames):
    return np.sin(2 * np.pi * hertz / rate * np.arange(frames)).astype("float32")


def utterance(frames, *channels):
    """Noise that fades in and out through 120 dB."""
    fade = 10 ** (-6 * np.linspace(-1, 0.9, frames) ** 2)
    return (hiss(frames, *channels).T * fade).T.astype("float32", order="C")


def pcm16(clip):
    return np.rint(clip * 32767).astype("int16")


def as_file(data):
    return np.frombuffer(bytes(data), np.uint8)


def wav(samples, rate=16000):
    file = io.BytesIO()
    scipy.io.wavfile.write(file, rate, samples)
    return as_file(file.getvalue())


def region(clip, cutoff_db=-60, reference_power=None, window_length=2048):
    """Each window is summed afresh."""
    if clip.size == 0:
        return 0, 0
    squares = (clip.astype(float) ** 2).reshape(len(clip), -1).mean(axis=1)
    power = np.convolve(squares, np.ones(window_length))[: len(clip)] / window_length
    threshold = (reference_power or power.max()) * 10 ** (cutoff_db / 10)
    (loud,) = np.nonzero((power > 0) & (power >= threshold))
    if loud.size == 0:
        return 0, 0
    begin = max(loud[0] - window_length + 1, 0)
    return begin, loud[-1] - begin + 1


def preemphasis(clip, preemph_coeff=0.97, border="clamp"):
    if len(clip) == 0:
        return clip.astype("float32")
    mode = {"zero": "constant", "clamp": "edge", "reflect": "reflect"}[border]
    x = np.pad(clip.astype("float32"), [(1, 0)] + [(0, 0)] * (clip.ndim - 1), mode)
    return x[1:] - np.float32(preemph_coeff) * x[:-1]


def spectrogram(
    clip,
    nfft=None,
    window_length=512,
    window_step=256,
    window_fn=None,
    power=2,
    center_windows=True,
    reflect_padding=True,
):
    nfft = nfft or window_length
    window = scipy.signal.get_window("hann", window_length) if window_fn is None else window_fn
    spare = nfft - window_length
    window = np.pad(window, (spare // 2, spare - spare // 2))
    if center_windows and clip.size:
        clip = np.pad(clip, nfft // 2, "reflect" if reflect_padding else "constant")
    if len(clip) < nfft:
        return np.zeros((nfft // 2 + 1, 0))
    frames = np.lib.stride_tricks.sliding_window_view(clip.astype(float), nfft)[::window_step]
    return np.abs(np.fft.rfft(frames * window)).T ** power


def mel_filters(
    nfft,
    nfilter=128,
    sample_rate=44100,
    freq_low=0,
    freq_high=None,
    mel_formula="slaney",
    normalize=True,
):
    ends = np.array([freq_low, freq_high or sample_rate / 2])
    if mel_formula == "htk":
        edges = np.geomspace(*(ends + 700), nfilter + 2) - 700
    else:
        per_mel = 6.4 ** (1 / 27)
        above = np.log(np.maximum(ends / 1000, 1)) / np.log(per_mel)
        mels = np.linspace(*(np.minimum(ends, 1000) * 0.015 + above), nfilter + 2)
        edges = np.minimum(mels, 15) / 0.015 * per_mel ** np.maximum(mels - 15, 0)
    hertz = np.fft.rfftfreq(nfft, 1 / sample_rate)
    filters = np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(nfilter)])
    return filters * 2 / (edges[2:] - edges[:-2])[:, None] if normalize else filters


def decibels(x, multiplier=10, reference=None, cutoff_db=-200):
    ratio = x.astype(float) / (reference or x.max(initial=0) or 1)
    return multiplier * np.log10(np.maximum(ratio, 10 ** (cutoff_db / multiplier)))


def whisper_features(clip, n_mels=80, chunk_length=30):
    size = 16000 * chunk_length or len(clip)
    clip = np.pad(clip[:size], (0, size - len(clip[:size])))
    power = spectrogram(clip, window_length=400, window_step=160)[:, :-1]
    levels = np.log10(np.maximum(mel_filters(400, n_mels, 16000) @ power, 1e-10))
    return (np.maximum(levels, levels.max(initial=-10) - 8) + 4) / 4


def kaldi_fbank(clip, num_mel_bins=23, snip_edges=True):
    """At the other arguments' defaults."""
    count = max((len(clip) - 240) // 160, 0) if snip_edges else (len(clip) + 80) // 160
    if count == 0:
        return np.zeros((0, num_mel_bins))
    clip = clip.astype(float) if snip_edges else np.pad(clip.astype(float), (120, 400), "symmetric")
    frames = np.lib.stride_tricks.sliding_window_view(clip, 400)[::160][:count]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    power = np.abs(np.fft.rfft(frames * np.hanning(400) ** 0.85, 512)) ** 2
    mels = np.log1p(np.fft.rfftfreq(512, 1 / 16000) / 700)
    edges = np.linspace(np.log1p(20 / 700), mels[-1], num_mel_bins + 2)
    filters = np.array([np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(num_mel_bins)])
    return np.log(np.maximum(power @ filters.T, np.finfo("float32").eps))
