"""Handing tables over to readers.table."""

import gc
import os
import pickle
import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import fn
from pipelines import in_child, sample_script, values
from table_support import arrays_of, needs_module, read_table, table_pipeline, written

pytestmark = pytest.mark.filterwarnings("error")


def test_a_dict_of_lists_and_arrays(tmp_path):
    columns = {
        "file": [written(tmp_path / name, name) for name in "abc"],
        "name": np.array(["x", "é", ""]),
        "label": [3, 1, 2],
        "flag": np.array([True, False, True]),
        "patch": np.arange(36, dtype=">f4").reshape(3, 2, 6)[..., ::2],
    }
    *_, flags, patches = arrays_of(table_pipeline(list(columns), table=columns))
    np.testing.assert_array_equal(np.stack(flags), columns["flag"], strict=True)
    np.testing.assert_array_equal(np.stack(patches), columns["patch"].astype("f4"), strict=True)
    read = read_table(["file", "name", "label"], table=columns, read_files="file")
    assert read == [[b"a", b"b", b"c"], [b"x", "é".encode(), b""], [3, 1, 2]]


def test_a_dict_with_nulls_bytes_and_ragged_lists():
    pytest.importorskip("pyarrow")
    table = {"n": [1, None], "b": [b"a\0", b""], "l": [[1], [2, 3]], "m": np.eye(2, dtype="i2")}
    expected = [[1, 0], [b"a\0", b""], [[1], [2, 3]], [[1, 0], [0, 1]]]
    assert read_table(list(table), table=table, fill_value=0) == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"n": [1, 2], "m": [1]}, "column 'n' has 2 rows, but column 'm' has 1"),
        ({"n": []}, "has no rows"),
        ({"n": 3}, "has a int as its column 'n'"),
        ([1, 2], "is a list, expected a DataFrame"),
        ("train.csv", "For a file, use 'paths'"),
    ],
)
def test_what_is_no_table_is_refused(table, message):
    with pytest.raises(fl.Error, match=message):
        read_table(["n"], table=table)


def test_a_pandas_frame_is_read_as_it_was_when_it_was_given():
    pandas = pytest.importorskip("pandas")
    columns = {"id": ["a", "b", "c"], 5: [1.5, np.nan, 3], "odd": [1, "x", None], "n": [7, 8, 9]}
    frame = pandas.DataFrame(columns | {"kind": pandas.Categorical(["z", "y", "z"])})
    frame = frame.set_index("id").iloc[::-1]
    pipeline = table_pipeline(["n"], table=frame)
    frame.iloc[0, 2] = 0
    assert values(pipeline) == [[9, 8, 7]]
    read = read_table(["id", "5", "kind", "n"], table=frame, categories="kind", fill_value=-1)
    assert read == [[b"c", b"b", b"a"], [3, -1, 1.5], [1, 0, 1], [0, 8, 7]]
    with pytest.raises(fl.WrongTypeError, match="column 'odd': Arrow cannot hold it"):
        read_table(["odd"], table=frame)


def test_a_failing_stream_gives_its_cause():
    pa = pytest.importorskip("pyarrow")

    def batches():
        yield pa.record_batch({"n": [1]})
        raise ValueError("the database has gone")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())
    with pytest.raises(fl.UserCodeError, match="the database has gone"):
        read_table(["n"], table=stream)


def test_arrow_memory_is_used_in_place_and_given_back():
    pa = pytest.importorskip("pyarrow")
    numbers = np.arange(4)
    alive = weakref.ref(numbers)
    pipeline = table_pipeline(["n"], table=pa.table({"n": numbers}))
    del numbers
    gc.collect()
    assert alive() is not None
    assert values(pipeline) == [[0, 1, 2, 3]]
    del pipeline
    gc.collect()
    assert alive() is None


def test_eager_calls_and_debug_steps_go_on_through_one_table():
    table = {"n": range(6)}
    with fl.eager(seed=0):
        batches = [fn.readers.table(table=table, columns="n", batch_size=3) for _ in range(2)]
    assert [batch.as_array().tolist() for batch in batches] == [[0, 1, 2], [3, 4, 5]]
    define = fl.pipeline_def(lambda: fn.readers.table(table=table, columns="n"), batch_size=3)
    assert values(define(debug=True)) == [[0, 1, 2], [3, 4, 5]]


def test_a_stored_graph_and_a_checkpoint_need_the_same_table_again():
    def shuffled(numbers):
        options = {"batch_size": 2, "seed": 3}
        return table_pipeline(["n"], options, table={"n": numbers}, random_shuffle=True)

    first = shuffled(range(1000, 1006))
    first.run()
    graph, checkpoint, pickled = first.serialize(), first.checkpoint(), pickle.dumps(first)
    rest = values(first)
    assert "1005" not in graph.replace(graph.split("handed-over:")[1][:24], "")
    del first
    gc.collect()
    with pytest.raises(fl.InvalidArgumentError, match=r"give that again.*'NODE.table'"):
        fl.Pipeline.deserialize(graph).build()
    again = {"Reader.table": {"n": range(1000, 1006)}, "checkpoint": checkpoint}
    assert values(fl.Pipeline.deserialize(graph, **again)) == rest
    unpickled = pickle.loads(pickled)
    unpickled.build()
    assert values(pickle.loads(pickle.dumps(unpickled))) == rest
    with pytest.raises(fl.InvalidArgumentError, match="another data set"):
        shuffled(range(6)).restore(checkpoint)


READ_WITHOUT_MODULE = """
    import ctypes, json
    library = ctypes.CDLL(sys.argv[1])
    library.fdl_last_error.restype = ctypes.c_char_p
    args = {"paths": [sys.argv[2]], "columns": ["n"]}
    nodes = [{"name": "R", "op": "readers.table", "args": args}]
    graph = {"format": "feedline.graph", "version": 1, "nodes": nodes, "outputs": [{"value": "R"}]}
    text = json.dumps(graph | {"options": {"batch_size": 1, "on_error": "skip"}}).encode()
    graph, pipeline = ctypes.c_void_p(), ctypes.c_void_p()
    assert library.fdl_graph_from_json(text, ctypes.byref(graph)) == 0
    print(library.fdl_pipeline_create(graph, None, ctypes.byref(pipeline)))
    print(library.fdl_last_error().decode())
"""


@needs_module
def test_a_missing_module_and_one_of_another_release_are_named(tmp_path):
    library = Path(os.environ["FEEDLINE_LIBRARY"])
    copy, table = shutil.copy(library, tmp_path), written(tmp_path / "t.csv", "n\n1\n")
    package = f"Install version {fl.__version__} of the package feedline-arrow"
    said = " ".join(in_child(READ_WITHOUT_MODULE, copy, str(table)))
    assert (
        said.startswith("-4") and f"there is no {tmp_path}/libfeedline_arrow.so. {package}" in said
    )

    own = fl.__version__.encode() + b"\0"
    module = library.with_name("libfeedline_arrow.so").read_bytes()
    written(tmp_path / "libfeedline_arrow.so", module.replace(own, b"9" + own[1:]))
    said = " ".join(in_child(READ_WITHOUT_MODULE, copy, str(table)))
    assert said.startswith("-5") and package in said
    assert "another release (9" in said or "cannot load" in said  # A bundle's paths are relative.


def test_a_table_that_is_handed_over_loads_no_module():
    code = """
        fn.readers.table(table={"n": [1], "t": ["x"]}, columns=["n", "t"], batch_size=1)
        print("arrow" in open("/proc/self/maps").read())
    """
    assert in_child(code) == ["False"]


@needs_module
def test_the_multi_label_sample(tmp_path, capsys):
    for i in range(5):
        Image.new("RGB", (40, 30), (50 * i, 0, 0)).save(tmp_path / f"00{i}.jpg")
    tags = ["haze road", "road", "", "water road", "haze"]
    rows = "".join(f"00{i},{text}\n" for i, text in enumerate(tags))
    table = written(tmp_path / "train.csv", "image_name,tags\n" + rows)
    sample_script("multi_label.py")["main"](str(table), str(tmp_path))
    printed = capsys.readouterr().out.splitlines()
    assert printed == ["5 images of 224 x 224", "haze: 2", "road: 3", "water: 1"]


def test_numpy_changes_no_column_on_its_way():
    with pytest.raises(fl.WrongTypeError, match="column 'id': Arrow cannot hold it"):
        read_table(["id"], table={"id": [2**63 + 1, 1]})
    for masked in np.ma.masked_equal([1, 2], 2), np.ma.masked_equal([[1], [2]], 2):
        assert np.ravel(read_table(["x"], table={"x": masked}, fill_value=-1)).tolist() == [1, -1]


def test_two_columns_of_one_name_are_refused():
    frame = pytest.importorskip("pandas").DataFrame([[1, 2]], columns=["x", "x"])
    with pytest.raises(fl.InvalidArgumentError, match="two columns named 'x'"):
        read_table(["x"], table=frame)
