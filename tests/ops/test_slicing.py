"""`slice`, `subscript` and `pad` against NumPy."""

import numpy as np
import pytest

from capi import Graph, Samples
from references import WIDTHS, assert_same, noise, refuses

RAMP = np.arange(10, dtype="float32")


def padded_box(sample, start, shape, fill):
    out = np.empty(shape, sample.dtype)
    out[...] = fill
    places = [np.arange(n) + at for n, at in zip(shape, start, strict=True)]
    inside = [(p >= 0) & (p < n) for p, n in zip(places, sample.shape, strict=True)]
    out[np.ix_(*inside)] = sample[np.ix_(*(p[i] for p, i in zip(places, inside, strict=True)))]
    return out


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("most", [(9000,), (70, 150), (20, 40, 4), (3, 4, 3, 4, 3, 2, 2, 3)])
def test_random_boxes(apply, dtype, most):
    rng, most = np.random.default_rng(1), np.array(most)
    samples = [noise(*rng.integers(i > 3, most + 1), dtype=dtype) for i in range(60)]
    whole = [rng.random(len(most)) < 0.4 for _ in samples]
    starts = [np.where(w, 0, rng.integers(-most // 3, most // 3 + 1)) for w in whole]
    shapes = [
        np.where(w, s.shape, rng.integers(1, most + 1)) for w, s in zip(whole, samples, strict=True)
    ]
    args = {"axes": list(range(len(most))), "start": Samples(starts), "shape": Samples(shapes)}
    boxes = list(zip(samples, starts, shapes, strict=True))
    got = apply("slice", samples, **args, out_of_bounds_policy="pad", fill_values=7)
    assert_same(got, [padded_box(*box, 7) for box in boxes])
    got = apply("slice", samples, **args, out_of_bounds_policy="trim_to_shape")
    trimmed = [s[tuple(map(slice, at.clip(0), (at + n).clip(0)))] for s, at, n in boxes]
    assert_same(got, trimmed)


@pytest.mark.parametrize(
    ("args", "start", "end"),
    [
        ({}, 0, 10),
        ({"start": 3}, 3, 10),
        ({"end": 4}, 0, 4),
        ({"start": 10, "shape": 0}, 10, 10),
        ({"rel_start": 0.2, "rel_end": 0.7}, 2, 7),
        ({"rel_start": 0.25, "rel_shape": 0.25}, 3, 5),
        ({"rel_start": 0.24, "rel_shape": 0.24}, 2, 5),
        ({"rel_start": 0.25, "shape": 3}, 3, 6),
        ({"start": 1, "rel_shape": 0.25}, 1, 4),
    ],
)
def test_each_form_rounds_as_dali_does(apply, args, start, end):
    assert_same(apply("slice", [RAMP], **args), [RAMP[start:end]])


def test_positional_inputs(apply):
    assert_same(apply("slice", [RAMP], [np.int32(2)], [np.uint8([3])]), [RAMP[2:5]])
    assert_same(apply("slice", [RAMP], [[0.2]], [[0.5]]), [RAMP[2:7]])
    assert_same(apply("slice", [RAMP], [[2.0]], [[0.5]], normalized_anchor=False), [RAMP[2:7]])
    assert_same(apply("slice", [RAMP], [[0.2]], [[3.0]], normalized_shape=False), [RAMP[2:5]])
    with refuses("sample 0: input 'anchor' holds nan"):
        apply("slice", [RAMP], [[np.nan]], [[0.5]])


def test_width_comes_first_by_default(apply):
    image, box = noise(4, 5, 6), {"start": (1, 2), "shape": (3, 1)}
    assert_same(apply("slice", [image], **box), [image[2:3, 1:4]])
    assert_same(apply("slice", [image], **box, layout="CHW"), [image[:, 2:3, 1:4]])
    assert_same(apply("slice", [image], **box, layout="CHW", axis_names="CW"), [image[1:4, :, 2:3]])
    assert_same(apply("slice", [image], **box, axes=(-1, 0)), [image[2:3, :, 1:4]])


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_padding_has_a_value_for_each_channel_in_the_output_type(apply, layout):
    image, fill = noise(30, 40, 3), np.float32([-1, np.inf, 0.5])
    expected = padded_box(image.astype("float32"), (-3, 5, 0), (40, 50, 3), fill)
    order = ["HWC".index(axis) for axis in layout]
    args = {"start": (5, -3), "shape": (50, 40), "out_of_bounds_policy": "pad", "dtype": "float32"}
    got = apply("slice", [image.transpose(order)], layout=layout, fill_values=fill, **args)
    assert_same(got, [expected.transpose(order)])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"start": 8, "shape": 3}, "sample 0: the box spans 8 to 11 on axis 0, whose extent is 10"),
        ({"start": -1}, "spans -1 to 10"),
        ({"start": 5, "end": 3}, "ends at 3 on axis 0, before its start at 5"),
        ({"start": (1, 2)}, "'start' has 2 values"),
        ({"axes": 1}, "'axes' holds 1, but there are 1 axes"),
        ({"axes": (0, -1)}, "lists axis 0 twice"),
        ({"axis_names": "W"}, "names the axis W, but the layout is ''"),
        ({"end": 1, "shape": 1}, "'end' cannot be combined with 'shape'"),
        ({"rel_end": 2.0**51}, "'rel_end' is too large"),
        ({"fill_values": (1, 2), "out_of_bounds_policy": "pad"}, "'fill_values' has 2 values"),
    ],
)
def test_bad_boxes(apply, args, message):
    with refuses(message):
        apply("slice", [RAMP], **args)


def test_trimmed_clips_feed_later_operators(device):
    """A dense slice shares its input's memory, which must show in no result."""
    clips = [noise(n, dtype="float32") for n in (900, 5, 0, 77)]
    graph = Graph(batch_size=4)
    data = graph.add("external_source", name="data", device=device)
    trimmed = graph.add("slice", data, start=3, out_of_bounds_policy="trim_to_shape")
    pipeline = graph.build(trimmed, graph.add("math.neg", trimmed), graph.add("pad", trimmed), data)
    pipeline.feed("data", clips)
    got, negated, padded, whole = pipeline.run()
    assert_same(got, [clip[3:] for clip in clips])
    assert_same(negated, [-clip[3:] for clip in clips])
    assert_same(padded, [np.pad(clip[3:], (0, 897 - len(clip[3:]))) for clip in clips])
    assert_same(whole, clips)


INDICES = """
    1 | -1, 0, 2 | 1:-1 | ::-1 | :, ::-1 | ..., ::-1 | ..., 0 | 1, ..., 1: | ... | None | 2:1
    | None, ..., None, 1 | -99:99:2, 99:-99:-3 | 5::-2, :1, | 1:None:None | ::9223372036854775807
    | -9223372036854775808:, ::-9223372036854775808 | :, 1, None, 1:2
"""


@pytest.mark.parametrize("index", [index.strip() for index in INDICES.split("|")])
def test_subscripts_mean_what_they_do_in_numpy(apply, index):
    key = eval(f"np.s_[{index}]")
    for dtype in WIDTHS:
        samples = [noise(*shape, dtype=dtype) for shape in [(2, 2, 3), (41, 57, 3), (9, 3, 70)]]
        assert_same(apply("subscript", samples, index=index), [sample[key] for sample in samples])


def test_every_range_of_a_short_axis_per_sample(apply):
    ends = range(-6, 7)
    cases = [(n, a, b, c) for n in (0, 4) for a in ends for b in ends for c in (-3, -1, 1, 2)]
    sizes, *indices = zip(*cases, strict=True)
    got = apply("subscript", [RAMP[:n] for n in sizes], *indices, index="?:?:?")
    assert_same(got, [RAMP[:n][a:b:c] for n, a, b, c in cases])
    assert_same(apply("subscript", [RAMP, RAMP], [3, -1], index="?"), [RAMP[3], RAMP[-1]])


def test_subscripts_keep_the_names_of_axes(apply):
    for index, layout in [("0", "WC"), ("..., 0", "HW"), ("None", ""), ("None(F), :, 0", "FHC")]:
        assert apply("subscript", [noise(2, 2, 2)], layout="HWC", index=index).layout == layout


@pytest.mark.parametrize(
    ("index", "inputs", "message"),
    [
        ("10", [], "sample 0: the index 10 is outside axis 0, whose extent is 10"),
        ("-11", [], "the index -11 is outside"),
        ("0, 0", [], "for 2 axes, but the samples have 1"),
        ("..., ...", [], "more than one"),
        ("::0", [], "step of 0"),
        ("::?", [[0]], "sample 0: the step is 0"),
        ("1.5", [], "holds '1.5'"),
        ("1:2:3:4", [], "holds '1:2:3:4'"),
        (",", [], "holds ''"),
        ("?", [], r"has 1 '\?', but there are 0 inputs"),
        ("?", [[1.0]], "an index is float64"),
        ("?", [[[1, 2]]], r"an index has the shape \(2\)"),
        ("None," * 8, [], "the rank is 9"),
    ],
)
def test_bad_subscripts(apply, index, inputs, message):
    with refuses(message):
        apply("subscript", [RAMP], *inputs, index=index)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_pad_makes_the_batch_uniform(apply, dtype):
    samples = [
        noise(*shape, dtype=dtype) for shape in [(80, 1001), (80, 13), (3, 0), (0, 0), (1, 1)]
    ]
    got = apply("pad", samples, fill_value=5)
    assert_same(got, [padded_box(sample, (0, 0), (80, 1001), 5) for sample in samples])


@pytest.mark.parametrize(
    ("args", "shapes"),
    [
        ({"axes": -1}, [(2, 5), (3, 5)]),
        ({"axis_names": "F"}, [(3, 5), (3, 1)]),
        ({"axes": ()}, [(3, 5), (3, 5)]),
        ({"align": 4}, [(4, 8), (4, 8)]),
        ({"shape": (-1, 3)}, [(3, 5), (3, 3)]),
        ({"shape": 1, "align": (1, 2)}, [(2, 6), (3, 2)]),
        ({"axes": 1, "shape": Samples([[7], [2]])}, [(2, 7), (3, 2)]),
    ],
)
def test_pad_shapes(apply, args, shapes):
    samples = [noise(2, 5, dtype="float32"), noise(3, 1, dtype="float32")]
    got = apply("pad", samples, layout="FT", fill_value=-np.inf, **args)
    pairs = zip(samples, shapes, strict=True)
    assert_same(got, [padded_box(sample, (0, 0), shape, -np.inf) for sample, shape in pairs])


def test_pad_refuses_what_cannot_be(apply):
    with refuses("'shape' has 2 values"):
        apply("pad", [RAMP], shape=(1, 2))
    with refuses("sample 0: the shape .* is too large"):
        apply("pad", [noise(1, 1)], shape=2**40)
    for shape in (2**63 - 1, Samples([[2**63 - 1]])):
        with refuses("'shape' is .* expected at most"):
            apply("pad", [noise(1, 1)], shape=shape)


@pytest.mark.parametrize(
    ("policy", "mode"),
    {
        "edge": "edge",
        "clamp": "edge",
        "reflect": "symmetric",
        "reflect_1001": "symmetric",
        "reflect_101": "reflect",
        "wrap": "wrap",
        "constant": "constant",
    }.items(),
)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64"])
def test_a_box_continues_the_sample_as_numpys_pad(apply, policy, mode, dtype):
    samples = [noise(*shape, dtype=dtype) for shape in [(4, 3, 5), (1, 2, 1), (2, 0, 30)]]
    args = {"axes": (2, 0), "start": (-11, 3), "end": (9, 13), "out_of_bounds_policy": policy}
    expected = [np.pad(s, [(0, 13), (0, 0), (11, 9)], mode)[3:13, :, :20] for s in samples]
    assert_same(apply("slice", samples, **args), expected)
    if policy != "constant":
        with refuses("no elements to fill the box with"):
            apply("slice", [noise(0, 2, 2)], **args)
