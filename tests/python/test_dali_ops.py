"""`feedline.ops`, DALI's old names, and nodes that are made before their pipeline."""

import importlib
import pickle

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import fn, ops, types
from pipelines import contents, photo_folder, training, values

# Before any test has loaded a plug-in.
BUILT_IN = [op["name"] for op in fl.schemas()["operators"] if op["name"] != "host_function"]


def of_outputs(*outputs, **options):
    pipe = fl.Pipeline(4, 1, **options)
    pipe.set_outputs(*outputs)
    return pipe


class Training(fl.Pipeline):
    """`pipelines.training` as a program of 2019 would write it."""

    def __init__(self, root, device):
        super().__init__(4, 2, None, 7)
        self.read = ops.FileReader(file_root=root, random_shuffle=True)
        self.prepare = ops.Compose(
            [ops.ImageDecoder(device=device), ops.RandomResizedCrop(size=(8, 8))]
        )
        self.coin = ops.CoinFlip()
        self.normalize = ops.CropMirrorNormalize(std=255, output_dtype=types.FLOAT, mean=None)

    def define_graph(self):
        data, labels = self.read(name="Reader")
        return [self.normalize(self.prepare(data), mirror=self.coin()), labels]


def test_classes_make_the_graph_that_functions_make(tmp_path, device):
    photo_folder(tmp_path)
    pipe = Training(tmp_path, "mixed" if device == "gpu" else "cpu")
    expected = training(tmp_path, device, random_shuffle=True, seed=7)
    assert list(map(contents, pipe)) == list(map(contents, expected))
    assert contents(pickle.loads(pickle.dumps(pipe)).run()) == contents(expected.run())


def test_every_operator_has_a_class():
    for op in BUILT_IN:
        *groups, name = op.split(".")
        module = importlib.import_module(".".join(["feedline.ops", *groups]))
        (spelled,) = [x for x in dir(module) if x.lower() == name.replace("_", "") and x != name]
        assert pickle.loads(pickle.dumps(getattr(module, spelled))).__name__ == spelled
    assert ops.RandomBBoxCrop.__doc__ == fn.random_bbox_crop.__doc__
    assert {"COCO", "MXNet", "NemoAsr", "TFRecord"} <= set(ops.readers.__all__)


def test_old_names_are_found_but_not_listed():
    assert fn.image_decoder_random_crop is fn.decoders.image_random_crop
    assert fn.experimental.decoders.image is fn.decoders.image
    assert fn.uniform is fn.random.uniform
    assert not {"uniform", "file_reader", "ssd_random_crop"} & {*dir(fn), *fn.__all__}
    assert "FileReader" not in dir(ops)
    with pytest.raises(AttributeError, match=r"no attribute 'Resise'.*did you mean 'resize'"):
        ops.Resise  # noqa: B018


@pytest.mark.parametrize(
    "code",
    [
        "fn.readers.caffe",
        "fn.caffe2_reader",
        "fn.experimental.readers.fits",
        "fn.optical_flow",
        "ops.CaffeReader",
        "ops.readers.Caffe2",
        "ops.experimental.readers.Fits",
        "ops.OpticalFlow",
        "import feedline.plugin.mxnet",
        "from feedline.plugin.numba.fn.experimental import numba_function",
        "import feedline.experimental.dynamic as ndd",
    ],
)
def test_what_is_left_out_says_so(code):
    with pytest.raises((AttributeError, ImportError), match="left out"):
        exec(code)


def test_old_arguments():
    images = np.arange(48, dtype=np.uint8).reshape(1, 4, 4, 3)
    with pytest.warns(fl.Warning, match="'image_type' has no effect"):
        cropped = fn.crop(images, crop=(2, 2), output_dtype=types.FLOAT16, image_type=types.RGB)
    assert cropped.dtype == "float16"
    assert np.array_equal(cropped, images[:, 1:3, 1:3])
    assert fn.shapes(images, type=types.INT16).dtype == "int16"
    with pytest.raises(ValueError, match="'output_dtype' is the old name of 'dtype'"):
        fn.crop(images, crop=(2, 2), output_dtype="int8", dtype="int8")


def test_an_argument_is_given_once_and_inputs_go_to_the_call():
    with pytest.raises(ValueError, match=r"ops\.Flip: argument 'vertical' was given already"):
        ops.Flip(vertical=1)(np.zeros((1, 2, 2, 3)), vertical=0)
    with pytest.raises(TypeError, match="its inputs go to the call"):
        ops.Flip(np.zeros((1, 2, 2, 3)))


def test_the_classes_that_take_code():
    source = ops.ExternalSource(lambda step: (np.full(4, step), np.arange(4)), 2)
    both = ops.PythonFunction(lambda a, b: (a + b, a - b), 2)
    with fl.Pipeline(4, 1) as pipe:
        pipe.set_outputs(*both(*source()) + [types.Constant([5])])  # noqa: RUF005
    pipe.run()
    assert [np.ravel(x).tolist() for x in pipe.run()] == [[1, 2, 3, 4], [1, 0, -1, -2], [5] * 4]
    samples = ops.ExternalSource(lambda info: np.int32(info.idx_in_epoch), parallel=True)
    pipe = of_outputs(samples(), py_num_workers=2)
    assert values([pipe.run()]) == [[0, 1, 2, 3]]
    memory = pipe.external_source_shm_statistics()
    assert memory["per_sample_capacities"] == [size // 2 for size in memory["capacities"]] != []


def test_ssd_random_crop_keeps_boxes_on_their_pixels():
    image = np.zeros((100, 100, 3), np.uint8)
    image[40:60, 30:70] = 255
    boxes = np.float32([[0.3, 0.4, 0.7, 0.6]])
    with fl.eager(seed=1):
        outputs = ops.SSDRandomCrop(num_attempts=5)(
            [image] * 16, [boxes] * 16, [np.int32([3])] * 16
        )
    assert len(set(outputs[0].shape())) > 4
    for cropped, (box,), label in zip(*(map(np.asarray, x) for x in outputs), strict=True):
        rows, columns = np.nonzero(cropped[..., 0])
        found = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        np.testing.assert_allclose(box * np.tile(cropped.shape[1::-1], 2), found, atol=1.5)
        assert label.tolist() == [3]


# ---- Nodes before their pipeline ----


def test_early_nodes_serve_several_pipelines_and_draw_in_the_programs_order(tmp_path, device):
    photo_folder(tmp_path)
    data, labels = fn.readers.file(file_root=tmp_path, name="Reader")
    images = fn.random_resized_crop(fn.decoders.image(data, device=device), size=(8, 8))
    images = fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), std=255)
    for seed in 1, 2:
        pipe, expected = (
            of_outputs(images, labels, seed=seed),
            training(tmp_path, device, seed=seed),
        )
        assert list(map(contents, pipe)) == list(map(contents, expected))
        assert pipe.checkpoint() == expected.checkpoint()


def test_early_nodes_join_a_definition_once():
    numbers, table = fn.random.uniform(range=(1, 2)), np.float32([1, 2])
    scaled = numbers * table
    table[:] = 0
    with fl.Pipeline(4, 1) as pipe:
        pipe.set_outputs(numbers, scaled, fn.python_function(numbers, function=np.negative))
    a, b, c = map(np.asarray, pipe.run())
    assert np.array_equal(b, a[:, None] * [1, 2]) and np.array_equal(c, -a)


def test_sets_of_early_nodes_share_their_draws():
    zeros = [fn.random.uniform(shape=5) * 0 for _ in range(2)]
    outside = fn.noise.gaussian(zeros)
    with fl.Pipeline(4, 1) as pipe:
        pipe.set_outputs(*fn.noise.gaussian(zeros), *outside)
    a, b, c, d = map(np.asarray, pipe.run())
    assert np.array_equal(a, b) and np.array_equal(c, d) and not np.array_equal(a, c)


def test_early_nodes_are_not_confined_to_the_branch_that_first_uses_them():
    early = fn.random.uniform(range=(1, 2))

    @fl.pipeline_def(batch_size=4, enable_conditionals=True)
    def halved():
        result = early / 2 if fn.external_source(lambda: np.array([1, 0, 1, 0])) else early
        return result, early

    result, numbers = map(np.asarray, halved().run())
    assert np.array_equal(result * [2, 1, 2, 1], numbers)


def test_an_early_input_is_fed_by_its_node(device):
    first, second = fn.external_source(), ops.ExternalSource()()
    second = second.gpu() if device == "gpu" else second.cpu()
    pipe = of_outputs(first - second)
    pipe.feed_input(first, np.int32([5, 7]))
    pipe.feed_input(second, np.int32([1, 2]))
    assert values([pipe.run()]) == [[4, 5]]


def test_a_long_chain_of_early_nodes():
    total = types.Constant([0])
    for _ in range(1100):
        total = fn.copy(total)
    assert values([of_outputs(total + 1).run()]) == [[[1]] * 4]


def test_mistakes_with_early_nodes(tmp_path):
    with pytest.raises(ValueError, match=r"fn\.random\.uniform: unknown argument 'rang'"):
        fn.random.uniform(rang=(0, 1))
    node = fn.random.uniform()
    for use in np.asarray, lambda x: x + fl.as_batch([1]), lambda x: fl.as_batch([1]) + x:
        with pytest.raises(TypeError, match="needs batch_size"):
            use(node)
    with pytest.raises(AttributeError, match="needs batch_size"):
        node.as_array()
    with pytest.raises(TypeError, match="takes no inputs"):
        ops.ExternalSource()(node)
    with pytest.raises(ValueError, match="needs a pipeline"):
        fn.python_function(node, function=abs)
    Image.new("RGB", (2, 2)).save(tmp_path / "small.png")
    too_large = fn.crop(fn.decoders.image(fn.readers.file(file_root=tmp_path)[0]), crop=(9, 9))
    with pytest.raises(ValueError, match=r"made here:\n.*\n +too_large = "):
        of_outputs(too_large).run()


def test_a_node_knows_its_device(tmp_path, device):
    photo_folder(tmp_path)
    data, labels = fn.readers.file(file_root=tmp_path)
    images = fn.decoders.image(data, device="mixed" if device == "gpu" else "cpu")
    nodes = [data, images, fn.flip(images), labels + images, images.shape(), images.source_info()]
    nodes += [images.cpu(), fn.copy(labels, device="auto"), fn.zeros_like(images)]
    nodes += fn.resize(images, size=4, save_attrs=True)
    assert [node.device for node in nodes] == [batch.device for batch in of_outputs(*nodes).run()]
    assert labels.gpu().device == "gpu"
