"""DLPack with the real NumPy, PyTorch, CuPy and JAX, where they are installed."""

import ctypes
from ctypes import byref, c_char_p, c_int64, c_void_p, py_object

import numpy as np
import pytest

import capi
from capi import lib

VERSIONED, STREAM_OUTLIVES = 1, 4
NAMES = [b"dltensor", b"dltensor_versioned"]
USED_NAMES = [b"used_" + name for name in NAMES]

python = ctypes.PyDLL(None)
python.PyCapsule_New.restype = py_object
python.PyCapsule_New.argtypes = [c_void_p, c_char_p, c_void_p]
python.PyCapsule_GetPointer.restype = c_void_p
python.PyCapsule_GetPointer.argtypes = [py_object, c_char_p]
python.PyCapsule_SetName.argtypes = [py_object, c_char_p]


class Exported:
    def __init__(self, batch, device, flags=0):
        self.batch, self.device, self.flags = batch, device, flags

    def __dlpack_device__(self):
        return (2 if self.device == "gpu" else 1, 0)

    def __dlpack__(self, stream=None, max_version=None, **_):
        versioned, tensor = int(max_version is not None), c_void_p()
        flags = self.flags | versioned
        stream = c_int64(stream or 1)
        capi.check(lib.fdl_batch_to_dlpack(self.batch, c_int64(-1), stream, flags, byref(tensor)))
        return python.PyCapsule_New(tensor, NAMES[versioned], None)


def imported(array, versioned, stream=None):
    capsule = array.__dlpack__(stream=stream, **({"max_version": (1, 0)} if versioned else {}))
    tensors = (c_void_p * 1)(python.PyCapsule_GetPointer(capsule, NAMES[versioned]))
    arguments = (tensors, c_int64(1), None, c_int64(stream or -1), versioned)
    batch = capi.Handle("batch", lib.fdl_batch_from_dlpack, *arguments)
    python.PyCapsule_SetName(capsule, USED_NAMES[versioned])
    return batch


def caster(device, dtype):
    graph = capi.Graph(batch_size=8)
    source = graph.add("external_source", name="x", device=device)
    return graph.build(graph.add("cast", source, dtype=dtype))


@pytest.mark.parametrize("versioned", [0, VERSIONED])
@pytest.mark.parametrize("dtype", [name for name in capi.DTYPES[1:] if name != "bfloat16"])
def test_numpy_both_ways(dtype, versioned):
    columns = np.arange(60).reshape(3, 4, 5).astype(dtype)[::-1, :, :4]
    pipeline = caster("cpu", dtype)
    pipeline.feed("x", imported(columns, versioned))
    result = np.from_dlpack(Exported(pipeline.run_batches()[0], "cpu"))
    del pipeline
    np.testing.assert_array_equal(result, columns, strict=True)


def test_torch_on_its_own_stream(gpu):
    torch = pytest.importorskip("torch")
    pipeline, stream, sums = caster("gpu", "bfloat16"), torch.cuda.Stream(), []
    with torch.cuda.stream(stream):
        for step in range(20):
            torch.cuda._sleep(5_000_000)
            source = torch.full((4, 300, 200), step, device="cuda").transpose(1, 2)
            raw = stream.cuda_stream
            pipeline.feed("x", imported(source, VERSIONED, raw), stream=c_int64(raw))
            source.fill_(-1)
            result = torch.from_dlpack(Exported(pipeline.run_batches()[0], "gpu", STREAM_OUTLIVES))
            assert (result.dtype, result.shape) == (torch.bfloat16, (4, 200, 300))
            torch.cuda._sleep(5_000_000)
            sums.append(result.double().mean())
            del result
        assert [value.item() for value in sums] == pytest.approx(range(20))


def test_cupy_with_streams_that_die_first(gpu):
    cupy = pytest.importorskip("cupy")
    pipeline = caster("gpu", "float32")
    for step in range(5):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            source = cupy.asarray(np.full((2, 1000), step, np.int16))
            pipeline.feed("x", imported(source, 0, stream.ptr))
            result = cupy.from_dlpack(Exported(pipeline.run_batches()[0], "gpu"))
            assert (result.get() == step).all()
        del stream, result


def test_jax(gpu, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    pipeline, data = caster("gpu", "float32"), np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    pipeline.feed("x", list(data))
    result = jax.dlpack.from_dlpack(Exported(pipeline.run_batches()[0], "gpu"))
    np.testing.assert_array_equal(np.asarray(result), data.astype(np.float32), strict=True)
