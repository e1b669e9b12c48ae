"""JAX's iterators on one device and on four of the CPU's, and functions of JAX's as operators."""

import os
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import feedline as fl
from feedline import fn
from feedline.plugin.jax import DALIGenericIterator, LastBatchPolicy, data_iterator
from feedline.plugin.jax.fn import jax_function
from pipelines import echo, photo_folder

# JAX reads these at its first use of a device.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax.config.update("jax_num_cpu_devices", 4)

FILL, DROP, PARTIAL = LastBatchPolicy
FULL = [[0, 1, 2, 3], [4, 5, 6, 7]]
NAMES = {"output_map": ["images", "labels"], "reader_name": "Reader"}


@pytest.fixture
def files(tmp_path):
    return photo_folder(tmp_path)


def numbered(files, device="cpu", shard_id=0, num_shards=1):
    data, labels = fn.readers.file(
        files=files, shard_id=shard_id, num_shards=num_shards, name="Reader"
    )
    return fn.resize(fn.decoders.image(data, device=device), size=(6, 8)), labels


def over_batch(devices):
    return NamedSharding(Mesh(np.array(devices), ("batch",)), PartitionSpec("batch"))


def labels(steps):
    return [np.asarray(step["labels"])[..., 0].tolist() for step in steps]


def assert_images_follow_labels(step, files):
    every, _ = fl.pipeline_def(numbered)(files, batch_size=10).run()
    assert np.array_equal(step["images"], every.as_array()[np.asarray(step["labels"])[..., 0]])


@pytest.mark.parametrize(
    ("policy", "last"), [(FILL, [[8, 9, 9, 9]]), (DROP, []), (PARTIAL, [[8, 9]])]
)
def test_one_pipeline(files, device, policy, last):
    loader = data_iterator(numbered, last_batch_policy=policy, **NAMES)(files, device, batch_size=4)
    steps = list(loader)
    assert (labels(steps), len(loader)) == (FULL + last, len(steps))
    assert labels(pickle.loads(pickle.dumps(loader))) == FULL + last
    assert (steps[0]["images"].device.platform, steps[0]["labels"].device.platform) == (
        device,
        "cpu",
    )
    assert_images_follow_labels(steps[-1], files)


def test_a_sharding_gets_a_pipeline_for_each_device(files, device):
    devices = jax.devices(device)[::-1]
    sharding, count = over_batch(devices), len(devices)
    loader = data_iterator(numbered, sharding=sharding, **NAMES)(files, device, batch_size=8)
    step, _ = loader
    assert step["images"].shape == (8, 6, 8, 3)
    assert step["images"].sharding == step["labels"].sharding == sharding
    for shard in step["labels"].addressable_shards:
        assert (
            shard.data[:, 0].tolist() == list(range(8))[devices[::-1].index(shard.device) :: count]
        )
    assert_images_follow_labels(step, files)
    assert int(jax.jit(jnp.sum)(step["labels"])) == sum(range(8))


def test_devices_give_what_pmap_takes(files, device):
    devices = jax.devices(device)[-2:]
    step = next(data_iterator(numbered, devices=devices, **NAMES)(files, device, batch_size=4))
    expected = [[0, 2], [1, 3]] if len(devices) == 2 else FULL[:1]
    assert labels([step]) == [expected]
    assert [shard.device for shard in step["images"].addressable_shards] == devices
    assert jax.pmap(jnp.sum, devices=devices)(step["labels"]).tolist() == list(map(sum, expected))
    assert_images_follow_labels(step, files)


def test_pipelines_on_one_device_are_stacked(files, device):
    pipes = [fl.pipeline_def(numbered)(files, device, i, 2, batch_size=2) for i in range(2)]
    step = next(DALIGenericIterator(pipes, **NAMES))
    assert (labels([step]), step["images"].device.platform) == ([[[0, 2], [1, 3]]], device)
    assert_images_follow_labels(step, files)


def test_checkpoints_start_every_shard_anew(files):
    make = data_iterator(sharding=over_batch(jax.devices("cpu")), **NAMES)(numbered)
    next(loader := make(files, batch_size=4))
    resumed = make(files, batch_size=4, checkpoints=loader.checkpoints())
    assert labels(resumed) == labels(loader) != []


def test_what_is_refused(files):
    cpus = jax.devices("cpu")
    sharding, replicated = over_batch(cpus), NamedSharding(over_batch(cpus).mesh, PartitionSpec())
    for given, options, message in [
        ({"sharding": sharding, "devices": cpus}, {}, "not both"),
        ({"sharding": "batch"}, {}, "jax.sharding.Sharding"),
        ({"sharding": replicated}, {}, "output 'images'.*divide the first axis"),
        ({"sharding": sharding, "last_batch_policy": PARTIAL}, {}, "use FILL"),
        ({"sharding": sharding}, {"batch_size": 3}, "there are 4 devices"),
        ({"sharding": sharding}, {"shard_id": 1}, "follows from the devices"),
        ({"sharding": sharding}, {"checkpoints": ["{}"]}, "1 checkpoints, expected 4"),
    ]:
        with pytest.raises(fl.Error, match=message):
            next(data_iterator(numbered, **NAMES | given)(files, **{"batch_size": 4} | options))
    with pytest.raises(
        fl.InvalidArgumentError, match="1 pipelines, expected one for each of the 4"
    ):
        DALIGenericIterator(echo(), ["x"], sharding=sharding)
    with pytest.warns(fl.Warning, match="a step has 4 samples"):
        data_iterator(numbered, sharding=sharding, **NAMES)(files, batch_size=6)


def test_a_peeked_step_is_still_to_come(files):
    pytest.importorskip("clu")
    from clu.data import ArraySpec

    from feedline.plugin.jax.clu import DALIGenericPeekableIterator, peekable_data_iterator

    make = peekable_data_iterator(numbered, sharding=over_batch(jax.devices("cpu")[:2]), **NAMES)
    loader = make(files[:9], batch_size=4)
    assert loader.element_spec["images"] == ArraySpec(np.uint8, (4, 6, 8, 3))
    assert loader.peek() is loader.peek_async().result() is next(loader)
    next(loader), loader.peek()
    assert np.asarray(loader.is_nonpadding).tolist() == [True, False, False, False]
    resumed = make(files[:9], batch_size=4, checkpoints=loader.checkpoints())
    assert labels(loader) == labels(resumed) != []
    assert len(labels(loader)) == 3

    changing = DALIGenericPeekableIterator(echo([np.ones((4, 1)), np.ones((4, 2))]), ["x"])
    with pytest.raises(fl.InvalidArgumentError, match="in the first step"):
        list(changing)


@pytest.mark.parametrize("debug", [False, True])
def test_a_function_takes_whole_batches_and_keeps_their_layouts(device, debug):
    data = np.random.rand(3, 4, 5, 6, 3).astype(np.float32)

    @jax_function(num_outputs=2)
    def flipped_and_largest(images, _):
        assert images.device.platform == device
        return [jax.vmap(jnp.fliplr)(images), images.max((1, 2))]

    @fl.pipeline_def(batch_size=4, debug=debug)
    def pipeline():
        images = fn.external_source(list(data), layout="HWC", device=device)
        labelled = jax_function(jax.jit(jnp.negative), output_layouts="CHW")(images)
        return *flipped_and_largest(images, images), labelled

    for x, outputs in zip(data, pipeline(), strict=True):
        assert [(b.layout(), b.device) for b in outputs] == [
            (s, device) for s in ("HWC", "", "CHW")
        ]
        expected = x[:, :, ::-1], x.max((1, 2)), -x
        assert all(map(np.array_equal, outputs, expected))


def test_a_function_waits_for_its_input_and_is_waited_for(gpu):
    @jax_function
    @jax.jit
    def slowly_add_one(x):
        return jax.lax.fori_loop(0, 1024, lambda _, x: x + 2**-10, x)

    with fl.Pipeline(4) as pipe:
        x = fn.external_source(lambda step: np.full((4, 1 << 18), step, np.float32), device="gpu")
        pipe.set_outputs(slowly_add_one(slowly_add_one(x * 2) * 2))
    loader = DALIGenericIterator(pipe, ["x"], size=40)
    assert [np.unique(step["x"]).tolist() for step in list(loader)] == [
        [4 * n + 3] for n in range(10)
    ]


def test_a_function_runs_eagerly_from_a_stored_graph_and_on_global_arrays():
    batch = fl.as_batch(data := np.arange(6, dtype=np.float32).reshape(2, 3), "W")
    result = jax_function(jnp.square)(batch)
    assert (result.as_array().tolist(), result.layout()) == ((data**2).tolist(), "W")

    with fl.Pipeline(2) as pipe:
        pipe.set_outputs(jax_function(jnp.square)(fn.external_source(name="x"), name="f"))
    stored = fl.Pipeline.deserialize(pipe.serialize(), functions={"f": lambda x: x.at[0].set(0)})
    assert stored.run(x=data)[0].as_array().tolist() == [[0, 0, 0], [3, 4, 5]]

    def is_global(x):
        return jnp.full(len(x), x.sharding == sharding)

    sharding = over_batch(jax.devices("cpu")[1:2])
    assert jax_function(is_global, sharding=sharding)(batch).as_array().all()
    with pytest.raises(fl.InvalidArgumentError, match="4 devices of this process"):
        jax_function(is_global, sharding=over_batch(jax.devices("cpu")))
