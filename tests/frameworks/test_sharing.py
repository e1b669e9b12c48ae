"""An iterator that several threads share, or that goes to another process."""

import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from test_iterators import DROP, FILL, PARTIAL, labels, numbered, over, pixels, shards, take

import feedline as fl
from feedline.plugin.pytorch import GenericIterator, RaggedIterator
from pipelines import echo, photo_folder

THREADS, SAMPLES = 4, 43


@pytest.fixture
def files(tmp_path):
    return photo_folder(tmp_path, SAMPLES)


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


LOADERS = {
    "reader_name": lambda files: over(numbered(files, batch_size=2)),
    "auto_reset": lambda files: over(numbered(files, batch_size=2), auto_reset=True),
    "size": lambda files: over(numbered(files, batch_size=2), size=SAMPLES),
    "two pipelines": lambda files: over(shards(files, batch_size=2)),
    "source": lambda _: GenericIterator(echo(np.arange(SAMPLES)[:, None]), ["label"]),
}


@pytest.mark.parametrize("kind", LOADERS)
def test_four_threads_get_each_step_once(files, frequent_switches, kind):
    expected, loader = sorted(labels(LOADERS[kind](files))), LOADERS[kind](files)
    assert sorted(n for step in expected for n in step) == list(range(SAMPLES))
    all_have_begun = threading.Barrier(THREADS, timeout=60)

    def work(_):
        steps = []
        for step in loader:
            if not steps:
                all_have_begun.wait()
            steps.append(step)
            assert len(steps) <= len(expected)
        return labels(steps)

    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(10):
            parts = pool.map(work, range(THREADS))
            assert sorted(step for part in parts for step in part) == expected


def test_threads_may_take_turns_from_epoch_to_epoch(files):
    loader = over(numbered(files, batch_size=32), auto_reset=True)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        ends = [pool.submit(next, loader, None).result() is None for pool in [first, second] * 3]
    assert ends == [False, False, True] * 2


def two_loops(loader):
    return type(loader), len(loader), pixels(loader), pixels(loader)


def test_a_spawned_process_goes_on_from_the_same_place(files):
    def shuffled():
        return numbered(files, random_shuffle=True, batch_size=8)

    lists = [RaggedIterator.SPARSE_LIST_TAG] * 2
    loaders = [over(shuffled(), policy) for policy in (FILL, DROP, PARTIAL)]
    loaders += [over(shuffled(), size=20), over(shards(files, random_shuffle=True))]
    for loader in loaders:
        list(loader)
        take(iter(loader), 2)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        results = list(pool.map(two_loops, loaders))
    assert results == list(map(two_loops, loaders))

    ragged = RaggedIterator(shuffled(), ["data", "label"], output_types=lists)
    copied = next(pickle.loads(pickle.dumps(ragged)))[0]["data"]
    assert [x.tolist() for x in copied] == [x.tolist() for x in next(ragged)[0]["data"]]


def test_an_iterator_that_cannot_be_pickled_says_what_to_do():
    loader = GenericIterator(echo(np.arange(4) for _ in range(3)), ["x"])
    with pytest.raises((fl.Error, pickle.PicklingError), match="process"):
        pickle.dumps(loader)
