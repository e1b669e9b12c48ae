"""What every operator in the registry promises. A new operator adds an example here."""

import io
import math
from ctypes import byref, c_int64, c_void_p

import numpy as np
import pytest
from PIL import Image

import capi
from capi import Samples
from references import assert_same, noise, refuses

SCHEMAS = capi.schemas()
NO_COPY = 2


def encoded(image, file_format):
    file = io.BytesIO()
    Image.fromarray(image).save(file, file_format)
    return np.frombuffer(file.getvalue(), np.uint8)


IMAGES = [noise(*size, 3) for size in [(41, 57), (1, 1), (0, 6), (3, 300), (230, 2), (64, 64)]]
FILES = [encoded(image, form) for image in IMAGES if image.size for form in ("JPEG", "PNG")]
PADDED = {"crop": (20, 31), "out_of_bounds_policy": "pad"}

# A ragged input, or None, and arguments that suit it.
EXAMPLES = {
    "cast": (IMAGES, {"dtype": "int8"}),
    "copy": (IMAGES, {}),
    "crop": (IMAGES, PADDED),
    "crop_mirror_normalize": (IMAGES, {**PADDED, "mirror": 1, "mean": (1, 2, 3), "std": 7}),
    "decoders.image": (FILES, {}),
    "external_source": (IMAGES, {"name": "data"}),
    "flip": (IMAGES, {"vertical": 1}),
    "random.coin_flip": (IMAGES, {"probability": 0.4}),
    "random_resized_crop": (IMAGES, {"size": (24, 80)}),
    "readers.file": (None, {"files": [capi.__file__, __file__]}),
    "resize": (IMAGES, {"size": (24, 80), "interp_type": "lanczos3"}),
}


@pytest.fixture(params=SCHEMAS)
def op(request):
    assert request.param in EXAMPLES, "every operator needs an entry in EXAMPLES"
    return request.param


def build(op, where, **changes):
    """A pipeline of the example's one node, whose inputs are fed on the same device."""
    graph = capi.Graph(batch_size=16, num_threads=2, prefetch_queue_depth=1)

    def source(name):
        return graph.add("external_source", name=name, device=where)

    inputs = [source("data")] if SCHEMAS[op]["inputs"] else []
    changes |= {name: source(name) for name in changes if isinstance(changes[name], Samples)}
    result = graph.add(op, *inputs, **{**EXAMPLES[op][1], "device": where, **changes})
    return graph.build(*(result if isinstance(result, list) else [result]))


def run(op, device, data=None, flags=0, **changes):
    pipeline = build(op, device, **changes)
    if EXAMPLES[op][0] is not None:
        pipeline.feed("data", EXAMPLES[op][0] if data is None else data, flags)
    for name, value in changes.items():
        if isinstance(value, Samples):
            pipeline.feed(name, value)
    return pipeline.run()


def assert_same_outputs(got, expected):
    for a, b in zip(got, expected, strict=True):
        assert (a.dtype, a.ndim, a.layout) == (b.dtype, b.ndim, b.layout)
        assert_same(a, b)


def fed_input(op):
    return EXAMPLES[op][0] or pytest.skip("it is not fed")


def test_everything_is_documented(op):
    schema = SCHEMAS[op]
    for part in [schema, *schema["inputs"], *schema["outputs"], *schema["args"]]:
        assert part["doc"].endswith("."), part["name"]


@pytest.mark.parametrize("host_fallback", [False, True])
def test_the_gpu_gives_what_the_cpu_gives(op, gpu, host_fallback):
    got = run(op, "gpu", host_fallback=host_fallback)
    assert {output.device for output in got} == {"gpu"}
    assert_same_outputs(got, run(op, "cpu"))


def test_a_sample_does_not_depend_on_those_after_it(op, device):
    data = fed_input(op)
    whole = run(op, device)
    assert {len(output) for output in whole} == {len(data)}
    for count in range(len(data)):
        part = run(op, device, Samples(data[:count], dtype="uint8", ndim=data[0].ndim))
        expected = [Samples(out[:count], out.layout, out.dtype, out.ndim) for out in whole]
        assert_same_outputs(part, expected)


def scattered(arrays, device):
    """A batch whose samples each have memory of their own, in which they start at an odd byte."""
    blocks = [np.append(np.uint8(0), array) for array in arrays]
    owners, pointers = [], []
    for block in blocks:
        pipeline = build("external_source", device)
        pipeline.feed("data", [block])
        owners += pipeline.run_batches()
        capi.check(capi.lib.fdl_batch_wait(owners[-1], capi.NO_STREAM))
        props = capi.BatchProps()
        capi.check(capi.lib.fdl_batch_info(owners[-1], byref(props)))
        pointers.append(props.data + 1)
    desc = capi.BatchDesc(
        num_samples=len(arrays),
        dtype=capi.DTYPES.index("uint8"),
        ndim=arrays[0].ndim,
        shapes=capi.array_of(c_int64, (n for array in arrays for n in array.shape)),
        samples=capi.array_of(c_void_p, pointers),
    )
    batch = capi.Handle("batch", capi.lib.fdl_batch_wrap, byref(desc), capi.NO_STREAM, None, None)
    batch.owners = owners
    return batch


def test_samples_may_lie_anywhere(op, device):
    batch = scattered(fed_input(op), device)
    assert_same_outputs(run(op, device, batch, NO_COPY), run(op, "cpu"))


def test_skipped_samples_leave_the_others_unchanged(op, device, tmp_path):
    if EXAMPLES[op][0] is not IMAGES or not SCHEMAS[op]["inputs"]:
        pytest.skip("it does not take images")
    graph = capi.Graph(batch_size=len(IMAGES), num_threads=2, on_error="skip")
    files = [tmp_path / "missing", __file__, __file__] * 2
    _, labels = graph.add("readers.file", files=files)
    images = graph.add("external_source", name="images", device=device)
    pipeline = graph.build(labels, graph.add(op, images, **EXAMPLES[op][1]))
    pipeline.feed("images", IMAGES)
    (whole,) = run(op, "cpu")
    assert_same(pipeline.run()[1], [whole[i] for i in (1, 2, 4, 5)])


def test_defaults_are_what_the_schema_says(op):
    defaults = {arg["name"]: arg["default"] for arg in SCHEMAS[op]["args"] if "default" in arg}
    assert_same_outputs(run(op, "cpu", **defaults | EXAMPLES[op][1]), run(op, "cpu"))


def per_sample_args(op):
    """Those that have a value in the example or a default, with that value."""
    for arg in SCHEMAS[op]["args"]:
        value = EXAMPLES[op][1].get(arg["name"], arg.get("default"))
        if arg["per_sample"] and value is not None:
            yield arg, value


def test_an_argument_means_the_same_when_given_per_sample(op, device):
    expected = run(op, "cpu")
    for arg, value in per_sample_args(op):
        each = Samples([value] * len(EXAMPLES[op][0]))
        assert_same_outputs(run(op, device, **{arg["name"]: each}), expected)


def bad_values(arg):
    """Pairs of a value that the argument must refuse, and the status that it gives."""
    count, least = max(arg["min_count"], 1), arg.get("min", 0)
    text = arg["type"] in ("string", "dtype")
    good = arg.get("choices", ["uint8"])[0] if text else max(least, 0)
    if arg["type"] == "dtype" or "choices" in arg:
        yield ["no such thing"] * count, capi.INVALID_ARGUMENT
    yield [0.5 if text else "text"] * count, capi.WRONG_TYPE
    if "max_count" in arg:
        yield [good] * (arg["max_count"] + 1), capi.INVALID_ARGUMENT
    if arg["min_count"] > 0:
        yield [good] * (arg["min_count"] - 1), capi.INVALID_ARGUMENT
    if text:
        return
    if arg["type"] != "float":
        yield [0.5] * count, capi.WRONG_TYPE
    outside = [math.nan, math.inf] + [2] * (arg["type"] == "bool")
    outside += [
        arg[end] + sign * max(1, abs(arg[end]))
        for end, sign in [("min", -1), ("max", 1)]
        if end in arg
    ]
    for number in outside:
        yield [number] * count, capi.INVALID_ARGUMENT


def test_bad_arguments_are_refused_by_name(op):
    cases = [(arg["name"], *case) for arg in SCHEMAS[op]["args"] for case in bad_values(arg)]
    for name, value, status in [*cases, ("no_such_argument", 1, capi.INVALID_ARGUMENT)]:
        with refuses(f"^{op}.*'{name}'") as refusal:
            build(op, "cpu", **{name: value})
        assert refusal.value.status == status, (name, value)


def test_bad_per_sample_values_name_the_sample(op, device):
    for arg, value in per_sample_args(op):
        for bad, _ in bad_values(arg):
            if "text" in bad:
                continue
            each = [np.array(value, float).ravel()] * len(EXAMPLES[op][0])
            each[1] = np.array(bad, float)
            with refuses(f"^{op}: sample 1.*'{arg['name']}'"):
                run(op, device, **{arg["name"]: Samples(each)})


def test_missing_and_surplus_parts_are_refused(op):
    schema, args = SCHEMAS[op], EXAMPLES[op][1]
    graph = capi.Graph()
    source = graph.add("external_source", name="source")
    inputs = [source] * len(schema["inputs"])
    with refuses(f"^{op}.*has {len(inputs) + 1} inputs"):
        graph.add(op, *inputs, source, **args)
    for arg in schema["args"]:
        name = arg["name"]
        others = {key: value for key, value in args.items() if key != name}
        if arg["required"]:
            with refuses(f"'{name}' is required"):
                graph.add(op, *inputs, **others)
        if not arg["per_sample"] and name != "name":
            with refuses(f"'{name}' must be a constant"):
                graph.add(op, *inputs, **others, **{name: source})
