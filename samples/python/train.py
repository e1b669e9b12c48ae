"""Trains a small network on a folder for each class, of images or of sounds.

Stop it at any moment and run it again: it goes on from its checkpoint, with the same losses.
It needs PyTorch and tqdm.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from feedline import DataNode, fn, newaxis, pipeline_def
from feedline.plugin.pytorch import ClassificationIterator, LastBatchPolicy

SOUNDS = {".flac", ".mp3", ".ogg", ".wav"}
RATE = 16000
STEPS_PER_CHECKPOINT = 5


def pictures(files: DataNode, device: str) -> DataNode:
    images: DataNode = fn.decoders.image(files, device=device)
    images = fn.random_resized_crop(images, size=(64, 64), random_area=(0.5, 1))
    images = fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), mean=128, std=64)
    return images


def spectrograms(files: DataNode, device: str) -> DataNode:
    """The spectrogram of each sound's first second, as an image of one channel."""
    sounds, _ = fn.decoders.audio(files, sample_rate=RATE, downmix=True, device=device)
    sounds = fn.slice(sounds, start=[0], shape=[RATE], axes=[0], out_of_bounds_policy="pad")
    power = fn.spectrogram(sounds, nfft=512, window_length=400, window_step=160)
    bands = fn.mel_filter_bank(power, nfilter=40, sample_rate=RATE)
    decibels: DataNode = fn.to_decibels(bands, cutoff_db=-80)
    return decibels[newaxis] / 40 + 1


@pipeline_def(seed=1)
def training(folder: Path, audio: bool, device: str) -> tuple[DataNode, DataNode]:
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="Reader")
    data = spectrograms(files, device) if audio else pictures(files, device)
    return data, fn.cast(labels, dtype="int64", device=device)


def network(channels: int, classes: int) -> nn.Module:
    layers = []
    for width in 16, 32, 64, 64:
        layers += [nn.Conv2d(channels, width, 3, 2, 1), nn.BatchNorm2d(width), nn.ReLU()]
        channels = width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def save(parts: dict[str, Any], path: Path) -> None:
    """Renames a finished file, so that a kill cannot leave half a checkpoint."""
    draft = path.with_name(f"{path.name}.part")
    torch.save({name: part.state_dict() for name, part in parts.items()}, draft)
    draft.replace(path)


def train(folder: Path, checkpoint: Path, epochs: int, batch_size: int, verbose: bool) -> None:
    on_gpu = torch.cuda.is_available()
    audio = any(path.suffix.lower() in SOUNDS for path in folder.rglob("*"))
    pipeline = training(folder, audio, "gpu" if on_gpu else "cpu", batch_size=batch_size)
    loader = ClassificationIterator(
        pipeline, reader_name="Reader", last_batch_policy=LastBatchPolicy.PARTIAL
    )
    if len(pipeline.class_names) < 2:
        raise SystemExit(f"{folder} needs a folder for each of two or more classes")
    model = network(1 if audio else 3, len(pipeline.class_names)).to("cuda" if on_gpu else "cpu")
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)

    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, map_location="cpu").items():
            parts[name].load_state_dict(state)
        print(f"resuming at epoch {loader.epoch}, step {loader.step}")

    for epoch in range(loader.epoch, epochs):
        first, right, seen = loader.step, 0, 0
        progress = tqdm(loader, f"epoch {epoch}", initial=first, leave=False)
        for step, (batch,) in enumerate(progress, first):
            scores, labels = model(batch["data"]), batch["label"].flatten()
            loss = nn.functional.cross_entropy(scores, labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

            right += int((scores.argmax(1) == labels).sum())
            seen += len(labels)
            progress.set_postfix(loss=loss.item(), refresh=False)
            if verbose:
                tqdm.write(f"epoch {epoch}, step {step}: loss {loss.item()}")
            if (epoch * len(loader) + step + 1) % STEPS_PER_CHECKPOINT == 0:
                save(parts, checkpoint)
        print(f"epoch {epoch}: training accuracy {right / seen:.0%}")
    save(parts, checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--checkpoint", type=Path, default=Path("checkpoint.pt"))
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--verbose", action="store_true", help="print every step's loss")
    options = parser.parse_args()

    # Feedline's batches are the same in every run. PyTorch's arithmetic has to be asked.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cudnn.deterministic = True
    torch.manual_seed(1)
    train(**vars(options))


if __name__ == "__main__":
    main()
