"""The operators' tests call the C ABI through this, with none of the package's sugar in between."""

import json
from dataclasses import dataclass

import numpy as np

import feedline as fl
from feedline import _native as native
from feedline._abi.args import make_args
from feedline._arrays.freezing import freeze_all
from feedline._values.outputs import outputs_of

Error = fl.Error
INVALID_ARGUMENT, WRONG_TYPE = fl.InvalidArgumentError.status, fl.WrongTypeError.status
NOT_FOUND, BAD_DATA = fl.NotFoundError.status, fl.BadDataError.status
DTYPES = [None, *map(str, fl.types.DataType)]
NO_STREAM = FOREVER = -1
NO_COPY = native.FDL_FEED_NO_COPY


def schemas():
    """The operators' schemas, by name."""
    return {op["name"]: op for op in json.loads(native.fdl_schemas())["operators"]}


def args_of(values):
    return make_args(freeze_all(values))


class Samples(list):
    """A batch as a list of arrays. NumPy has no bfloat16, so that comes as its uint16 bits."""

    def __init__(self, arrays=(), layout="", dtype=None, ndim=None):
        super().__init__(np.asarray(array) for array in arrays)
        self.layout = layout
        self.dtype = dtype or self[0].dtype.name
        self.ndim = self[0].ndim if ndim is None else ndim
        self.device = "cpu"
        self.origins = []


def wrap(samples, addresses=None, owner=None):
    """A batch over the arrays' own memory, or over dense samples like them at `addresses`."""
    samples = samples if isinstance(samples, Samples) else Samples(samples)
    shapes, strides = tuple(n for array in samples for n in array.shape), None
    if addresses is None:
        addresses, owner = [array.ctypes.data for array in samples], samples
        strides = tuple(n for array in samples for n in array.strides)
    kind = (DTYPES.index(samples.dtype), samples.ndim, native.FDL_DEVICE_AUTO, samples.layout)
    desc = (len(samples), *kind, shapes, 0, tuple(addresses), strides, 0)
    return fl.Batch(native.fdl_batch_wrap(desc, NO_STREAM, owner))


def fetch(batch):
    data = np.empty(batch.nbytes, np.uint8)
    batch.copy_to(data.ctypes.data)
    data = data.view(batch.dtype.replace("bfloat16", "uint16"))
    samples = Samples([], batch.layout(), str(batch.dtype), batch.ndim())
    samples.device, samples.origins = batch.device, batch.origins()
    for shape in batch.shape():
        part, data = np.split(data, [np.prod(shape, dtype=int)])
        samples.append(part.reshape(shape))
    return samples


@dataclass
class Value:
    id: int


class Graph:
    def __init__(self, text=None, **options):
        made = native.fdl_graph_create if text is None else native.fdl_graph_from_json
        self.handle = made(args_of(options) if text is None else text)

    def add(self, op, *inputs, **args):
        """The node's output, or a list of several. A Value as an argument varies per sample."""
        named = {name: value for name, value in args.items() if isinstance(value, Value)}
        constants = args_of({name: args[name] for name in args.keys() - named})
        values = tuple(value.id for value in [*inputs, *named.values()])
        names = (None,) * len(inputs) + tuple(named)
        made = [*map(Value, native.fdl_graph_add(self.handle, op, constants, (values, names)))]
        return made[0] if len(made) == 1 else made

    def to_json(self):
        return native.fdl_graph_to_json(self.handle)

    def build(self, *outputs, **options):
        values = tuple(value.id for value in outputs)
        native.fdl_graph_set_outputs(self.handle, (values, (None,) * len(values)))
        return Pipeline(self, **options)


class Pipeline:
    def __init__(self, graph, **options):
        self.handle = native.fdl_pipeline_create(graph.handle, args_of(options))

    def feed(self, name, samples, flags=0):
        batch = samples if isinstance(samples, fl.Batch) else wrap(samples)
        native.fdl_pipeline_set_external_input(self.handle, name, batch._handle, NO_STREAM, flags)

    def run_batches(self):
        """The next batches. Sets `last_in_epoch`, and `skipped` to (origin, message)."""
        outputs = outputs_of(native.fdl_pipeline_run(self.handle, FOREVER))
        self.last_in_epoch = outputs.last_in_epoch
        self.skipped = [(skipped.origin, skipped.message) for skipped in outputs.skipped]
        return list(outputs)

    def run(self):
        return [fetch(batch) for batch in self.run_batches()]

    def checkpoint(self):
        return native.fdl_pipeline_checkpoint(self.handle)

    def stats(self):
        return json.loads(native.fdl_pipeline_stats(self.handle))


def call_eagerly(op, batches, args, batch_size=0):
    """The results of the operator's first step."""
    handle = native.fdl_op_create(op, args_of(args), (None,) * len(batches))
    context = (NO_STREAM, -1, 2, 0, 0, 0, 0, batch_size, None)
    return [*map(fl.Batch, native.fdl_op_run(handle, tuple(b._handle for b in batches), context))]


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
