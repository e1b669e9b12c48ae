"""readers.table with the tables of Polars and `datasets`, in memory and as they save them."""

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from table_support import as_read, needs_module, read_table, table_pipeline


@pytest.fixture
def datasets(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    return pytest.importorskip("datasets")


@pytest.fixture
def photos(datasets, tmp_path):
    rng, paths = np.random.default_rng(0), [tmp_path / f"{i}.png" for i in range(12)]
    for path in paths:
        Image.fromarray(rng.integers(0, 256, (24, 24, 3), np.uint8)).save(path)
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["dog", "cat"])}
    features |= {"n": datasets.Value("int32")}
    columns = {"image": list(map(str, paths)), "label": [0, 1, 1] * 4, "n": range(12)}
    return datasets.Dataset.from_dict(columns, datasets.Features(features)), paths


def expected_of(data_set, paths):
    numbers = list(data_set["n"])
    return [[paths[n].read_bytes() for n in numbers], list(data_set["label"]), numbers]


def test_a_data_set_is_read_in_its_own_order(datasets, photos):
    whole, paths = photos
    chosen = whole.shuffle(seed=1).filter(lambda n: n != 4, input_columns="n").select([5, 0, 0, 9])
    for data_set in whole, chosen, datasets.concatenate_datasets([chosen, whole]):
        assert read_table(["image", "label", "n"], table=data_set) == expected_of(data_set, paths)
    assert list(table_pipeline(["image", "label"], table=chosen).class_names) == ["dog", "cat"]
    with pytest.raises(fl.WrongTypeError, match=r"several splits; give one, as in \['train'\]"):
        read_table(["n"], table=whole.train_test_split(0.5))
    with pytest.warns(fl.Warning, match="applies no set_transform"):
        read_table(["n"], table=whole.with_transform(dict))


@needs_module
def test_a_data_set_as_it_is_saved(datasets, photos, tmp_path):
    whole, paths = photos
    whole.save_to_disk(tmp_path / "saved", num_shards=2)
    mapped = datasets.load_from_disk(tmp_path / "saved")
    mapped.to_parquet(tmp_path / "t.parquet")
    expected = expected_of(whole, paths)
    for path in paths:
        path.unlink()
    for args in {"paths": tmp_path / "saved"}, {"paths": tmp_path / "t.parquet"}, {"table": mapped}:
        assert read_table(["image", "label", "n"], **args) == expected
        assert list(table_pipeline(["label"], **args).class_names) == ["dog", "cat"]


@needs_module
def test_a_polars_frame_and_its_files(tmp_path):
    polars = pytest.importorskip("polars")
    columns = {"text": ["a", "long enough to leave its view", "c" * 4000], "l": [[1], [], [2, 3]]}
    frame = polars.DataFrame(columns | {"kind": ["b", "a", "b"]}).cast({"kind": polars.Categorical})
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_ipc(tmp_path / "t.arrow")
    frame.write_ipc_stream(tmp_path / "t.arrows", compression="zstd")
    frame.write_ndjson(tmp_path / "t.ndjson")
    expected = [as_read(frame[name].to_list()) for name in frame.columns]
    for args in {"table": frame}, *({"paths": path} for path in tmp_path.iterdir()):
        assert read_table(frame.columns, **args) == expected
    assert read_table(frame.columns, table=frame[1:]) == [column[1:] for column in expected]
