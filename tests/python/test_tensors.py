"""The operators that make, reshape, join and choose tensors, against NumPy."""

import json
from ctypes import byref, c_char_p

import numpy as np
import pytest

import capi
from capi import Graph
from references import DTYPES, assert_same, noise, numpy_cast, refuses


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"idata": 3}, np.int32([3])),
        ({"idata": 3, "shape": ()}, np.int32(3)),
        ({"idata": ()}, np.int32([])),
        ({"idata": 2**62 + 1, "dtype": "int64"}, np.int64([2**62 + 1])),
        ({"idata": 1, "shape": (), "dtype": "bool"}, np.True_),
        ({"fdata": 0.1, "shape": (70, 99)}, np.full((70, 99), 0.1, "float32")),
        ({"fdata": 0.1, "shape": (0, 2), "dtype": "float64"}, np.zeros((0, 2))),
        ({"fdata": (np.nan, -np.inf)}, np.float32([np.nan, -np.inf])),
        ({"idata": list(range(42)), "shape": (6, 7)}, np.arange(42, dtype="i4").reshape(6, 7)),
    ],
)
def test_constants(apply, args, expected):
    assert_same(apply("constant", **args, options={"batch_size": 3}), [expected] * 3)


def test_constants_of_every_type(apply):
    values = [0.0, 1.5, -2.5, 1e10]
    for dtype in DTYPES:
        assert_same(apply("constant", fdata=values, dtype=dtype), [numpy_cast(values, dtype)])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({}, "'idata' or 'fdata' is required"),
        ({"idata": 1, "fdata": 1}, "cannot be combined"),
        ({"idata": (1, 2), "shape": 3}, "there are 2 values, expected 1 or the 3"),
        ({"idata": 2**31}, "2147483648, which does not fit in int32"),
        ({"idata": -1, "dtype": "uint64"}, "does not fit in uint64"),
        ({"idata": 1, "layout": "HW"}, "names 2 axes"),
    ],
)
def test_bad_constants(args, message):
    with refuses(message):
        Graph().add("constant", **args)


def test_infinities_survive_graph_json():
    graph = Graph(batch_size=1)
    values = graph.add("constant", fdata=(1.5, np.inf, np.nan), name="inf")
    graph.build(graph.add("pad", values, shape=4, fill_value=-np.inf))
    text = c_char_p()
    capi.check(capi.lib.fdl_graph_to_json(graph, byref(text)))
    assert [node["args"] for node in json.loads(text.value)["nodes"]] == [
        {"fdata": [1.5, "inf", "nan"]},
        {"fill_value": "-inf", "shape": [4]},
    ]
    pipeline = capi.Pipeline(capi.Handle("graph", capi.lib.fdl_graph_from_json, text))
    assert_same(pipeline.run()[0], [np.float32([1.5, np.inf, np.nan, -np.inf])])


def test_shapes_leave_the_data_where_it_is(device):
    graph = Graph(batch_size=2)
    data = graph.add("external_source", name="data", device=device)
    pipeline = graph.build(graph.add("shapes", data))
    pipeline.feed("data", [noise(4, 300), noise(0, 2)])
    (got,) = pipeline.run()
    assert_same(got, np.int64([[4, 300], [0, 2]]))
    assert (got.device, pipeline.stats()["bytes_copied"]["device_to_host"]) == ("cpu", 0)


def test_shapes_in_other_types(apply):
    assert_same(apply("shapes", [noise(4, 300)], dtype="float32"), [np.float32([4, 300])])
    assert_same(apply("shapes", [1]), [np.int64([])])
    with refuses("the extent 300 does not fit in uint8"):
        apply("shapes", [noise(4, 300)], dtype="uint8")
