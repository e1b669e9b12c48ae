"""The operators that make, reshape, join and choose tensors, against NumPy."""

import itertools
import json

import numpy as np
import pytest

import capi
from capi import Graph, Samples
from references import DTYPES, WIDTHS, assert_same, noise, numpy_cast, refuses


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
    text = graph.to_json()
    assert [node["args"] for node in json.loads(text)["nodes"]] == [
        {"fdata": [1.5, "inf", "nan"]},
        {"fill_value": "-inf", "shape": [4]},
    ]
    pipeline = capi.Pipeline(Graph(text))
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


@pytest.mark.parametrize(
    ("op", "args", "shape", "layout"),
    [
        ("reshape", {"shape": (3, -1)}, (3, 8), ""),
        ("reshape", {"shape": (2, 2, 6)}, (2, 2, 6), "HWC"),
        ("reshape", {"shape": Samples([[24]]), "layout": "N"}, (24,), "N"),
        ("reshape", {"layout": "XYZ"}, (4, 6, 1), "XYZ"),
        ("reshape", {"rel_shape": (0.5, -1)}, (2, 12), ""),
        ("reshape", {"rel_shape": (1, 1 / 3, 1, -1)}, (4, 2, 1, 3), ""),
        ("reshape", {"src_dims": (-1, 1, -1, 0)}, (1, 6, 1, 4), ""),
        ("reshape", {"src_dims": (1, 0), "rel_shape": (2, 0.5)}, (12, 2), ""),
        ("squeeze", {"axes": -1}, (4, 6), "HW"),
        ("squeeze", {"axis_names": "C"}, (4, 6), "HW"),
        ("expand_dims", {"axes": -1}, (4, 6, 1, 1), ""),
        ("expand_dims", {"axes": (2, 0), "new_axis_names": "XF"}, (1, 4, 1, 6, 1), "FHXWC"),
    ],
)
def test_new_shapes(device, op, args, shape, layout):
    sample = noise(4, 6, 1, dtype="int16")
    got = capi.apply(op, Samples([sample], "HWC"), device=device, **args)
    assert_same(got, [sample.reshape(shape)])
    assert got.layout == layout


def test_reshape_takes_shapes_as_an_input_and_empty_samples(apply):
    samples = [noise(6), noise(0), noise(0)]
    got = apply("reshape", samples, [[-1, 2], [-1, 5], [0, -1]])
    assert_same(got, [samples[0].reshape(3, 2), noise(0, 5), noise(0, 0)])
    with refuses("sample 1: input 'extents' has 1 values, expected 2"):
        apply("reshape", samples[:2], [[3, 2], [0]])


@pytest.mark.parametrize(
    ("op", "args", "message"),
    [
        ("reshape", {}, "is required"),
        ("reshape", {"shape": (5, -1)}, r"sample 0: the shape \(4, 6\) cannot become \(5, -1\)"),
        ("reshape", {"shape": (-1, -1)}, "more than one negative"),
        ("reshape", {"rel_shape": (1, 1, 1)}, "a factor for axis 2"),
        ("reshape", {"shape": 24, "layout": "HW"}, "names 2 axes"),
        ("squeeze", {"axes": 0}, "cannot be removed"),
        ("expand_dims", {"axes": 3}, "'axes' holds 3, but there are 3 axes"),
        ("expand_dims", {"axes": list(range(7))}, "the rank is 9"),
        ("transpose", {"perm": (0, 0)}, "lists axis 0 twice"),
        ("transpose", {"perm": 0}, "'perm' has 1 values"),
        ("cat", {"axis": 2}, "'axis' holds 2"),
        ("stack", {"axis_name": "XY"}, "expected one letter"),
    ],
)
def test_bad_shapes_and_axes(device, op, args, message):
    with refuses(message):
        capi.apply(op, [noise(4, 6)], device=device, **args)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_every_transposition(apply, dtype):
    shapes = [(2, 33, 70, 3), (9, 1, 40, 37), (1, 3, 50, 99), (1, 1, 1, 1), (3, 0, 2, 2)]
    samples = [noise(*shape, dtype=dtype) for shape in shapes]
    for perm in itertools.permutations(range(4)):
        assert_same(apply("transpose", samples, perm=perm), [s.transpose(perm) for s in samples])
    assert_same(apply("transpose", samples), [sample.T for sample in samples])


def test_transposed_layouts(apply):
    for args, layout in [
        ({}, "CHW"),
        ({"transpose_layout": False}, "HWC"),
        ({"output_layout": "XYZ"}, "XYZ"),
    ]:
        got = apply("transpose", [noise(2, 3, 4)], layout="HWC", perm=(2, 0, 1), **args)
        assert got.layout == layout


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_joining(apply, dtype, axis):
    shapes = [(37, 41, 3), (1, 1, 1), (0, 2, 2), (2, 3, 500)]

    def batch(extent):
        lists = [list(shape) for shape in shapes]
        for extents in lists:
            extents[axis] = extents[axis] if extent is None else extent
        return [noise(*extents, dtype=dtype) for extents in lists]

    parts = [batch(extent) for extent in (None, 1, 0, 19)]
    expected = [np.concatenate(samples, axis) for samples in zip(*parts, strict=True)]
    assert_same(apply("cat", *parts, axis=axis), expected)
    parts = [batch(None) for _ in range(3)]
    expected = [np.stack(samples, axis) for samples in zip(*parts, strict=True)]
    assert_same(apply("stack", *parts, axis=axis), expected)


def test_joined_types_and_layouts(apply):
    assert_same(apply("stack", [np.int32(3)], [np.float32(0.5)]), [np.float32([3, 0.5])])
    image = [noise(2, 2)]
    assert apply("stack", image, image, layout="HW", axis=2, axis_name="C").layout == "HWC"
    assert apply("stack", image, image, layout="HW").layout == ""
    got = apply("cat", image, Samples(image, "HW"), axis_name="W")
    assert (got.layout, got[0].shape) == ("HW", (2, 4))
    with refuses(r"sample 0: the shape \(2, 3\) of input 1 cannot be joined to \(2, 2\)"):
        apply("cat", image, [noise(2, 3)])
    with refuses("input 1 has 1 axes, but input 0 has 2"):
        apply("cat", image, [noise(2)])


def test_more_blocks_than_one_grid_holds(apply):
    parts = [list(noise(1000, 1)) for _ in range(70)]
    assert_same(apply("cat", *parts), list(np.hstack(parts)))


def test_select(apply):
    a, b = [noise(n, 3) for n in (900, 0, 5, 2)], [noise(n, 2) for n in (1, 7, 0, 333)]
    assert_same(apply("select", [1, 0, -2, 0], a, b), [a[0], b[1], a[2], b[3]])
    got = apply("select", [[True], [False]], np.uint8([200, 1]), np.int8([1, -3]))
    assert_same(got, np.int16([200, -3]))
    with refuses(r"sample 0: the condition has the shape \(2\)"):
        apply("select", [[1, 0]], a[:1], b[:1])


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot(apply, dtype, axis):
    samples = [noise(*shape, dtype="int8") // 12 for shape in [(40, 51), (1, 1), (0, 3)]]
    got = apply("one_hot", samples, num_classes=7, axis=axis, dtype=dtype, on_value=9, off_value=2)
    hot = [np.moveaxis(sample[..., None] == np.arange(7), -1, axis) for sample in samples]
    assert_same(got, [np.where(mask, 9, 2).astype(dtype) for mask in hot])


def test_one_hot_takes_single_labels_as_scalars(apply):
    labels = [[2.7], [np.nan], [-0.5]]
    expected = np.float32([[0, 0, 1], [0, 0, 0], [0, 0, 0]])
    assert_same(apply("one_hot", labels, num_classes=3), expected)
    assert_same(apply("one_hot", labels, num_classes=3, axis=-1), expected[:, None])
    mask = apply("one_hot", [noise(2, 2)], layout="HW", num_classes=3, axis=0, axis_name="C")
    assert mask.layout == "CHW"


@pytest.mark.parametrize(
    ("args", "shape"),
    [
        ({"dtype": "uint8"}, (-1, 16)),
        ({"dtype": "float32"}, (-1, 4)),
        ({"dtype": "int64"}, (-1, 2)),
        ({"dtype": "int16", "shape": (2, -1, 2)}, (2, -1, 2)),
        ({"dtype": "uint8", "rel_shape": (1, 4)}, (-1, 16)),
        ({"dtype": "uint8", "src_dims": (-1, 0, 1)}, (1, -1, 16)),
    ],
)
def test_reinterpret_is_numpys_view(apply, args, shape):
    samples = [noise(rows, 4, dtype="int32") for rows in (3, 1, 40)]
    expected = [sample.view(args["dtype"]).reshape(shape) for sample in samples]
    assert_same(apply("reinterpret", samples, **args), expected)


def test_reinterpret_moves_samples_that_a_skipped_one_leaves_unaligned(apply):
    samples = [noise(count) for count in (8, 3, 16)]
    options = {"on_error": "skip", "skip_unfit": True}
    got = apply("reinterpret", samples, dtype="int64", options=options)
    assert_same(got, [samples[0].view("int64"), samples[2].view("int64")])


def test_reinterpret_keeps_scalars_in_their_places_around_a_skipped_one(apply):
    samples = [noise(count) for count in (4, 3, 4, 4)]
    options = {"on_error": "skip", "skip_unfit": True}
    got = apply("reinterpret", samples, dtype="int32", shape=[], options=options)
    assert_same(got, [np.asarray(samples[k].view("int32")[0]) for k in (0, 2, 3)])


def test_what_reinterpret_refuses(apply):
    for sample, args, message in [
        (noise(4, 3), {"dtype": "int16"}, "3 bytes, which are not a whole number of int16"),
        (noise(4), {"dtype": "int16", "shape": 4}, "cannot become"),
        (np.int32(1), {"dtype": "uint8"}, "a scalar of int32"),
        (noise(4), {"dtype": "bool"}, "use cast"),
        (noise(4), {}, "one of 'dtype', 'shape'"),
    ]:
        with refuses(message):
            apply("reinterpret", [sample], **args)
