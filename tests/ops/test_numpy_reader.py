"""readers.numpy against numpy.load."""

import numpy as np
import pytest

import capi
from reader_support import build_reader, npy, warnings_of, write_files
from references import DTYPES, assert_same, noise, refuses
from soaking import bytes_read


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + data


def described(shape, data=b""):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}", data)


def read_all(**args):
    return capi.apply("readers.numpy", options={"batch_size": 100}, **args)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "bfloat16"])
def test_every_version_byte_order_and_memory_order(tmp_path, apply, dtype):
    arrays, files = [], {}
    for shape in [(2, 3, 4), (1, 1, 1), (3, 0, 2), (1, 5000, 2), (37, 19, 23)]:
        for version in (1, 2, 3):
            for byte_order, order in ["<C", "<F", ">C", ">F"]:
                arrays.append(noise(*shape, dtype=dtype))
                stored = arrays[-1].astype(np.dtype(dtype).newbyteorder(byte_order), order)
                files[f"{len(files):02}.npy"] = npy(stored, (version, 0))
    write_files(tmp_path, files)
    assert_same(apply("readers.numpy", file_root=tmp_path, options={"batch_size": 60}), arrays)


@pytest.mark.parametrize("shape", [(), (0,), (7,), (300, 70), (3, 4, 2, 5, 3, 2, 4, 3)])
def test_each_rank(tmp_path, shape):
    array = np.asarray(noise(*shape, dtype="int16"), order="F")
    np.save(tmp_path / "a.npy", array)
    assert_same(read_all(file_root=tmp_path), [array])


def test_headers_of_other_writers(tmp_path):
    data = np.arange(6, dtype="float32").tobytes()
    headers = [
        '{"shape":(2,3),"fortran_order":False,"descr":"f4"}',
        "{'descr': '=f4', 'fortran_order': False, 'shape': (2L, 3L,), }     \n",
    ]
    write_files(
        tmp_path, {f"{i}.npy": with_header(h, data + b"more") for i, h in enumerate(headers)}
    )
    assert_same(read_all(file_root=tmp_path), [np.arange(6, dtype="float32").reshape(2, 3)] * 2)


def test_bools_hold_only_0_and_1(tmp_path):
    np.save(tmp_path / "a.npy", np.array([0, 1, 2, 255], "uint8").view(bool))
    assert read_all(file_root=tmp_path)[0].view("uint8").tolist() == [0, 1, 1, 1]


def test_folders_files_and_lists(tmp_path):
    names = ["y.npy", "z.NPY", "a/10.npy", "a/9.npy", "a/b/x 1.npy", "b/x.npy"]
    write_files(tmp_path, {name: npy(np.array(i)) for i, name in enumerate(names)})
    write_files(tmp_path, {"a/._9.npy": b"", "list.txt": b"b/x.npy\r\n\r\na/b/x 1.npy\r\n"})
    found = read_all(file_root=tmp_path)
    assert found == list(range(6))
    assert found.origins == [str(tmp_path / name) for name in names]
    assert read_all(file_root=tmp_path, file_filter="x*.npy") == [4, 5]
    assert read_all(file_root=tmp_path, files=["b/x.npy", "y.npy"]) == [5, 0]
    assert read_all(files=[tmp_path / "a/9.npy"]) == [3]
    assert read_all(file_list=tmp_path / "list.txt") == [5, 4]
    with refuses(r"has no files that match \*\.bin"):
        read_all(file_root=tmp_path, file_filter="*.bin")


GOOD = np.ones((2, 3), "float32")
REFUSALS = {
    "the file is empty": b"",
    "not a .npy file$": b"1,2,3\n",
    ".npz archive": b"PK\3\4",
    "version is 4.0": b"\x93NUMPY\4\0",
    "truncated within its header": npy(GOOD)[:50],
    "takes 24 bytes, but 23 follow": npy(GOOD)[:-1],
    "takes 14400000000 bytes, but 0 follow": described((60_000, 60_000)),
    "the limit is 10012": b"\x93NUMPY\2\0\xff\xff\xff\xff",
    "dtype is <c8": npy(GOOD.astype("complex64")),
    "dtype is <U1": npy(np.array(["a"])),
    r"dtype is \|O": npy(np.array([None])),
    "dtype is a structure": npy(np.zeros(2, "i4,f4")),
    "more than 8 dimensions": npy(np.zeros((1,) * 9)),
    "is too large": described((0, 2**62, 2**62)),
    "expected an extent before '-1": described((-1, 2)),
    "expected 'descr', 'fortran_order' and 'shape'": with_header("{'descr': '<f4'}"),
    r"float64 of shape \(2, 3\), expected float32 of rank 2": npy(GOOD.astype("float64")),
    r"of shape \(6\), expected float32 of rank 2 as in '.*a\.npy'": npy(GOOD.ravel()),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_file_is_named_with_its_cause(tmp_path, cause):
    write_files(tmp_path, {"a.npy": npy(GOOD), "bad.npy": REFUSALS[cause]})
    with refuses(rf"bad\.npy.*{cause}") as refusal:
        read_all(file_root=tmp_path)
    assert refusal.value.status == capi.BAD_DATA


def test_the_type_is_that_of_the_first_sound_file(tmp_path):
    write_files(tmp_path, {"a.npy": b""})
    with refuses(r"a\.npy': the file is empty"):
        read_all(file_root=tmp_path)
    write_files(tmp_path, {"b.npy": npy(GOOD)})
    graph = capi.Graph(batch_size=1, on_error="skip")
    pipeline = graph.build(graph.add("readers.numpy", file_root=tmp_path))
    [empty], [full] = pipeline.run(), pipeline.run()
    assert (len(empty), empty.dtype, empty.ndim) == (0, "float32", 2)
    assert_same(full, [GOOD])


def test_archives_among_the_arrays_are_counted_in_a_warning(tmp_path):
    write_files(tmp_path, {"a.npy": npy(GOOD), "b.npz": b"PK", "a.png": b""})
    [warning] = warnings_of(build_reader("readers.numpy", file_root=tmp_path))
    assert "left out 1 file (1 .npz), such as 'b.npz'" in warning


# Small gaps between the wanted elements are read through, and large ones are passed over.
@pytest.mark.parametrize("shape", [(5, 6, 7), (6, 5, 9000), (7, 900, 8), (0, 3, 4)])
@pytest.mark.parametrize(("dtype", "order"), [("<i2", "C"), (">f4", "F"), ("?", "C"), (">i8", "C")])
def test_each_sample_has_its_own_region(tmp_path, apply, shape, dtype, order):
    array = noise(*shape, dtype=np.dtype(dtype).name)
    np.save(tmp_path / "a.npy", array.astype(dtype, order))
    starts = [(1, 2, 3), (-2, -1, -3), (4, 3, 5), (9, 0, 0), (0, -9, 0), (2, 2, 2)]
    sizes = [(3, 2, 4), (4, 9, 5), (5, 4, 6), (2, 2, 2), (3, 4, 5), (1, 0, 1)]
    args = {"files": [tmp_path / "a.npy"] * 6, "roi_start": capi.Samples(starts)}
    args |= {"roi_shape": capi.Samples(sizes)}
    boxes = [np.stack([a, np.add(a, b)], 1) for a, b in zip(starts, sizes, strict=True)]
    padded = np.pad(array, 12, constant_values=1)
    got = apply("readers.numpy", out_of_bounds_policy="pad", fill_value=1, **args)
    assert_same(got, [padded[*(slice(*ends) for ends in box + 12)] for box in boxes])
    got = apply("readers.numpy", out_of_bounds_policy="trim_to_shape", **args)
    assert_same(got, [array[*(slice(*ends) for ends in box.clip(0))] for box in boxes])


def test_the_ways_to_give_a_region(tmp_path):
    array = noise(10, 20, 4)
    np.save(tmp_path / "a.npy", array)
    for args, expected in [
        ({"roi_start": (1, 2, 3)}, array[1:, 2:, 3:]),
        ({"roi_end": (3, 7), "roi_axes": (-1, 0)}, array[:7, :, :3]),
        ({"rel_roi_start": 0.33, "rel_roi_end": 0.76, "roi_axes": 1}, array[:, 7:15]),
        ({"roi_start": 2, "rel_roi_shape": 0.5, "roi_axes": 0}, array[2:7]),
    ]:
        assert_same(read_all(file_root=tmp_path, **args), [expected])
    for args, message in [
        ({"roi_end": (11, 1, 1)}, r"a\.npy.*spans 0 to 11 on axis 0, whose extent is 10"),
        ({"roi_start": (1, 1)}, "'roi_start' has 2 values.*see 'roi_axes'"),
        ({"roi_start": 3, "roi_end": 2, "roi_axes": 0}, "before its start"),
        ({"roi_end": 1, "roi_shape": 1}, "cannot be combined"),
    ]:
        with refuses(message):
            read_all(file_root=tmp_path, **args)


@pytest.mark.own_process
def test_little_is_read_beyond_the_region(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((2, 64, 256, 64), "float32"))
    before = bytes_read()
    (got,) = read_all(file_root=tmp_path, roi_start=(0, 9, 9, 0), roi_shape=(2, 8, 16, 64))
    # The pipeline may have read the next epoch's too.
    assert got.nbytes <= bytes_read() - before < 8 * got.nbytes


def test_a_region_of_a_file_on_a_server(web):
    array = noise(5, 6, dtype="int32")
    web.objects["a.npy"] = npy(array)
    got = read_all(files=[f"{web.url}/a.npy"], roi_start=(1, 2), roi_end=(4, 5))
    assert_same(got, [array[1:4, 2:5]])
