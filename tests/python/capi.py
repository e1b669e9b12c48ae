"""The C ABI through ctypes, so that tests can set its results beside Pillow's and NumPy's."""

import ctypes
import json
import os
from ctypes import POINTER, byref, c_char_p, c_double, c_int32, c_int64, c_void_p
from dataclasses import dataclass

import numpy as np

lib = ctypes.CDLL(os.environ["FEEDLINE_LIBRARY"])
lib.fdl_last_error.restype = c_char_p

INVALID_ARGUMENT, WRONG_TYPE, NOT_FOUND, IO, BAD_DATA = -1, -2, -4, -5, -6
NO_STREAM = c_int64(-1)
DTYPES = [None, "bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"]
DTYPES += ["float16", "bfloat16", "float32", "float64"]


class Error(Exception):
    def __init__(self, status):
        super().__init__(lib.fdl_last_error().decode(errors="replace"))
        self.status = status


def check(status):
    if status != 0:
        raise Error(status)


def struct(*fields):
    class Struct(ctypes.Structure):
        _fields_ = (("struct_size", c_int64), *fields)

        def __init__(self, **values):
            super().__init__(struct_size=ctypes.sizeof(self), **values)

    return Struct


def fields(ctype, names):
    return [(name, ctype) for name in names.split()]


BATCH_HEAD = [("num_samples", c_int64), *fields(c_int32, "dtype ndim device device_id")]
BATCH_HEAD.append(("layout", c_char_p))
BatchDesc = struct(
    *BATCH_HEAD,
    ("shapes", POINTER(c_int64)),
    ("same_shape", c_int64),
    ("data", c_void_p),
    ("samples", POINTER(c_void_p)),
    ("strides", POINTER(c_int64)),
    ("sample_stride", c_int64),
)
BatchProps = struct(*BATCH_HEAD, *fields(c_int64, "same_shape num_bytes"), ("data", c_void_p))
SampleProps = struct(
    ("data", c_void_p),
    ("num_bytes", c_int64),
    *fields(c_int64 * 8, "shape strides"),
    ("origin", c_char_p),
    ("index", c_int64),
)
OutputsProps = struct(
    ("num_outputs", c_int64),
    ("names", POINTER(c_char_p)),
    *fields(c_int64, "epoch step last_in_epoch num_padding num_skipped"),
)
SkippedProps = struct(
    ("origin", c_char_p), ("index", c_int64), ("message", c_char_p), ("status", c_int64)
)
OpContext = struct(
    *fields(c_int64, "stream device_id num_threads seed ordinal epoch step batch_size"),
    ("pipeline", c_void_p),
)


def array_of(ctype, items):
    items = list(items)
    return (ctype * len(items))(*items)


class Handle:
    """Passes as its C handle, which it releases when collected."""

    def __init__(self, kind, function, *arguments):
        self._release = getattr(lib, f"fdl_{kind}_release")
        self._as_parameter_ = c_void_p()
        check(function(*arguments, byref(self._as_parameter_)))

    def __del__(self):
        self._release(self._as_parameter_)


def json_from(function, *arguments):
    text = c_char_p()
    check(function(*arguments, byref(text)))
    return json.loads(text.value)


def schemas():
    """The operators' schemas, by name."""
    return {op["name"]: op for op in json_from(lib.fdl_schemas)["operators"]}


def make_args(values):
    args = Handle("args", lib.fdl_args_create)
    for name, value in values.items():
        items = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
        if any(isinstance(item, str | os.PathLike) for item in items):
            setter, data = lib.fdl_args_set_strings, array_of(c_char_p, map(os.fsencode, items))
        elif any(isinstance(item, float | np.floating) for item in items):
            setter, data = lib.fdl_args_set_floats, array_of(c_double, items)
        else:
            setter, data = lib.fdl_args_set_ints, array_of(c_int64, map(int, items))
        check(setter(args, name.encode(), data, c_int64(len(items))))
    return args


class Samples(list):
    """A batch as a list of arrays. NumPy has no bfloat16, so that comes as its uint16 bits."""

    def __init__(self, arrays=(), layout="", dtype=None, ndim=None):
        super().__init__(np.asarray(array) for array in arrays)
        self.layout = layout
        self.dtype = dtype or self[0].dtype.name
        self.ndim = self[0].ndim if ndim is None else ndim
        self.device = "cpu"
        self.origins = []


def wrap(samples):
    """A batch over the arrays' own memory, with their strides."""
    samples = samples if isinstance(samples, Samples) else Samples(samples)
    desc = BatchDesc(
        num_samples=len(samples),
        dtype=DTYPES.index(samples.dtype),
        ndim=samples.ndim,
        layout=samples.layout.encode(),
        shapes=array_of(c_int64, (n for array in samples for n in array.shape)),
        samples=array_of(c_void_p, (array.ctypes.data for array in samples)),
        strides=array_of(c_int64, (n for array in samples for n in array.strides)),
    )
    batch = Handle("batch", lib.fdl_batch_wrap, byref(desc), NO_STREAM, None, None)
    batch.arrays = samples
    return batch


def fetch(batch):
    props = BatchProps()
    check(lib.fdl_batch_info(batch, byref(props)))
    data = np.empty(props.num_bytes, np.uint8)
    check(lib.fdl_batch_copy_to(batch, data.ctypes, c_int64(data.size), 1, NO_STREAM, 0))
    samples = Samples([], props.layout.decode(), DTYPES[props.dtype], props.ndim)
    samples.device = "gpu" if props.device == 2 else "cpu"
    for i in range(props.num_samples):
        sample = SampleProps()
        check(lib.fdl_batch_sample(batch, c_int64(i), byref(sample)))
        part, data = data[: sample.num_bytes], data[sample.num_bytes :]
        part = part.view(samples.dtype.replace("bfloat16", "uint16"))
        samples.append(part.reshape(sample.shape[: props.ndim]))
        samples.origins.append(os.fsdecode(sample.origin))
    return samples


@dataclass
class Value:
    id: int


class Graph(Handle):
    def __init__(self, **options):
        super().__init__("graph", lib.fdl_graph_create, make_args(options))

    def add(self, op, *inputs, **args):
        """The node's output, or a list of several. A Value as an argument varies per sample."""
        named = {name: value for name, value in args.items() if isinstance(value, Value)}
        constants = make_args({name: args[name] for name in args.keys() - named})
        values = array_of(c_int64, (value.id for value in [*inputs, *named.values()]))
        names = array_of(c_char_p, [None] * len(inputs) + [name.encode() for name in named])
        outputs, count = (c_int64 * 8)(), c_int64()
        given = (op.encode(), constants, values, names, c_int64(len(values)))
        check(lib.fdl_graph_add(self, *given, outputs, c_int64(8), byref(count)))
        made = [Value(value) for value in outputs[: count.value]]
        return made[0] if len(made) == 1 else made

    def build(self, *outputs, **options):
        values = array_of(c_int64, (value.id for value in outputs))
        check(lib.fdl_graph_set_outputs(self, values, None, c_int64(len(values))))
        return Pipeline(self, **options)


class Pipeline(Handle):
    def __init__(self, graph, **options):
        super().__init__("pipeline", lib.fdl_pipeline_create, graph, make_args(options))

    def feed(self, name, samples, flags=0, stream=NO_STREAM):
        batch = samples if isinstance(samples, Handle) else wrap(samples)
        check(lib.fdl_pipeline_set_external_input(self, name.encode(), batch, stream, flags))

    def run_batches(self):
        """The next iteration's batch handles. Sets `props`, and `skipped` to (origin, message)."""
        outputs = Handle("outputs", lib.fdl_pipeline_run, self, c_int64(-1))
        self.props, self.skipped = OutputsProps(), []
        check(lib.fdl_outputs_info(outputs, byref(self.props)))
        for i in range(self.props.num_skipped):
            skipped = SkippedProps()
            check(lib.fdl_outputs_skipped(outputs, c_int64(i), byref(skipped)))
            self.skipped.append((os.fsdecode(skipped.origin), os.fsdecode(skipped.message)))
        count = self.props.num_outputs
        return [Handle("batch", lib.fdl_outputs_get, outputs, c_int64(i)) for i in range(count)]

    def run(self):
        return [fetch(batch) for batch in self.run_batches()]

    def stats(self):
        return json_from(lib.fdl_pipeline_stats, self)


def call_eagerly(op, batches, args, **context):
    """The result handles of the operator's first step."""
    count = c_int64(len(batches))
    handle = Handle("op", lib.fdl_op_create, op.encode(), make_args(args), None, count)
    inputs = array_of(c_void_p, (batch._as_parameter_ for batch in batches))
    context = OpContext(stream=NO_STREAM, device_id=-1, num_threads=2, **context)
    outputs, made = (c_void_p * 8)(), c_int64()
    check(lib.fdl_op_run(handle, inputs, count, byref(context), outputs, c_int64(8), byref(made)))
    results = [
        Handle("batch", lib.fdl_batch_retain, c_void_p(raw)) for raw in outputs[: made.value]
    ]
    for raw in outputs:
        lib.fdl_batch_release(c_void_p(raw))
    return results


def apply(op, *inputs, device="cpu", options=None, **args):
    """Runs one operator on one batch. An argument given as Samples varies per sample."""
    graph, feeds = Graph(), {}

    def source(samples):
        name = f"input{len(feeds)}"
        feeds[name] = samples
        return graph.add("external_source", name=name)

    values = [source(samples) for samples in inputs]
    args = {name: source(arg) if isinstance(arg, Samples) else arg for name, arg in args.items()}
    result = graph.add(op, *values, device=device, **args)
    size = max([1, *map(len, feeds.values())])
    options = {"batch_size": size, "num_threads": 2, "prefetch_queue_depth": 1, **(options or {})}
    pipeline = graph.build(*(result if isinstance(result, list) else [result]), **options)
    for name, samples in feeds.items():
        pipeline.feed(name, samples)
    outputs = pipeline.run()
    return outputs if isinstance(result, list) else outputs[0]
