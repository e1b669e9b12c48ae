"""Iterators of a program's own, which use the members of DALI's. They need no framework."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from feedline.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from pipelines import echo, photo_folder

FILL, DROP, PARTIAL = LastBatchPolicy
FULL = [[0, 1, 2, 3], [4, 5, 6, 7]]
EPOCH = {FILL: [*FULL, [8, 9, 9, 9]], DROP: FULL, PARTIAL: [*FULL, [8, 9]]}


class Lists(_DaliBaseIterator):
    """It takes its steps as DALI's own iterators do, the first one in its constructor."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self._first_batch = None
        if self._prepare_first_batch:
            self._first_batch, self._ever_consumed = next(self), False

    def __next__(self):
        if self._first_batch is not None:
            batch, self._first_batch = self._first_batch, None
            return batch
        lists = [outputs[-1].as_array().ravel().tolist() for outputs in self._get_outputs()]
        self._schedule_runs()
        self._advance_and_check_drop_last()
        is_cut, counts = self._remove_padded()
        kept = [x[:n] for x, n in zip(lists, counts, strict=True)] if is_cut.any() else lists
        return [number for numbers in kept for number in numbers]


@pytest.fixture
def files(tmp_path):
    return photo_folder(tmp_path)


@fl.pipeline_def(batch_size=4, num_threads=1)
def numbered(files, **reader):
    return fn.readers.file(files=files, name="Reader", **reader)


def over(pipelines, policy=PARTIAL, **options):
    return Lists(pipelines, reader_name="Reader", last_batch_policy=policy, **options)


@pytest.mark.parametrize("policy", LastBatchPolicy)
def test_a_subclass_takes_its_own_steps(files, policy):
    loader = over(numbered(files), policy)
    assert list(loader) == list(loader) == EPOCH[policy]
    assert list(pickle.loads(pickle.dumps(loader))) == EPOCH[policy]


def test_a_step_taken_ahead_may_be_the_whole_epoch(files):
    loader = over(numbered(files[:3]))
    assert list(loader) == list(loader) == [[0, 1, 2]]


def test_the_members_of_two_shards(files):
    pipes = [numbered(files[:9], shard_id=i, num_shards=2) for i in range(2)]
    loader = over(pipes, auto_reset=True, prepare_first_batch=False)
    assert (loader._pipes, loader._num_gpus, loader._reader_name) == (pipes, 2, "Reader")
    assert (loader._size_no_pad, loader._shards_num, loader._size) == (9, 2, 8)
    assert (loader._auto_reset, loader._last_batch_policy) == ("yes", PARTIAL)
    assert loader._shard_sizes_per_gpu[loader._shards_id].tolist() == [5, 4]
    assert [(step, loader._counter) for step in loader] == [([0, 2, 4, 6, 1, 3, 5, 7], 4), ([8], 8)]
    assert loader._counter == 0
    with pytest.raises(fl.InvalidArgumentError, match="policy is fixed"):
        loader._last_batch_policy = DROP


def test_a_subclass_may_count_by_itself(files):
    loader = _DaliBaseIterator(numbered(files), reader_name="Reader")
    counts = []
    while loader._counter < loader._size:
        loader._get_outputs()
        loader._counter += loader.batch_size
        counts.append(loader._counter)
    assert (counts, loader.epoch) == ([4, 8, 12], 1)


def test_the_sizes_of_shards_that_stick(files):
    pipes = [numbered(files[:9], shard_id=i, num_shards=2, stick_to_shard=True) for i in range(2)]
    loader = over(pipes, prepare_first_batch=False)
    assert loader._shard_sizes_per_gpu.tolist() == [4, 5]
    assert list(loader) == [[0, 1, 2, 3, 4, 5, 6, 7], [8]]


class DropsByItself(Lists):
    """It decides by the counters when a loop ends, and takes the step that DROP leaves out."""

    def _advance_and_check_drop_last(self, dry_run=False, end_iteration=True):
        after = self._counter + self.batch_size
        is_past_end = (self._counter_per_gpu + after > self._shard_sizes_per_gpu).any()
        if not dry_run:
            self._counter = after
        return is_past_end

    def reset(self):
        if self._advance_and_check_drop_last(dry_run=True) and self._counter < self._size:
            self._get_outputs()
        if self._counter >= self._size:
            self._counter = 0


@pytest.mark.parametrize("auto_reset", [False, True])
def test_a_subclass_may_drop_and_reset_by_the_counters(files, auto_reset):
    options = {"reader_name": "Reader", "last_batch_policy": DROP, "auto_reset": auto_reset}
    loader = DropsByItself(numbered(files), **options)
    assert [list(loader) for _ in range(3)] == [FULL] * 3


@pytest.mark.parametrize(("size", "taken"), [(10, 1), (10, 3), (10, 5), (8, 3), (16, 6)])
def test_loops_of_a_size_go_on_from_a_checkpoint(files, size, taken):
    def loader_at(checkpoint=None):
        pipe = numbered(files, checkpoint=checkpoint)
        return Lists(pipe, size, last_batch_policy=PARTIAL, prepare_first_batch=False)

    loader = loader_at()
    for _ in range(taken):
        next(iter(loader))
    resumed = loader_at(*loader.checkpoints())
    assert [list(resumed) for _ in range(3)] == [list(loader) for _ in range(3)]


def test_a_run_that_gives_something_else_is_refused(files):
    class Named(fl.Pipeline):
        def define_graph(self):
            return fn.readers.file(files=files, name="Reader")

        def run(self):
            return {"label": super().run()[1]}

    with pytest.raises(fl.WrongTypeError, match=r"Named\.run gives a dict"):
        over(Named(4, 1))


@pytest.mark.parametrize("to_end", [False, True])
def test_setting_the_counter_gives_a_whole_loop_after_a_break(files, to_end):
    loader = over(numbered(files), prepare_first_batch=False)
    next(loader)
    loader._counter = loader._size if to_end else 0
    loader.reset()
    assert list(loader) == EPOCH[PARTIAL]


def test_setting_the_size_changes_the_loops(files):
    loader = over(numbered(files), FILL, prepare_first_batch=False)
    loader._size = 8
    assert (len(loader), list(loader), list(loader)) == (2, FULL, [[8, 9, 9, 9], FULL[0]])


def test_a_subclass_has_its_own_epoch_step_and_length(files):
    class Counted(fl.Pipeline):
        def define_graph(self):
            self.epoch, self.num_samples = "mine", 1
            return fn.readers.file(files=files, name="Reader")

        def __len__(self):
            return self.epoch_size("Reader")

    class Own(Lists):
        def set_epoch(self, epoch):
            self.epoch, self.step = epoch, -1

    loader = Own(Counted(4, 1), reader_name="Reader", prepare_first_batch=False)
    loader.set_epoch(7)
    assert (len(loader), next(loader), loader.epoch) == (3, FULL[0], 7)
    assert loader.state_dict()["step"] == 1


class FedInSetup(fl.Pipeline):
    """Ten numbers. If it `wraps`, its last batch is full."""

    def __init__(self, wraps):
        super().__init__(4, 1)
        self.numbers, self.start = np.arange(12 if wraps else 10) % 10, 0

    def define_graph(self):
        self.x = fn.external_source()
        return self.x

    def iter_setup(self):
        if self.start >= 10:
            self.start = 0
            raise StopIteration
        self.feed_input(self.x, self.numbers[self.start : self.start + 4])
        self.start += 4


@pytest.mark.parametrize("auto_reset", [False, True])
@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("kind", ["iter_setup", "source"])
@pytest.mark.parametrize(("size", "policy"), [(-1, FILL), (10, FILL), (10, PARTIAL), (10, DROP)])
def test_every_loop_over_a_programs_data_is_whole(size, policy, kind, wraps, auto_reset):
    last = [8, 9, 0, 1] if wraps else [8, 9]
    pipe = FedInSetup(wraps) if kind == "iter_setup" else echo(list(map(np.array, [*FULL, last])))
    loader = Lists(pipe, size, auto_reset=auto_reset, last_batch_policy=policy)
    for _ in range(3):
        assert list(loader) == ([*FULL, last] if policy is FILL else EPOCH[policy])
        if not auto_reset:
            loader.reset()


def test_drop_takes_nothing_from_an_endless_source():
    loader = Lists(echo(lambda step: np.full(4, step)), 10, last_batch_policy=DROP)
    assert [[step[0] for step in loader] for _ in range(3)] == [[0, 1], [2, 3], [4, 5]]


def test_a_built_pipeline_may_feed_itself_beside_a_reader(files):
    class Both(fl.Pipeline):
        def define_graph(self):
            return fn.readers.file(files=files[:8], name="Reader")[1] + fn.external_source(name="x")

        def iter_setup(self):
            self.feed_input("x", np.full(4, 100))

    (pipe := Both(4, 1)).build()
    assert list(over(pipe, FILL)) == (np.array(FULL) + 100).tolist()


def test_the_package_and_its_plain_plugins_import_no_framework():
    code = (
        "import sys, feedline, feedline.plugin.base_iterator, feedline.plugin.triton\n"
        "print(*{'torch', 'jax', 'paddle', 'tensorflow'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
