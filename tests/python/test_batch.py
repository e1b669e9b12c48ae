"""Batches on their way in from NumPy and DLPack, and out again."""

import copy
import ctypes
import gc
import io
import weakref

import numpy as np
import pytest
from PIL import Image

import feedline as fl
from feedline import _native, fn, tensors, types
from feedline._abi import streams
from pipelines import OnlyDlpack, echo

DTYPES = [str(dtype) for dtype in types.DataType if dtype != types.BFLOAT16]
CUBE = np.arange(60).reshape(3, 4, 5)


class OldDlpack(OnlyDlpack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def as_given(array):
    return array


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("protocol", [as_given, OnlyDlpack, OldDlpack])
def test_every_dtype_both_ways(device, dtype, protocol):
    columns = CUBE.astype(dtype)[::-1, :, :4]
    (batch,) = echo(device=device).run(x=protocol(columns))
    assert (batch.dtype, batch.device, batch.ndim(), len(batch)) == (dtype, device, 2, 3)
    np.testing.assert_array_equal(np.asarray(batch), columns, strict=True)
    np.testing.assert_array_equal(np.from_dlpack(protocol(batch.as_cpu())), columns, strict=True)


@pytest.mark.parametrize(
    "array",
    [
        CUBE.T,
        CUBE[:, ::-1, ::2],
        CUBE.astype(">i4"),
        np.broadcast_to(CUBE[0], (4, 4, 5)),
        np.broadcast_to(7, (3,)),
        np.zeros((2, 0, 3)),
        np.frombuffer(bytes(range(25)), np.int32, offset=1).reshape(2, 3),
    ],
)
def test_awkward_memory(device, array):
    for data in array, list(array):
        for batch in fl.as_batch(data), echo(device=device, batch_size=5).run(x=data)[0]:
            np.testing.assert_array_equal(batch.as_array(), array)
            np.testing.assert_array_equal(batch.at(-1), array[-1])
            np.testing.assert_array_equal(fn.copy(batch, device=device).as_array(), array)


def test_what_else_is_a_batch():
    assert fl.as_batch([1, 2]).dtype == "int32"
    assert fl.as_batch([1, 2.5]).as_array().tolist() == [1, 2.5]
    assert fl.as_batch([1, 1 << 40]).as_array().tolist() == [1, 1 << 40]
    assert fl.as_batch([[1.5], [2.0, 3.0]]).dtype == "float32"
    assert fl.as_batch([b"ab", bytearray(b"c"), memoryview(b"")]).shape() == [(2,), (1,), (0,)]
    assert fl.as_batch([Image.new("RGB", (3, 2))], "HWC").shape() == [(2, 3, 3)]
    assert fl.as_batch(np.zeros((0, 2))).as_array().shape == (0, 0)
    mixed = fl.as_batch([CUBE[0], OnlyDlpack(CUBE[1].T), tensors.TensorCPU(CUBE[2])])
    assert [np.asarray(sample)[1, 0] for sample in mixed] == [5, 21, 45]
    relabelled = tensors.TensorListCPU(mixed, "HW")
    assert (relabelled.layout(), relabelled[1].shape(), mixed.layout()) == ("HW", [5, 4], "")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], r"shape \(0, \.\.\.\)"),
        (np.float32(1), "rank 0"),
        (CUBE.astype(complex), "complex128"),
        (["text"], "str128"),
        (object(), "object"),
        ([CUBE, CUBE[0]], "sample 1 is int64 of rank 2"),
        ([[1], [2, [3]]], "a list is no array"),
        (np.zeros((1,) * 10), "8"),
        (np.zeros(65536), "65535"),
    ],
)
def test_what_is_not(data, message):
    with pytest.raises(fl.Error, match=message):
        fl.as_batch(data)


def test_nothing_is_copied_and_memory_outlives_its_users():
    assert np.shares_memory(fl.as_batch(CUBE).as_array(), CUBE)
    constant = fl.as_batch([b"constant"])
    for view in constant.at(0), np.from_dlpack(constant), np.from_dlpack(constant[0]):
        assert not view.flags.writeable
    assert np.from_dlpack(constant, copy=True).flags.writeable
    (batch,) = echo().run(x=CUBE)
    views = [np.asarray(batch), np.from_dlpack(batch), batch.at(0), np.from_dlpack(batch[0])]
    assert {view.ctypes.data for view in views} == {batch.data_ptr()}
    assert all(view.flags.writeable for view in views)
    for other in np.array(batch), np.from_dlpack(batch, copy=True), np.array(batch[0]):
        assert not np.shares_memory(other, views[0])
    del batch
    for view in views:
        views = [echo().run(x=-CUBE) for _ in range(3)]
        np.testing.assert_array_equal(view, CUBE if view.ndim == 3 else CUBE[0])


@pytest.mark.parametrize("protocol", [as_given, OnlyDlpack, OldDlpack])
def test_the_owner_is_held_until_the_last_read(protocol):
    array = CUBE.copy()
    owner, batch = weakref.ref(array), fl.as_batch(protocol(array))
    sample = batch.at(1)
    with pytest.raises(ValueError, match="layout"):
        fl.as_batch(protocol(array), "TOOLONG")
    del array, batch
    gc.collect()
    assert owner() is not None
    del sample
    assert owner() is None


def test_a_buffer_cannot_be_resized_under_a_batch():
    buffer = bytearray(8)
    batch = fl.as_batch([buffer])
    with pytest.raises(BufferError):
        buffer.extend(bytes(1 << 20))
    del batch
    buffer.extend(b"free again")


def test_an_unused_capsule_lets_go():
    array = CUBE.copy()
    owner = weakref.ref(array)
    capsules = [fl.as_batch(array).__dlpack__(max_version=v) for v in (None, (1, 1))]
    assert ['"dltensor"' in repr(capsules[0]), "versioned" in repr(capsules[1])] == [True, True]
    del array, capsules
    fl.as_batch([0])  # Any later call.
    assert owner() is None


def test_sizes_past_32_bits():
    batch = fl.as_batch([np.broadcast_to(np.uint8(1), (5 << 30,))])
    assert (batch.nbytes, batch.shape(), batch.at(0)[-1]) == (5 << 30, [(5 << 30,)], 1)


def test_a_ragged_batch_points_to_pad(device):
    (boxes,) = echo(device=device).run(x=[np.ones((2, 5)), np.ones((3, 5))])
    assert not boxes.is_dense_tensor()
    for convert in np.asarray, fl.Batch.as_tensor, fl.Batch.__dlpack__:
        with pytest.raises(ValueError, match="pad"):
            convert(boxes)
    assert not hasattr(boxes, "__cuda_array_interface__")
    assert [np.asarray(box).sum() for box in boxes] == [10, 15]
    assert np.from_dlpack(boxes[1], device="cpu").shape == (3, 5)
    with pytest.raises(IndexError):
        boxes[2]
    with pytest.raises(TypeError, match=r"batch\.slice"):
        boxes[:1]


def test_bfloat16_goes_by_dlpack_only():
    batch = fn.cast(CUBE, dtype=types.BFLOAT16)
    again = fl.as_batch(OnlyDlpack(batch))
    np.testing.assert_array_equal(fn.cast(again, dtype=int).as_array(), CUBE, strict=True)


def test_copy_to(device):
    (batch,) = echo(device=device).run(x=CUBE)
    for make in as_given, OnlyDlpack, lambda a: a.ctypes.data, lambda a: a.reshape(-1):
        target = np.zeros_like(CUBE)
        batch.copy_to(make(target))
        np.testing.assert_array_equal(target, CUBE)
    batch[2].copy_to_external(ctypes.c_void_p(target.ctypes.data))
    np.testing.assert_array_equal(target, CUBE[[2, 1, 2]])
    refused = {
        "needs 480": np.zeros((2, 4, 5), int),
        "is float64": np.zeros(CUBE.shape),
        "strided": np.zeros((3, 4, 10), int)[..., ::2],
        "has the shape": np.zeros((3, 5, 4), int),
        "read-only": np.frombuffer(bytes(480), int),
        "must be an array": np.zeros(60, ">i8"),
    }
    for message, target in refused.items():
        with pytest.raises(fl.Error, match=message):
            batch.copy_to(target)
        assert not target.any()


def test_looking_at_a_batch(device, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (2, 6, 7, 3), np.uint8)
    (batch,) = echo(device=device, layout="HWC").run(x=images)
    assert all(word in repr(batch) for word in ("2 samples", "uint8", "(6, 7, 3)", device.upper()))
    batch.save(tmp_path / "sheet.png", max_samples=1)
    assert images[0, 0].tobytes() in Image.open(tmp_path / "sheet.png").convert("RGB").tobytes()
    assert Image.open(io.BytesIO(batch._repr_png_())).width >= 14
    assert fl.as_batch([1, 2])._repr_png_() is None


def test_what_is_a_stream():
    def having(**members):
        return type("Stream", (), members)()

    protocol = having(__cuda_stream__=lambda self: (0, 4096))
    numba = having(handle=ctypes.c_void_p(4096))
    forms = [4096, np.int64(4096), ctypes.c_void_p(4096), protocol, numba]
    forms += [having(cuda_stream=4096), having(ptr=4096), having(__cuda_stream__=(0, 4096))]
    assert {streams.raw_stream(form) for form in forms} == {4096}
    with pytest.raises(TypeError, match="the stream is a str"):
        echo().feed_input("x", CUBE, cuda_stream="4096")


def test_a_stream_outlives_the_batch_that_it_waited_for():
    class Stream:
        ptr = 0

    stream, batch = Stream(), fn.copy(CUBE)
    batch.wait(stream)
    reference, view = weakref.ref(stream), batch.as_array()
    del stream, batch
    assert reference() is not None
    del view
    assert reference() is None


@pytest.mark.parametrize("kind", ["TensorList", "Tensor"])
def test_dalis_classes_refuse_data_of_the_other_device(kind, device):
    data = fn.copy(CUBE, device=device).as_tensor()
    assert getattr(tensors, kind + device.upper())(data).device == device
    with pytest.raises(ValueError, match=f"the data is on the {device.upper()}"):
        getattr(tensors, kind + ("GPU" if device == "cpu" else "CPU"))(data)


def dlpack_flags(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(tensor + 24).value  # After version, context and deleter.


@pytest.mark.parametrize("copied", [None, False, True])
@pytest.mark.parametrize("version", [None, (0, 8), (1, 0)])
@pytest.mark.parametrize("protocol", [as_given, OnlyDlpack, list])
def test_read_only_memory_is_exported_as_numpy_does(copied, version, protocol):
    def outcome(data):
        try:
            capsule = data.__dlpack__(max_version=version, copy=copied)
        except BufferError:
            return "refused"
        return dlpack_flags(capsule) if version == (1, 0) else "exported"

    array = np.frombuffer(bytes(6), np.uint8).reshape(2, 3)
    batch = fl.as_batch(protocol(array))
    for data in batch, batch[1], fl.as_batch(batch, "W"), copy.copy(batch):
        assert outcome(data) == outcome(array)


def test_writable_memory_needs_no_version():
    batch = fl.as_batch(CUBE)
    for data in batch, fl.as_batch(batch, "HW"), fl.as_batch(list(batch)):
        np.testing.assert_array_equal(np.from_dlpack(OldDlpack(data)), CUBE)


def test_only_a_copy_is_marked_as_one(device):
    (batch,) = echo(device=device).run(x=CUBE)
    for data in batch, batch[0]:
        flags = [dlpack_flags(data.__dlpack__(max_version=(1, 0), copy=c)) for c in (None, True)]
        assert flags == [0, 2]


@pytest.mark.parametrize("copied", [None, True])
def test_a_ragged_batch_is_a_buffer_error(device, copied):
    (boxes,) = echo(device=device).run(x=[np.ones((2, 5)), np.ones((3, 5))])
    with pytest.raises(BufferError, match="pad"):
        boxes.__dlpack__(copy=copied)


class ByHand:
    def __init__(self, strides):
        self.memory = np.arange(64, dtype=np.int32)
        described = {"shape": (2, 3, 4), "strides": strides}
        self.__array_interface__ = self.memory.__array_interface__ | described


@pytest.mark.parametrize("protocol", [as_given, OnlyDlpack, list])
def test_sliding_windows_may_overlap(device, protocol):
    windows = np.lib.stride_tricks.sliding_window_view(CUBE[0], 3, axis=1)
    (fed,) = echo(device=device).run(x=protocol(windows))
    for batch in fed, fn.copy(protocol(windows)), fl.as_batch(protocol(windows)):
        np.testing.assert_array_equal(batch.as_array(), windows)
    np.testing.assert_array_equal((fl.as_batch([0]) + windows).at(0), windows)


def test_a_pitch_smaller_than_a_row_is_refused_unless_it_is_zero():
    for data in ByHand((48, 4, 4)), [ByHand((48, 8, 4))]:
        with pytest.raises(ValueError, match=r"Strides are in bytes.*numpy\.asarray"):
            fl.as_batch(data)
    for data in ByHand((48, 0, 4)), ByHand((64, 20, 4)), np.asarray(ByHand((48, 4, 4))):
        np.testing.assert_array_equal(fl.as_batch(data).as_array(), np.asarray(data))


def test_a_stream_that_may_have_been_destroyed_is_not_used_again(monkeypatch):
    batch, calls = fl.as_batch(CUBE, stream=0xDEAD0), []
    for name in "fdl_op_run", "fdl_pipeline_set_external_input":

        def spy(*arguments, function=getattr(_native, name)):  # noqa: B008
            calls.append(repr(arguments))
            return function(*arguments)

        monkeypatch.setattr(_native, name, spy)
    for result in fn.copy(batch), echo().run(x=batch)[0]:
        np.testing.assert_array_equal(result.as_array(), CUBE)
    assert [str(0xDEAD0) in call for call in calls] == [False, False]
