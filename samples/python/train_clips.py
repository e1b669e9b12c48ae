"""usage: train_clips.py FOLDER [EPOCHS]

Trains a small 3-D network on a folder that has a folder of videos for each class, such as UCF-101,
and draws the first batch's clips into clips.png. It needs PyTorch and the media module.
"""

import sys
from pathlib import Path

import torch
from torch import nn

from feedline import DataNode, fn, pipeline_def

MEAN, STD = [110.2, 100.6, 96.0], [58.1, 56.5, 55.3]


@pipeline_def(batch_size=8, on_error="skip")
def clips_of(folder: str, size: int) -> tuple[DataNode, DataNode]:
    files, labels = fn.readers.file(file_root=folder, kind="video", random_shuffle=True)
    clips = fn.decoders.video(files, device="auto", num_frames=8, stride=4)
    # One window and one coin serve all the frames of a clip.
    clips = fn.random_resized_crop(clips, size=size, random_area=[0.4, 1])
    mirror = fn.random.coin_flip()
    clips = fn.crop_mirror_normalize(clips, mirror=mirror, mean=MEAN, std=STD, output_layout="CFHW")
    return clips, labels


def network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in [(3, 16), (16, 32), (32, 64)]:
        layers += [nn.Conv3d(before, after, 3, (1, 2, 2), 1), nn.BatchNorm3d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(64, classes))


def train(folder: str, epochs: int, picture: str = "clips.png", size: int = 112) -> list[float]:
    """Returns each epoch's mean loss."""
    pipeline = clips_of(folder, size)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = network(sum(path.is_dir() for path in Path(folder).iterdir())).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    means = []
    for epoch in range(epochs):
        losses = []
        for step, (clips, labels) in enumerate(pipeline):
            if epoch == step == 0:
                clips.save(picture, mean=MEAN, std=STD)
            targets = torch.from_dlpack(labels).flatten().long().to(device)
            loss = nn.functional.cross_entropy(model(torch.from_dlpack(clips).to(device)), targets)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            losses.append(loss.detach())
        means.append(torch.stack(losses).mean().item())
        print(f"epoch {epoch + 1}: loss {means[-1]:.3f}")
    return means


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    train(sys.argv[1], int(sys.argv[2]) if len(sys.argv) == 3 else 10)
