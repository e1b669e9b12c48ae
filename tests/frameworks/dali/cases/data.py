"""Real photos, speech and boxes from FEEDLINE_TEST_DATA, as batches for the cases."""

import functools
import json
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import wavfile

from cases import BATCH_SIZE, Data, Later

FOLDER = Path(os.environ.get("FEEDLINE_TEST_DATA", "")).absolute()
_folder = tempfile.TemporaryDirectory()
SCRATCH = Path(_folder.name)


def place(name):
    return FOLDER / name


def path(name):
    return Later(lambda _: str(place(name)))


def paths_like(pattern):
    return sorted(place("").glob(pattern))


def files(*patterns):
    """The bytes of the first files that match each pattern."""
    count = BATCH_SIZE // len(patterns)
    return Data(
        lambda: [np.fromfile(p, np.uint8) for like in patterns for p in paths_like(like)[:count]]
    )


@functools.cache
def _photos():
    return [np.array(Image.open(p).convert("RGB")) for p in paths_like("photos/*/*")[:BATCH_SIZE]]


@functools.cache
def _speech():
    return [wavfile.read(p)[1] for p in paths_like("speech/digits/*/*_jackson_0.wav")[:BATCH_SIZE]]


@functools.cache
def _objects():
    """For some images, rows of left, top, right and bottom as shares, and the category."""
    content = json.loads(place("coco/instances_val2017_crowds.json").read_text())
    samples = []
    for image in content["images"][:BATCH_SIZE]:
        objects = [each for each in content["annotations"] if each["image_id"] == image["id"]]
        boxes = np.array([each["bbox"] for each in objects])
        boxes[:, 2:] += boxes[:, :2]
        boxes /= [image["width"], image["height"]] * 2
        samples.append(np.c_[boxes.clip(0, 1), [each["category_id"] for each in objects]])
    return samples


JPEGS = files("photos/*/*")
PHOTOS = Data(_photos, "HWC")
FLOAT_PHOTOS = PHOTOS.map(lambda photo: photo / np.float32(255), "HWC")
GRAYS = PHOTOS.map(lambda photo: photo[..., 1:2], "HWC")
PLANES = PHOTOS.map(lambda photo: photo.transpose(2, 0, 1), "CHW")
PATCHES = PHOTOS.map(lambda photo: photo[100:148, 120:184], "HWC")
FLOAT_PATCHES = PATCHES.map(np.float32, "HWC")
# A window that moves over a photo serves as a video, and as a volume.
CLIPS = PHOTOS.map(lambda photo: [photo[90 + 3 * k :, 99:][:40, :56] for k in range(4)], "FHWC")
VOLUMES = PHOTOS.map(lambda photo: [photo[90 + k :, 99:][:24, :32] for k in range(16)], "DHWC")
MASKS = PATCHES.map(
    lambda patch: np.int32(patch[..., 0].argsort(None).argsort() % 3).reshape(48, 64)
)

PCM = Data(_speech)
SPEECH = PCM.map(lambda clip: clip / np.float32(32768))
SPECTRA = SPEECH.map(
    lambda clip: np.float32(
        np.abs(np.fft.rfft(clip[: len(clip) // 256 * 256].reshape(-1, 256))).T ** 2
    ),
    "ft",
)

BOXES = Data(_objects).map(lambda rows: np.float32(rows[:, :4]))
SIZED_BOXES = BOXES.map(lambda boxes: np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
LABELS = Data(_objects).map(lambda rows: np.int32(rows[:, 4]))
POINTS = BOXES.map(lambda boxes: boxes.reshape(-1, 2))
