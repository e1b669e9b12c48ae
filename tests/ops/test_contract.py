"""What every operator in the registry promises. A new operator adds a call to `examples`.

With FEEDLINE_TEST_PLUGIN and FEEDLINE_TEST_EXAMPLES, it tests that plug-in's operators instead.
"""

import contextlib
import itertools
import json
import math
import os
import re
from pathlib import Path

import numpy as np
import pytest

import capi
import feedline as fl
from capi import Samples
from examples import all_examples, examples_in
from references import assert_near, assert_same, from_bfloat16, refuses

if PLUGIN := os.environ.get("FEEDLINE_TEST_PLUGIN"):
    SCHEMAS = {op: capi.schemas()[op] for op in fl.load_plugin(PLUGIN)}
    EXAMPLES = examples_in(os.environ["FEEDLINE_TEST_EXAMPLES"])
else:
    # These have tests of their own: one computes nothing by itself, and the others make many steps.
    APART = ("host_function", "inputs.video", "experimental.inputs.video")
    SCHEMAS = {op: schema for op, schema in capi.schemas().items() if op not in APART}
    EXAMPLES = all_examples()
BATCH_SIZE = 16


def picked(samples, indices):
    return Samples([samples[i] for i in indices], samples.layout, samples.dtype, samples.ndim)


class Call:
    """An operator with one of its examples."""

    def __init__(self, op, example):
        self.op, self.schema, self.example, self.args = op, SCHEMAS[op], example, example.args
        self.inputs = [b if isinstance(b, Samples) else Samples(b) for b in example.inputs]
        self.size = len(self.inputs[0]) if self.inputs else BATCH_SIZE

    def add_to(self, graph, where, changes, first_input=lambda value: value):
        """The outputs of the example's node, whose inputs are fed on the device `where`."""

        def source(name):
            return graph.add("external_source", name=name, device=where)

        count = len(self.inputs) if self.schema["inputs"] else 0
        inputs = [source(f"input{i}") for i in range(count)]
        inputs[:1] = map(first_input, inputs[:1])
        args = {**self.args, "device": where, **changes}
        args |= {name: source(name) for name in args if isinstance(args[name], Samples)}
        result = graph.add(self.op, *inputs, **args)
        return result if isinstance(result, list) else [result]

    def build(self, where, /, **changes):
        size = max(BATCH_SIZE, self.size)
        graph = capi.Graph(batch_size=size, num_threads=2, prefetch_queue_depth=1)
        return graph.build(*self.add_to(graph, where, changes))

    def feed(self, pipeline, inputs=None, flags=0):
        for i, batch in enumerate(self.inputs if inputs is None else inputs):
            pipeline.feed(f"input{i}", batch, flags)
        return pipeline

    def run(self, where, inputs=None, flags=0, /, **changes):
        pipeline = self.feed(self.build(where, **changes), inputs, flags)
        for name, value in changes.items():
            if isinstance(value, Samples):
                pipeline.feed(name, value)
        return pipeline.run()

    def run_eagerly(self, where, batches):
        args, size = {**self.args, "device": where}, max(BATCH_SIZE, self.size)
        return capi.call_eagerly(self.op, batches, args, batch_size=size)

    def devices(self, where):
        """That of each output, if the node runs on the device `where`."""
        given = {spec["name"] for spec in self.schema["inputs"][: len(self.inputs)]}
        given |= {name for name, value in self.args.items() if value is True}
        specs = [spec for spec in self.schema["outputs"] if spec.get("only_if", "") in {"", *given}]
        return {"cpu" if spec.get("on_host") else where for spec in specs}

    def per_sample_args(self):
        """Those that have a value in the example or a default, with that value."""
        for arg in self.schema["args"]:
            value = self.args.get(arg["name"], arg.get("default"))
            if arg["per_sample"] and value is not None:
                yield arg, value


CALLS = {
    f"{op}-{i}" if i else op: Call(op, example)
    for op in SCHEMAS
    for i, example in enumerate(EXAMPLES.get(op, []))
}


def each_call(condition=lambda call: True):
    names = [name for name, call in CALLS.items() if condition(call)]
    return pytest.mark.parametrize("call", [CALLS[name] for name in names], ids=names)


each_operator = each_call(lambda call: call is CALLS[call.op])


def assert_same_outputs(got, expected, tolerance=0):
    for a, b in zip(got, expected, strict=True):
        assert (a.dtype, a.ndim, a.layout) == (b.dtype, b.ndim, b.layout)
        if not tolerance:
            assert_same(a, b)
        elif a.dtype == "bfloat16":
            assert_near(map(from_bfloat16, a), map(from_bfloat16, b), share=tolerance)
        elif "float" in a.dtype:
            assert_near(a, b, share=tolerance)
        else:
            assert_near(a, b, tolerance)


def test_every_operator_has_an_example():
    assert EXAMPLES.keys() == SCHEMAS.keys()


@pytest.mark.parametrize("schema", SCHEMAS.values(), ids=SCHEMAS)
def test_everything_is_documented(schema):
    for part in [schema, *schema["inputs"], *schema["outputs"], *schema["args"]]:
        assert part["doc"].endswith("."), part["name"]


@each_call()
def test_the_gpu_gives_what_the_cpu_gives(call, gpu):
    got = call.run("gpu")
    assert {output.device for output in got} == call.devices("gpu")
    assert_same_outputs(got, call.run("cpu"), call.example.tolerance)


@each_call()
def test_the_host_fallback_gives_the_bytes_of_the_cpu(call, gpu):
    pipeline = call.feed(call.build("gpu", host_fallback=True))
    got = pipeline.run()
    assert {output.device for output in got} == call.devices("gpu")
    assert_same_outputs(got, call.run("cpu"))
    assert pipeline.stats()["nodes"][-1]["host_fallback"] == (call.op != "external_source")


@each_call(lambda call: call.inputs)
def test_a_sample_does_not_depend_on_those_after_it(call, device):
    whole = call.run(device)
    assert {len(output) for output in whole} == {call.size}
    for count in range(1 if call.example.whole_batch else call.size):
        part = call.run(device, [picked(batch, range(count)) for batch in call.inputs])
        assert_same_outputs(part, [picked(output, range(count)) for output in whole])


def scattered(samples, device):
    """A batch whose samples each have memory of their own, aligned to one element only."""
    graph = capi.Graph(batch_size=1, num_threads=1, prefetch_queue_depth=1)
    pipeline = graph.build(graph.add("external_source", name="block", device=device))
    owners, pointers = [], []
    for array in samples:
        pipeline.feed("block", [np.append(np.zeros(1, array.dtype), array)])
        owners += pipeline.run_batches()
        owners[-1].wait()
        pointers.append(owners[-1].data_ptr() + array.itemsize)
    return capi.wrap(samples, pointers, owners)


@each_call(lambda call: call.inputs)
def test_samples_may_lie_anywhere(call, device):
    batches = [scattered(batch, device) for batch in call.inputs]
    assert_same_outputs(call.run(device, batches, capi.NO_COPY), call.run(device))


def addresses(batch):
    """The range of bytes that each sample takes."""
    for i in range(len(batch)):
        start, size, *_ = capi.native.fdl_batch_sample(batch._handle, i)
        if size:
            yield range(start, start + size)


@each_call(lambda call: call.op != "external_source")
def test_an_eager_call_gives_the_bytes_of_a_pipeline_in_memory_of_its_own(call, device):
    batches = [scattered(batch, device) for batch in call.inputs]
    results = call.run_eagerly(device, batches)
    got = [capi.fetch(result) for result in results]
    assert {output.device for output in got} == call.devices(device)
    assert_same_outputs(got, call.run(device))
    taken = [span for batch in batches for span in addresses(batch)]
    for result in results:
        own = list(addresses(result))
        assert all(a.stop == b.start for a, b in itertools.pairwise(own))
        assert not any(a.start in b for a in own for b in taken)
        taken += own


@each_call(lambda call: call.inputs and call.schema["inputs"])
def test_an_eager_call_takes_empty_and_short_batches_from_the_host(call, device):
    for count in (0, 1):
        inputs = [picked(batch, range(count)) for batch in call.inputs]
        results = call.run_eagerly(device, [capi.wrap(batch) for batch in inputs])
        assert_same_outputs([capi.fetch(result) for result in results], call.run(device, inputs))


@each_call(lambda call: any(spec["layouts"] for spec in call.schema["inputs"]))
def test_an_input_with_no_layout_takes_the_default(call, device):
    labelled = []
    specs = call.schema["inputs"]
    for batch, spec in zip(call.inputs, specs + specs[-1:] * len(call.inputs), strict=False):
        default = next((text for text in spec["layouts"] if len(text) == batch.ndim), "")
        labelled.append(Samples(batch, batch.layout or default, batch.dtype))
    assert_same_outputs(call.run(device), call.run(device, labelled))


@each_call(lambda call: call.inputs and call.schema["inputs"])
def test_skipped_samples_leave_the_others_unchanged(call, device, tmp_path):
    kept = [i for i in range(call.size) if i % 3]
    files = [__file__ if i in kept else tmp_path / "missing" for i in range(call.size)]
    graph = capi.Graph(batch_size=call.size, num_threads=2, prefetch_queue_depth=1, on_error="skip")
    _, labels = graph.add("readers.file", files=files)
    _, *got = call.feed(graph.build(labels, *call.add_to(graph, device, {}))).run()
    if call.example.whole_batch:
        expected = call.run(device, [picked(batch, kept) for batch in call.inputs])
    else:
        expected = [picked(output, kept) for output in call.run(device)]
    assert_same_outputs(got, expected)


def run_in_branch(call, device, taken, inherited):
    """The outputs for the samples `taken`. Each is merged with a constant of the type that it has
    without a mask, which `merge` refuses for any other."""
    graph = capi.Graph(batch_size=call.size, num_threads=2, prefetch_queue_depth=1)
    when = graph.add("external_source", name="when")
    if inherited:
        outputs = call.add_to(graph, device, {}, lambda x: graph.add("copy", x, when=when))
    else:
        outputs = call.add_to(graph, device, {"when": when})
    merged = []
    for output, like in zip(outputs, call.run(device), strict=True):
        kind = {"dtype": like.dtype, "shape": [1] * like.ndim, "layout": like.layout}
        merged.append(
            graph.add("merge", output, graph.add("constant", idata=1, **kind), condition=when)
        )
    pipeline = call.feed(graph.build(*merged))
    pipeline.feed("when", [np.array(i in taken) for i in range(call.size)])
    return [picked(output, taken) for output in pipeline.run()]


@each_call(lambda call: call.op != "external_source" and not call.schema["reader"])
def test_a_branch_gives_the_bytes_and_the_type_of_the_whole_batch(call, device):
    whole = call.run(device)
    cases = [range(call.size), []]
    # An order that is drawn among a branch's own samples has no counterpart in the whole batch.
    if call.inputs or not call.schema.get("reads_across_samples"):
        cases.append([i for i in range(call.size) if i % 3])
    for taken in cases:
        expected = [picked(output, taken) for output in whole]
        if call.example.whole_batch and taken:
            expected = call.run(device, [picked(batch, taken) for batch in call.inputs])
        for inherited in {False, bool(call.inputs) and call.op != "merge"}:
            assert_same_outputs(run_in_branch(call, device, taken, inherited), expected)


@each_call(lambda call: call.schema["reader"])
def test_a_reader_in_a_branch_gives_the_samples_of_its_positions(call, device):
    whole = call.run(device)
    short = Call(call.op, call.example)
    short.size = len(whole[0])
    for taken in (range(1, short.size), range(short.size), []):
        expected = [picked(output, taken) for output in whole]
        assert_same_outputs(run_in_branch(short, device, taken, False), expected)


@each_call(lambda call: not PLUGIN)
def test_the_instruction_set_changes_nothing(call, use_narrower_vectors):
    best = call.run("cpu")
    use_narrower_vectors()
    assert_same_outputs(call.run("cpu"), best)


def released_defaults():
    """For each operator that has been released, the defaults that it promised."""
    found = {}
    for path in Path(__file__).parents[1].glob("released/v*/operators.txt"):
        for op, name, value in re.findall(r"^(\S+) (\w+): \w+ = (.*)$", path.read_text(), re.M):
            found.setdefault(op, {})[name] = json.loads(value)
    return found


RELEASED_DEFAULTS = released_defaults()

# Arguments that may not be given at all beside the example's or the other defaults.
EXCLUDED = {
    "external_source": "independent num_shards pad_last_batch random_shuffle shard_id "
    "shuffle_after_epoch stick_to_shard",  # They need `length`.
    "rand_augment": "increasing num_ops style",  # `config` sets them.
    "readers.video": "pad_sequences",  # It is another spelling of `pad_mode`.
    "readers.video_resize": "pad_sequences",
    "experimental.readers.video": "pad_sequences",
}


@each_call(lambda call: call is CALLS[call.op] and call.op in RELEASED_DEFAULTS)
def test_defaults_are_those_that_were_released(call):
    promised = RELEASED_DEFAULTS[call.op]
    stated = {arg["name"]: arg.get("default") for arg in call.schema["args"]}
    assert {name: stated[name] for name in promised} == promised
    excluded = EXCLUDED.get(call.op, "").split()
    spelled_out = {name: value for name, value in promised.items() if name not in excluded}
    assert_same_outputs(call.run("cpu", **spelled_out | call.args), call.run("cpu"))


def as_numbers(arg, value):
    """A value as one sample's own. A choice is its place among the choices."""
    return np.array(arg["choices"].index(value) if isinstance(value, str) else value, float)


def values_near(value, kind):
    """The value, and then others ever further from it, below and above in turn."""
    value = np.array(value, float if kind == "float" else int)
    step = np.where(value == 0, 1, value) * 0.11 if kind == "float" else 1
    yield value.tolist()
    for distance in range(1, BATCH_SIZE):
        yield from ((value + sign * distance * step).tolist() for sign in (-1, 1))


def runs_with_constants(call, arg, value, device):
    """For each sample a value of the argument, and the outputs if all samples are given that.

    The values all differ, as far as the operator accepts enough of them.
    """
    others = call.example.other_values.get(arg["name"], arg.get("choices"))
    runs = []
    for candidate in [value, *others] if others else values_near(value, arg["type"]):
        with contextlib.suppress(capi.Error):
            runs.append((candidate, call.run(device, **{arg["name"]: candidate})))
        if len(runs) == call.size:
            break
    return [runs[i % len(runs)] for i in range(call.size)]


PER_SAMPLE = [
    (op, arg["name"])
    for op, schema in SCHEMAS.items()
    for arg in schema["args"]
    if arg["per_sample"] and arg["name"] != "when"
]


@pytest.mark.parametrize(("op", "name"), PER_SAMPLE)
def test_each_sample_gets_its_own_value_of_an_argument(op, name, device):
    for call in (call for call in CALLS.values() if call.op == op):
        for arg, value in (pair for pair in call.per_sample_args() if pair[0]["name"] == name):
            runs = runs_with_constants(call, arg, value, device)
            each = Samples([as_numbers(arg, value) for value, _ in runs])
            got = call.run(device, **{name: each})
            for i, (_, outputs) in enumerate(runs):
                assert_same([output[i] for output in got], [output[i] for output in outputs])
            pairs = zip(itertools.chain(*got), itertools.chain(*runs[0][1]), strict=True)
            if any(a.shape != b.shape or a.tobytes() != b.tobytes() for a, b in pairs):
                return
    pytest.fail("in no example does a value of its own change a sample's result")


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
    outside = [] if arg.get("non_finite") else [math.nan, math.inf]
    outside += [2] * (arg["type"] == "bool")
    outside += [
        arg[end] + sign * max(1, abs(arg[end]))
        for end, sign in [("min", -1), ("max", 1)]
        if end in arg
    ]
    for number in outside:
        yield [number] * count, capi.INVALID_ARGUMENT


@each_operator
def test_bad_arguments_are_refused_by_name(call):
    cases = [(arg["name"], *case) for arg in call.schema["args"] for case in bad_values(arg)]
    for name, value, status in [*cases, ("no_such_argument", 1, capi.INVALID_ARGUMENT)]:
        with refuses(f"^{call.op}.*'{name}'") as refusal:
            call.build("cpu", **{name: value})
        assert refusal.value.status == status, (name, value)


@each_operator
def test_bad_per_sample_values_name_the_sample(call, device):
    for arg, value in call.per_sample_args():
        numbers = {key: arg[key] for key in arg.keys() - {"choices"}} | {"type": "int"}
        for bad, _ in bad_values(numbers if "choices" in arg else arg):
            if "text" in bad:
                continue
            each = [as_numbers(arg, value).ravel()] * call.size
            each[1] = np.array(bad, float)
            with refuses(f"^{call.op}#\\d+: sample 1.*'{arg['name']}'"):
                call.run(device, **{arg["name"]: Samples(each)})


@each_operator
def test_missing_and_surplus_parts_are_refused(call):
    op, listed = call.op, call.schema["inputs"]
    graph = capi.Graph()
    source = graph.add("external_source", name="source")
    if not any(spec["repeats"] for spec in listed):
        with refuses(f"^{op}.*has {len(listed) + 1} inputs"):
            graph.add(op, *[source] * (len(listed) + 1), **call.args)
    if needed := sum(not spec["optional"] for spec in listed):
        with refuses(f"^{op}.*has {needed - 1} inputs"):
            graph.add(op, *[source] * (needed - 1), **call.args)
    inputs = [source] * len(call.inputs) if listed else []
    for arg in call.schema["args"]:
        name = arg["name"]
        others = {key: value for key, value in call.args.items() if key != name}
        if arg["required"]:
            with refuses(f"'{name}' is required"):
                graph.add(op, *inputs, **others)
        if not arg["per_sample"] and name != "name":
            with refuses(f"'{name}' must be a constant"):
                graph.add(op, *inputs, **others, **{name: source})
