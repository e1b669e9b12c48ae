"""Defining and running pipelines: DALI's forms, epochs, checkpoints, bad samples and errors."""

import gc
import inspect
import json
import os
import pickle
import tracemalloc
import weakref
import zlib

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import fn, types
from feedline.pipeline import Pipeline, pipeline_def
from feedline.tensors import TensorListCPU, TensorListGPU
from pipelines import contents, echo, photo_folder, sample_script, training, values

both_modes = pytest.mark.parametrize("debug", [False, True])
ROWS = np.arange(8, dtype=np.int16).reshape(4, 2)


@pytest.fixture
def paths(tmp_path):
    return photo_folder(tmp_path)


def test_a_dali_script(tmp_path, paths, device):
    @pipeline_def(enable_conditionals=True)
    def create(data_dir, size):
        data, labels = fn.readers.file(
            file_root=data_dir, shard_id=0, num_shards=1, pad_last_batch=True, name="Reader"
        )
        images = fn.decoders.image(
            data,
            device="mixed" if device == "gpu" else "cpu",
            output_type=types.RGB,
            device_memory_padding=211025920,
        )
        images = fn.resize(images, resize_x=size, resize_y=size, interp_type=types.INTERP_NN)
        images = fn.crop_mirror_normalize(
            images, dtype=types.FLOAT, output_layout=types.NCHW, mean=[1, 2, 3], mirror=False
        )
        assert Pipeline.current().max_batch_size == 4
        return images, labels

    pipe = create(batch_size=4, num_threads=2, device_id=0, seed=12, data_dir=tmp_path, size=6)
    pipe.build()
    images, labels = pipe.run()
    assert isinstance(images, TensorListGPU if device == "gpu" else TensorListCPU)
    assert not isinstance(labels, TensorListGPU)
    assert (images.layout(), images.dtype, images.shape()) == ("CHW", types.FLOAT, [(3, 6, 6)] * 4)
    for image, path in zip(images.as_cpu().as_array(), paths, strict=False):
        expected = np.asarray(Image.open(path).resize((6, 6), Image.NEAREST)) - np.array([1, 2, 3])
        np.testing.assert_array_equal(image, expected.transpose(2, 0, 1))
    assert (pipe.epoch_size("Reader"), pipe.epoch_size()) == (10, {"Reader": 10})
    assert pipe.reader_meta("Reader")["pad_last_batch"]
    assert Pipeline.current() is None


def test_other_ways_to_define():
    with Pipeline(4, 1, None, prefetch_queue_depth={"cpu_size": 2, "gpu_size": 3}) as pipe:
        node = fn.external_source()
    pipe.set_outputs(node, wide=fn.cast(node, dtype=np.int64))
    pipe.feed_input(node, ROWS)
    pipe.schedule_run()
    outputs = pipe.share_outputs()
    pipe.release_outputs()
    assert [(k, v.dtype) for k, v in outputs.as_dict().items()] == [
        ("output0", "int16"),
        ("wide", "int64"),
    ]
    assert (pipe.prefetch_queue_depth, pipe.device_id, pipe.seed) == (3, None, 0)

    class Legacy(Pipeline):
        def define_graph(self):
            return {"rows": fn.external_source(name="x")}

        def iter_setup(self):
            self.feed_input("x", ROWS)

    assert Legacy(4).run().as_dict()["rows"].as_array().tolist() == ROWS.tolist()


def test_a_function_may_take_pipeline_options():
    def function(batch_size, **rest):
        assert (batch_size, rest) == (3, {"other": 1})
        return fn.random.coin_flip()

    assert len(pipeline_def(function)(batch_size=3, seed=2, other=1).run()[0]) == 3
    with pytest.raises(ValueError, match=r"'batchsize'.*batch_size"):
        echo(batch_size=1).deserialize(echo().serialize(), batchsize=2)


@both_modes
@pytest.mark.parametrize(
    ("last_batch", "sizes", "padding"),
    [("partial", [4, 4, 2], 0), ("drop", [4, 4], 0), ("pad", [4, 4, 4], 2)],
)
def test_epochs(tmp_path, paths, debug, last_batch, sizes, padding):
    pipe = training(tmp_path, debug=debug, last_batch=last_batch)
    assert (len(pipe), pipe.num_samples, pipe.class_names) == (len(sizes), 10, ["cat", "dog"])
    for epoch in range(2):
        steps = list(pipe)
        assert [(len(s[0]), s.epoch, s.step) for s in steps] == [
            (size, epoch, step) for step, size in enumerate(sizes)
        ]
        assert (steps[-1].last_in_epoch, steps[-1].num_padding) == (True, padding)
        assert steps[1][0].origins() == [str(path) for path in paths[4:8]]
        assert steps[1][1].indices() == [4, 5, 6, 7]


@both_modes
def test_where_a_loop_starts(tmp_path, paths, debug):
    pipe = training(tmp_path, debug=debug, random_shuffle=True)
    epochs = [[contents(step) for step in pipe] for _ in range(3)]
    pipe.set_epoch(0)
    for _ in pipe:
        break
    iter(pipe)
    assert [contents(step) for step in pipe] == epochs[1]
    pipe.run()
    assert [contents(step) for step in pipe] == epochs[2][1:]
    pipe.set_epoch(1)
    assert (pipe.epoch, pipe.step, contents(pipe.run())) == (1, 0, epochs[1][0])


@both_modes
def test_resuming(tmp_path, paths, debug):
    pipe = training(tmp_path, debug=debug, random_shuffle=True, seed=3)
    start = pipe.checkpoint()
    first = contents(next(iter(pipe)))
    saved = pipe.checkpoint(tmp_path / "saved.json")
    rest = [contents(pipe.run()) for _ in range(2)]
    resumed = training(tmp_path, debug=debug, random_shuffle=True, checkpoint=saved)
    assert [contents(step) for step in resumed] == rest
    next(iter(pipe))
    pipe.restore((tmp_path / "saved.json").read_bytes())
    assert [contents(step) for step in pipe] == rest
    pipe.restore(start)
    assert contents(pipe.run()) == first
    paths[0].unlink()
    with pytest.raises(ValueError, match="data set"):
        training(tmp_path, debug=debug, random_shuffle=True, checkpoint=saved).run()


@both_modes
def test_bad_samples(tmp_path, paths, debug):
    paths[5].write_bytes(b"")
    paths[9].write_bytes(b"")
    steps = list(training(tmp_path, debug=debug, on_error="skip"))
    assert [step[1].indices() for step in steps] == [[0, 1, 2, 3], [4, 6, 7], [8]]
    (skipped,) = steps[1].skipped
    assert (skipped.origin, skipped.index) == (str(paths[5]), 5)
    assert (skipped.kind, "empty" in skipped.message) == (fl.BadDataError, True)

    pipe = training(tmp_path, debug=debug)
    loop = iter(pipe)
    next(loop)
    for path in paths[5], paths[9]:
        with pytest.raises(fl.BadDataError, match=rf"^fn\.decoders\.image: .*{path.name}"):
            next(loop)
    assert (list(loop), pipe.epoch) == ([], 1)
    assert pipe.stats()["failed_iterations"] == 2


def test_a_stored_graph_serves_every_shard(tmp_path, paths):
    pipe = training(tmp_path, seed=5)
    text = pipe.serialize(filename=tmp_path / "graph.json")
    assert json.loads(text)["options"]["seed"] == 5
    assert contents(Pipeline.deserialize(text).run()) == contents(pipe.run())
    overrides = {"Reader.num_shards": 3, "Reader.shard_id": 1, "batch_size": 2}
    shard = Pipeline.deserialize(filename=tmp_path / "graph.json", **overrides)
    assert [step[1].indices() for step in shard] == [[1, 4], [7]]
    assert (shard.batch_size, shard.seed, shard.shard_samples) == (2, 5, 3)
    assert shard.reader_meta()["Reader"]["shard_id"] == 1
    pipe.save_graph_to_dot_file(tmp_path / "graph.dot")
    assert "random_resized_crop" in (tmp_path / "graph.dot").read_text()


def test_a_stored_graph_has_its_overrides(tmp_path, paths):
    overrides = {"Reader.num_shards": 3, "Reader.shard_id": np.int64(1), "batch_size": 2}
    overrides |= {"Reader.file_root": bytes(tmp_path), "crop_mirror_normalize#4.mirror": 1}
    text = training("elsewhere").serialize()
    for pipe in Pipeline.deserialize(text, **overrides), training("elsewhere", **overrides):
        again = Pipeline.deserialize(pipe.serialize())
        assert [contents(step) for step in again] == [contents(step) for step in pipe]
        assert (again.batch_size, again.shard_samples) == (2, 3)
    for key, message in ("Raeder.seed", "no node"), ("Reader.name", "name"), ("Reader.x", "'x'"):
        with pytest.raises(ValueError, match=message):
            Pipeline.deserialize(text, **{key: "a"}).serialize()
    constant = pipeline_def(lambda: fn.constant(fdata=1, name="c"), batch_size=1)
    text = constant(**{"c.fdata": [-np.inf, 2]}).serialize()
    assert values([Pipeline.deserialize(text).run()]) == [[[-np.inf, 2]]]


def test_numpy_scalars_are_scalars(tmp_path, paths):
    given = {"num_shards": np.int64(2), "shard_id": np.array(1), "pad_last_batch": np.False_}
    meta = training(tmp_path, batch_size=np.int32(2), **given).reader_meta("Reader")
    assert (meta["number_of_shards"], meta["shard_id"], meta["pad_last_batch"]) == (2, 1, False)
    assert len(fn.random.coin_flip(batch_size=np.int64(3))) == 3


def test_the_schemas_list_operators_and_options():
    assert "resize" in [op["name"] for op in fl.schemas()["operators"]]
    assert "batch_size" in [option["name"] for option in fl.schemas()["options"]]


@both_modes
def test_feeding(debug):
    pipe = echo(debug=debug, input_queue_depth=2)
    with pytest.raises(fl.NoDataError, match="'x'"):
        pipe.run()
    with pytest.raises(TypeError, match="no length"):
        len(pipe)
    buffer = ROWS.copy()
    pipe.feed_input("x", buffer, layout="C", last=True)
    buffer += 1
    pipe.feed_input("x", [buffer[0], buffer[1, :1]])
    with pytest.raises(fl.QueueFullError):
        pipe.feed_input("x", buffer)
    assert values(pipe) == [ROWS.tolist()]
    pipe.end_input()
    assert [step[0].shape() for step in pipe] == [[(2,), (1,)]]
    with pytest.raises(StopIteration):
        pipe.run()


def test_a_loop_left_early_drops_no_feed():
    pipe = echo()
    for i in range(3):
        pipe.feed_input("x", [i], last=i == 2)
    next(iter(pipe))
    assert values(pipe) == [[1], [2]]
    assert values([pipe.run(x=[7]), pipe.run(x=pipe.run(x=[8])[0])]) == [[7], [8]]


def test_timeouts_and_cancelling():
    pipe = echo(blocking=True)
    for timeout in 0, 0.07:
        with pytest.raises(TimeoutError, match=f"within {timeout} s"):
            pipe.run(timeout=timeout)
    with pytest.raises(ValueError, match="timeout"):
        pipe.run(timeout=-1)
    pipe.cancel()
    with pytest.raises(fl.CancelledError):
        pipe.run()


@both_modes
def test_the_last_reference_or_close_ends_it(debug):
    gc.disable()
    try:
        pipe = echo(debug=debug)
        outputs, data = pipe.run(x=ROWS), ROWS.copy()
        pipe.feed_input("x", data, no_copy=True)
        references = [weakref.ref(pipe), weakref.ref(data)]
        del data, pipe
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()
    assert values([outputs]) == [ROWS.tolist()]
    for built in False, True:
        pipe = echo([ROWS], debug=debug)
        if built:
            pipe.run()
        pipe.close()
        pipe.close()
        with pytest.raises(fl.ClosedError, match="closed"):
            pipe.run()


@both_modes
@pytest.mark.parametrize("name", [None, "Cutter"])
def test_an_error_points_to_the_line(debug, name):
    @pipeline_def(batch_size=4, debug=debug)
    def cropping():
        fits = fn.crop(fn.external_source(name="x"), crop=(2, 2))
        return fn.crop(fits, crop=(3, 3), name=name)

    with pytest.raises(ValueError) as caught:
        cropping().run(x=np.zeros((1, 5, 5, 3), np.uint8))
    message = str(caught.value)
    assert message.startswith("fn.crop 'Cutter': " if name else "fn.crop: ")
    assert f'"{__file__}", line {inspect.getsourcelines(cropping)[1] + 3}' in message
    assert "crop=(3, 3)" in message
    assert str(pickle.loads(pickle.dumps(caught.value))) == message


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda x: fn.resize(x, sise=3), ValueError, r"^fn\.resize: unknown argument 'sise'.*size"),
        (lambda x: fn.resize(x, size=object()), TypeError, r"^fn\.resize: argument 'size'"),
        (lambda x: fn.resize(x, size=[x, 3]), TypeError, r"fn\.stack"),
        (lambda x: fn.resize(x, size=[1, "2"]), TypeError, "mixes"),
        (lambda x: fn.random.coin_flip(seed=1 << 70), ValueError, "'seed'"),
        (lambda x: fn.readers.file(file_root="a\0b"), ValueError, "'file_root'.*null"),
        (lambda x: fn.readers.file(file_root="/no/such"), FileNotFoundError, r"fn\.readers\.file"),
        (lambda x: fn.flip(), ValueError, r"^fn\.flip: has 0 inputs"),
        (lambda x: x or x, TypeError, r"fn\.select"),
        (lambda x: np.mean(x), TypeError, "debug=True"),
        (lambda x: [*x], TypeError, "unpacked"),
        (lambda x: None, ValueError, "needs outputs"),
        (lambda x: fn.flip(fl.as_batch(ROWS)), TypeError, "external_source"),
        (lambda x: fn.external_source([1], repeat_last=True), ValueError, "repeat_last"),
    ],
)
def test_mistakes(function, kind, message):
    with pytest.raises(kind, match=message) as caught:
        pipeline_def(lambda: function(fn.external_source(name="x")))(batch_size=1).build()
    assert isinstance(caught.value, fl.Error)
    assert Pipeline.current() is None


def test_a_node_belongs_to_one_pipeline():
    with Pipeline(1):
        node = fn.random.coin_flip()
    with pytest.raises(ValueError, match="another pipeline"):
        Pipeline(1).set_outputs(node)


def test_any_file_name(tmp_path):
    names = sorted([os.fsdecode(b"caf\xe9.wav"), "\N{CAT} \N{SNOWMAN}.wav"], key=os.fsencode)
    folder = tmp_path / "\N{DOG}"
    folder.mkdir()
    for i, name in enumerate(names):
        (folder / name).write_bytes(bytes([i]))
    paths = [folder / name for name in names]
    for reader in {"file_root": tmp_path}, {"files": paths}, {"files": [*map(bytes, paths)]}:
        data, _ = pipeline_def(lambda given: fn.readers.file(**given))(reader, batch_size=2).run()
        assert (data.origins(), data.as_array().tolist()) == ([*map(str, paths)], [[0], [1]])


def test_the_sample(tmp_path, paths, capsys):
    sample_script("evaluate.py")["main"](str(tmp_path))
    images = fn.resize([np.asarray(Image.open(path)) for path in paths], resize_shorter=256)
    statistics = {"mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}
    data = fn.crop_mirror_normalize(images, crop=(224, 224), **statistics).as_array().tobytes()
    checksum = zlib.crc32(data + np.repeat(np.int32([0, 1]), 5).tobytes())
    assert capsys.readouterr().out.splitlines()[-1] == f"checksum: {checksum:08x}"


@both_modes
@pytest.mark.filterwarnings("ignore::feedline.Warning")
def test_limits_on_what_is_skipped(tmp_path, paths, debug):
    @pipeline_def(batch_size=10, on_error="skip", debug=debug)
    def cropping(size):
        data, _ = fn.readers.file(file_root=tmp_path)
        return fn.crop(fn.decoders.image(data), crop=size)

    sizes = [Image.open(path).size for path in paths]
    (kept,) = cropping((1, 1), max_pixels=300).run()
    assert kept.indices() == [i for i, (w, h) in enumerate(sizes) if w * h <= 300]
    (kept,) = cropping((15, 1), skip_unfit=True).run()
    assert kept.indices() == list(range(3, 10))
    with pytest.raises(fl.Error, match="max_skipped"):
        cropping((15, 1), skip_unfit=True, max_skipped=2).run()


def test_a_limit_on_the_pixels_of_eager_calls(paths):
    photo = [paths[0].read_bytes()]
    with fl.eager(max_pixels=12 * 20):
        assert fn.decoders.image(photo).shape() == [(12, 20, 3)]
        with fl.eager(max_pixels=12 * 20 - 1), pytest.raises(fl.BadDataError, match="max_pixels"):
            fn.decoders.image(photo)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "float64"])
def test_a_large_constant_is_the_node_that_its_numbers_make(dtype):
    table = (np.random.default_rng(1).random((3, 1000)) * 99).astype(dtype).T
    numbers = {"fdata" if "float" in dtype else "idata": table.ravel().tolist()}
    make = pipeline_def(lambda node: node(), batch_size=1)
    pipe = make(lambda: types.Constant(table))
    listed = make(lambda: fn.constant(**numbers, dtype=dtype, shape=table.shape))
    assert pipe.serialize() == listed.serialize()
    np.testing.assert_array_equal(pipe.run()[0].at(0), table, strict=True)


@both_modes
def test_a_large_constant_makes_no_python_object_for_each_number(debug):
    table = np.arange(1 << 18, dtype=np.float32)
    tracemalloc.start()
    try:
        pipe = pipeline_def(lambda: types.Constant(table)[7], batch_size=1, debug=debug)()
        assert values([pipe.run(), pipe.run()]) == [[7], [7]]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * table.nbytes


def test_eager_constants_that_differ_in_their_last_number():
    table = np.zeros(5000, np.int32)
    for last in range(3):
        table[-1] = last
        assert types.Constant(table, batch_size=1).at(0)[-1] == last
