"""A pipeline as a data set's transform, with real worker processes."""

import json
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import default_collate
from torchvision.datasets import ImageFolder

import feedline as fl
from feedline import fn
from feedline.plugin.pytorch.experimental import proxy
from feedline.plugin.pytorch.loader_evaluator import LoaderEvaluator
from pipelines import echo, photo_folder

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
Pair = namedtuple("Pair", "first second")


@fl.pipeline_def(batch_size=4, num_threads=1)
def augmented(given, device="cpu"):
    images = fn.external_source(name="images", no_copy=True)
    images = fn.io.file.read(images) if given == "paths" else images
    if given == "pixels":
        images = fn.copy(fn.reshape(images, layout="HWC"), device=device)
    else:
        images = fn.decoders.image(images, device=device)
    return fn.random_resized_crop(images, size=(6, 8), seed=1)


def path_as_array(path):
    return np.frombuffer(path.encode(), np.int8)


def contents(path):
    return np.fromfile(path, np.uint8)


LOADERS = {"paths": path_as_array, "files": contents, "pixels": Image.open}


@pytest.mark.parametrize(
    ("given", "workers"),
    [
        ("paths", {"num_workers": 2, "persistent_workers": True}),
        ("files", {"num_workers": 0}),
        ("pixels", {"num_workers": 2}),
        (
            "files",
            {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True},
        ),
    ],
)
def test_batches_are_those_of_the_pipeline_fed_by_hand(tmp_path, device, given, workers):
    files, by_hand = photo_folder(tmp_path), augmented("files")
    with proxy.DALIServer(augmented(given, device)) as server:
        dataset = ImageFolder(tmp_path, transform=server.proxy, loader=LOADERS[given])
        loader = proxy.DataLoader(server, dataset, 4, pin_memory=device == "gpu", **workers)
        assert len(loader) == len(iter(loader)) == 3
        for _ in range(2):
            for start, (images, labels) in zip((0, 4, 8), loader, strict=True):
                (expected,) = by_hand.run(images=list(map(contents, files[start : start + 4])))
                assert (images.is_cuda, images.tolist()) == (
                    device == "gpu",
                    np.array(expected).tolist(),
                )
                assert labels.tolist() == dataset.targets[start : start + 4]


@fl.pipeline_def(batch_size=4, num_threads=1)
def sum_and_difference():
    a, b = fn.external_source(name="a"), fn.external_source(name="b")
    return a + b, a - b


def test_an_input_that_no_output_needs_is_taken_all_the_same():
    with fl.Pipeline(2) as pipe:
        pipe.set_outputs(fn.external_source(name="a"))
        fn.external_source(name="b")
    server = proxy.DALIServer(pipe)
    assert server.produce_data(default_collate([server.proxy(a=1, b=2)])).tolist() == [1]


class Numbers:
    """Its samples have the results of two calls of one proxy, and of another's."""

    def __init__(self, both, echoed):
        self.both, self.echoed, self.buffer = both, echoed, np.zeros(1, np.int64)

    def __len__(self):
        return 6

    def __getitem__(self, i):
        self.buffer[0] = i
        views = [Pair(*self.both(a=self.buffer, b=torch.tensor([n]))) for n in (10, 20)]
        return {"views": views, "name": str(i), "echoed": self.echoed(i)}


class Holder:
    def __init__(self, samples):
        self.batch, self.itself = default_collate(samples), self


def test_produce_data_fills_in_any_structure_from_pytorchs_own_loader():
    pipe = sum_and_difference()
    server, other = proxy.DALIServer(pipe), proxy.DALIServer(echo())
    dataset = Numbers(server.proxy, other.proxy)
    loader = torch.utils.data.DataLoader(dataset, 4, num_workers=2, collate_fn=Holder)
    for numbers, holder in zip([range(4), range(4, 6)], loader, strict=True):
        batch = other.produce_data(server.produce_data(holder)).batch
        assert (batch["name"], batch["echoed"].tolist()) == (list(map(str, numbers)), list(numbers))
        for n, pair in zip((10, 20), batch["views"], strict=True):
            assert pair.first.tolist() == [[i + n] for i in numbers]
            assert pair.second.tolist() == [[i - n] for i in numbers]
    assert pipe.step == 4  # Both outputs of a call come from one step.


def test_the_pipeline_works_ahead_and_errors_keep_their_places(tmp_path):
    files, asked = photo_folder(tmp_path), []
    files[2].write_bytes(b"no image")

    def load(path):
        asked.append(path)
        if Path(path) == files[4]:
            raise KeyError(path)
        return contents(path)

    server = proxy.DALIServer(augmented("files", prefetch_queue_depth=1))
    batches = iter(proxy.DataLoader(server, ImageFolder(tmp_path, server.proxy, loader=load), 2))
    assert (len(next(batches)[0]), len(asked)) == (2, 4)
    for error in fl.BadDataError, KeyError:
        with pytest.raises(error):
            next(batches)
    assert [len(images) for images, _ in batches] == [2, 2]


def test_what_is_refused():
    server = proxy.DALIServer(sum_and_difference())
    for mistake, message in [
        (lambda: proxy.DALIServer(echo), "expected a Pipeline"),
        (lambda: proxy.DALIServer(echo([np.ones(2)])), "without a source"),
        (lambda: proxy.DALIServer(echo(on_error="skip")), "their labels"),
        (lambda: proxy.DataLoader([1, 2]), "expected a DALIServer"),
        (lambda: server.proxy(1, 2), "only a single input needs no name"),
        (lambda: server.proxy(a=1, c=2), r"expected \['a', 'b'\]"),
        (lambda: server.produce_data(server.proxy(a=1, b=2)), "has not been collated"),
        (lambda: default_collate(server.proxy(a=1, b=2)), "the same output"),
    ]:
        with pytest.raises(fl.Error, match=message):
            mistake()
    with pytest.raises(AttributeError, match="do this in the pipeline"):
        server.proxy(a=1, b=2)[0].float()


def test_an_evaluator_logs_or_replays(tmp_path):
    loader = torch.utils.data.DataLoader(range(5))
    logging = LoaderEvaluator(loader, metrics_file=tmp_path / "metrics.json")
    assert (logging.get_metrics(), list(map(int, logging))) == ({}, [0, 1, 2, 3, 4])
    logging.save_metrics()
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["total_batches"] == 5
    assert 0 < sum(metrics["batch_times"]) <= metrics["total_time"]
    assert list(map(int, LoaderEvaluator(loader, "replay", 2))) == [3, 4, 3, 4, 3]
    with pytest.raises(fl.InvalidArgumentError, match="'mode'"):
        LoaderEvaluator(loader, "cache")
