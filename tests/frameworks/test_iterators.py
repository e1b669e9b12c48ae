"""Where the PyTorch iterators' loops end, which samples they give, and how they resume."""

import io
import warnings

import numpy as np
import pytest
import torch
from tqdm import tqdm

import feedline as fl
from feedline import fn
from feedline.plugin import pytorch
from feedline.plugin.pytorch import DALIClassificationIterator, DALIGenericIterator, LastBatchPolicy
from pipelines import echo, photo_folder, training

FILL, DROP, PARTIAL = LastBatchPolicy.FILL, LastBatchPolicy.DROP, LastBatchPolicy.PARTIAL
FULL = [[0, 1, 2, 3], [4, 5, 6, 7]]
EPOCH = {FILL: [*FULL, [8, 9, 9, 9]], DROP: FULL, PARTIAL: [*FULL, [8, 9]]}


@pytest.fixture
def files(tmp_path):
    return photo_folder(tmp_path)


@fl.pipeline_def(batch_size=4, num_threads=1)
def numbered(files, device="cpu", name="Reader", **reader):
    """Each file's label is its number."""
    data, labels = fn.readers.file(files=files, name=name, **reader)
    return fn.random_resized_crop(fn.decoders.image(data, device=device), size=(6, 8)), labels


def over(pipelines, policy=PARTIAL, **options):
    options = options if "size" in options else {"reader_name": "Reader"} | options
    return DALIClassificationIterator(pipelines, last_batch_policy=policy, **options)


def shards(files, count=2, **options):
    return [numbered(files, shard_id=i, num_shards=count, **options) for i in range(count)]


def labels(steps):
    """Of each step, for one pipeline after another."""
    return [[n for batch in step for n in batch["label"].flatten().tolist()] for step in steps]


def take(loader, count):
    return [next(loader) for _ in range(count)]


def test_the_plain_names_are_the_same_classes():
    for name in "GenericIterator", "ClassificationIterator", "RaggedIterator":
        assert getattr(pytorch, name) is getattr(pytorch, f"DALI{name}")


@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize("state", ["new", "built", "debug", "deserialized"])
@pytest.mark.parametrize("own", [{}, {"pad_last_batch": True}, {"last_batch": "drop"}])
def test_the_policy_decides_the_last_batch(files, policy, state, own):
    pipe = numbered(files, debug=state == "debug", **own)
    if state == "deserialized":
        pipe = fl.Pipeline.deserialize(pipe.serialize())
    if state == "built":
        pipe.build()
    loader = over(pipe, policy)
    assert len(loader) == len(EPOCH[policy])
    assert labels(loader) == labels(loader) == EPOCH[policy]
    assert loader.num_padding == [2 if policy is FILL else 0]


def test_the_default_policy_is_the_pipelines_own_or_else_fill(files):
    assert labels(over(numbered(files), None)) == EPOCH[FILL]
    assert labels(over(numbered(files, last_batch="drop"), None)) == EPOCH[DROP]
    assert labels(over(numbered(files, last_batch="partial"), None)) == EPOCH[PARTIAL]
    assert labels(over(numbered(files), None, fill_last_batch=False)) == EPOCH[PARTIAL]


def test_a_pipeline_that_has_run_keeps_its_place(files):
    pipe = numbered(files, name=None, pad_last_batch=True)
    pipe.set_epoch(3)
    pipe.run()
    loader = over(pipe, DROP, size=-1)
    assert (loader.epoch, loader.step) == (3, 1)
    assert labels(take(loader, 2)) == FULL[::-1]


def test_a_policy_that_cannot_be_met_leaves_the_pipeline_as_it_was(files):
    pipe = numbered(files, batch_size=16)
    pipe.build()
    with pytest.raises(fl.InvalidArgumentError, match="drop leaves nothing"):
        over(pipe, DROP)
    assert (pipe.last_batch, len(pipe.run()[0])) == ("partial", 10)

    with fl.Pipeline(batch_size=4) as fed:
        fed.set_outputs(
            fn.readers.file(files=files, name="Reader")[1], fn.external_source(name="x")
        )
    fed.feed_input("x", np.arange(4))
    with pytest.raises(fl.InvalidArgumentError, match="would lose what it was fed"):
        over(fed, FILL)
    assert labels(take(over(fed, PARTIAL), 1)) == FULL[:1]


def test_resets(files):
    loader = over(numbered(files))
    take(loader, 1)
    with pytest.warns(UserWarning, match="mid-epoch"):
        loader.reset()
    assert labels(loader) == EPOCH[PARTIAL][1:]
    assert next(loader, None) is next(loader, None) is None
    with warnings.catch_warnings(action="error"):
        loader.reset()
        loader.reset()
    assert labels([loader.next()]) == FULL[:1]
    loader.set_epoch(7)
    assert (labels(take(loader, 3)), loader.epoch) == (EPOCH[PARTIAL], 8)
    assert labels(loader) == EPOCH[PARTIAL]  # Although the loop before never saw its end.

    loader = over(numbered(files), auto_reset=True)
    assert [next(loader, None) is None for _ in range(8)] == [False, False, False, True] * 2


def test_tqdm_knows_the_length(files):
    text = io.StringIO()
    assert labels(tqdm(over(numbered(files)), file=text)) == EPOCH[PARTIAL]
    assert "3/3" in text.getvalue()


def test_with_neither_reader_name_nor_size_it_goes_on(files):
    loader = over(numbered(files), size=-1)
    assert labels(take(loader, 7)) == (EPOCH[PARTIAL] * 3)[:7]
    assert loader
    with pytest.raises(TypeError, match="no length"):
        len(loader)


def test_size_counts_samples_over_all_pipelines(files):
    for policy in LastBatchPolicy:
        loader = over(numbered(files), policy, size=10)
        assert (len(loader), loader.size) == (len(EPOCH[policy]), 10)
        assert labels(loader) == labels(loader) == EPOCH[policy]
    loader = over(numbered(files), size=4)
    assert [labels(loader) for _ in range(3)] == [[step] for step in EPOCH[PARTIAL]]
    assert labels(over(shards(files), size=10)) == [[0, 2, 4, 6, 1, 3, 5, 7], [8, 9]]
    assert labels(over(shards(files), size=5)) == [[0, 2, 4, 6, 1]]
    assert [len(step) for step in over(shards(files), size=3)] == [1]


@pytest.mark.parametrize("policy", LastBatchPolicy)
def test_a_source_ends_the_loop(policy):
    pipe = echo([np.arange(10)[i : i + 4] for i in (0, 4, 8)])
    loader = DALIGenericIterator(pipe, ["label"], last_batch_policy=policy)
    assert labels(loader) == labels(loader) == EPOCH[DROP if policy is DROP else PARTIAL]


def test_a_step_that_was_not_fed_is_not_counted():
    loader = DALIGenericIterator(pipe := echo(), ["label"], size=8)
    with pytest.raises(fl.NoDataError):
        next(loader)
    for batch in FULL:
        pipe.feed_input("x", np.array(batch))
    assert labels(loader) == FULL


@pytest.mark.parametrize("late", range(2))
def test_a_pipeline_that_was_not_fed_costs_the_other_no_step(late):
    pipes = [echo(), echo()]
    loader = DALIGenericIterator(pipes, ["label"])
    pipes[1 - late].feed_input("x", np.array(FULL[1 - late]))
    with pytest.raises(fl.NoDataError):
        next(loader)
    pipes[late].feed_input("x", np.array(FULL[late]))
    assert labels(take(loader, 1)) == [list(range(8))]


@pytest.mark.parametrize("bad", range(2))
def test_a_warning_that_is_an_error_costs_no_pipeline_a_step(files, bad):
    files[bad].write_bytes(b"")
    loader = over(shards(files, on_error="skip"))
    with warnings.catch_warnings(action="error"), pytest.raises(fl.Warning, match="skip"):
        next(loader)
    with warnings.catch_warnings(action="ignore"):
        assert labels(loader) == [[n for n in (0, 2, 4, 6, 1, 3, 5, 7) if n != bad], [8, 9]]


def test_a_shards_empty_batch_has_its_samples_shape(files, device):
    loader = over(shards(files[:9], device=device))
    take(loader, 1)
    resumed = over(shards(files[:9], device=device))
    resumed.load_state_dict(loader.state_dict())
    for (step,) in loader, resumed:
        assert [batch["data"].shape for batch in step] == [(1, 6, 8, 3), (0, 6, 8, 3)]
        assert [batch["label"].shape for batch in step] == [(1, 1), (0, 1)]


@pytest.mark.filterwarnings("ignore:on_error=skip")
@pytest.mark.parametrize("own", [{}, {"pad_last_batch": True}])
def test_skipped_samples_leave_their_batch_and_are_reported(files, device, own):
    for i in 1, 8, 9:
        files[i].write_bytes(b"")
    loader = over(numbered(files, device, on_error="skip", **own))
    steps = [(step, [sample.index for sample in loader.skipped]) for step in loader]
    assert [skipped for _, skipped in steps] == [[1], [], [8, 9]]
    assert labels(step for step, _ in steps) == [[0, 2, 3], [4, 5, 6, 7], []]
    full, empty = (step[0]["data"] for step, _ in steps[1:])
    assert (empty.shape, empty.dtype, empty.device) == ((0, 6, 8, 3), full.dtype, full.device)

    loader = over(numbered(files, device, on_error="skip"), FILL)
    assert (labels(take(loader, 1)), loader.num_padding) == ([[0, 2, 3, 3]], [1])


def test_numpy_scalars_serve_as_a_readers_arguments(files):
    pipe = numbered(files, shard_id=np.int64(1), num_shards=np.int64(2), pad_last_batch=np.False_)
    assert labels(over(pipe)) == [[1, 3, 5, 7], [9]]


@pytest.mark.parametrize("at", range(3))
@pytest.mark.parametrize("place", ["the second pipeline", "the conversion"])
def test_ctrl_c_loses_no_step(files, monkeypatch, place, at):
    expected = labels(over(shards(files, batch_size=2)))
    pipes = shards(files, batch_size=2)
    loader = over(pipes)
    steps = take(loader, at)
    saved = loader.state_dict()

    def interrupt(*_):
        raise KeyboardInterrupt

    target = (torch, "from_dlpack") if place == "the conversion" else (pipes[1], "iter_setup")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*target, interrupt)
        next(loader)
    resumed = over(shards(files, batch_size=2))
    resumed.load_state_dict(loader.state_dict())
    assert resumed.state_dict() == saved
    assert labels([*steps, *loader]) == expected
    assert labels(loader) == expected


def test_a_source_may_reuse_a_tensor(device):
    buffer = torch.zeros(2, dtype=torch.bfloat16, device="cuda" if device == "gpu" else "cpu")
    pipe = echo(lambda info: buffer.fill_(info.idx_in_epoch), batch=False, device=device)
    assert torch.from_dlpack(pipe.run()[0]).tolist() == [[i, i] for i in range(4)]


def test_a_failed_step_keeps_the_pipelines_aligned_and_the_epoch_whole(files):
    for i in 0, 8:
        files[i].write_bytes(b"")
    loader = over(shards(files, batch_size=2))
    for _ in range(2):
        with pytest.raises(fl.BadDataError, match=files[0].name):
            next(iter(loader))
        assert labels(take(loader, 1)) == [[4, 6, 5, 7]]
        with pytest.raises(fl.BadDataError, match=files[8].name):
            next(loader)
        assert next(loader, None) is None


def pixels(steps):
    return [[batch["data"].tolist() for batch in step] for step in steps]


@pytest.mark.parametrize("taken", range(4))
@pytest.mark.parametrize("length", [{}, {"size": 10}])
def test_a_state_continues_exactly(files, taken, length):
    def loader():
        return over(shards(files, batch_size=2, random_shuffle=True), **length)

    first, second, file = loader(), loader(), io.BytesIO()
    list(first)
    take(iter(first), taken)
    torch.save(first.state_dict(), file)
    second.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert (second.epoch, second.step) == divmod(3 + taken, 3)
    for _ in range(2):
        assert pixels(second) == pixels(first) != []


def test_one_ranks_state_serves_other_ranks_and_batch_sizes(files):
    take(first := over(shards(files, batch_size=2)[1]), 1)
    rest = []
    for pipe in shards(files, 3, batch_size=1):
        (loader := over(pipe)).load_state_dict(first.state_dict())
        rest.append(labels(loader))
    assert rest == [[[4], [7]], [[5], [8]], [[6], [9]]]


def test_checkpoints_start_new_pipelines(files):
    take(first := over(numbered(files, random_shuffle=True)), 1)
    (checkpoint,) = first.checkpoints()
    assert pixels(over(numbered(files, random_shuffle=True, checkpoint=checkpoint))) == pixels(
        first
    )


def test_a_refused_state_changes_nothing(files):
    take(source := over(shards(files)), 1)
    good, loader = source.state_dict(), over(shards(files))
    for state, message in [
        ({}, "not from an iterator's"),
        (good | {"pipelines": good["pipelines"][:1]}, "of 1 pipelines, expected 2"),
        (good | {"pipelines": [good["pipelines"][0], "{}"]}, "checkpoint"),
    ]:
        with pytest.raises(fl.InvalidArgumentError, match=message):
            loader.load_state_dict(state)
    assert labels(loader) == [[0, 2, 4, 6, 1, 3, 5, 7], [8, 9]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pipelines": []}, "one or more pipelines"),
        ({"output_map": ["x"]}, "has 2 outputs"),
        ({"output_map": ["x", "x"]}, "distinct names"),
        ({"reader_name": "Raeder"}, "no reader 'Raeder'.*argument 'name'"),
        ({"reader_name": "Reader", "size": 4}, "not both"),
        ({"size": 0}, "positive 'size'"),
        ({"size": 3, "last_batch_policy": DROP}, "leaves nothing"),
        ({"auto_reset": "maybe"}, "'auto_reset'"),
        ({"last_batch_policy": "drop"}, "expected a LastBatchPolicy"),
    ],
)
def test_bad_arguments(files, tmp_path, arguments, message):
    good = {"pipelines": training(tmp_path), "output_map": ["x", "y"]}
    with pytest.raises(fl.Error, match=message):
        DALIGenericIterator(**good | arguments)


def test_pipelines_must_match(files):
    with pytest.raises(fl.InvalidArgumentError, match="differ in 'batch_size'"):
        over([numbered(files), numbered(files, batch_size=2)])
    with pytest.raises(fl.InvalidArgumentError, match="differ in 'num_samples'"):
        over([numbered(files), numbered(files[1:])])


def test_text_outputs_are_lists_of_strings():
    captions = ["a cat", "crème", "x"]
    source = [[np.frombuffer(text.encode(), np.uint8) for text in captions]]
    for kind in (DALIGenericIterator, pytorch.RaggedIterator):
        assert list(kind(echo(source), ["text"], text_outputs=["text"])) == [[{"text": captions}]]
    with pytest.raises(fl.InvalidArgumentError, match=r"text_outputs=\['text'\] gives"):
        next(DALIGenericIterator(echo(source), ["text"]))
    with pytest.raises(fl.InvalidArgumentError, match="expected a list of names from"):
        DALIGenericIterator(echo(source), ["text"], text_outputs=["caption"])
