"""samples/python/speech.py prints the regions and draws them."""

import numpy as np
from PIL import Image

from audio_references import hiss, wav
from pipelines import sample_script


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
