"""Data sets and operations in TensorFlow's CPU build. test_tensorflow.py runs this file."""

import numpy as np
import pytest
import tensorflow as tf

import feedline as fl
import feedline.plugin.tf as dali_tf
from feedline import fn
from pipelines import echo, photo_folder

tf.config.threading.set_inter_op_parallelism_threads(1)  # An input must not wait for a second.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)

DECLARED = {"output_dtypes": (tf.float32, tf.int32), "output_shapes": ((4, 8, 8, 3), 4)}
WRAPPED = (np.arange(20) % 10).reshape(5, 4).tolist()


@pytest.fixture
def files(tmp_path):
    return photo_folder(tmp_path)


@fl.pipeline_def
def numbered(files, **reader):
    data, labels = fn.readers.file(files=files, **reader)
    return fn.resize(fn.decoders.image(data), size=(8, 8)) / 255, labels


def dataset_of(pipe, **options):
    return dali_tf.DALIDataset(pipeline=pipe, batch_size=4, device_id=0, **DECLARED | options)


def test_every_iterator_gives_the_pipelines_batches_from_the_start(files):
    with tf.device("/gpu:0"):
        dataset = dataset_of(numbered(files), num_threads=1)
    assert [spec.shape for spec in dataset.element_spec] == [(4, 8, 8, 3), (4,)]
    every = numbered(files, batch_size=10).run()[0].as_array()
    for _ in range(2):
        steps = list(dataset.take(5).prefetch(2).as_numpy_iterator())
        assert [labels.tolist() for _, labels in steps] == WRAPPED
        assert all(np.array_equal(images, every[labels]) for images, labels in steps)

    @tf.function
    def total():
        return dataset.take(5).map(lambda _, y: tf.reduce_sum(y)).reduce(0, tf.add)

    assert int(total()) == 90


def new_model():
    tf.keras.utils.set_random_seed(0)
    layers = [tf.keras.Input((8, 8, 3)), tf.keras.layers.Flatten(), tf.keras.layers.Dense(10)]
    model = tf.keras.Sequential(layers)
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(tf.keras.optimizers.Adam(0.03), loss, metrics=["accuracy"])
    return model


def test_keras_learns_each_files_number(files):
    validation = {"validation_data": dataset_of(numbered(files)), "validation_steps": 5}
    training = dataset_of(numbered(files, random_shuffle=True))
    fitted = new_model().fit(training, epochs=3, steps_per_epoch=40, verbose=0, **validation)
    assert fitted.history["val_accuracy"][-1] == 1


def test_each_replica_has_its_shard(files):
    def shard(context):
        own = context.input_pipeline_id
        with tf.device(f"/cpu:{own}"):
            return dataset_of(numbered(files, shard_id=own, num_shards=2))

    strategy = tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"])
    options = tf.distribute.InputOptions(
        experimental_place_dataset_on_device=True,
        experimental_fetch_to_device=False,
        experimental_replication_mode=tf.distribute.InputReplicationMode.PER_REPLICA,
    )
    _, labels = next(iter(strategy.distribute_datasets_from_function(shard, options)))
    assert [x.numpy().tolist() for x in labels.values] == [[0, 2, 4, 6], [1, 3, 5, 7]]
    with strategy.scope():
        model = new_model()
    dataset = strategy.distribute_datasets_from_function(shard, options)
    losses = model.fit(dataset, epochs=2, steps_per_epoch=30, verbose=0).history["loss"]
    assert losses[1] < losses[0] / 2


def test_replicas_share_one_data_set(files):
    strategy = tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"])
    dataset = strategy.distribute_datasets_from_function(lambda _: dataset_of(numbered(files)))
    assert [x.numpy().tolist() for x in next(iter(dataset))[1].values] == WRAPPED[:2]


def test_other_data_sets_are_inputs(files):
    @fl.pipeline_def(batch_size=2)
    def pipeline():
        images = fn.decoders.image(fn.external_source(name="files"))
        ones = fn.external_source(lambda: np.ones(2, np.int32))
        numbers = fn.external_source(name="numbers") + ones
        return fn.shapes(images), numbers, fn.transpose(fn.external_source(name="x"), perm=[1, 0])

    Input = dali_tf.experimental.Input
    inputs = {
        "files": tf.data.Dataset.from_tensor_slices(list(map(str, files))).map(tf.io.read_file),
        "numbers": Input(tf.data.Dataset.range(99).batch(2), batch=None),
        "x": Input(tf.data.Dataset.from_tensors(tf.zeros((2, 3))).repeat(), layout="HW"),
    }
    dataset = dali_tf.experimental.DALIDatasetWithInputs(
        pipeline(), input_datasets=inputs, output_dtypes=(tf.int64, tf.int64, tf.float32)
    )
    for _ in range(2):
        shapes, numbers, x = map(np.concatenate, zip(*dataset, strict=True))
        assert (shapes[:, 0].tolist(), x.shape) == (list(range(12, 22)), (10, 3, 2))
        assert numbers.tolist() == list(range(1, 11))


@pytest.mark.filterwarnings("ignore:fn.external_source ignores batch=False")
def test_an_input_may_leave_its_form_to_the_node():
    numbers = dali_tf.experimental.Input(tf.data.Dataset.range(4), batch=None)
    dataset = dali_tf.experimental.DALIDatasetWithInputs(
        echo(batch=False), input_datasets={"x": numbers}, dtypes=tf.int64, shapes=[4]
    )
    assert [x.tolist() for (x,) in dataset.as_numpy_iterator()] == [[0, 1, 2, 3]]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"output_dtypes": (tf.float32, tf.int64)}, "output 1 is int32, but is declared as int64"),
        ({"output_shapes": (None, (2, 2))}, r"output 1 has the shape \(4, 1\)"),
        ({"output_dtypes": tf.float32, "output_shapes": None}, "2 outputs, but 1 dtypes"),
        ({"output_dtypes": None}, "expected a tf.DType"),
        ({"output_shapes": (None,)}, "one for each dtype"),
        ({"shapes": (None, None)}, "not both"),
    ],
)
def test_what_differs_from_its_declaration_is_refused(files, declared, message):
    with pytest.raises((fl.Error, tf.errors.OpError), match=message):
        next(iter(dataset_of(numbered(files), **declared)))


def test_a_bad_file_is_named(files):
    files[5].write_bytes(b"no image")
    with pytest.raises(tf.errors.OpError, match=files[5].name):
        list(dataset_of(numbered(files)).take(2))


@pytest.mark.parametrize("mode", ["session", "function", "eager", "serialized"])
def test_the_operation_gives_a_step_each_time_that_it_runs(files, mode):
    pipe = numbered(files)
    given = (
        {"serialized_pipeline": pipe.serialize()} if mode == "serialized" else {"pipeline": pipe}
    )

    def step():
        with tf.device("/gpu:0"):
            return dali_tf.DALIIterator()(
                shapes=[(4, 8, 8, 3), ()], dtypes=[tf.float32, tf.int32], device_id=0, **given
            )

    if mode == "session":
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tensors = step()
            assert tensors[0].shape == (4, 8, 8, 3)
            steps = [session.run(tensors) for _ in range(5)]
    else:
        step = tf.function(step) if mode == "function" else step
        steps = [step() for _ in range(5)]
    assert [np.ravel(labels).tolist() for _, labels in steps] == WRAPPED


def test_the_operation_gives_sparse_boxes():
    boxes = [np.random.rand(n, 4) for n in (2, 0, 1)]
    (x,) = dali_tf.DALIIterator()(echo([boxes]), sparse=[True], dtypes=[tf.float64])
    expected = [np.pad(sample, ((0, 2 - len(sample)), (0, 0))) for sample in boxes]
    assert np.array_equal(tf.sparse.to_dense(x), expected)
