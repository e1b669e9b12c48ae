"""Under Lightning, an iterator gives the samples that a DataLoader gives."""

import itertools
from functools import cache, partial

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning_runs import (
    BATCH,
    EPOCHS,
    SAMPLES,
    Recorder,
    data_loader,
    iterator,
    numbered,
    run_rank,
    trainer,
)

from feedline.plugin.pytorch import ClassificationIterator, GenericIterator
from pipelines import echo

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

IN_ORDER = [list(range(SAMPLES))[i : i + BATCH] for i in range(0, SAMPLES, BATCH)]
LOADERS = {"reader_name": iterator, "size": partial(iterator, length={"size": SAMPLES})}


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{i:02}.bin" for i in range(SAMPLES)]
    for path in paths:
        path.write_bytes(b"x")
    return paths


def recorder(make, files, validates=True, keeps_loaders=False):
    makers = [partial(make, files, random_shuffle=True), partial(make, files)]
    if keeps_loaders:
        makers = [cache(maker) for maker in makers]
    return Recorder(*makers[: 1 + validates])


def fit(model, folder, ckpt_path=None, **options):
    trainer(folder, **options).fit(model, ckpt_path=ckpt_path)
    return model.seen


def training_batches(seen):
    return [(e, batch) for (stage, e), loop in seen.items() if stage == "train" for batch in loop]


@pytest.mark.parametrize("kind", LOADERS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"limit_train_batches": 4},
        {"limit_val_batches": 3},
        {"limit_train_batches": 0.5, "limit_val_batches": 1},
        {"val_check_interval": 2, "limit_val_batches": 4},
        {"check_val_every_n_epoch": 2, "num_sanity_val_steps": -1},
        {"reload_dataloaders_every_n_epochs": 1},
        {"reload_dataloaders_every_n_epochs": 2, "limit_train_batches": 4},
    ],
    ids=str,
)
def test_a_fit(files, tmp_path, kind, options):
    expected = fit(recorder(data_loader, files), tmp_path, **options)
    assert {epoch for epoch, _ in training_batches(expected)} == set(range(EPOCHS))
    assert fit(recorder(LOADERS[kind], files), tmp_path, **options) == expected


def test_reloading_the_same_loaders(files, tmp_path):
    options = {"reload_dataloaders_every_n_epochs": 1, "limit_train_batches": 4}
    ours, expected = (recorder(make, files, keeps_loaders=True) for make in (iterator, data_loader))
    assert fit(ours, tmp_path, **options) == fit(expected, tmp_path, **options)


def test_validating_and_testing_around_a_fit(files, tmp_path):
    def run(make):
        model = recorder(make, files, keeps_loaders=True)
        limited = trainer(tmp_path, limit_val_batches=4, limit_test_batches=5)
        for verb in "validate", "validate", "fit", "test", "test":
            getattr(limited, verb)(model)
        return model.seen

    assert run(iterator) == run(data_loader)


def checkpoints_of(model, folder, when, **options):
    saver = ModelCheckpoint(folder / "saved", "{step:02}", save_top_k=-1, **when)
    fit(model, folder, callbacks=[saver], **options)
    return {int(path.stem[-2:]): path for path in (folder / "saved").iterdir()}


@pytest.mark.parametrize("kind", LOADERS)
@pytest.mark.parametrize("validates", [False, True])
@pytest.mark.parametrize("options", [{}, {"limit_train_batches": 4}], ids=str)
def test_resuming_at_an_epochs_end(files, tmp_path, kind, validates, options):
    def resumed(make, folder):
        saved = checkpoints_of(recorder(make, files, validates), folder, {}, **options)
        return fit(recorder(make, files, validates), folder, saved[min(saved)], **options)

    expected = resumed(data_loader, tmp_path / "theirs")
    assert {epoch for epoch, _ in training_batches(expected)} == {1, 2}
    assert resumed(LOADERS[kind], tmp_path / "ours") == expected


@pytest.mark.parametrize("kind", LOADERS)
@pytest.mark.parametrize(
    ("when", "options"),
    [
        ({"every_n_train_steps": 1}, {}),
        ({"every_n_train_steps": 1}, {"limit_train_batches": 4}),
        ({}, {"val_check_interval": 2}),
        ({"every_n_train_steps": 2}, {"reload_dataloaders_every_n_epochs": 1}),
    ],
    ids=str,
)
def test_resuming_at_any_step(files, tmp_path, kind, when, options):
    """A DataLoader cannot resume in mid-epoch, so the reference is its run without a stop."""
    options = options | {"max_epochs": 2}
    whole = training_batches(fit(recorder(data_loader, files), tmp_path, **options))
    saved = checkpoints_of(recorder(LOADERS[kind], files), tmp_path, when, **options)
    assert len(saved) >= 6
    for step, path in sorted(saved.items()):
        seen = fit(recorder(LOADERS[kind], files), tmp_path, path, **options)
        assert training_batches(seen) == whole[step:], step


def test_two_spawned_ranks(files, tmp_path):
    def loaders_of(rank):
        shard = {"shard_id": rank, "num_shards": 2}
        makers = {"ours": partial(iterator, **shard), "theirs": partial(data_loader, **shard)}
        return {k: (make(files, random_shuffle=True), make(files)) for k, make in makers.items()}

    torch.multiprocessing.spawn(run_rank, (tmp_path, [loaders_of(0), loaders_of(1)]), nprocs=2)
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2))
    for epoch in range(EPOCHS):
        assert second["theirs"]["validate", epoch][-1].pop() == 0  # DistributedSampler's padding.
        batches = first["ours"]["train", epoch] + second["ours"]["train", epoch]
        assert sorted(itertools.chain(*batches)) == list(range(SAMPLES))
    assert (first["ours"], second["ours"]) == (first["theirs"], second["theirs"])


def over_source(source, **length):
    return lambda: GenericIterator(echo(source, batch_size=BATCH), ["label"], **length)


@pytest.mark.parametrize("length", [{}, {"size": SAMPLES}], ids=str)
@pytest.mark.parametrize("reload", [0, 1])
def test_a_source_gives_whole_epochs(tmp_path, length, reload):
    """Of a loader with no length, Lightning takes the first batch before it names the epoch."""
    make = over_source([np.array(batch) for batch in IN_ORDER], **length)
    seen = fit(Recorder(make, make), tmp_path, reload_dataloaders_every_n_epochs=reload)
    assert seen.pop(("sanity_check", 0)) == IN_ORDER[:2]
    assert list(seen.values()) == [IN_ORDER] * 2 * EPOCHS


def test_a_source_that_cannot_start_over_loses_nothing(tmp_path):
    batches = (np.array(batch) for batch in IN_ORDER)
    model = Recorder(over_source([np.arange(2)]), over_source(batches, size=SAMPLES))
    seen = fit(model, tmp_path, max_epochs=1)
    assert seen["sanity_check", 0] + seen["validate", 0] == IN_ORDER


@pytest.mark.parametrize("length", [{}, {"size": 6 * BATCH}], ids=str)
def test_an_endless_source_goes_on_from_epoch_to_epoch_and_after_resuming(tmp_path, length):
    make = over_source(lambda step: np.full(BATCH, step), **length)
    first = Recorder(make, over_source([np.arange(2)]))
    saved = checkpoints_of(first, tmp_path, {"every_n_train_steps": 2}, limit_train_batches=4)
    expected = [(step // 4, [step] * BATCH) for step in range(4 * EPOCHS)]
    assert training_batches(first.seen) == expected
    for step in 4, 6:
        again = Recorder(make, over_source([np.arange(2)]))
        seen = fit(again, tmp_path, saved[step], limit_train_batches=4)
        assert training_batches(seen) == expected[step:]


def test_a_new_source_is_told_the_trainers_epoch(tmp_path):
    def make():
        pipe = echo(lambda info: np.full(BATCH, info.epoch_idx), batch_info=True, batch_size=BATCH)
        return GenericIterator(pipe, ["label"], size=BATCH)

    seen = fit(Recorder(make), tmp_path, reload_dataloaders_every_n_epochs=1)
    assert training_batches(seen) == [(epoch, [epoch] * BATCH) for epoch in range(EPOCHS)]


def test_loops_shorter_than_the_data_set_go_through_all_of_it(files, tmp_path):
    model = Recorder(partial(iterator, files, {"size": 2 * BATCH}))
    assert [batch for _, batch in training_batches(fit(model, tmp_path))] == IN_ORDER


def test_a_pipeline_made_from_a_checkpoint_keeps_its_place(files):
    (pipe := numbered(files)).set_epoch(2)
    pipe.run()
    loader = iterator(files, checkpoint=pipe.checkpoint())
    for expected in IN_ORDER[1:3], IN_ORDER[:2]:
        loader.sampler.set_epoch(2)
        assert [next(loader)[0]["label"].flatten().tolist() for _ in range(2)] == expected


def test_a_program_may_assign_its_own_sampler(files):
    loader = ClassificationIterator(numbered(files))
    loader.sampler = own = object()
    assert loader.sampler is own
