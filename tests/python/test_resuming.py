"""Sources and steps keep their place through restores, moves, failures and Ctrl-C."""

import contextlib
import ctypes
import itertools
import json
import os

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from pipelines import contents, echo, in_child, photo_folder, values
from reader_support import write_files

modes = pytest.mark.parametrize("debug", [False, True])


@pytest.fixture
def files(tmp_path):
    """A file's label is its number."""
    paths = [tmp_path / f"{i}.jpg" for i in range(10)]
    for path in paths:
        path.write_bytes(b"x")
    return list(map(str, paths))


@fl.pipeline_def(batch_size=4, num_threads=1)
def labelled(files):
    return fn.readers.file(files=files)[1]


@fl.pipeline_def(batch_size=4, num_threads=1)
def beside(files, source, shard=(0, 1), reader_first=True, **args):
    def read():
        return fn.readers.file(files=files, shard_id=shard[0], num_shards=shard[1])[1]

    if reader_first:
        return read(), fn.external_source(source, **args)
    return (fn.external_source(source, **args), read())[::-1]


def flat(outputs):
    return [batch.as_array().ravel().tolist() for batch in outputs]


def paired(steps):
    """The reader's labels, which the source's values must equal."""
    found = list(map(flat, steps))
    assert [source for _, source in found] == [labels for labels, _ in found]
    return [labels for labels, _ in found]


def number(info):
    return info.idx_in_epoch


def after(pipe, steps):
    for _ in range(steps):
        pipe.run()
        pipe.reset()
    return pipe.checkpoint()


EPOCH = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
SOURCES = [
    {"source": range(10), "batch": False, "cycle": "quiet"},
    {"source": range(10), "batch": False},
    {"source": number, "batch": False},
    {"source": EPOCH},
    {"source": EPOCH, "cycle": "quiet"},
]


@modes
@pytest.mark.parametrize("args", SOURCES)
def test_a_source_stays_beside_its_reader(debug, files, args):
    pipe = beside(files, debug=debug, **args)
    assert paired(pipe) == EPOCH
    for step in range(3):
        resumed = beside(files, debug=debug, checkpoint=pipe.checkpoint(), **args)
        assert paired([*resumed, *resumed]) == EPOCH[step:] + EPOCH
        pipe.run()
    pipe.set_epoch(10**12)
    assert paired([next(iter(pipe)), *pipe]) == EPOCH[:1] + EPOCH


@pytest.mark.parametrize("args", SOURCES)
def test_a_debug_body_may_call_the_source_first(files, args):
    saved = after(beside(files, reader_first=False, **args), 4)
    pipe = beside(files, reader_first=False, debug=True, checkpoint=saved, **args)
    assert paired([*pipe, *pipe]) == EPOCH[1:] + EPOCH


@modes
def test_a_long_iterable_runs_on_across_epochs(debug, files):
    pipe = beside(files, range(100), batch=False, debug=debug)
    pipe.set_epoch(2)
    assert flat(pipe.run())[1] == [20, 21, 22, 23]


@modes
@pytest.mark.parametrize("source", [number, range(100)])
def test_samples_resume_at_another_batch_size(debug, source):
    saved = after(echo(source, batch=False), 3)
    pipe = echo(source, batch=False, batch_size=5, debug=debug, checkpoint=saved)
    assert values([pipe.run(), pipe.run()]) == [[12, 13, 14, 15, 16], [17, 18, 19, 20, 21]]


@modes
@pytest.mark.parametrize("args", SOURCES[:3])
def test_samples_beside_a_reader_resume_at_another_batch_size(debug, files, args):
    saved = after(beside(files, batch_size=1, **args), 1)
    pipe = beside(files, debug=debug, checkpoint=saved, **args)
    assert paired([*pipe, *pipe]) == [[1, 2, 3, 4], [5, 6, 7, 8], [9], *EPOCH]


@modes
def test_a_shards_samples_resume_at_another_batch_size(debug, files):
    args = {"source": range(1, 10, 2), "shard": (1, 2), "batch": False}
    saved = after(beside(files, batch_size=1, **args), 7)
    pipe = beside(files, batch_size=2, debug=debug, checkpoint=saved, **args)
    assert paired([*pipe, *pipe]) == [[5, 7], [9], [1, 3], [5, 7], [9]]


@modes
@pytest.mark.parametrize("iterable", [False, True])
def test_a_failed_step_counts_its_samples(debug, iterable):
    class Inverses:
        def __iter__(self):
            return map(lambda i: i + 0 // (i - 5), range(100))

    source = Inverses() if iterable else lambda info: number(info) + 0 // (number(info) - 5)
    pipe = echo(source, batch=False, debug=debug)
    pipe.run()
    with pytest.raises(ZeroDivisionError):
        pipe.run()
    assert values([pipe.run()]) == [[8, 9, 10, 11]]
    pipe.restore(pipe.checkpoint())
    assert values([pipe.run()]) == [[12, 13, 14, 15]]


@modes
def test_step_0_may_be_in_mid_epoch(debug, files):
    saved = after(labelled(files, batch_size=1), 1)
    pipe = labelled(files, debug=debug, checkpoint=saved)
    assert (len(pipe), pipe.step) == (3, 0)
    pipe.set_epoch(0)
    assert flat(pipe.run()) == EPOCH[:1]


@modes
@pytest.mark.parametrize("source", [number, range(4)])
def test_a_shard_that_has_run_out_pads_with_its_last_sample(debug, files, source):
    pipe = beside(files[:9], source, (1, 2), batch=False, last_batch="pad", debug=debug)
    expected = [([0, 1, 2, 3], 0), ([3] * 4, 4)]
    for _ in range(2):
        assert [(flat(outputs)[1], outputs.num_padding) for outputs in pipe] == expected
    pipe.restore(after(pipe, 1))
    assert [(flat(outputs)[1], outputs.num_padding) for outputs in pipe] == expected[1:]


@modes
@pytest.mark.parametrize(
    "bad",
    [
        {"b": np.float32([[1]])},
        {"b": np.int32([1])},
        {"b": np.int32([[1]] * 3)},
        {"b": fl.as_batch(np.int32([[1]]), "C")},
        {"b": np.int32([[1, 1, 1]])[:, ::2]},
        {"b": object()},
        {"c": [1]},
    ],
)
def test_a_refused_input_of_run_leaves_no_other_queued(debug, bad):
    @fl.pipeline_def(batch_size=2, num_threads=1, debug=debug)
    def pipeline():
        a = fn.external_source(name="a")
        return a, fn.external_source(name="b", dtype="int32", layout="W", no_copy=True)

    pipe = pipeline()
    pipe.run(a=[0], b=[[0]])
    with pytest.raises(fl.Error, match=r"input '[bc]'"):
        pipe.run(a=[1], **bad)
    assert flat(pipe.run(a=[2], b=[[2]])) == [[2], [2]]


def test_a_step_that_comes_with_ctrl_c_is_kept():
    code = """
import json

def interrupt_and_feed():
    os.kill(os.getpid(), signal.SIGINT)
    pipe.feed_input("x", [1, 1], last=True)

signal.signal(signal.SIGINT, signal.default_int_handler)
with fl.Pipeline(2, 1) as pipe:
    pipe.set_outputs(fn.external_source(name="x", blocking=True))
pipe.run(x=[0])
saved = json.loads(pipe.checkpoint())
feeder = once_feedline_waits(interrupt_and_feed)
try:
    pipe.run()
except KeyboardInterrupt:
    print(pipe.epoch, pipe.step, json.loads(pipe.checkpoint()) == saved)
feeder.join()
print(pipe.run(timeout=10)[0].at(0), pipe.epoch, pipe.step)
"""
    assert in_child(code) == ["0", "1", "True", "1", "1", "0"]


def despite_interrupts(pipe, count):
    steps = []
    while len(steps) < count:
        with contextlib.suppress(KeyboardInterrupt):
            steps.append(pipe.run())
    return steps


@modes
@pytest.mark.parametrize("depth", [1, 16])
@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("kind", ["callable", "generator function"])
@pytest.mark.parametrize("at", [0, 5])
def test_ctrl_c_in_a_source_loses_nothing(debug, depth, batch, kind, at):
    calls, numbers = itertools.count(), itertools.count()

    def item(numbers=numbers):
        if next(calls) == at:
            raise KeyboardInterrupt
        return [next(numbers), next(numbers)] if batch else next(numbers)

    def generator():
        own = itertools.count()
        while True:
            yield item(own)

    source = (lambda: item()) if kind == "callable" else generator
    pipe = echo(source, batch=batch, batch_size=2, input_queue_depth=depth, debug=debug)
    assert values(despite_interrupts(pipe, 8)) == [[i, i + 1] for i in range(0, 16, 2)]


@pytest.mark.parametrize("at", [0, 1])
def test_ctrl_c_in_a_debug_body_starts_the_step_again(files, at):
    calls, numbers = itertools.count(), itertools.count()

    @fl.pipeline_def(batch_size=1, debug=True)
    def pipeline():
        outputs = fn.readers.file(files=files)[1], fn.external_source(lambda: [next(numbers)])
        if next(calls) == at:
            raise KeyboardInterrupt
        return outputs

    assert paired(despite_interrupts(pipeline(), 3)) == [[0], [1], [2]]


@modes
def test_bad_first_files_fail_their_steps_and_no_question(debug, files):
    pipe = labelled(["gone.jpg", "lost.jpg", *files], batch_size=1, debug=debug)
    assert (len(pipe), pipe.num_samples, len(pipe.reader_meta())) == (12, 12, 1)
    for step, name in enumerate(["gone", "lost"]):
        assert json.loads(pipe.checkpoint())["offset"] == pipe.step == step
        with pytest.raises(FileNotFoundError, match=name):
            pipe.run()
    assert flat(pipe.run()) == [[2]]


def test_a_debug_body_that_never_ends_has_no_checkpoint():
    pipe = labelled(["gone.jpg", "lost.jpg"], batch_size=1, debug=True)
    with pytest.raises(FileNotFoundError):
        pipe.checkpoint()
    assert (len(pipe), pipe.epoch, pipe.step) == (2, 0, 0)


@contextlib.contextmanager
def watching(path):
    """Gives a function that tells whether the file has been opened."""
    libc, in_open = ctypes.CDLL(None), 0x20
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), os.fsencode(path), in_open) >= 0
        yield lambda: events.read(4096) is not None


@pytest.mark.parametrize("how", ["option", "restore"])
def test_no_file_before_a_checkpoint_is_read(files, how):
    many = files[:1] * 4 + files[1:] * 5000  # Checking a checkpoint takes longer than a first read.
    first = labelled(many)
    saved = after(first, 1)
    first.close()
    with watching(files[0]) as was_opened:
        pipe = labelled(many, checkpoint=saved if how == "option" else None)
        if how == "restore":
            pipe.restore(saved)
        assert (flat(pipe.run()), was_opened()) == ([[4, 5, 6, 7]], False)
        labelled(files).run()
        assert was_opened()


def test_a_refused_checkpoint_leaves_an_unbuilt_pipeline_at_its_start(files):
    pipe = labelled(files)
    with pytest.raises(ValueError, match="data set"):
        pipe.restore(after(labelled(files[:5]), 1))
    assert flat(pipe.run()) == EPOCH[:1]


@pytest.mark.parametrize("debug", [False, True])
def test_a_changed_graph_resumes_only_when_that_is_allowed(tmp_path, debug):
    @fl.pipeline_def(batch_size=3, num_threads=1, debug=debug, allow_changed_graph=None)
    def sized(size, **reader):
        data, labels = fn.readers.file(file_root=tmp_path, random_shuffle=True, **reader)
        return fn.random_resized_crop(fn.decoders.image(data), size=size), labels

    photo_folder(tmp_path)
    small, large = sized(4, seed=3), sized(8, seed=3)
    for _ in range(5):
        small.run(), large.run()
    checkpoint, expected = small.checkpoint(), list(map(contents, large))
    with pytest.raises(fl.InvalidArgumentError, match="allow_changed_graph=true accepts that"):
        large.restore(checkpoint)

    resumed = sized(8, checkpoint=checkpoint, allow_changed_graph=True)
    assert list(map(contents, resumed)) == expected
    resumed.restore(checkpoint)
    assert list(map(contents, resumed)) == expected
    with pytest.raises(fl.InvalidArgumentError, match="another data set"):
        sized(8, dir_filters="cat", checkpoint=checkpoint, allow_changed_graph=True).run()


@modes
def test_a_changed_graph_must_keep_its_order_in_mid_epoch(tmp_path, debug):
    @fl.pipeline_def(batch_size=2, num_threads=1, debug=debug, allow_changed_graph=True)
    def labels(order):
        return fn.readers.file(file_root=tmp_path, **order)[1]

    write_files(tmp_path, [f"{i}/x.jpg" for i in range(6)])
    orders = [{}, {"random_shuffle": True}, {"weights": [1, 2, 3] * 2}]
    for before, now in itertools.permutations(orders, 2):
        with pytest.raises(fl.InvalidArgumentError, match="middle of an epoch in another order"):
            labels(now, checkpoint=after(labels(before), 1)).run()
        assert len(values(labels(now, checkpoint=after(labels(before), 3)))) == 3

    pipe = labels(orders[1])
    checkpoint, rest = after(pipe, 1), values(pipe)
    assert values(labels({"shuffle_after_epoch": True}, checkpoint=checkpoint)) == rest
    released = json.loads(checkpoint) | {"version": 1}
    del released["order"]
    with pytest.warns(fl.Warning, match="too old to say how its reader shuffled"):
        assert values(labels({}, checkpoint=json.dumps(released))) == [[[2], [3]], [[4], [5]]]
