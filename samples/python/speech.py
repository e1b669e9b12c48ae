"""usage: speech.py FOLDER [PICTURE]

Prints the non-silent region of each clip in a folder of audio files, and draws the waveforms and
log-mel features of the first batch, by default into speech.png. It needs Pillow.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from feedline import DataNode, fn, pipeline_def

RATE, STEP, MELS, FLOOR_DB = 16000, 160, 80, -80.0
WIDTH, WAVE_HEIGHT, GAP = 900, 60, 18
ROW_HEIGHT = GAP + WAVE_HEIGHT + MELS


@pipeline_def(batch_size=8)
def speech(folder: str) -> tuple[DataNode, ...]:
    files, _ = fn.readers.file(file_root=folder)
    audio, _ = fn.decoders.audio(files, device="auto", downmix=True, sample_rate=RATE)
    begin, length = fn.nonsilent_region(audio, cutoff_db=-30)
    trimmed = fn.preemphasis_filter(fn.slice(audio, begin, length, axes=[0]))
    power = fn.spectrogram(trimmed, nfft=512, window_length=400, window_step=STEP)
    mel = fn.mel_filter_bank(power, nfilter=MELS, sample_rate=RATE)
    features = fn.pad(fn.to_decibels(mel, cutoff_db=FLOOR_DB), fill_value=FLOOR_DB)
    return audio, begin, length, features


def draw_clip(
    name: str, audio: NDArray[np.float32], begin: int, length: int, features: NDArray[np.float32]
) -> Image.Image:
    """The waveform with its region in colour, and the region's features below that."""
    row = Image.new("RGB", (WIDTH, ROW_HEIGHT), "white")
    pen = ImageDraw.Draw(row)
    pen.text((2, 4), name, fill="black")
    left, right = (frame * WIDTH // max(len(audio), 1) for frame in (begin, begin + length))
    edges = np.linspace(0, len(audio), WIDTH + 1, dtype=int)
    peaks = np.nan_to_num([np.abs(part).max(initial=0) for part in np.split(audio, edges[1:-1])])
    middle = GAP + WAVE_HEIGHT / 2
    for x, height in enumerate(peaks / (peaks.max() or 1) * WAVE_HEIGHT / 2):
        colour = "steelblue" if left <= x < right else "silver"
        pen.line([(x, middle - height), (x, middle + height)], fill=colour)
    if right > left:
        unpadded = np.nan_to_num(features[::-1, : length // STEP + 1])
        picture = Image.fromarray((255 * unpadded / FLOOR_DB).clip(0, 255).astype(np.uint8))
        row.paste(picture.resize((right - left, MELS)), (left, GAP + WAVE_HEIGHT))
    return row


def main(folder: str, picture: str = "speech.png") -> None:
    rows = []
    for step, outputs in enumerate(speech(folder)):
        # A model would take `torch.from_dlpack(features)` here: [clips, MELS, time].
        audio, begins, lengths, features = (output.as_cpu() for output in outputs)
        for i, name in enumerate(audio.origins()):
            begin, length = int(begins.at(i)), int(lengths.at(i))
            start, end, total = (n / RATE for n in (begin, begin + length, len(audio.at(i))))
            print(f"{name}: {start:.2f} s to {end:.2f} s of {total:.2f} s")
            if step == 0:
                rows.append(draw_clip(name, audio.at(i), begin, length, features.at(i)))
    Image.fromarray(np.vstack([np.asarray(row) for row in rows])).save(picture)
    print(f"wrote {picture}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
