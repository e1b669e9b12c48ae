"""The operators that read text and other bytes, against Python's own parsers."""

import gzip
import json
import warnings
import zlib

import numpy as np
import pytest

import capi
import feedline as fl
from audio_references import as_file
from capi import Samples
from feedline import fn
from reader_support import npy, warnings_of
from references import assert_same, noise, refuses
from seeds import RNG
from shards import write_shard


def texts(*items):
    return [as_file(item.encode() if isinstance(item, str) else item) for item in items]


def strings(samples):
    return [sample.tobytes().decode() for sample in samples]


def refuses_as_bad(op, text, message, **args):
    with refuses(f"sample 0.*{message}") as refusal:
        capi.apply(op, texts(text), **args)
    assert refusal.value.status == capi.BAD_DATA


def test_numbers_as_people_write_them():
    written = ["9", "10\n", " -7\r\n", "+3", "007", "3.0", "3e+00", "\ufeff12", "5\0\0", "True"]
    expected = np.int32([9, 10, -7, 3, 7, 3, 3, 12, 5, 1])
    assert_same(capi.apply("decoders.number", texts(*written)), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_integers_are_exact_up_to_their_limits(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = np.array([low, high, high - 1], dtype)
    assert_same(capi.apply("decoders.number", texts(*map(str, values)), dtype=dtype), values)
    for beyond in (low - 1, high + 1):
        refuses_as_bad("decoders.number", str(beyond), f"does not fit in {dtype}", dtype=dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_are_pythons(dtype):
    written = [*map(str, RNG.normal(size=20) * 100), ".5", "-1e-3", "nan", "-inf"]
    expected = np.array([float(text) for text in written], dtype)
    assert_same(capi.apply("decoders.number", texts(*written), dtype=dtype), expected)


def test_other_text_is_a_bad_sample():
    refuses_as_bad("decoders.number", "", "empty")
    for text in ("cat", "1 2", "1,5", "0x10", "+-1", "1_000", "\t"):
        refuses_as_bad("decoders.number", text, "expected a number")
    refuses_as_bad("decoders.number", "2.5", "2.5 does not fit in int32; give a floating")
    refuses_as_bad("decoders.number", "nan", "does not fit")
    refuses_as_bad("decoders.number", "1e39", "does not fit", dtype="float32")


RECORD = {
    "url": 'a "NaN" \\',
    "caption": "crème 🐈\n",
    "id": 2**63 - 1,
    "size": {"width": 640, "height": "480"},
    "a.b": True,
    "boxes": [[1, 2.5], [3, 4], [5, 6]],
    "captions": [{"text": "x"}, {"text": "y", "n": [8, 9]}],
    "none": [],
    "score": float("nan"),
}


@pytest.mark.parametrize("spelling", [{}, {"ensure_ascii": False, "indent": 2}])
def test_fields_of_json(spelling):
    def field(name, **args):
        document = json.dumps(RECORD, **spelling)
        return capi.apply("decoders.json", texts(document), field=name, **args)

    for name in ("url", "caption"):
        assert strings(field(name)) == [RECORD[name]]
    assert strings(field("captions.1.text")) == ["y"]
    assert strings(field("absent", fill_value=0)) == [""]
    numbers = {"id": RECORD["id"], "size.width": 640, "size.height": 480, "a.b": 1}
    for name, value in (numbers | {"captions.1.n": [8, 9], "boxes.2.0": 5, "none": []}).items():
        assert_same(field(name, dtype="int64"), [np.array(value, "int64")])
    assert_same(field("boxes", dtype="float32"), [np.float32(RECORD["boxes"])])
    assert_same(field("score", dtype="float32", fill_value=-1), np.float32([-1]))


def test_lists_of_a_batch_share_a_rank():
    args = {"field": "b", "dtype": "int32", "fill_value": 0}
    got = capi.apply("decoders.json", texts('{"b": []}', "{}", '{"b": 1, "b": [[1, 2]]}'), **args)
    assert [sample.shape for sample in got] == [(0, 0), (0, 0), (1, 2)]
    mixed, skipping = texts('{"b": [1]}', '{"b": 2}'), {"on_error": "skip"}
    with refuses("sample 1.*expected rank 1 as in another sample"):
        capi.apply("decoders.json", mixed, options=skipping, **args)
    assert_same(capi.apply("decoders.json", mixed, options=skipping, ndim=0, **args), np.int32([2]))


@pytest.mark.parametrize(
    ("document", "dtype", "message"),
    [
        ('{"x": 1, "y": {"a": 2}}', None, r"'a' is missing \(there are x, y\)"),
        ('{"a": null}', "int32", "'a' is null; 'fill_value'"),
        ('{"a": 9}', None, "is a number, expected text; give 'dtype'"),
        ('{"a": "cat"}', "int32", "is text, expected numbers"),
        ('{"a": {"b": [1]}}', "int32", "is an object"),
        ('{"a": [1, "2"]}', "int32", "a list of more than numbers"),
        *(
            (f'{{"a": {ragged}}}', "int32", "differ in shape")
            for ragged in ("[[1], [2, 3]]", "[1, [2]]", "[[1], 2]", "[[], [1]]", "[[], [[]]]")
        ),
        ('{"a": 0.5}', "int32", "0.5 does not fit"),
        ('{"a": 1', "int32", "not JSON at byte 8"),
        ('{"a": 1}\n{"a": 2}', "int32", "not JSON"),
        ('{"a": 1}\0{', "int32", "byte 9 is zero"),
        (b'{"a": "\xe9"}', None, "UTF-8"),
        ("", None, "empty"),
        pytest.param("[" * 100_000, None, "nests more than 64 deep", id="deep"),
    ],
)
def test_json_that_does_not_fit_is_a_bad_sample(document, dtype, message):
    args = {"dtype": dtype} if dtype else {}
    refuses_as_bad("decoders.json", document, message, field="a", **args)


def test_arrays_from_bytes():
    array = noise(3, 4, 5, dtype="int32")
    arrays = [array, np.asfortranarray(array), array.astype(">i4"), array[:0]]
    files = texts(*(npy(each) + b"!" for each in arrays))  # The later ones lie at odd addresses.
    assert_same(capi.apply("decoders.numpy", files), [each.astype("int32") for each in arrays])
    halves = np.full((1, 1, 2), 0.5, "float16")
    got = capi.apply("decoders.numpy", [*files, *texts(npy(halves))], dtype="float64")
    assert_same(got, [each.astype("float64") for each in [*arrays, halves]])
    with refuses("sample 4.*float16, expected int32.*'dtype' converts"):
        capi.apply("decoders.numpy", [*files, *texts(npy(halves))], options={"on_error": "skip"})
    refuses_as_bad("decoders.numpy", npy(array), "expected rank 2", ndim=2)
    refuses_as_bad("decoders.numpy", npy(array)[:-1], "")


def lz4(data):
    return pytest.importorskip("pyarrow").compress(data, "lz4_raw", asbytes=True)


@pytest.mark.parametrize(
    ("algorithm", "compress"), [("LZ4", lz4), ("gzip", gzip.compress), ("zlib", zlib.compress)]
)
def test_inflating(algorithm, compress):
    clips = [noise(n, 9, 2, dtype="int16").repeat(3, axis=1) for n in (4, 1, 2)]
    args = {"algorithm": algorithm, "dtype": "int16"}
    whole = texts(*(compress(clip.tobytes()) for clip in clips))
    shapes = Samples([np.array(clip.shape) for clip in clips])
    assert_same(capi.apply("decoders.inflate", whole, shape=shapes, **args), clips)

    chunks = [[compress(frame.tobytes()) for frame in clip] for clip in clips]
    sizes = Samples([np.array([len(chunk) for chunk in each]) for each in chunks])
    offsets = Samples([each.cumsum() - each for each in sizes])
    joined, args["shape"] = texts(*map(b"".join, chunks)), (27, 2)
    for places in ({"chunk_sizes": sizes}, {"chunk_offsets": offsets}):
        got = capi.apply("decoders.inflate", joined, layout="WC", **places, **args)
        assert_same(got, clips)
        assert got.layout == "FWC"

    chunk = chunks[1][0]
    refuses_as_bad("decoders.inflate", chunk, "more than the 106", **args | {"shape": 53})
    refuses_as_bad("decoders.inflate", chunk, "to 108 bytes, but", **args | {"shape": 55})
    refuses_as_bad("decoders.inflate", chunk, "cannot inflate to", **args | {"shape": 10**9})
    refuses_as_bad("decoders.inflate", chunk, "chunk 0 runs", chunk_sizes=1000, **args)
    refuses_as_bad("decoders.inflate", chunk[:-2], "cut short|no LZ4 block", **args)


def test_gzip_needs_no_shape_and_is_checked():
    data = noise(2 << 16).tobytes()
    files = texts(
        gzip.compress(data), gzip.compress(b"a") + gzip.compress(b"b"), gzip.compress(b"")
    )
    got = capi.apply("decoders.inflate", files, algorithm="gzip")
    assert [sample.tobytes() for sample in got] == [data, b"ab", b""]
    damaged = bytearray(files[0])
    damaged[1000] ^= 1
    refuses_as_bad("decoders.inflate", damaged, "incorrect data check", algorithm="gzip")


def test_reading_the_files_that_samples_name(tmp_path):
    contents = {"a": b"first", "é.bin": noise(100_000).tobytes(), "empty": b""}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    names = texts("a\0\0", "é.bin", str(tmp_path / "empty"))
    got = capi.apply("io.file.read", names, file_root=tmp_path)
    assert [sample.tobytes() for sample in got] == list(contents.values())
    assert got.origins == [str(tmp_path / name) for name in contents]
    with refuses(f"sample 1: '{tmp_path}/b': .*No such file"):
        capi.apply("io.file.read", texts("a", "b"), file_root=tmp_path)
    bad, skipping = texts("b", "", "a\0b", ".", "a"), {"on_error": "skip"}
    assert strings(capi.apply("io.file.read", bad, file_root=tmp_path, options=skipping)) == [
        "first"
    ]
    for path in bytes(tmp_path / "a"), np.frombuffer(bytes(tmp_path / "a"), np.int8):
        assert fn.io.file.read([path]).as_strings() == ["first"]
    with pytest.raises(fl.BadDataError, match=f"sample 0 \\({tmp_path}/a\\): the text is 'first'"):
        fn.decoders.number(fn.io.file.read([bytes(tmp_path / "a")]))


def test_a_file_may_change_its_size_between_reads(tmp_path):
    path = tmp_path / "a"
    for content in ("four", "four", "longer now", "", "é"):
        path.write_text(content)
        assert fn.io.file.read([bytes(path)] * 2).as_strings() == [content] * 2


def test_properties(tmp_path):
    (tmp_path / "é.bin").write_bytes(bytes(4))

    @fl.pipeline_def(batch_size=1, num_threads=1)
    def facts():
        data, _ = fn.readers.file(files=[tmp_path / "é.bin"])
        square = fn.reshape(data, shape=(2, 2), layout="HW")
        keys = [(square, "source_info"), (square, "layout"), (fn.random.uniform(), "source_info")]
        return tuple(fn.get_property(value, key=key) for value, key in keys)

    expected = [[str(tmp_path / "é.bin")], ["HW"], [""]]
    assert [batch.as_strings() for batch in facts().run()] == expected


def test_a_batch_as_strings(device):
    captions = ["a cat", "", "crème 🐈"]
    batch = fn.copy(fl.as_batch([text.encode() for text in captions]), device=device)
    assert batch.as_strings() == fn.pad(batch).as_strings() == captions
    assert fl.as_batch([b""]).as_strings() == [""]
    latin = fl.as_batch([b"ok", b"cr\xe8me"])
    with pytest.raises(fl.BadDataError, match="sample 1 is not UTF-8 at byte 2"):
        latin.as_strings()
    assert latin.as_strings(errors="replace") == ["ok", "cr\ufffdme"]
    with pytest.raises(fl.WrongTypeError, match="int32 of rank 1, expected text"):
        fl.as_batch([np.int32([57])]).as_strings()


def test_a_label_that_is_left_as_text_is_noticed(tmp_path):
    def labels(contents, ext="cls", use=lambda graph, value: value, **args):
        members = [(f"{i}.{ext}", content) for i, content in enumerate(contents)]
        graph = capi.Graph(batch_size=2, num_threads=1)
        shard = write_shard(tmp_path / "0.tar", members)
        pipeline = graph.build(
            use(graph, graph.add("readers.webdataset", paths=[shard], ext=[ext], **args))
        )
        return [sample.tolist() for sample in pipeline.run()[0]], warnings_of(pipeline)

    def decoded(graph, value):
        return graph.add("decoders.number", value)

    assert labels([b"9", b"10\n"], use=decoded) == ([9, 10], [])
    for use in (lambda _, value: value, lambda graph, x: graph.add("cast", x, dtype="int64")):
        got, (warning,) = labels([b"9", b"1"], use=use)
        assert got == [[57], [49]]
        assert "9 starts with 57; decoders.number" in warning
    assert labels([b"9", b"1"], dtypes=["uint8"])[1] == []
    assert labels([b"9", b"\x01"])[1] == labels([b"9", b"1"], "txt")[1] == []


def test_a_function_may_parse_a_label_itself(tmp_path):
    @fl.pipeline_def(batch_size=1, num_threads=1)
    def parsed():
        shard = write_shard(tmp_path / "0.tar", [("a.cls", b"9")])
        text = fn.readers.webdataset(paths=[shard], ext=["cls"])
        return fn.python_function(text, function=lambda data: np.int32(int(data.tobytes())))

    with warnings.catch_warnings(action="error"):
        assert parsed().run()[0].as_array().tolist() == [9]
