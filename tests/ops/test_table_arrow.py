"""readers.table on Arrow's layouts, in Parquet, in Arrow files and handed over, against pyarrow."""

import decimal
import json

import numpy as np
import pytest

import feedline as fl
from table_support import (
    arrays_of,
    as_read,
    needs_module,
    read_skipping,
    read_table,
    table_pipeline,
    written,
)

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = needs_module
expects_warnings = pytest.mark.filterwarnings("ignore::feedline.Warning")

NUMBERS = [
    "int8",
    "int16",
    "int32",
    "int64",
    "uint16",
    "uint32",
    "uint64",
    "uint8",
    "float16",
    "float32",
    "float64",
    "bool",
]


def write_ipc(path, table, new, compression=None):
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with new(path, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=4)


WRITERS = {
    "parquet": lambda path, table: pq.write_table(table, path, row_group_size=4),
    "stream": lambda path, table: write_ipc(path, table, pa.ipc.new_stream),
    "file": lambda path, table: write_ipc(path, table, pa.ipc.new_file, "lz4"),
}


@pytest.fixture(params=["handed", *WRITERS, "parquet-streamed", "stream-streamed"])
def given(request, tmp_path):
    """The arguments that give a table to the reader."""

    def arguments(table):
        if request.param == "handed":
            return {"table": table}
        kind, _, streamed = request.param.partition("-")
        WRITERS[kind](tmp_path / "table", table)
        return {"paths": tmp_path / "table", "stream": bool(streamed)}

    return arguments


def with_offsets(columns):
    """In two chunks, of which the first starts in the middle of its buffers."""
    batch = pa.record_batch(columns)
    return pa.Table.from_batches([batch.slice(3, 6), batch.slice(9)])


@pytest.mark.filterwarnings("error")
def test_numbers_keep_their_values_and_types(given):
    rng = np.random.default_rng(1)
    columns = {
        name: rng.integers(0, 2 if name == "bool" else 100, 20).astype(name) for name in NUMBERS
    }
    columns["int64"][5], columns["uint64"][5] = -(2**63), 2**64 - 1
    arrays = arrays_of(table_pipeline(NUMBERS, **given(with_offsets(columns))))
    for samples, expected in zip(arrays, columns.values(), strict=True):
        np.testing.assert_array_equal(np.stack(samples), expected[3:], strict=True)


def test_text_bytes_and_lists_in_every_layout(given):
    words = ["é" * i for i in range(20)]
    lists = [list(range(i, 2 * i)) for i in range(20)]
    kinds = [pa.string(), pa.large_string(), pa.string_view()]
    kinds += [pa.binary(), pa.large_binary(), pa.binary_view()]
    columns = {str(kind): pa.array(words, kind) for kind in kinds} | {
        "fixed": pa.array([bytes([i, 0, i]) for i in range(20)], pa.binary(3)),
        "dictionary": pa.array(words[:3] * 6 + words[:2]).dictionary_encode(),
        "list": pa.array(lists, pa.list_(pa.int16())),
        "large_list": pa.array(lists, pa.large_list(pa.float32())),
        "flags": pa.array([[x % 3 == 0 for x in items] for items in lists]),
        "pairs": pa.array([[i, -i] for i in range(20)], pa.list_(pa.int32(), 2)),
        "boxes": pa.array([[[x, 1, 2, 3] for x in items] for items in lists]),
    }
    table = with_offsets(columns)
    expected = [as_read(column.to_pylist()) for column in table.columns]
    assert read_table(list(columns), **given(table)) == expected


def test_list_views_and_times():
    lists = [[1, 2], [], [3]]
    columns = {
        "small": pa.array(lists, pa.list_view(pa.int32())),
        "large": pa.array(lists, pa.large_list_view(pa.int32())),
        "when": pa.array([1, 2, 3], pa.timestamp("us")),
        "day": pa.array([1, 2, 3], pa.date32()),
    }
    assert read_table(list(columns), table=pa.table(columns)) == [
        lists,
        lists,
        [1, 2, 3],
        [1, 2, 3],
    ]


def test_members_of_structs(given):
    box = pa.list_(pa.float32(), 4)
    objects = [
        [{"bbox": [i, k, 2, 3], "name": "ba"[k % 2]} for k in range(i % 3)] for i in range(12)
    ]
    columns = {
        "objects": pa.array(objects, pa.list_(pa.struct({"bbox": box, "name": pa.string()}))),
        "meta": pa.array([{"size": {"w": i}} for i in range(12)]),
        "meta.size": pa.array(range(100, 112)),
    }
    args = given(with_offsets(columns))
    names = ["objects.bbox", "Objects.Name", "meta.size"]
    boxes, classes, sizes = arrays_of(table_pipeline(names, categories=names[1], **args))
    assert [x.shape for x in boxes] == [(i % 3, 4) for i in range(3, 12)]
    assert [x.tolist() for x in boxes] == [[o["bbox"] for o in row] for row in objects[3:]]
    assert [x.tolist() for x in classes] == [[1, 0][: i % 3] for i in range(3, 12)]
    assert sizes == list(range(103, 112))
    vectors = read_table(names[1:2], multi_label=names[1], **args)
    assert vectors == [[[0, 0], [0, 1], [1, 1]] * 3]
    with pytest.raises(fl.WrongTypeError, match=r"'objects': it is a struct.*one of bbox, name"):
        read_table(["objects"], **args)
    with pytest.raises(fl.WrongTypeError, match="lists of text, which can be read only as"):
        read_table(["objects.name"], **args)


@expects_warnings
def test_a_null_is_a_bad_sample_unless_there_is_a_value_to_fill_it(given):
    columns = {
        "n": [0, None, 2, 3, 4, 5],
        "text": ["a", "b", None, "d", "e", "f"],
        "list": [[0], [1], [2], None, [4, None], [5]],
    }
    args = given(pa.table(columns))
    values, messages = read_skipping(list(columns), **args)
    assert values == [[0, 5], [b"a", b"f"], [[0], [5]]]
    for row, name, message in zip([1, 2, 3, 4], [*columns, "list"], messages, strict=True):
        assert f"row {row}): column '{name}': it has no value" in message
    assert read_table(list(columns), fill_value=-1, **args) == [
        [0, -1, 2, 3, 4, 5],
        [b"a", b"b", b"", b"d", b"e", b"f"],
        [[0], [1], [2], [], [4, -1], [5]],
    ]


def test_what_is_no_tensor_is_refused_only_if_it_is_asked_for(given):
    args = given(pa.table({"price": [decimal.Decimal("1.5")], "ragged": [[[1], [2, 3]]], "n": [7]}))
    assert read_table(["n"], **args) == [[7]]
    with pytest.raises(fl.WrongTypeError, match="column 'price': it holds decimals"):
        read_table(["price"], **args)
    with pytest.raises(fl.BadDataError, match=r"row 0.*'ragged': it has lists of 1 and of 2"):
        read_table(["ragged"], **args)
    with pytest.raises(fl.InvalidArgumentError, match="its columns are 'price', 'ragged', 'n'"):
        read_table(["m"], **args)


@expects_warnings
def test_an_image_column_gives_its_bytes_or_its_file(given, tmp_path):
    images = [
        {"bytes": b"inline", "path": "ignored.jpg"},
        {"bytes": None, "path": str(written(tmp_path / "a.jpg", "on disk"))},
        None,
        {"bytes": None, "path": str(tmp_path / "gone.jpg")},
        {"bytes": b"last", "path": None},
    ]
    features = {"label": {"names": ["dog", "cat", "eel"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    args = given(pa.table({"label": [0, 2, 0, 0, 2], "image": images}, metadata=metadata))
    values, (null, gone) = read_skipping(["label", "image"], **args)
    assert values == [[0, 2, 2], [b"inline", b"on disk", b"last"]]
    assert "row 2): column 'image': it has no value" in null
    assert "gone.jpg" in gone
    for more in {}, {"categories": "label"}:
        assert list(table_pipeline(["label"], **args, **more).class_names) == ["dog", "cat", "eel"]
        assert read_table(["label"], **args, **more) == [[0, 2, 0, 0, 2]]


def test_categories_are_sorted_by_name_and_numbers_by_value(given):
    table = pa.table({"text": pa.array(["10", "9", "10"]).dictionary_encode(), "n": [10, 9, 10]})
    columns = ["text", "n"]
    assert read_table(columns, categories=columns, **given(table)) == [[0, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "none", "use_dictionary": False},
        {"compression": "zstd", "data_page_version": "2.0", "use_dictionary": False},
        {"compression": "gzip", "data_page_version": "2.0", "write_page_checksum": True},
        {"dictionary_pagesize_limit": 20_000, "version": "1.0"},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_large_values_in_every_kind_of_page(tmp_path, options):
    rng = np.random.default_rng(2)
    blobs = [rng.bytes(size) for size in [0, 5, 12, 13, *rng.integers(2000, 9000, 56)]]
    blobs[20:25], blobs[30:45] = [blobs[19]] * 5, [None] * 15
    schema = pa.schema(
        [
            ("image", pa.struct({"bytes": pa.binary(), "path": pa.string()})),
            pa.field("text", pa.string(), nullable=False),
        ]
    )
    texts = [(blob or b"").hex() for blob in blobs]
    images = [None if blob is None else {"bytes": blob, "path": "x"} for blob in blobs]
    pages = {"row_group_size": 25, "data_page_size": 10_000, "write_batch_size": 3}
    pq.write_table(pa.table([images, texts], schema=schema), tmp_path / "t", **pages, **options)
    values = read_table(["image", "text"], paths=tmp_path / "t", fill_value=0)
    assert values == [[blob or b"" for blob in blobs], as_read(texts)]


def test_files_may_differ_in_the_width_and_order_of_their_columns(tmp_path):
    pq.write_table(pa.table({"a": pa.array([1], pa.int8()), "b": [1]}), tmp_path / "0.parquet")
    WRITERS["stream"](tmp_path / "1.arrow", pa.table({"b": [0.5], "a": [300]}))
    written(tmp_path / "2.csv", "a,b\n4,2\n")
    pq.write_table(pa.table({"a": [1], "b": [1]}).slice(0, 0), tmp_path / "3.parquet")
    written(tmp_path / "dataset_info.json", "{}")
    assert read_table(["a", "b"], paths=tmp_path) == [[1, 300, 4], [1, 0.5, 2]]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_damaged_file_does_not_stop_a_set_under_skip(tmp_path, kind):
    paths = [tmp_path / str(i) for i in range(3)]
    for i, path in enumerate(paths):
        WRITERS[kind](path, pa.table({"n": [i] * 10}))
    paths[1].write_bytes(paths[1].read_bytes()[:300])
    with pytest.raises(fl.BadDataError, match=f"the table '{paths[1]}'"):
        read_table(["n"], paths=paths)
    with pytest.warns(fl.Warning, match=f"the table '{paths[1]}' is left out"):
        assert read_skipping(["n"], paths=paths) == ([[0] * 10 + [2] * 10], [])


@pytest.mark.parametrize("size", [8, 2000])
def test_a_wrong_checksum_costs_one_row_group(tmp_path, size):
    blobs, path = [bytes([65 + i]) * size for i in range(12)], tmp_path / "t.parquet"
    options = {"compression": "none", "write_page_checksum": True, "write_statistics": False}
    pq.write_table(pa.table({"x": blobs}), path, row_group_size=4, **options)
    path.write_bytes(path.read_bytes().replace(b"FFFF", b"FFfF", 1))
    with pytest.warns(fl.Warning) as caught:
        values, messages = read_skipping(["x"], paths=path)
    assert values == [blobs[:4] + blobs[8:]]
    assert all("checksum" in message for message in messages)
    assert any("rows 4 to 7" in str(w.message) and str(path) in str(w.message) for w in caught)


@expects_warnings
@pytest.mark.parametrize("kind", WRITERS)
def test_damage_anywhere_gives_an_error_or_bad_samples(tmp_path, kind):
    rng, path = np.random.default_rng(3), tmp_path / "t"
    columns = {"x": [bytes([i]) * 1100 for i in range(8)], "list": [[1, 2]] * 8}
    WRITERS[kind](path, pa.table(columns | {"word": pa.array("abababab").dictionary_encode()}))
    sound, outcomes = np.fromfile(path, np.uint8), set()
    places = np.flatnonzero(np.convolve(np.diff(sound) != 0, np.ones(8), "same"))
    for place in rng.choice(places, 60):
        damaged = sound.copy()
        damaged[place] ^= 1 << int(rng.integers(8))
        damaged.tofile(path)
        try:
            pipeline = table_pipeline(["x", "list", "word"], {"on_error": "skip"}, paths=path)
            assert len(pipeline) == 1
            outcomes.add(len(pipeline.run().skipped) > 0)
        except (fl.BadDataError, fl.InvalidArgumentError, fl.WrongTypeError, fl.OutOfMemoryError):
            outcomes.add("refused")
    assert outcomes >= {"refused", True}


def test_real_tables_against_pyarrow(data_folder):
    paths = [*data_folder.glob("tables/*.parquet"), *data_folder.glob("tables/*.arrow")]
    assert paths
    for path in paths:
        is_arrow = path.suffix == ".arrow"
        table = pa.ipc.open_stream(path).read_all() if is_arrow else pq.read_table(path)
        arrays = arrays_of(table_pipeline(table.column_names, paths=path, fill_value=0))
        for samples, column in zip(arrays, table.columns, strict=True):
            if pa.types.is_timestamp(column.type):
                column = column.cast(pa.int64())
            for sample, value in zip(samples, as_read(column.to_pylist()), strict=True):
                value = value["bytes"] if isinstance(value, dict) else value
                if value is None:
                    assert not sample.any()
                elif isinstance(value, bytes):
                    assert sample.tobytes() == value
                else:
                    np.testing.assert_array_equal(sample, value)


@pytest.mark.parametrize("kind", ["handed", "csv", "parquet"])
def test_buckets_go_by_a_column_that_is_no_output(tmp_path, kind):
    table = pa.table({"n": range(8), "seconds": [1.0, 9.0] * 4, "word": list("abcdefgh")})
    path = tmp_path / "t"
    (pytest.importorskip("pyarrow.csv").write_csv if kind == "csv" else pq.write_table)(table, path)
    args = {"table": table} if kind == "handed" else {"paths": path}
    steps = table_pipeline(["n"], {"batch_size": 4, "bucket_by": "Seconds"}, **args)
    assert sorted(sorted(n.as_array().tolist()) for (n,) in steps) == [[0, 2, 4, 6], [1, 3, 5, 7]]
    for column, message in ("word", "holds text, expected numbers"), ("x", "has no column 'x'"):
        with pytest.raises(fl.Error, match=message):
            table_pipeline(["n"], {"bucket_by": column}, **args).build()
