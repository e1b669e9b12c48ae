"""Cases of the operators on sound."""

import numpy as np

from cases import case, each, types
from cases.data import PCM, SPECTRA, SPEECH

HANN = np.hanning(401)[:400].tolist()
PAUSED = SPEECH.map(lambda clip: np.pad(clip, 3000))
DECIBELS = SPECTRA.map(lambda power: np.log(power + 1e-6), "ft")

CASES = [
    case("audio_resample", SPEECH, in_rate=8000, out_rate=16000),
    case("audio_resample/down", SPEECH, scale=each(0.5, 0.8, 0.9), quality=90),
    case(
        "audio_resample/length",
        PCM,
        out_length=each(9000, 9999, 12000, dtype="int64"),
        dtype=types.FLOAT,
    ),
    case("nonsilent_region", PAUSED),
    case("nonsilent_region/strict", PAUSED, cutoff_db=-20, window_length=256, reference_power=0.01),
    case("preemphasis_filter", SPEECH),
    case("preemphasis_filter/zero", PCM, preemph_coeff=each(0, 0.5, 0.9), border="zero"),
    case("preemphasis_filter/reflect", PCM, border="reflect", dtype=types.INT32),
    case("spectrogram", SPEECH),
    case("spectrogram/speech", SPEECH, nfft=512, window_length=320, window_step=160),
    case("spectrogram/window", SPEECH, nfft=512, window_length=400, window_fn=HANN),
    case(
        "spectrogram/tf",
        SPEECH,
        window_length=400,
        window_fn=HANN,
        power=1,
        layout="tf",
        reflect_padding=False,
    ),
    case("spectrogram/uncentred", SPEECH, window_length=400, window_fn=HANN, center_windows=False),
    case(
        "spectrogram/frames",
        SPEECH,
        nfft=512,
        window_length=400,
        window_step=16,
        window_fn=HANN,
        center_windows=False,
    ),
    case("power_spectrum", SPEECH.map(lambda clip: clip[:1024])),
    case("power_spectrum/axis", DECIBELS.map(np.copy), nfft=256, axis=0, power=1),
    case("mel_filter_bank", SPECTRA, sample_rate=8000, nfilter=40),
    case(
        "mel_filter_bank/htk",
        SPECTRA,
        sample_rate=8000,
        nfilter=23,
        mel_formula="htk",
        normalize=False,
        freq_low=100,
        freq_high=3500,
    ),
    case("to_decibels", SPECTRA),
    case("to_decibels/natural", SPECTRA, multiplier=np.log(10), reference=1.0, cutoff_db=-20),
    case("mfcc", DECIBELS).times(2),
    case("mfcc/normalized", DECIBELS, n_mfcc=13, normalize=True, lifter=22),
    case("mfcc/third", DECIBELS, n_mfcc=5, dct_type=3, axis=1, normalize=True),
    case("mfcc/time-first", DECIBELS.map(np.transpose, "tf"), n_mfcc=5, normalize=True),
    case(
        "mel_filter_bank/time-first", SPECTRA.map(np.transpose, "tf"), sample_rate=8000, nfilter=20
    ),
]
