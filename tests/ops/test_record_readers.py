"""readers.tfrecord and readers.mxnet."""

import gzip
import io
import itertools
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import capi
import feedline as fl
from feedline import fn, tfrecord
from reader_support import build_reader, warnings_of
from record_files import MAGIC, example, field, framed, image_record, length_field, write_tfrecord
from references import assert_same, noise, refuses

SKIP = {"on_error": "skip"}
each_way = pytest.mark.parametrize("stream", [False, True], ids=["indexed", "streamed"])


def build(path, features="n:int64[]", options=None, **args):
    options = {"batch_size": 400, **(options or {})}
    return build_reader("readers.tfrecord", options, path=path, features=features, **args)


def numbers(pipeline):
    return [int(n) for n in pipeline.run()[0]]


def numbered(path, first=0, count=5):
    """Also writes DALI's index beside it."""
    frames = [framed(example({"n": n, "pad": bytes(n % 7)})) for n in range(first, first + count)]
    path.write_bytes(b"".join(frames))
    offsets = itertools.accumulate(map(len, frames), initial=0)
    lines = (f"{offset} {len(frame)}\n" for offset, frame in zip(offsets, frames, strict=False))
    path.with_suffix(".idx").write_text("".join(lines))
    return frames


@each_way
@pytest.mark.parametrize("packed", [True, False])
def test_features_of_each_type_and_shape(tmp_path, stream, packed):
    records = [
        {
            "image": noise(size).tobytes(),
            "a:b": [-(2**63), 2**63 - 1, -1, size],
            "boxes": noise(rows, 4, dtype="float32"),
            "names": [b"cat", b"", b"zebra"][: rows + 1],
        }
        for size, rows in [(70_001, 2), (0, 0), (1536, 1)]
    ]
    unknown_field = b"\x79" + bytes(8)
    path = tmp_path / "a.tfrecord"
    path.write_bytes(b"".join(framed(example(r, packed) + unknown_field) for r in records))
    features = ["image:string", "a:b:int64[2, 2]", "boxes:float32[-1,4]", "boxes:float32"]
    images, pairs, boxes, flat, names = build(
        path, [*features, "names:string[-1]"], stream=stream
    ).run()
    assert [image.tobytes() for image in images] == [r["image"] for r in records]
    assert_same(pairs, [np.reshape(r["a:b"], (2, 2)) for r in records])
    assert_same(boxes, [r["boxes"] for r in records])
    assert_same(flat, [r["boxes"].ravel() for r in records])
    assert [name.shape for name in names] == [(3, 5), (1, 3), (2, 3)]
    assert names[0].tobytes() == b"cat\0\0\0\0\0\0\0zebra"
    assert images.origins == [f"{path}:{i}" for i in range(3)]


def test_photos_are_decoded_from_within_their_records(tmp_path, device):
    files = []
    for i, kind in enumerate(["JPEG", "PNG", "JPEG", None, "JPEG"]):
        file = io.BytesIO()
        if kind:
            Image.fromarray(noise(60 + i, 80, 3)).save(file, kind, progressive=i == 2)
        files.append(file.getvalue())
    expected = [np.asarray(Image.open(io.BytesIO(file))) for file in files if file]
    for padding in (3, 100_000):  # The photos are most of each record, or little of it.
        path = tmp_path / f"{padding}.tfrecord"
        path.write_bytes(b"".join(framed(example({"p": bytes(padding), "x": f})) for f in files))
        with fl.Pipeline(5, on_error="skip") as pipe:
            data = fn.readers.tfrecord(path=path, features=["x:string"])
            pipe.set_outputs(fn.decoders.image(data, device=device))
        with pytest.warns(fl.Warning, match="skip"):
            images = pipe.run()[0].as_cpu()
        assert_same([np.asarray(image) for image in images], expected)


def test_checksums_without_the_processors_instruction(tmp_path, use_narrower_vectors):
    contents = [noise(size).tobytes() for size in (1, 1500, 1530, 4000)]
    path = write_tfrecord(tmp_path / "a", [{"x": content} for content in contents])
    use_narrower_vectors()
    assert [x.tobytes() for x in build(path, "x:string").run()[0]] == contents


def test_missing_features(tmp_path):
    path = write_tfrecord(tmp_path / "a", [{"n": [4, 5], "s": b"own"}, {"other": 1.5}])
    pipeline = build(path, ["n:int64[2]=-1", "s:string=a=b", "f:float32[2]=0.5,2", "n:int64"])
    fixed, strings, floats, lists = pipeline.run()
    assert [x.tolist() for x in fixed] == [[4, 5], [-1, -1]]
    assert [x.tobytes() for x in strings] == [b"own", b"a=b"]
    assert [x.tolist() for x in floats] == [[0.5, 2]] * 2
    assert [x.tolist() for x in lists] == [[4, 5], []]
    assert (
        "lack the feature 'f' get its default; one of them has [n, s]" in warnings_of(pipeline)[0]
    )
    with refuses(r"a:1\): it has no feature 's', but \[other\]"):
        build(path, "s:string").run()
    with refuses(r"a:0\): its feature 'n' holds int64, expected float32"):
        build(path, "n:float32").run()
    with refuses(r"a:0\): its feature 'n' has 2 values, expected a multiple of 3"):
        build(path, "n:int64[-1,3]").run()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label", "a name, a colon and one of"),
        ("label:int32", "string, int64 and float32"),
        ("label:int64[2", "a shape"),
        ("label:int64[2,-1]", "only the first may be -1"),
        ("label:int64[]=0.5", "one int64 for the default"),
        ("label:int64[3]=1,2", "as many as the shape holds"),
        ("label:int64=1", "a fixed shape"),
    ],
)
def test_a_bad_feature_is_refused_when_the_node_is_added(text, cause):
    with refuses(f"'features' has .*{cause}"):
        capi.Graph().add("readers.tfrecord", path="none", features=text)


def test_features_as_a_dictionary(tmp_path):
    path = write_tfrecord(tmp_path / "a", [{"text": "é".encode(), "box": [1.0, 2, 3, 4]}])
    features = {
        "text": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
        "box": tfrecord.VarLenFeature([2], tfrecord.float32, 0.0),
        "ids": tfrecord.VarLenFeature(np.int64),
    }

    @fl.pipeline_def(batch_size=1)
    def graph():
        inputs = fn.readers.tfrecord(path=path, features=features)
        assert list(inputs) == list(features)
        return tuple(inputs.values())

    with pytest.warns(fl.Warning, match="lack the feature"):
        text, label, box, ids = graph().run()
    assert text.as_strings() == ["é"]
    assert [x.at(0).tolist() for x in (label, box, ids)] == [[-1], [[1, 2], [3, 4]], []]
    only = fn.readers.tfrecord(path=path, features={"text": "string"}, batch_size=1)
    assert only["text"].as_strings() == ["é"]


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_compressed_files(tmp_path, compress):
    write_tfrecord(tmp_path / "x-0-of-2", [{"n": n} for n in range(150)], compress)
    write_tfrecord(tmp_path / "x-1-of-2", [{"n": n} for n in range(150, 200)])
    assert numbers(build(tmp_path)) == list(range(200))
    shuffled = numbers(build(tmp_path, random_shuffle=True))
    assert sorted(shuffled) == list(range(200))
    assert abs(np.corrcoef(shuffled, range(200))[0, 1]) < 0.25


def test_a_plain_file_that_begins_like_gzip(tmp_path):
    record = example({"n": 5})
    record += field(9, bytes(0x088B1F - len(record) - 4))
    (tmp_path / "a").write_bytes(framed(record))
    assert (tmp_path / "a").read_bytes().startswith(b"\x1f\x8b\x08")
    assert numbers(build(tmp_path / "a")) == [5]


def test_index_files(tmp_path):
    numbered(tmp_path / "0.tfrecord")
    numbered(tmp_path / "1.tfrecord", 5)
    files, index = tmp_path / "*.tfrecord", tmp_path / "1.idx"
    pipeline = build(files, index_path=tmp_path / "{0,1}.idx")
    assert (numbers(pipeline), warnings_of(pipeline)) == (list(range(10)), [])
    index.write_text("\r\n".join(index.read_text().splitlines()[::-2]))
    pipeline = build(files, index_path=tmp_path / "*.idx")
    assert numbers(pipeline)[5:] == [9, 7, 5]
    assert "the index leaves out a part of 1 shard" in warnings_of(pipeline)[0]
    with refuses("'index_path' has 1 files, expected one for each of the 2"):
        build(files, index_path=index)
    for text, cause in [
        ("0 30\nx 1", r"1\.idx': line 2 is not a record's offset and size"),
        (f"0 {2**62}", r"1\.tfrecord': by its index, record 0 reaches beyond"),
        ("3 40", r"1\.tfrecord:0\): the checksum of its length is wrong"),
        ("0 20", r"1\.tfrecord:0\): its length field says \d+ bytes, more than the index"),
    ]:
        index.write_text(text)
        with refuses(cause):
            build(files, index_path=tmp_path / "*.idx").run()


@each_way
def test_a_damaged_record_is_one_bad_sample(tmp_path, stream):
    path = tmp_path / "a.tfrecord"
    frames = numbered(path)
    frames[1] = frames[1][:15] + b"?" + frames[1][16:]
    frames[3] = framed(b"\x0a\x7fno message")
    path.write_bytes(b"".join(frames))
    with refuses(r"a\.tfrecord:1\): the record's checksum is wrong") as refusal:
        build(path, stream=stream).run()
    assert refusal.value.status == capi.BAD_DATA
    pipeline = build(path, options=SKIP, stream=stream)
    assert numbers(pipeline) == [0, 2, 4]
    assert [origin for origin, _ in pipeline.skipped] == [f"{path}:1", f"{path}:3"]
    assert "no Example message" in pipeline.skipped[1][1]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (b"12345", "ends within a record's header"),
        (length_field(2**30) + b"short", "reaches beyond the end of the file"),
        (length_field(2**63), "a record may have 2147483647"),
        (b"junk" * 9, "checksum of its length is wrong"),
    ],
)
def test_a_damaged_shard_is_named_and_does_not_stop_the_set(tmp_path, compress, tail, cause):
    bad = tmp_path / "0.tfrecord"
    bad.write_bytes(compress(b"".join(numbered(bad, count=2)) + tail))
    numbered(tmp_path / "1.tfrecord", 5, 3)
    with refuses(rf"0\.tfrecord': record 2, at byte \d+: .*{cause}"):
        build(tmp_path)
    for args in ({}, {"stream": True, "samples_per_shard": 3}):
        pipeline = build(tmp_path, options=SKIP, **args)
        assert numbers(pipeline) == [0, 1, 5, 6, 7]
        assert any(f"shard '{bad}'" in text and cause in text for text in warnings_of(pipeline))


def test_a_file_that_is_replaced_is_not_misread(tmp_path):
    numbered(tmp_path / "a", count=40)
    pipeline = build(tmp_path / "a", options={"batch_size": 1, "prefetch_queue_depth": 1})
    numbered(tmp_path / "a", 7, 41)
    with refuses("the shard has changed"):
        for n in range(40):
            assert numbers(pipeline) == [n]


def test_real_files(data_folder):
    images, labels = build(
        data_folder / "records/cifar10_test.tfrecord", ["image:string", "label:int64[]"]
    ).run()
    assert {Image.open(io.BytesIO(image.tobytes())).size for image in images} == {(32, 32)}
    assert set(map(int, labels)) == set(range(10))
    (species,) = build(data_folder / "records/penguin_train.tfrecord.gz", "species:int64[]").run()
    assert set(map(int, species)) == {0, 1, 2}


IMAGE_RECORDS = [(b"odd", 1.5), (MAGIC + b"four" + MAGIC * 2 + b"x", [2, 3]), (b"x" + MAGIC, 4)]


def write_recordio(folder):
    """Two files with the same records, and one index for both."""
    frames = [image_record(*record) for record in IMAGE_RECORDS]
    for name in ("0.rec", "1.rec"):
        (folder / name).write_bytes(b"".join(frames))
    offsets = list(itertools.accumulate(map(len, frames * 2), initial=0))[:-1]
    (folder / "all.idx").write_text("".join(f"{i}\t{x}\n" for i, x in enumerate(offsets)))
    return frames


@pytest.mark.parametrize("way", ["scanned", "indexed", "streamed"])
def test_recordio(tmp_path, way):
    write_recordio(tmp_path)
    args = {"indexed": {"index_path": tmp_path / "all.idx"}, "streamed": {"stream": True}}
    pipeline = build_reader("readers.mxnet", {"batch_size": 9}, path=tmp_path, **args.get(way, {}))
    images, labels = pipeline.run()
    assert [image.tobytes() for image in images] == [image for image, _ in IMAGE_RECORDS] * 2
    assert_same(labels, [np.ravel(label).astype("float32") for _, label in IMAGE_RECORDS] * 2)


def test_damaged_recordio(tmp_path):
    first, parts, last = write_recordio(tmp_path)
    path = tmp_path / "0.rec"
    for content, cause in [
        (first + b"junk" + last, r"0\.rec': record 1, at byte 36: its magic number is wrong"),
        (first + parts[:40], "record 1, at byte 36: the file ends within a record"),
        (first + MAGIC + struct.pack("<I", 2**28), "record 1, .* beyond the end of the file"),
        (first[:8] + b"\xff" * 4 + first[12:], r"0\.rec:0\): .* too few for an image's header"),
    ]:
        path.write_bytes(content)
        with refuses(cause):
            build_reader("readers.mxnet", path=path).run()


def from_dali(count, read):
    dali = pytest.importorskip("nvidia.dali")
    pipeline = dali.Pipeline(count, 1, None)
    with pipeline:
        pipeline.set_outputs(*read(dali))
    return [[np.array(sample) for sample in output] for output in pipeline.run()]


def test_tfrecord_against_dali(tmp_path):
    records = [{"s": noise(9 * n).tobytes(), "n": n, "f": [0.5, n] * n} for n in (3, 1)]
    path, index = write_tfrecord(tmp_path / "a", records), tmp_path / "a.idx"
    first = len(framed(example(records[0])))
    index.write_text(f"0 {first}\n{first} {path.stat().st_size - first}\n")

    def read(library, **args):
        kinds = library.tfrecord
        features = [
            ("s", kinds.FixedLenFeature((), kinds.string, "")),
            ("n", kinds.FixedLenFeature([1], kinds.int64, -1)),
            ("n", kinds.FixedLenFeature([], kinds.int64, -1)),
            ("f", kinds.VarLenFeature(kinds.float32, 0.0)),
            ("f", kinds.VarLenFeature([2], kinds.float32, 0.0)),
        ]
        args |= {"path": str(path), "index_path": str(index)}
        return [library.fn.readers.tfrecord(features={n: f}, **args)[n] for n, f in features]

    pytest.importorskip("nvidia.dali.tfrecord")
    for ours, theirs in zip(read(fl, batch_size=2), from_dali(2, read), strict=True):
        assert_same([ours.at(0), ours.at(1)], theirs)


def test_recordio_against_dali(tmp_path):
    write_recordio(tmp_path)
    args = {"path": [f"{tmp_path}/{i}.rec" for i in (0, 1)], "index_path": f"{tmp_path}/all.idx"}
    expected = from_dali(6, lambda dali: dali.fn.readers.mxnet(**args))
    found = build_reader("readers.mxnet", {"batch_size": 6}, **args).run()
    for ours, theirs in zip(found, expected, strict=True):
        assert_same(ours, theirs)


@pytest.mark.filterwarnings("ignore:.*lack the feature")
def test_a_default_of_strings_in_a_list_as_tensorflow_has_it(tmp_path):
    numbered(tmp_path / "a.tfrecord", count=1)
    features = {
        "one": tfrecord.FixedLenFeature([1], tfrecord.string, [b"a,b"]),
        "two": tfrecord.FixedLenFeature([2], tfrecord.string, ["x", "x"]),
    }
    with fl.eager(seed=0):
        found = fn.readers.tfrecord(path=tmp_path / "a.tfrecord", features=features, batch_size=1)
    assert [np.array(found[name][0]).tobytes() for name in features] == [b"a,b", b"xx"]
    with pytest.raises(fl.InvalidArgumentError, match="one string for all its places"):
        tfrecord.FixedLenFeature([2], tfrecord.string, ["x", "y"])


@pytest.mark.filterwarnings("error")
def test_a_folder_with_several_splits_is_warned_of(tmp_path):
    def labels(path):
        with fl.Pipeline(batch_size=20, num_threads=1) as pipeline:
            pipeline.set_outputs(fn.readers.tfrecord(path=path, features="n:int64[]"))
        return pipeline.run()[0]

    numbered(tmp_path / "cars-train.tfrecord")
    numbered(tmp_path / "latest.tfrecord")
    assert len(labels(tmp_path)) == 10
    numbered(tmp_path / "cars-test.tfrecord")
    assert len(labels(tmp_path / "*.tfrecord")) == 15
    with pytest.warns(fl.Warning, match="cars-train.tfrecord' and .*cars-test.tfrecord' is read"):
        assert len(labels(tmp_path)) == 15
