"""The same Python code on DALI and on Feedline: classes, old names, pipelines and tensors."""

import functools
import json
from types import ModuleType

import numpy as np
import pytest

import feedline

pytest.importorskip("torch")  # It loads the C++ runtime that DALI needs.
dali = pytest.importorskip("nvidia.dali")
pytestmark = pytest.mark.filterwarnings("ignore")

LEFT_OUT = ("caffe", "fits", "opticalflow")

# What serves DALI's own implementation, or has no meaning here.
ABSENT = {
    "": "external_source internal python_function_plugin reducers sysconfig",
    "Pipeline": "",
    "data_node.DataNode": "",
    "tensors.TensorCPU": "",
    "tensors.TensorGPU": "",
    "tensors.TensorListCPU": "reset",
    "tensors.TensorListGPU": "reset",
    "math": "sys",
    "tfrecord": "",
}


def member(root, path):
    return functools.reduce(getattr, filter(None, path.split(".")), root)


def operators(module, path):
    for name, value in vars(module).items():
        if name.startswith("_") or name == "hidden":
            continue
        if isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{name}":
            yield from operators(value, f"{path}.{name}")
        elif hasattr(value, "_schema_name") or hasattr(value, "schema_name"):
            yield f"{path}.{name}"


def test_each_function_of_fn_has_its_class_under_dalis_name():
    def has(path):
        try:
            return bool(member(feedline, path))
        except AttributeError as error:
            assert ("left out" in str(error)) == any(word in key(path) for word in LEFT_OUT), path
            return False

    def key(path):
        return path.partition(".")[2].replace("_", "").lower()

    functions = {key(path): has(path) for path in operators(dali.fn, "fn")}
    classes = {key(path): has(path) for path in operators(dali.ops, "ops")}
    assert len(classes) > 150
    assert classes == {name: functions[name] for name in classes}


def test_the_old_names_are_those_of_dalis_registry():
    for path in operators(dali.fn, "fn"):
        schema = dali.backend.TryGetSchema(member(dali, path)._schema_name)
        if not schema.IsDeprecated() or not schema.DeprecatedInFavorOf():
            continue
        current = "fn." + dali.ops._op_name(schema.DeprecatedInFavorOf())
        try:
            function = member(feedline, current)
        except AttributeError:
            continue
        old = member(feedline, path)
        assert old.__name__ == function.__name__ or path == "fn.ssd_random_crop"


@pytest.mark.parametrize("path", ABSENT)
def test_members(path):
    theirs = {name for name in dir(member(dali, path)) if not name.startswith("_")}
    theirs -= {"plugin", "auto_aug", "experimental", "backend_impl"}  # There once imported.
    ours = member(feedline, path)
    assert {name for name in theirs if not hasattr(ours, name)} == set(ABSENT[path].split())


def on_both(program):
    """Makes a test of a function that takes the library, and returns what it has seen."""

    def test(tmp_path):
        seen = program(feedline, tmp_path)
        assert seen
        assert seen == program(dali, tmp_path)

    return test


def lists(outputs):
    return [[np.array(sample).tolist() for sample in batch] for batch in outputs]


def numbered_files(folder, count):
    (folder / "a").mkdir(exist_ok=True)
    for i in range(count):
        (folder / "a" / f"{i:02}.jpg").write_bytes(bytes([i]))


@on_both
def test_kept_shards(lib, folder):
    numbered_files(folder, 23)
    seen = []
    for rank in range(5):
        order = {"shard_id": rank, "num_shards": 5, "stick_to_shard": True}
        data, _ = lib.ops.FileReader(file_root=str(folder), **order)(name="Reader")
        pipe = lib.Pipeline(1, 1, None, 5)
        pipe.set_outputs(data)
        # Here a short shard ends its epoch with an empty batch, as all have the same steps.
        files = [file for _ in range(12) for file in lists(pipe.run())[0]]
        seen += [pipe.reader_meta(), pipe.epoch_size(), files[:10]]
    return seen


def feeding_itself(lib):
    class Counting(lib.Pipeline):
        def __init__(self):
            super().__init__(2, 1, None, 1, True, 2, True)
            self.input, self.epoch, self.step = lib.ops.ExternalSource(), 0, 0
            self.cast = lib.ops.Compose([lib.ops.Cast(dtype=lib.types.INT16), lib.ops.Copy()])

        def define_graph(self):
            self.numbers = self.input()
            return self.cast(self.numbers), ~self.numbers, self.numbers << 2, self.numbers >> 1

        def iter_setup(self):
            if self.step == 3:
                self.epoch, self.step = self.epoch + 1, 0
                raise StopIteration
            self.feed_input(self.numbers, np.int32([[self.epoch], [-self.step]]))
            self.step += 1

    return Counting()


@on_both
def test_iter_setup_with_counted_and_uncounted_epochs(lib, _):
    pipe, seen = feeding_itself(lib), []
    for most in 9, 3, 3, 9:
        seen.append("epoch")
        try:
            for _ in range(most):
                seen.append(lists(pipe.run()))
        except StopIteration:
            seen.append("end")
        pipe.reset()
    return seen


@on_both
def test_running_in_three_calls(lib, _):
    pipe, seen = feeding_itself(lib), []
    for _ in range(2):
        pipe.schedule_run()
        while not pipe.empty():
            seen.append(lists(pipe.share_outputs()))
            pipe.release_outputs()
            pipe.schedule_run()
        seen.append("end")
        pipe.reset()
    return seen


@on_both
def test_repeat_last_and_declared_outputs(lib, _):
    declared = {"output_dtype": [lib.types.INT32, None], "output_ndim": 1}
    pipe = lib.Pipeline(1, 1, None, prefetch_queue_depth=1, **declared)
    # Without no_copy, DALI's repeat_last needs a GPU.
    pipe.set_outputs(
        *(lib.fn.external_source(name=x, repeat_last=True, no_copy=True) for x in "ab")
    )
    seen = [pipe.output_ndim(), [x and x.name for x in pipe.output_dtype()], pipe.num_outputs]
    for number, names in enumerate(["ab", "", "a", "b", ""]):
        seen.append(lists(pipe.run(**{name: np.int32([[number]]) for name in names})))
    with pytest.raises(RuntimeError):
        pipe.run(a=np.float32([[1]]))
    return seen


@on_both
def test_the_coco_readers_old_arguments(lib, folder):
    numbered_files(folder, 1)
    shapes = [[1, 1, 5, 1, 5, 5], [2, 2, 6, 2, 6, 6, 2, 6]]
    thing = {"id": 1, "image_id": 7, "category_id": 1, "bbox": [1, 1, 5, 5], "iscrowd": 0}
    annotations = {
        "images": [{"id": 7, "file_name": "a/00.jpg", "width": 8, "height": 8}],
        "annotations": [thing | {"segmentation": shapes}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    (folder / "coco.json").write_text(json.dumps(annotations))
    paths = {"file_root": str(folder), "annotations_file": str(folder / "coco.json")}
    pipe = lib.Pipeline(1, 1, None)
    pipe.set_outputs(*lib.ops.COCOReader(masks=True, save_img_ids=True, **paths)())
    return lists(pipe.run())


@on_both
def test_tensors(lib, _):
    array = np.arange(12, dtype=np.int32).reshape(2, 1, 6)
    batch = lib.tensors.TensorListCPU(array.__dlpack__(), "HW")
    seen = [np.array(batch.as_reshaped_tensor([4, 3])).tolist(), batch.as_tensor().layout()]
    batch.reinterpret(lib.types.UINT32)
    batch.set_layout("AB")
    sample = lib.backend.TensorCPU(array[1], "HW")
    seen += [sample.squeeze(1), sample.squeeze(), sample.shape(), sample.layout()]
    repeated = lib.tensors.TensorListCPU.broadcast(sample, 3)
    return [*seen, batch.dtype.name, batch.layout(), repeated.layout(), lists([batch, repeated])]
