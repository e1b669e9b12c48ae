"""Where the samples of a stream wait, and that closing frees them."""

import gzip

import numpy as np
import pytest

from feedline import fn
from pipelines import in_child
from record_files import image_record
from remote_support import read_all
from shards import write_shard

COUNT, SIZE = 200, 100_000

# A new process, as the memory of the server and of earlier tests would blur the picture.
HOLD_A_WINDOW = """
    reader, args = sys.argv[1:]
    from soaking import heap_bytes, resident_bytes

    def start(**changes):
        with fl.Pipeline(2, 2) as pipe:
            outputs = getattr(fn.readers, reader)(random_shuffle=True, **eval(args) | changes)
            pipe.set_outputs(outputs[0] if reader == "mxnet" else outputs)
        pipe.run()
        return pipe

    def growth():
        return resident_bytes() - resident

    start(shuffle_window=2).close()  # The code is loaded for good.
    heap, resident = heap_bytes(), resident_bytes()
    pipe = start()
    wait_until(lambda: growth() > 60e6, growth)
    print(heap_bytes() - heap)
    pipe.close()
    wait_until(lambda: growth() < 20e6, growth)
"""


def tar_of(folder, contents):
    members = [(f"{i}.bin", content) for i, content in enumerate(contents)]
    return write_shard(folder / "made.tar", members).read_bytes()


def records_of(_folder, contents):
    return b"".join(image_record(content, 0) for content in contents)


@pytest.mark.parametrize(
    ("pack", "is_gzipped", "is_remote", "stream"),
    [
        (tar_of, False, True, True),
        (tar_of, False, False, True),
        (tar_of, True, False, False),
        (records_of, False, False, True),
    ],
)
def test_a_window_is_not_on_the_heap_and_closing_frees_it(
    request, tmp_path, pack, is_gzipped, is_remote, stream
):
    """malloc would keep the most that each of the reading threads has ever held."""
    shard = pack(tmp_path, [bytes(SIZE)] * COUNT)
    (path := tmp_path / "shard").write_bytes(gzip.compress(shard, 1) if is_gzipped else shard)
    paths = [str(path)] * 4
    if is_remote:
        web = request.getfixturevalue("web")
        web.objects = {f"{k}.tar": shard for k in range(4)}
        paths = web.urls()
    args = {"paths": paths, "ext": "bin"} if pack is tar_of else {"path": paths}
    args |= {"stream": True, "samples_per_shard": COUNT} if stream else {}
    reader = "webdataset" if pack is tar_of else "mxnet"
    (on_the_heap,) = in_child(HOLD_A_WINDOW, reader, repr(args))
    assert int(on_the_heap) < 30e6


@pytest.mark.parametrize("is_gzipped", [False, True])
@pytest.mark.parametrize("pack", [tar_of, records_of])
def test_samples_of_every_size_keep_their_bytes(tmp_path, pack, is_gzipped):
    rng = np.random.default_rng(0)
    sizes = [0, 1, *(2 ** rng.uniform(0, 21, 150)).astype(int), (64 << 20) + 1, 5]
    contents = [np.resize(rng.integers(0, 200, 251, "uint8"), size).tobytes() for size in sizes]
    shard = pack(tmp_path, contents)
    (path := tmp_path / "shard").write_bytes(gzip.compress(shard, 1) if is_gzipped else shard)
    args = {"stream": True, "samples_per_shard": len(sizes)}
    if pack is tar_of:
        found = read_all(fn.readers.webdataset, paths=path, ext="bin", **args)
    else:
        found = read_all(fn.readers.mxnet, path=path, **args)
    assert list(map(hash, found)) == list(map(hash, contents))
