"""usage: clip_pairs.py SHARDS

Streams images and their captions from WebDataset shards, as img2dataset writes them, and prepares
them for CLIP. SHARDS is a folder or a pattern such as 's3://bucket/cc3m/{00000..00331}.tar'. Under
torchrun each rank reads its own shards.
"""

import os
import sys

from feedline import DataNode, fn, pipeline_def, types

MEAN = [255 * x for x in (0.48145466, 0.4578275, 0.40821073)]
STD = [255 * x for x in (0.26862954, 0.26130258, 0.27577711)]


# Sets from the web always have a few files that are no images.
@pipeline_def(batch_size=64, on_error="skip")
def pairs(shards: str, rank: int, num_ranks: int) -> tuple[DataNode, DataNode]:
    files, captions = fn.readers.webdataset(
        paths=shards,
        ext=["jpg;jpeg;png;webp", "txt"],
        stream=True,
        random_shuffle=True,
        shard_id=rank,
        num_shards=num_ranks,
    )
    images = fn.random_resized_crop(
        fn.decoders.image(files, device="auto"),
        size=(224, 224),
        random_area=(0.9, 1.0),
        interp_type=types.INTERP_CUBIC,
    )
    return fn.crop_mirror_normalize(images, mean=MEAN, std=STD), captions


def main(shards: str) -> None:
    rank, num_ranks = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    pipeline = pairs(shards, rank, num_ranks)
    print(f"{len(pipeline)} steps in an epoch")
    for images, captions in pipeline:
        # A model would take `torch.from_dlpack(images)` and `tokenizer(texts)` here.
        texts = captions.as_strings()
        print(f"{len(images)} pairs, such as", *zip(images.origins()[:1], texts[:1], strict=True))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
