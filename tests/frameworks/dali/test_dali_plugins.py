"""The same programs on DALI's plug-ins and on ours, with CPU pipelines."""

import importlib
import types
from operator import attrgetter
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch  # Before DALI, which needs the C++ runtime that PyTorch loads.

from pipelines import photo_folder

pytest.importorskip("nvidia.dali")
pytestmark = pytest.mark.filterwarnings("ignore:Please set `reader_name`", "ignore:.*fork")
ON_CPU = {"batch_size": 4, "num_threads": 1, "device_id": None}


@pytest.fixture
def files(tmp_path):
    return list(map(str, photo_folder(tmp_path)))


def assert_same(program, plugin):
    """The program is given the library, and its plug-in of that name."""
    theirs, ours = (
        program(importlib.import_module(name), importlib.import_module(f"{name}.plugin.{plugin}"))
        for name in ("nvidia.dali", "feedline")
    )
    assert ours == theirs
    assert theirs


def policy_of(dali, name):
    return importlib.import_module(f"{dali.__name__}.plugin.base_iterator").LastBatchPolicy[name]


def reading(dali, files):
    def numbered():
        data, labels = dali.fn.readers.file(files=files, pad_last_batch=True, name="Reader")
        return dali.fn.decoders.image(data)[:8, :8], labels

    return numbered


def giving(dali, *batches, **options):
    """A pipeline with an output for each batch, which it gives at every step."""
    with dali.Pipeline(**ON_CPU | options) as pipe:
        pipe.set_outputs(*dali.fn.external_source(lambda: batches, len(batches)))
    return pipe


def loops(loader, as_list=lambda x: np.array(x).tolist()):
    def as_lists(step):
        return [{k: as_list(x) for k, x in part.items()} for part in np.atleast_1d(step)]

    return [list(map(as_lists, loader)) for _ in range(3)]


@pytest.fixture
def paddle_without_cuda(monkeypatch):
    """DALI asks Paddle for a GPU and its stream even if it needs neither."""
    paddle = pytest.importorskip("paddle")
    monkeypatch.setattr(paddle, "CUDAPlace", MagicMock())
    monkeypatch.setattr(paddle.device.cuda, "current_stream", lambda _: MagicMock(cuda_stream=None))


@pytest.mark.parametrize(
    "length", [{"reader_name": "Reader"}, {"size": 10, "last_batch_padded": True}]
)
@pytest.mark.parametrize("policy", ["FILL", "DROP", "PARTIAL"])
@pytest.mark.parametrize("plugin", ["pytorch", "paddle", "jax"])
def test_lengths_batches_and_members(files, plugin, policy, length, request):
    if (plugin, policy) == ("jax", "PARTIAL"):
        pytest.skip("DALI refuses it")
    if plugin == "paddle":
        request.getfixturevalue("paddle_without_cuda")
    members = "_size _num_gpus batch_size _auto_reset _reader_name _last_batch_policy.name size"
    members += " _output_categories" * (plugin != "paddle") + " output_map _counter _first_batch"
    members += " _size_no_pad _shards_num" * ("reader_name" in length)

    def program(dali, plugin):
        pipe = dali.pipeline_def(reading(dali, files))(**ON_CPU)
        options = length | {"last_batch_policy": policy_of(dali, policy), "auto_reset": True}
        loader = plugin.DALIGenericIterator(pipe, ["x", "y"], **options)
        return len(loader), loops(loader), attrgetter(*members.split())(loader)

    assert_same(program, plugin)


@pytest.mark.parametrize(("size", "policy"), [(-1, "FILL"), (10, "PARTIAL"), (10, "DROP")])
@pytest.mark.parametrize("kind", ["iter_setup", "source"])
def test_a_pipeline_subclass_that_feeds_itself(kind, size, policy, monkeypatch):
    monkeypatch.setattr(torch.cuda, "Stream", MagicMock())  # DALI makes one even for the CPU.
    batches = list(np.arange(12).reshape(3, 4, 1) % 10)

    def program(dali, plugin):
        class Fed(dali.Pipeline):
            def __init__(self):
                super().__init__(4, 1, None)
                source = {"source": batches, "cycle": "raise"} if kind == "source" else {}
                self.input = dali.ops.ExternalSource(**source)
                self.batches = iter(batches)

            def define_graph(self):
                self.x = self.input()
                return plugin.TorchPythonFunction(function=torch.neg)(self.x)

            def iter_setup(self):
                if kind == "iter_setup":
                    if (batch := next(self.batches, None)) is None:
                        self.batches = iter(batches)
                        raise StopIteration
                    self.feed_input(self.x, batch)

        options = {"last_batch_policy": policy_of(dali, policy), "last_batch_padded": True}
        return loops(plugin.DALIGenericIterator(Fed(), ["x"], size, auto_reset=True, **options))

    assert_same(program, "pytorch")


def test_ragged_outputs():
    rows = [np.arange(n) + 1 for n in (2, 0, 3, 1)]

    def program(dali, plugin):
        kind = plugin.DALIRaggedIterator
        tags = [kind.SPARSE_LIST_TAG, kind.SPARSE_COO_TAG]
        (step,) = next(kind(giving(dali, rows, rows), ["a", "b"], output_types=tags))
        dtypes = [plugin.to_torch_type[getattr(dali.types, x)] for x in ("FLOAT", "BOOL", "INT16")]
        return [x.tolist() for x in step["a"]], step["b"].to_dense().tolist(), dtypes

    assert_same(program, "pytorch")


@pytest.mark.parametrize("size", [4, 3])
def test_levels_of_detail(paddle_without_cuda, size):
    boxes = [np.random.rand(n, 4) for n in (2, 1, 3, 1)]
    grids = [np.random.rand(n, 4 - n, 2) for n in (2, 1, 3, 1)]

    def program(dali, plugin):
        pipe = giving(dali, boxes, grids, exec_dynamic=False)  # DALI's other way has no LoD.
        options = {"last_batch_policy": policy_of(dali, "PARTIAL"), "last_batch_padded": True}
        loader = plugin.DALIGenericIterator(pipe, [("a", 1), ("b", 2)], size, **options)
        return loops(loader, lambda x: (np.array(x).tolist(), x.lod()))

    assert_same(program, "paddle")


def test_jaxs_decorators_and_functions(files):
    pytest.importorskip("clu")

    def program(dali, plugin):
        def flipped():
            images, labels = reading(dali, files)()
            images = plugin.fn.jax_function(lambda x: x[:, ::-1])(images)
            return dali.fn.flip(images), labels  # It needs the layout.

        clu = importlib.import_module(f"{plugin.__name__}.clu")
        options = {"output_map": ["x", "y"], "reader_name": "Reader", "auto_reset": True}
        stacked = plugin.data_iterator(flipped, pmap_compatible=True, **options)(**ON_CPU)
        peekable = clu.peekable_data_iterator(flipped, **options)(**ON_CPU)
        spec, masks = peekable.element_spec, [peekable.is_nonpadding.tolist() for _ in peekable]
        return loops(stacked), spec, masks, loops(peekable)

    assert_same(program, "jax")


def test_the_proxy(files, tmp_path, monkeypatch):
    from torchvision.datasets import ImageFolder

    for name in "range_push", "range_pop":  # PyTorch's CPU build lacks them, and DALI calls them.
        monkeypatch.setattr(torch.cuda.nvtx, name, MagicMock())

    def program(dali, proxy):
        with dali.Pipeline(**ON_CPU) as pipe:
            data = dali.fn.io.file.read(dali.fn.external_source(name="paths", no_copy=True))
            pipe.set_outputs(dali.fn.decoders.image(data)[:8, :8])
        with proxy.DALIServer(pipe) as server:
            dataset = ImageFolder(
                tmp_path, server.proxy, loader=lambda path: np.frombuffer(path.encode(), np.int8)
            )
            loader = proxy.DataLoader(server, dataset, batch_size=4, num_workers=2)
            return len(loader), [(x.tolist(), y.tolist()) for x, y in loader]

    assert_same(program, "pytorch.experimental.proxy")


def test_dalis_own_search_finds_our_marked_pipeline(tmp_path):
    from nvidia.dali._utils.autoserialize import invoke_autoserialize

    import feedline as fl
    from feedline.plugin.triton import autoserialize

    model = types.ModuleType("model")
    model.pipe = autoserialize(fl.pipeline_def(lambda: fl.fn.external_source(name="x"), **ON_CPU))
    invoke_autoserialize(model, tmp_path / "model.dali")
    assert fl.Pipeline.deserialize(filename=tmp_path / "model.dali").input_names == ["x"]
