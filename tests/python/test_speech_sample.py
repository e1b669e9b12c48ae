"""The samples speech.py and whisper_loader.py of samples/python."""

import json
import re

import numpy as np
from PIL import Image

from audio_references import hiss, pcm16, tone, wav
from feedline import fn
from pipelines import sample_script
from seeds import RNG


def test_the_speech_sample(tmp_path, capsys):
    clips = [np.pad(hiss(16000), 16000), np.zeros(8000, "int16"), hiss(0)]
    for i, clip in enumerate(clips):
        wav(clip).tofile(tmp_path / f"{i}.wav")
    sample = sample_script("speech.py")
    sample["main"](str(tmp_path), str(tmp_path / "speech.png"))
    assert [line.split(": ")[1] for line in capsys.readouterr().out.splitlines()[:3]] == [
        "0.87 s to 2.13 s of 3.00 s",
        "0.00 s to 0.00 s of 0.50 s",
        "0.00 s to 0.00 s of 0.00 s",
    ]
    rows = np.split(np.asarray(Image.open(tmp_path / "speech.png").convert("L")), 3)
    features = rows[0][-sample["MELS"] :]
    assert features[:, 320:580].mean() < 100
    assert (features[:, :250] == 255).all()
    assert (rows[1][-sample["MELS"] :] == 255).all()


def test_the_whisper_sample(tmp_path, capsys):
    seconds = RNG.uniform(1, 20, 40).round(2)
    clip = tone(1000, 16000, 20 * 16000) / 2
    wav(pcm16(clip)).tofile(tmp_path / "long.wav")
    lines = [
        {"audio_filepath": "long.wav", "duration": length, "text": f"clip {i} é"}
        for i, length in enumerate(seconds)
    ]
    manifest, noises = tmp_path / "train.json", tmp_path / "noise"
    manifest.write_text("\n".join(map(json.dumps, lines)))
    (noises / "street").mkdir(parents=True)
    for i, name in enumerate(["a.wav", "street/b.wav", "street/c.wav"]):
        wav(hiss(8000 * (1 + i)), 8000 * (1 + i)).tofile(noises / name)
    sample = sample_script("whisper_loader.py")
    sample["main"](str(manifest), str(noises))
    assert re.match(r"\[\d+, 80, 3000\] on the .pu, of .* s: 'clip \d+ é'", capsys.readouterr().out)

    clean = fn.whisper_features([clip]).as_array()[0]
    seen, masked_bands = [], 0
    for features, lengths, text in sample["whisper"](manifest, noises, 0, batch_size=4, seed=1):
        numbers = [int(line.split()[1]) for line in text.as_strings()]
        assert lengths.as_array().tolist() == np.rint(seconds[numbers] * 100).tolist()
        assert features.shape()[0] == (80, max(lengths.as_array()))
        assert np.ptp(seconds[numbers]) < 10
        for each, length in zip(features.as_array(), lengths.as_array(), strict=True):
            assert np.median(each[:, :length]) > np.median(clean[:, :100]) + 0.3  # The noise.
            masked_bands += (np.ptp(each[:, :length], axis=1) == 0).sum()
        seen += numbers
    assert sorted(seen) == list(range(40))
    assert 15 < masked_bands / 40 < 35
