"""The files of the media module's formats, where that is not installed."""

import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from audio_references import hiss, pcm16, wav

SKIPPING = """
import sys
import feedline as fl
from feedline import fn

for on_error in "fail", "skip":
    with fl.Pipeline(2, on_error=on_error) as pipe:
        data, labels = fn.readers.file(files=sys.argv[2:])
        decoded = getattr(fn.decoders, sys.argv[1])(data)
        pipe.set_outputs(decoded[0] if sys.argv[1] == "audio" else decoded)
    try:
        print(len(pipe.run()[0]), "sample")
    except fl.BadDataError as error:
        print(error)
"""


@pytest.mark.parametrize(("decoder", "brand"), [("image", b"avif"), ("audio", b"M4A ")])
def test_such_a_file_is_a_bad_sample_that_names_the_module(tmp_path, decoder, brand):
    (tmp_path / "stray").write_bytes(b"\0\0\0\x14ftyp" + brand + bytes(4) + brand + bytes(200))
    if decoder == "image":
        Image.new("RGB", (4, 4)).save(tmp_path / "sound", "PNG")
    else:
        wav(pcm16(hiss(160))).tofile(tmp_path / "sound")
    alone = shutil.copy(os.environ["FEEDLINE_LIBRARY"], tmp_path / "libfeedline.so.1")
    beside = os.path.dirname(os.environ["FEEDLINE_LIBRARY"])  # Where a bundle has its libraries.
    said = subprocess.check_output(
        [sys.executable, "-c", SKIPPING, decoder, tmp_path / "stray", tmp_path / "sound"],
        env=os.environ | {"LD_PRELOAD": str(alone), "LD_LIBRARY_PATH": beside},
        text=True,
    ).splitlines()
    assert "Install version" in said[0] and "feedline-media" in said[0]
    assert said[-1] == "1 sample"
