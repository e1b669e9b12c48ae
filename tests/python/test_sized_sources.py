"""Sources that have a length or stand beside a reader, against what the reader gives."""

import itertools

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from feedline.plugin.base_iterator import BaseIterator, LastBatchPolicy
from pipelines import echo, photo_folder, values

pytestmark = [
    pytest.mark.parametrize("debug", [False, True]),
    pytest.mark.parametrize("parallel", [False, True]),
    pytest.mark.filterwarnings("error::feedline.Warning", "ignore:.*fork:DeprecationWarning"),
]

ORDERS = [
    {},
    {"random_shuffle": True},
    {"random_shuffle": True, "num_shards": 3, "shard_id": 2},
    {"random_shuffle": True, "num_shards": 3, "shard_id": 2, "pad_last_batch": True},
    {"weights": list(range(10))},
]
SOURCES = {
    "samples": (lambda info: info.idx_in_dataset, False),
    "batches": (lambda info: np.arange(10)[info.indices], True),
    "array": (np.arange(10), False),
}


@fl.pipeline_def(batch_size=3, num_threads=1, seed=5)
def reading(root, **order):
    return fn.readers.file(file_root=root, **order)[0]


def places(steps):
    return [(s.epoch, s.step, s.last_in_epoch, s.num_padding, s[0].indices()) for s in steps]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kind", SOURCES)
def test_a_length_gives_a_readers_order(debug, parallel, order, kind, tmp_path):
    photo_folder(tmp_path)
    source, batch = SOURCES[kind]
    args = {"batch": batch, "length": 10, "parallel": parallel, "debug": debug, **order}
    pipe, reader = echo(source, batch_size=3, seed=5, **args), reading(tmp_path, **order)
    assert (len(pipe), pipe.num_samples) == (len(reader), 10)
    steps = [*pipe, *pipe]
    assert places(steps) == places([*reader, *reader])
    assert values(steps) == [step[0].indices() for step in steps]

    pipe.run()
    resumed = echo(source, batch_size=3, checkpoint=pipe.checkpoint(), **args)
    assert values([*resumed, *resumed]) == values([*pipe, *pipe])


@pytest.mark.parametrize("order", ORDERS[1:4])
@pytest.mark.parametrize("source_first", [False, True])
def test_a_source_is_told_the_readers_indices(debug, parallel, order, source_first, tmp_path):
    sizes = [path.stat().st_size for path in photo_folder(tmp_path)]

    def sources():
        args = {"parallel": parallel, "batch_info": True}
        return (
            fn.external_source(lambda i: sizes[i.idx_in_dataset], batch=False, **args),
            fn.external_source(lambda i: np.take(sizes, np.int64(i.indices)), **args),
        )

    @fl.pipeline_def(batch_size=3, num_threads=1, debug=debug)
    def pipeline():
        told = sources() if source_first else None
        data, _ = fn.readers.file(file_root=tmp_path, **order)
        return data, *(told or sources())

    pipe = pipeline()
    for data, *told in [*pipe, *pipe]:
        for batch in told:
            assert batch.as_array().tolist() == [shape[0] for shape in data.shape()]


def test_an_iterable_with_a_length_starts_each_epoch_anew(debug, parallel):
    args = {"batch": False, "length": 10, "parallel": parallel, "debug": debug}

    def count():
        yield from itertools.count()

    pipe, epoch = echo(count, last_batch="drop", **args), [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert (len(pipe), values(pipe), values(pipe)) == (2, epoch, epoch)
    pipe.run()
    assert values(echo(count, checkpoint=pipe.checkpoint(), **args)) == [[4, 5, 6, 7], [8, 9]]


def test_an_empty_step_of_a_shard_has_the_sources_type(debug, parallel):
    @fl.pipeline_def(batch_size=1, num_threads=1, debug=debug)
    def pipeline():
        order = {"length": 3, "num_shards": 2, "shard_id": 1, "parallel": parallel}
        images = fn.external_source(np.ones((3, 4, 4, 3), "f"), batch=False, layout="HWC", **order)
        return fn.resize(images, size=(2, 2))

    assert [(len(x), x.dtype) for (x,) in pipeline()] == [(1, "float32"), (0, "float32")]


class Lists(BaseIterator):
    def _convert(self, outputs, count):
        return {"y": outputs[1].as_array()[:count].tolist()}


@pytest.mark.parametrize(
    ("policy", "last"), [("FILL", [[-8, -9, -9, -9]]), ("PARTIAL", [[-8, -9]]), ("DROP", [])]
)
def test_an_iterator_knows_the_length(debug, parallel, policy, last):
    @fl.pipeline_def(batch_size=4, num_threads=1, debug=debug)
    def pipeline():
        pairs = [(i, -i) for i in range(10)]
        return fn.external_source(pairs, 2, batch=False, length=10, name="R", parallel=parallel)

    loader = Lists(pipeline(), -1, "R", True, None, LastBatchPolicy[policy])
    assert len(loader) == 2 + len(last)
    for _ in range(2):
        assert [step[0]["y"] for step in loader] == [[0, -1, -2, -3], [-4, -5, -6, -7], *last]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"source": iter([1]), "length": 4, "batch": False}, "short of its length of 4"),
        ({"source": [[1]], "length": 4, "random_shuffle": True}, "can give any sample"),
        ({"source": [[1]], "length": 4, "num_shards": 2}, "can give any sample"),
        ({"source": [[1]], "length": 4, "cycle": True}, "does not go with 'length'"),
        ({"source": lambda step: [1], "random_shuffle": True}, "needs 'length'"),
        ({"source": lambda info: [1], "length": 0}, "length"),
        ({"source": lambda info: [1], "length": 4}, "1 samples"),
    ],
)
def test_mistakes(debug, parallel, args, message):
    with pytest.raises(fl.Error, match=message):
        echo(debug=debug, parallel=parallel, **args).run()
