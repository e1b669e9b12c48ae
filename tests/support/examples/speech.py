"""Examples of the operators that make a speech model's input."""

import json

from audio_references import hiss, pcm16, utterance, wav
from capi import Samples
from examples import FOLDER, Example

CLIPS = [utterance(frames) for frames in (9000, 1, 0, 15001, 300)]
NOISES = [hiss(frames) for frames in (4000, 5, 7, 20000, 0)]
CHANNELS = [pcm16(utterance(*shape)) for shape in [(5000, 2), (1, 1), (0, 2), (701, 3), (9, 2)]]
FEATURES = [hiss(*shape) for shape in [(80, 300), (1, 1), (80, 0), (23, 1201), (40, 90)]]
FILES = [wav(pcm16(hiss(9000, 2)), 44100), wav(hiss(3000), 8000), wav(pcm16(hiss(50000)))]

with (FOLDER / "manifest.json").open("w") as manifest:
    for i, file in enumerate(FILES):
        file.tofile(FOLDER / f"clip{i}.wav")
        line = {"audio_filepath": f"clip{i}.wav", "offset": i / 10, "text": "é" * i}
        print(json.dumps(line), file=manifest)

EXAMPLES = {
    "add_noise": [
        Example([CLIPS, NOISES], {"snr": 10, "noise_pos": 0.5}),
        Example([CHANNELS, NOISES], {"snr": -3}),
    ],
    "decoders.audio": [
        Example([FILES], {"offset": 0.05, "duration": 0.1, "sample_rate": 16000}),
        Example([FILES], {"offset": 0.05, "dtype": "int16"}),
    ],
    "kaldi_fbank": [
        Example([CLIPS], {"num_mel_bins": 80}),
        Example([CLIPS], {"snip_edges": False, "use_energy": True, "dither": 1e-3}),
        Example([CLIPS], {"use_energy": True, "raw_energy": False, "energy_floor": 0}),
    ],
    "power_spectrum": [
        Example([CLIPS], {"nfft": 16384}),
        Example([[each for each in FEATURES if each.size]], {"axis": 0, "power": 1}),
        Example([FEATURES], {"nfft": 1250}),
    ],
    "readers.nemo_asr": Example(
        [], {"manifest_filepaths": [FOLDER / "manifest.json"], "sample_rate": 16000}
    ),
    "spec_augment": [
        Example([FEATURES], {"length": 80, "time_mask_param": 30}),
        Example([Samples(FEATURES, "tf")], {"zero_masking": True, "p": 0.5}),
    ],
    "whisper_features": [
        Example([CLIPS], {"chunk_length": 2, "return_length": True}),
        Example([CHANNELS], {"chunk_length": 0, "n_mels": 128, "sample_rate": 8000}),
    ],
}
