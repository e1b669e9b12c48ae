"""Objects and pipelines for the tests of remote storage."""

import numpy as np
import pytest

import feedline as fl
from feedline import fn
from pipelines import in_child

IMPATIENT = {"retry_seconds": 0.05, "max_requests": 2, "options": {"on_error": "skip"}}

# Lanes may overtake each other. So which step a request is for, and which step reports its figures
# and warnings, is only certain with one lane.
ONE_LANE = {"prefetch_queue_depth": 1}
ONE_AT_A_TIME = {"max_requests": 1, "options": ONE_LANE}


def noise(count, size=300):
    """Objects whose names sort as their numbers, and whose sizes differ."""
    rng = np.random.default_rng([count, size])
    return {f"{i:04}.jpg": rng.bytes(size + i) for i in range(count)}


def reading(reader=fn.readers.file, options=None, **args):
    """A pipeline of all of the reader's outputs."""
    with fl.Pipeline(**{"batch_size": 4, "num_threads": 1, **(options or {})}) as pipe:
        outputs = reader(name="Reader", **args)
        pipe.set_outputs(*(outputs if isinstance(outputs, tuple | list) else [outputs]))
    return pipe


def bytes_in(outputs):
    return [np.asarray(sample).tobytes() for sample in outputs[0]]


def epoch_of(pipe):
    """The bytes of each sample of the first output."""
    return [sample for outputs in pipe for sample in bytes_in(outputs)]


def read_all(reader=fn.readers.file, **args):
    pipe = reading(reader, **args)
    try:
        return epoch_of(pipe)
    finally:
        pipe.close()


def epoch_with_outage(pipe, web, failure):
    """An epoch in the middle of which the server gives this answer for a while."""
    loop = iter(pipe)
    found = bytes_in(next(loop))
    web.tamper = lambda *_: failure
    with pytest.raises(fl.FileError, match=f"{web.url}.*no sample is lost"):
        for outputs in loop:
            found += bytes_in(outputs)
    stopped_at = pipe.checkpoint()
    with pytest.raises(fl.FileError):
        next(loop)
    assert pipe.checkpoint() == stopped_at
    web.end_outage()  # The steps that are computed ahead have failed too.
    found += epoch_of(loop)
    assert pipe.stats()["skipped_samples"] == 0
    return found


def run_beside_pyarrow(root, order):
    """In a new process, which must end cleanly, both read the `noise` at this s3:// path."""
    code = """
        import ctypes
        root, order = sys.argv[1:]

        # It runs after the SDK's exit handlers, and gives its threads the time to trip over them.
        libc = ctypes.CDLL(None)
        libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(100_000), None)

        def ours():
            with fl.Pipeline(2, 1) as pipe:
                pipe.set_outputs(fn.readers.file(file_root=root)[0])
            assert len(pipe.run()[0]) == 2
            return pipe

        def theirs():
            from pyarrow import fs
            env = os.environ
            files = fs.S3FileSystem(endpoint_override=env["AWS_ENDPOINT_URL"], region="us-east-1",
                access_key=env["AWS_ACCESS_KEY_ID"], secret_key=env["AWS_SECRET_ACCESS_KEY"])
            assert files.open_input_file(root[5:] + "/0000.jpg").size() == 300

        kept = [globals()[name]() for name in order.split()]
        if "theirs" not in order:
            if (child := os.fork()) == 0:
                kept = ours()
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
        print("done")
    """
    assert in_child(code, root, order) == ["done"]
