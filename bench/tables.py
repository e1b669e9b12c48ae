"""usage: tables.py FOLDER WORKLOAD[:OPTION=VALUE...]...

image-train from Parquet, only reading that, and opening a CSV file of ten million rows.
"""

import itertools
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import feedline as fl
from data_sets import photos_in
from feedline import fn
from parquet_files import write_photos
from timing import MEAN, STD, parse, rate_and_cores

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
    return f"{rate}, {cores:.1f} cores, peak {peak_megabytes()} MB on {pipeline.device_name}"


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def open_csv(_folder, scratch, rows=10_000_000):
    lines = (f"@/{i:06}.jpg,class{i % 1000},{i % 977 / 8}\n" for i in range(100_000))
    block, path = "".join(lines), scratch / "t.csv"
    with path.open("w") as file:
        file.write("file,name,score\n")
        file.writelines(block.replace("@", f"{part:04}") for part in range(rows // 100_000))

    before, start, cpu_start = peak_megabytes(), time.perf_counter(), time.process_time()
    with fl.Pipeline(batch_size=256, on_error="skip") as pipeline:
        columns = ["file", "name", "score"]
        roles = {"read_files": "file", "categories": "name", "random_shuffle": True}
        pipeline.set_outputs(*fn.readers.table(paths=path, columns=columns, **roles))
    pipeline.build()
    return (
        f"{time.perf_counter() - start:.1f} s ({time.process_time() - cpu_start:.1f} s of CPU) and "
        f"{peak_megabytes() - before} MB for {rows} rows of {path.stat().st_size >> 20} MB"
    )


WORKLOADS = {
    "parquet": from_parquet,
    "parquet-snappy": partial(from_parquet, compress=True),
    "read-parquet": partial(from_parquet, decodes=False),
    "read-parquet-snappy": partial(from_parquet, decodes=False, compress=True),
    "open-table": open_csv,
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
