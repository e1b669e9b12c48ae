"""Does what behaviours.c does."""

import sys
from itertools import islice

import numpy as np

import feedline
from feedline import Pipeline, fn

FOLDER = sys.argv[1]


def show(flips):
    print("draws", "".join(map(str, flips.as_array())))
    return flips


def flip(**args):
    return show(fn.random.coin_flip(batch_size=64, **args))


def draws():
    with feedline.eager(seed=7):
        like = flip()
        flip(seed=5)
        flip()
        flip(repeat_draws=True)
        flip(seed=5, probability=0.25)
        flip(seed=5)
        for flips in fn.random.coin_flip([like, like]):
            show(flips)
        flip()
    with feedline.eager(seed=7):
        flip()


def make(body, **options):
    with Pipeline(**options) as pipeline:
        pipeline.set_outputs(*body())
    return pipeline


def labels(shards):
    return fn.readers.file(file_root=FOLDER, num_shards=shards, shard_id=shards - 1)[1]


def loop(pipeline, most=None):
    line = "loop"
    for outputs in islice(pipeline, most):
        line += f" {outputs.epoch}.{outputs.step}"
        for i in range(len(outputs[0]) if len(outputs) == 2 else 0):
            line += "({},{},{})".format(*outputs[0].at(i), outputs[1].at(i).item())
    print(line)


def loops():
    pipeline = make(lambda: [labels(1)], batch_size=3)
    loop(pipeline, 2)
    loop(pipeline)
    pipeline.run()
    loop(pipeline)
    loop(pipeline, 3)
    loop(pipeline, 1)
    pipeline.set_epoch(4)
    loop(pipeline, 1)
    pipeline.restore(pipeline.checkpoint())
    loop(pipeline)

    pipeline = make(lambda: [fn.external_source(name="x")], batch_size=1)
    for _ in range(3):
        pipeline.feed_input("x", np.zeros((1, 2), np.int64))
    pipeline.end_input()
    loop(pipeline, 1)
    loop(pipeline)

    pipeline = make(lambda: [fn.random.coin_flip()], batch_size=1)
    loop(pipeline, 2)
    loop(pipeline, 1)


def feeds():
    def pair(info):
        """A source is told a sample's number in the shard, from which the index follows."""
        return np.array([info.idx_in_epoch, 2 * info.idx_in_epoch + 1])

    def body():
        return fn.external_source(pair, name="x", batch=False, dtype="int64", ndim=1), labels(2)

    pipeline = make(body, batch_size=2)
    loop(pipeline)
    loop(pipeline, 1)
    loop(make(body, batch_size=3, checkpoint=pipeline.checkpoint()))


draws()
loops()
feeds()
