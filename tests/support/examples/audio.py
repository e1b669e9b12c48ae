"""Examples of the audio operators."""

from audio_references import hiss, pcm16, utterance, wav
from examples import Example

CLIPS = [utterance(frames) for frames in (9000, 1, 0, 20001, 300)]
CHANNELS = [pcm16(utterance(*shape)) for shape in [(5000, 2), (1, 1), (0, 2), (701, 3)]]
SPECTRA = [hiss(*shape) ** 2 for shape in [(257, 41), (2, 1), (257, 0), (201, 16), (257, 3)]]
FILES = [
    wav(CHANNELS[0], 44100),
    wav(CLIPS[0], 8000),
    wav(CHANNELS[2]),
    wav((CLIPS[1] * 100 + 128).astype("uint8"), 22050),
    wav(CHANNELS[3], 16000),
]

EXAMPLES = {
    "audio_resample": [
        Example([CLIPS], {"in_rate": 44100, "out_rate": 16000}),
        Example([CHANNELS], {"scale": 1.0371234, "dtype": "float32"}),
        Example([[clip for clip in CLIPS if clip.size]], {"out_length": 700}),
    ],
    "decoders.audio": [
        Example([FILES], {"sample_rate": 16000, "downmix": True}),
        Example([FILES], {"dtype": "int16"}),
    ],
    "mel_filter_bank": Example([SPECTRA], {"nfilter": 40, "sample_rate": 16000}),
    "mfcc": Example([SPECTRA], {"lifter": 22}),
    "nonsilent_region": [
        Example([CLIPS], {"window_length": 400, "cutoff_db": -30}),
        Example([CHANNELS], {"reference_power": 2.0**30, "window_length": 64}),
    ],
    "preemphasis_filter": [Example([CLIPS]), Example([CHANNELS], {"dtype": "int16"})],
    "spectrogram": [
        Example([CLIPS], {"nfft": 512, "window_length": 400, "window_step": 160}),
        Example([CHANNELS], {"window_length": 441, "layout": "ctf", "power": 1}),
    ],
    "to_decibels": [Example([SPECTRA]), Example([SPECTRA], {"reference": 0.1, "cutoff_db": -20})],
}
