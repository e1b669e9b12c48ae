"""Cases of the readers. What the data folder lacks is written from its photos and speech."""

import functools
import json
import struct

import numpy as np
from PIL import Image

from cases import Later, case, expression
from cases.data import CLIPS, JPEGS, PHOTOS, SCRATCH, path, paths_like, place
from record_files import image_record


def written(write):
    """An argument whose files are written when it is first needed."""
    once = functools.cache(write)
    return Later(lambda _: once())


def photo_names():
    return [str(p.relative_to(place("photos"))) for p in paths_like("photos/*/*")[::20]]


@written
def file_list():
    lines = (f"{name} {7 - i}\n" for i, name in enumerate(photo_names()))
    (SCRATCH / "list.txt").write_text("".join(lines))
    return str(SCRATCH / "list.txt")


@written
def arrays():
    (SCRATCH / "arrays").mkdir()
    for i, photo in enumerate(PHOTOS.load()):
        np.save(SCRATCH / "arrays" / f"{i}.npy", np.asfortranarray(photo) if i == 1 else photo)
    return str(SCRATCH / "arrays")


@written
def frames():
    for i, clip in enumerate(CLIPS.load()):
        (folder := SCRATCH / "frames" / str(i)).mkdir(parents=True)
        for k, frame in enumerate(clip):
            Image.fromarray(frame).save(folder / f"{k}.png")
    return str(SCRATCH / "frames")


@written
def manifests():
    clips = paths_like("speech/sentences/2*.flac")
    lines = [
        {"audio_filepath": str(p), "text": p.stem, "duration": 1.5 + i / 4, "offset": i / 8}
        for i, p in enumerate(clips)
    ]
    (SCRATCH / "manifest.json").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return [str(SCRATCH / "manifest.json")]


@written
def recordio():
    records = [image_record(file.tobytes(), i) for i, file in enumerate(JPEGS.load())]
    starts = np.cumsum([0, *map(len, records[:-1])])
    (SCRATCH / "a.idx").write_text("".join(f"{i}\t{start}\n" for i, start in enumerate(starts)))
    (SCRATCH / "a.rec").write_bytes(b"".join(records))
    return [str(SCRATCH / "a.rec")]


def read_cifar(dali, **more_features):
    file = place("records/cifar10_test.tfrecord")
    content, start, lines = file.read_bytes(), 0, []
    while start < len(content):
        size = struct.unpack_from("<Q", content, start)[0] + 16
        lines.append(f"{start} {size}\n")
        start += size
    (index := SCRATCH / "cifar.idx").write_text("".join(lines))
    kinds = dali.tfrecord
    features = {
        "image": kinds.FixedLenFeature((), kinds.string, ""),
        "label": kinds.FixedLenFeature([1], kinds.int64, -1),
    }
    found = dali.fn.readers.tfrecord(
        path=str(file), index_path=str(index), features=features | more_features
    )
    return list(found.values())


def with_absent_feature(dali):
    return read_cifar(dali, absent=dali.tfrecord.FixedLenFeature([1], dali.tfrecord.int64, -1))


def source_of_file(dali):
    data, _ = dali.fn.readers.file(files=[str(p) for p in paths_like("photos/*/*")[:3]])
    return dali.fn.get_property(data, key="source_info")


FOLDER = {"file_root": path("photos"), "batch_size": 40}
COCO = {
    "file_root": path("coco/images"),
    "annotations_file": path("coco/instances_val2017.json"),
    "batch_size": 5,
}
SHARD = {
    "paths": path("records/curator_00000.tar"),
    "index_paths": path("records/curator_00000.idx"),
    "batch_size": 1,
}
NAMES = Later(lambda _: photo_names())

CASES = [
    case("readers.file", **FOLDER),
    case(
        "readers.file/filters",
        file_root=path("speech/digits"),
        file_filters=["*_theo_*"],
        dir_filters=["[2-5]"],
        case_sensitive_filter=True,
    ),
    case("readers.file/list", file_root=path("photos"), file_list=file_list),
    case("readers.file/names", file_root=path("photos"), files=NAMES),
    case(
        "readers.file/labels", file_root=path("photos"), files=NAMES, labels=[4, 3, 2, 1, 0, 9, 9]
    ),
    case(
        "readers.file/padded",
        file_root=path("photos"),
        files=NAMES,
        pad_last_batch=True,
        batch_size=9,
    ),
    case("readers.file/short", file_root=path("photos"), files=NAMES, batch_size=9),
    case("readers.file/shard", shard_id=1, num_shards=3, **FOLDER),
    case("readers.file/own-shard", shard_id=1, num_shards=3, stick_to_shard=True, **FOLDER),
    case("readers.file/shuffled", shuffle_after_epoch=True, **FOLDER),
    case("readers.coco", **COCO),
    case(
        "readers.coco/shares",
        ratio=True,
        ltrb=True,
        image_ids=True,
        size_threshold=30,
        avoid_class_remapping=True,
        **COCO,
    ),
    case(
        "readers.coco/polygons", polygon_masks=True, include_iscrowd=False, skip_empty=True, **COCO
    ),
    case("readers.coco/pixels", pixelwise_masks=True, **COCO),
    case(
        "readers.coco/chosen",
        images=["000000122745.jpg", "000000006818.jpg"],
        **COCO | {"batch_size": 2},
    ),
    case("readers.numpy", file_root=arrays),
    case(
        "readers.numpy/region",
        file_root=arrays,
        roi_start=[-5, 9],
        roi_shape=[50, 60],
        roi_axes=[0, 1],
        out_of_bounds_policy="pad",
        fill_value=3,
    ),
    case("readers.sequence", file_root=frames, sequence_length=3, batch_size=6),
    case(
        "readers.sequence/strided",
        file_root=frames,
        sequence_length=2,
        stride=2,
        step=2,
        image_type=Later(lambda dali: dali.types.BGR),
    ),
    case("readers.nemo_asr", manifest_filepaths=manifests),
    case(
        "readers.nemo_asr/chosen",
        manifest_filepaths=manifests,
        min_duration=1.6,
        max_duration=2.3,
        read_idxs=True,
        read_text=False,
        read_sample_rate=False,
        downmix=False,
    ),
    case("readers.mxnet", path=recordio, index_path=[str(SCRATCH / "a.idx")]),
    case("readers.webdataset", ext=["jpg", "txt;json"], **SHARD),
    case(
        "readers.webdataset/absent",
        ext=["JPG", "cls"],
        case_sensitive_extensions=False,
        missing_component_behavior="empty",
        **SHARD,
    ),
    expression("readers.tfrecord", read_cifar, batch_size=50),
    expression("readers.tfrecord/absent", with_absent_feature),
    expression("get_property", source_of_file),
    case(
        "experimental.readers.video",
        filenames=Later(lambda _: [str(p) for p in paths_like("video/bear-vp9*")]),
        sequence_length=2,
        step=5,
        stride=2,
        labels=[7],
    ),
]
