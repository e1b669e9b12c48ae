"""usage: opening.py FOLDER WORKLOAD[:times=N]

The time and memory that it takes to open a large data set, by default ten times the usual size:
that of ImageNet for tables and records, and COCO's boxes for annotations. The folder is not used.
"""

import sys
import tempfile
import time
from pathlib import Path

import feedline as fl
from feedline import fn
from records import tfrecord_of
from timing import megabytes, parse

IMAGENET_SAMPLES, COCO_IMAGES, COCO_BOXES_PER_IMAGE = 1_280_000, 118_000, 7
BLOCK = 1000  # Files are written so many samples at a time, with the block's number in place of @.


def write_blocks(file, block, count):
    file.writelines(block.replace("@", str(1000 + k)) for k in range(count // BLOCK))


def table(name, header, line):
    def write(scratch, times):
        with (path := scratch / name).open("w") as file:
            file.write(header)
            rows = (line % (f"@/{i:06}.jpg", f"class{i}", i % 977 / 8) for i in range(BLOCK))
            write_blocks(file, "".join(rows), count := times * IMAGENET_SAMPLES)
        roles = {"read_files": "file", "categories": "name", "columns": ["file", "name", "score"]}
        return fn.readers.table, {"paths": path, **roles}, f"{count} rows"

    return write


def annotations(scratch, times):
    image = ',{"id":@%03d,"file_name":"@%03d.jpg","width":640,"height":480}'
    box = ',{"image_id":@%03d,"category_id":%d,"iscrowd":0,"bbox":[12.25,40.5,310.75,200.5]}'
    boxes = (box % (i, k) for i in range(BLOCK) for k in range(COCO_BOXES_PER_IMAGE))
    count = times * COCO_IMAGES
    with (path := scratch / "instances.json").open("w") as file:
        categories = ",".join(f'{{"id":{k}}}' for k in range(COCO_BOXES_PER_IMAGE))
        file.write(f'{{"categories":[{categories}],"images":[{{"id":0,"file_name":"0.jpg"}}')
        write_blocks(file, "".join(image % (i, i) for i in range(BLOCK)), count)
        file.write('],"annotations":[{"image_id":0,"category_id":0,"bbox":[0,0,1,1]}')
        write_blocks(file, "".join(boxes), count)
        file.write("]}")
    return fn.readers.coco, {"annotations_file": path}, f"{count * COCO_BOXES_PER_IMAGE} boxes"


def records(scratch, times):
    """One shard of tiny records is listed many times, so this leaves out the disk."""
    (path := scratch / "shard").write_bytes(tfrecord_of([b"photo"] * 10_000))
    count = times * IMAGENET_SAMPLES
    args = {"path": [path] * (count // 10_000), "features": ["image:string", "label:int64[1]"]}
    return fn.readers.tfrecord, args, f"{count} records"


WORKLOADS = {
    "open-table": table("t.csv", "file,name,score\n", "%s,%s,%s\n"),
    "open-json-lines": table("t.jsonl", "", '{"file":"%s","name":"%s","score":%s}\n'),
    "open-annotations": annotations,
    "open-records": records,
}


def main(_folder, request):
    name, options = parse(request, WORKLOADS)
    with tempfile.TemporaryDirectory() as scratch:
        reader, args, what = WORKLOADS[name](Path(scratch), options.get("times", 10))
        size = sum(path.stat().st_size for path in Path(scratch).iterdir())
        before, start, cpu_start = megabytes("VmHWM"), time.perf_counter(), time.process_time()
        with fl.Pipeline(batch_size=256, on_error="skip") as pipeline:
            pipeline.set_outputs(*reader(random_shuffle=True, **args))
        pipeline.build()
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        print(
            f"{request:24} {seconds:.1f} s ({cpu_seconds:.1f} s of CPU) and "
            f"{megabytes('VmHWM') - before} MB for {what}, in files of {size >> 20} MB"
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
