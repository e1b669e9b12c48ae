"""A file that a decoder cannot read is refused with the name of its format, and what to do."""

import gzip
import io

import numpy as np
import pytest

import capi
from audio_references import wav
from image_files import picture, saved
from named_files import decode_named
from references import refuses


def with_brand(brand):
    return b"\0\0\0\x18ftyp" + brand + b"\0\0\0\0mif1" + brand + bytes(99)


def npy():
    file = io.BytesIO()
    np.save(file, np.zeros(3))
    return file.getvalue()


NEITHER = {
    "an HTML page, as a failed download.* fetch it again": b"\n<!DOCTYPE html>\n<title>404</title>",
    "a Git LFS pointer.*git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0",
    "nothing but zeros": bytes(5000),
    "macOS metadata.* delete it": b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(50),
    "compressed with gzip; unpack it": gzip.compress(b"content"),
    "a NumPy array; read it with readers.numpy": npy(),
    "text that starts with 'cats/1.jpg'; expected the bytes.*'read_files'": b"cats/1.jpg",
    "text that starts with 'id,.*'; expected the bytes of an \\w+ file$": b"id,label\n1,2\n",
}
NOT_IMAGES = NEITHER | {
    "a JPEG XL image.* convert it": b"\xff\x0a\xfa\x7f\x01\x90\x08",
    "a JPEG XL image": b"\0\0\0\x0cJXL \r\n\x87\n",
    "a PDF document.* convert it": b"%PDF-1.4\n",
    "a DICOM image": bytes(128) + b"DICM\2\0",
    "an SVG drawing": b'<?xml version="1.0"?><svg width="1"/>',
    "MP4 video or audio, not an image.* decoders.video": with_brand(b"isom"),
    "WAV audio, not an image.* decoders.audio": wav(np.zeros(9, "int16")),
}
NOT_AUDIO = NEITHER | {
    "a MIDI score, which is not supported; convert it.*ffmpeg": b"MThd\0\0\0\6" + bytes(40),
    "a JPEG image, not audio.* decoders.image": saved(picture(), "JPEG"),
}


def expect_refusal(op, file, words):
    with refuses(rf"/odd\): the file is {words}") as refusal:
        decode_named(op, {"odd": file})
    assert refusal.value.status == capi.BAD_DATA


@pytest.mark.parametrize("words", NOT_IMAGES)
@pytest.mark.parametrize("op", ["decoders.image", "peek_image_shape"])
def test_what_is_given_as_an_image(op, words):
    expect_refusal(op, NOT_IMAGES[words], words)


@pytest.mark.parametrize("words", NOT_AUDIO)
def test_what_is_given_as_audio(words):
    expect_refusal("decoders.audio", NOT_AUDIO[words], words)
