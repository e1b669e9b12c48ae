"""usage: tables.py FOLDER WORKLOAD[:OPTION=VALUE...]...

image-train from Parquet, and only reading that.
"""

import itertools
import sys
import tempfile
from functools import partial
from pathlib import Path

import feedline as fl
from data_sets import photos_in
from feedline import fn
from parquet_files import write_photos
from timing import MEAN, STD, megabytes, parse, rate_and_cores

# One file is listed many times. The set is then far larger than the reader keeps in memory, but
# takes little of the page cache, like the photos of image-train.
ROWS_IN_FILE, FILES = 500, 200


def from_parquet(folder, scratch, compress=False, decodes=True, shuffle_window=None, **options):
    photos = itertools.cycle([path.read_bytes() for path in photos_in(folder)[:ROWS_IN_FILE]])
    write_photos(scratch / "t.parquet", list(itertools.islice(photos, ROWS_IN_FILE)), compress)

    @fl.pipeline_def(batch_size=256)
    def training():
        data, labels = fn.readers.table(
            paths=[scratch / "t.parquet"] * FILES,
            columns=["image", "label"],
            random_shuffle=True,
            shuffle_window=shuffle_window,
        )
        if not decodes:
            return data, labels
        images = fn.random_resized_crop(fn.decoders.image(data, device="auto"), size=(224, 224))
        mirror = fn.random.coin_flip()
        return fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD), labels

    pipeline = training(**options)

    rate, cores = rate_and_cores(pipeline)
    return f"{rate}, {cores:.1f} cores, peak {megabytes('VmHWM')} MB on {pipeline.device_name}"


WORKLOADS = {
    "parquet": from_parquet,
    "parquet-snappy": partial(from_parquet, compress=True),
    "read-parquet": partial(from_parquet, decodes=False),
    "read-parquet-snappy": partial(from_parquet, decodes=False, compress=True),
}


def main(folder, *requests):
    for request in requests:
        name, options = parse(request, WORKLOADS)
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{request:32} {WORKLOADS[name](folder, Path(scratch), **options)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
