"""usage: masks.py FOLDER [DEVICE]

The workload png-masks: batches of 8 PNG photos of 2048 x 1024, each with a PNG mask of 20 classes,
read from a shard and decoded whole. It uses only what the first release has.
"""

import io
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import feedline as fl
from data_sets import photos_in, saved
from feedline import fn
from timing import REPEATS, images_per_second

BATCH, SIZE, CLASSES = 8, (2048, 1024), 20


def mosaic(photos, number):
    """Fifteen photos, at about their own scale."""
    image = Image.new("RGB", SIZE)
    for i in range(15):
        photo = Image.open(photos[(15 * number + i) % len(photos)]).convert("RGB")
        image.paste(photo.resize((410, 342)), (i % 5 * 410, i // 5 * 342))
    return image


def mask(number):
    """Each pixel has the class whose smooth random field is highest there."""
    seeds = np.random.default_rng(number).random((CLASSES, 8, 16), np.float32)
    fields = [Image.fromarray(seed).resize(SIZE) for seed in seeds]
    return Image.fromarray(np.argmax(fields, 0).astype(np.uint8))


def write_shard(folder, path):
    def pair(number):
        return {"png": saved(mosaic(photos, number), "PNG"), "mask": saved(mask(number), "PNG")}

    photos = photos_in(folder)
    with ThreadPoolExecutor() as pool, tarfile.open(path, "w") as shard:
        for number, files in enumerate(pool.map(pair, range(BATCH))):
            for extension, file in files.items():
                member = tarfile.TarInfo(f"{number}.{extension}")
                member.size = len(file)
                shard.addfile(member, io.BytesIO(file))


def step_of(shard, device):
    with fl.Pipeline(batch_size=BATCH) as pipeline:
        images, masks = fn.readers.webdataset(
            paths=[str(shard)] * REPEATS, ext=["png", "mask"], random_shuffle=True
        )
        pipeline.set_outputs(
            fn.decoders.image(images, device=device),
            fn.decoders.image(masks, device=device, output_type="any_data"),
        )

    def step():
        outputs = pipeline.run()
        for output in outputs:
            output.wait()
        return len(outputs[0])

    return step


def main(folder, device="gpu"):
    result = "skipped: no GPU"
    if device == "cpu" or fl.gpu_count() > 0:
        with tempfile.TemporaryDirectory() as scratch:
            write_shard(folder, shard := Path(scratch, "pairs.tar"))
            result = images_per_second(step_of(shard, device))
    print(f"{'png-masks':32} {result}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
