"""Sources in worker processes give what they give on the caller's thread."""

import itertools
import multiprocessing
import os
import pickle
import random
import threading
import time

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from pipelines import OnlyDlpack, assert_bottleneck, contents, echo, photo_folder, values

pytestmark = pytest.mark.filterwarnings(
    "error::feedline.Warning", "ignore:.*fork:DeprecationWarning"
)


def in_workers(source, count=3, **args):
    return echo(source, parallel=True, py_num_workers=count, **args)


def sample(info):
    if info.idx_in_epoch >= 14:
        raise StopIteration
    if (info.epoch_idx, info.idx_in_epoch) == (1, 5):
        raise KeyError(info.iteration)
    time.sleep(0.002 * (info.idx_in_batch == 0))  # So that later samples are done first.
    return np.full(info.idx_in_epoch % 3, 100 * info.epoch_idx + info.idx_in_epoch)


def batch(step):
    if step >= 4:
        raise StopIteration
    return np.full((1 + step % 3, 2), step) if step != 2 else 1 / 0


def batches():
    yield from ([i, i + 1] for i in range(5))


class Rewinding:
    """It starts over as it ends, as the iterators of DALI's tutorials do."""

    def __iter__(self):
        self.i = 0
        return self

    def __next__(self):
        self.i += 1
        if self.i > 9:
            self.i = 0
            raise StopIteration
        return self.i if self.i != 6 else {}[0]


def history(pipe):
    """All that a program sees as it runs, loops, moves and resumes."""
    seen = []

    def run(count):
        for _ in range(count):
            try:
                seen.append(contents(pipe.run()))
            except Exception as error:
                seen.append((type(error), str(error)))
            seen.append((pipe.epoch, pipe.step))

    run(7)
    pipe.reset()
    run(1)
    saved = pipe.checkpoint()
    run(5)
    pipe.restore(saved)
    run(2)
    pipe.set_epoch(7)
    run(6)
    return seen


@pytest.mark.parametrize("options", [{}, {"debug": True}, {"input_queue_depth": 1}])
@pytest.mark.parametrize(
    ("source", "args"),
    [
        (sample, {"batch": False}),
        (sample, {"batch": False, "last_batch": "drop"}),
        (sample, {"batch": False, "last_batch": "pad"}),
        (batch, {}),
        (batches, {}),
        (batches, {"cycle": "quiet"}),
        (batches, {"cycle": "raise"}),
        (Rewinding(), {"batch": False}),
        ([[1], "text", [], np.int32(3), [np.zeros(1), np.zeros((1, 1))], [2]], {}),
    ],
)
def test_workers_change_nothing(source, args, options):
    expected = history(echo(source, **args, **options))
    assert history(in_workers(source, **args, **options)) == expected


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("last_batch", ["partial", "pad"])
def test_several_sources_beside_a_reader(tmp_path, debug, last_batch, device):
    photo_folder(tmp_path)

    @fl.pipeline_def(batch_size=3, num_threads=1, debug=debug, last_batch=last_batch)
    def pipeline(parallel):
        _, labels = fn.readers.file(
            file_root=tmp_path, random_shuffle=True, num_shards=3, shard_id=1
        )
        args = {"batch": False, "parallel": parallel}
        _, index, epoch = fn.external_source(
            lambda i: (0, np.full((2, 2), i.idx_in_dataset), i.epoch_idx), 3, device=device, **args
        )
        fn.external_source(lambda i: 1, **args)  # No output needs it.
        here = fn.external_source(lambda i: i.idx_in_epoch, batch=False)
        return labels, index.cpu(), epoch.cpu(), here, fn.external_source(range(999), **args)

    assert history(pipeline(True, py_num_workers=2)) == history(pipeline(False))


ARRAY = np.arange(24, dtype=np.int16).reshape(2, 3, 4)


@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: ARRAY[::-1, :, ::2],
        lambda: ARRAY.astype(">f8"),
        lambda: np.broadcast_to(np.bool_(True), (2, 5)),
        lambda: np.zeros((2, 0, 3)),
        lambda: OnlyDlpack(ARRAY.T),
        lambda: b"abc",
        lambda: [1, 2.5],
        lambda: [1, 1 << 40],
        lambda: [np.float16(1), np.float16(2)],
        lambda: [[1, 2], [3, 4]],
        lambda: fl.as_batch(ARRAY, "HW"),
        lambda: fn.cast(ARRAY, dtype="uint8"),
    ],
)
def test_every_kind_of_data_comes_through(make, is_batch):
    expected = echo(lambda _: make(), batch=is_batch).run()
    found = in_workers(lambda _: make(), 2, batch=is_batch).run()
    assert (contents(found), found[0].layout()) == (contents(expected), expected[0].layout())


def test_outputs_outlive_the_memory_that_is_used_again(device):
    reused = np.zeros(1 << 18, np.uint8)

    def growing(info):
        reused[:] = info.idx_in_epoch
        return reused[: info.idx_in_epoch << 10]

    pipe = in_workers(growing, batch=False, device=device)
    steps = [pipe.run() for _ in range(40)]
    pipe.close()
    for i, found in enumerate(x for (batch,) in steps for x in batch.cpu()):
        assert np.array_equal(found, np.full(i << 10, i, np.uint8))


@pytest.mark.parametrize("args", [{"batch": False}, {"batch": True}, {"length": 99}])
def test_all_workers_work_at_once_with_no_call_of_run(args):
    meeting, is_first = multiprocessing.Barrier(4), [True]

    def source(_):
        if is_first and is_first.pop():
            meeting.wait(60)
        return [os.getpid()] * 4

    pipe = in_workers(source, **args)
    pipe.build()
    meeting.wait(60)
    assert os.getpid() not in np.ravel(values([pipe.run()]))


def test_the_callers_thread_copies_nothing():
    @fl.pipeline_def(batch_size=4, num_threads=1)
    def pipeline(parallel):
        data = fn.external_source(lambda _: np.ones(1000, "B"), batch=False, parallel=parallel)
        return fn.cast(data, dtype="int32")

    for parallel in False, True:
        pipe = pipeline(parallel)
        pipe.run()
        assert (pipe.stats()["bytes_copied"]["host_to_host"] == 0) == parallel


def test_slow_workers_are_the_bottleneck():
    assert_bottleneck(in_workers(lambda _: time.sleep(0.05) or [1], 1), "input")


def test_a_generator_object_has_one_pass():
    pipe = in_workers(([i, os.getpid()] for i in range(30)), 1)
    assert values([pipe.run()])[0][0] == 0
    with pytest.raises(ValueError, match="cannot go back"):
        pipe.restore(pipe.checkpoint())
    with pytest.warns(fl.Warning, match="dropped") as seen:
        pipe.set_epoch(1)
    numbers, processes = zip(*values(pipe), strict=True)
    assert f"dropped {numbers[0] - 1} batches" in str(seen[0].message)
    assert numbers == tuple(range(numbers[0], 30))
    assert os.getpid() not in processes


def test_workers_do_not_share_a_files_position(tmp_path):
    (tmp_path / "data").write_bytes(bytes(range(64)))
    meeting = multiprocessing.Barrier(2)
    with open(tmp_path / "data", "rb", buffering=0) as file:

        def read(info):
            file.seek(info.idx_in_epoch)
            if info.iteration == 0:
                meeting.wait(60)
            return file.read(1)

        assert values([in_workers(read, 2, batch=False, batch_size=2).run()]) == [[[0], [1]]]
        assert file.tell() == 0


# ---- Starting ----


@pytest.mark.parametrize("pickler", [None, (pickle, {"protocol": 4})])
def test_spawning(pickler):
    pytest.importorskip("cloudpickle")
    source = sample if pickler else lambda info: sample(info)
    pipe = in_workers(source, 2, batch=False, py_start_method="spawn", py_callback_pickler=pickler)
    assert history(pipe) == history(echo(sample, batch=False))
    assert (pipe.py_num_workers, pipe.py_start_method) == (2, "spawn")


def test_workers_copy_the_source_when_they_start():
    state = [1]
    pipe = in_workers(lambda _: state)
    pipe.start_py_workers()
    state[0] = 2
    with pytest.warns(fl.Warning, match="do not see the change to its 'state'"):
        assert values([pipe.run()]) == [[1]]


def test_a_source_that_is_reshuffled_between_epochs_warns():
    class Shuffled:
        def __init__(self):
            self.order = np.arange(8)

        def __getitem__(self, index):
            return self.order[index]

    source = Shuffled()
    pipe = in_workers(source, batch=False, length=8)
    assert values([*pipe, *pipe]) == [[0, 1, 2, 3], [4, 5, 6, 7]] * 2
    source.order[:] = source.order[::-1]
    with pytest.warns(fl.Warning, match="change to its 'order'") as seen:
        for _ in range(5):
            list(pipe)
    assert len(seen) == 1


def test_no_workers():
    assert values([in_workers(lambda _: [os.getpid()], 0).run()]) == [[os.getpid()]]


def test_a_source_that_workers_cannot_run_stays_on_the_callers_thread():
    lock, inherited = threading.Lock(), fl.as_batch([0, 1])
    unpicklable = {"py_start_method": "spawn", "py_callback_pickler": pickle}

    def using_inherited():
        yield inherited

    for source, args, why in [
        (lambda: [0, 1], {}, "take its position"),
        (lambda _: [lock.locked() + 0, 1], unpicklable, "cannot be pickled"),
        (lambda _: inherited, {}, "inherited through fork"),
        (using_inherited, {}, "inherited through fork"),
    ]:
        with pytest.warns(fl.Warning, match=f"in spite of parallel=True.*{why}"):
            assert values([in_workers(source, **args).run()]) == [[0, 1]]


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_source_of_gpu_data_stays_on_the_callers_thread(gpu, library):
    if library == "cupy" and "FEEDLINE_TEST_WRAPPER" in os.environ:
        pytest.skip("under compute-sanitizer, CuPy hangs in any forked process")
    module = pytest.importorskip(library)
    where = {"device": "cuda"} if library == "torch" else {}
    ones = module.ones((2, 3), **where)
    for source in (lambda step: ones), (lambda step: module.ones((2, 3), **where)):
        with pytest.warns(fl.Warning, match="in spite of parallel=True"):
            (found,) = in_workers(source, device="gpu").run()
        assert found.as_array().tolist() == [[1] * 3] * 2


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"py_num_workers": -1}, "'py_num_workers' is -1"),
        ({"py_start_method": "thread"}, "expected fork or spawn"),
        ({"py_callback_pickler": 3}, "dumps and loads"),
    ],
)
def test_mistakes(args, message):
    with pytest.raises(fl.InvalidArgumentError, match=message):
        echo(batch, parallel=True, **args)


# ---- Exceptions ----


def test_an_exception_has_the_workers_traceback():
    class Local(Exception):
        pass

    def fail_deep_inside(step):
        raise Local("cannot be pickled") if step else FileNotFoundError(2, "gone", "a.jpg")

    pipe = in_workers(fail_deep_inside)
    with pytest.raises(FileNotFoundError, match="in fail_deep_inside") as raised:
        pipe.run()
    assert raised.value.filename == "a.jpg"
    with pytest.raises(fl.Error, match=r"(?s)Local: cannot be pickled.*in fail_deep_inside"):
        pipe.run()


# ---- Random numbers ----


def draws(count, reseed=True, **args):
    def source(_):
        eager = fn.random.uniform(batch_size=1, dtype="float64").at(0).item()
        return np.float64([np.random.rand(), random.random(), eager])

    if reseed:
        np.random.seed(1)
        random.seed(1)
    pipe = in_workers(source, count, batch=False, length=16, **args)
    return np.concatenate(values(itertools.chain(pipe, pipe))).ravel().tolist()


def test_global_generators_never_repeat_and_do_not_depend_on_the_workers():
    first = draws(3)
    every = first + draws(3, reseed=False)
    assert len(set(every)) == len(every)
    assert draws(1) == first
    assert not set(draws(2, num_shards=2, shard_id=0)) & set(draws(2, num_shards=2, shard_id=1))


def test_a_generator_of_the_sources_own_warns_if_it_is_used():
    class Augmenting:
        def __init__(self, uses_it):
            self.rng, self.uses_it = np.random.default_rng(0), uses_it

        def __call__(self, info):
            return self.rng.random() if self.uses_it else 0

    in_workers(Augmenting(False), batch=False).run()
    in_workers(Augmenting(True), 1, batch=False).run()
    with pytest.warns(fl.Warning, match="same draws"):
        in_workers(Augmenting(True), batch=False).run()


def test_a_subclass_may_have_attributes_by_the_options_names():
    class Own(fl.Pipeline):
        def __init__(self):
            self.py_start_method = "mine"
            super().__init__(4)
            self.py_num_workers = 7

    assert (Own().py_start_method, Own().py_num_workers) == ("mine", 7)
