"""usage: remote.py FOLDER [WORKLOAD...]

Only reading, from a server on loopback that delays each request by 30 ms: the photos as files and
as shards of 64 MB. Beside the shards are a plain download of whole ones into memory by 16 threads,
the same with the bytes thrown away, and the webdataset library with a worker for each core.
"""

import importlib.util
import io
import itertools
import os
import socket
import statistics
import sys
import tarfile
import threading
import time
import urllib.request

import feedline as fl
from data_sets import photos_in
from feedline import fn
from slow_server import slow_server
from timing import rates_of

DELAY, SHARD_BYTES, SHARDS, THREADS = 0.03, 64 << 20, 100_000, 16
MEGABYTE = 1 << 20


class Served:
    def __init__(self, folder):
        self.photos = [path.read_bytes() for path in photos_in(folder)[:256]]
        file = io.BytesIO()
        with tarfile.open(fileobj=file, mode="w") as archive:
            for count, photo in enumerate(itertools.cycle(self.photos)):
                if file.tell() > SHARD_BYTES:
                    break
                member = tarfile.TarInfo(f"{count}.jpg")
                member.size = len(photo)
                archive.addfile(member, io.BytesIO(photo))
        self.shard, self.count = file.getvalue(), count
        self.url, self.plain_rates = "", {}

    def shard_rate(self, step):
        """`step` returns how many samples it has read."""
        rate = statistics.median(rates_of(step)) * len(self.shard) / self.count / 1e6
        shares = (f", {rate / plain:.0%} of {label}" for label, plain in self.plain_rates.items())
        return rate, f"{rate:7.0f} MB/s{''.join(shares)}"


def files(served, batch_size=256):
    with fl.Pipeline(batch_size) as pipe:
        names = [f"{i}.jpg" for i in range(100_000)]
        root = served.url + "/photos"
        pipe.set_outputs(fn.readers.file(file_root=root, files=names, random_shuffle=True)[0])
    rates = rates_of(lambda: len(pipe.run()[0]))
    pipe.close()
    size = statistics.mean(map(len, served.photos)) / 1e3
    spread = f"({rates[0]:.0f} to {rates[-1]:.0f})"
    return f"{statistics.median(rates):7.0f} files/s {spread} of {size:.0f} kB"


def plain(served, label="the download", piece=None):
    """A thread's buffer holds a shard, or else just one `piece`, which stays in the core's cache.
    The threads spend their time in system calls, so Python does not slow them."""

    def download(number):
        size = len(served.shard)
        buffer = memoryview(bytearray(piece or size))
        with socket.create_connection(("127.0.0.1", int(served.url.split(":")[-1]))) as server:
            while not done.is_set():
                server.sendall(b"GET /shards/%d.tar HTTP/1.1\r\n\r\n" % number)
                server.recv(server.recv(1024, socket.MSG_PEEK).index(b"\r\n\r\n") + 4)
                for start in range(0, size, MEGABYTE):
                    count = min(MEGABYTE, size - start)
                    to = buffer[start % len(buffer) :]
                    totals[number] += server.recv_into(to, count, socket.MSG_WAITALL)

    def step():
        before = sum(totals)
        time.sleep(0.05)
        return (sum(totals) - before) * served.count / len(served.shard)

    totals, done = [0] * THREADS, threading.Event()
    threads = [threading.Thread(target=download, args=(i,)) for i in range(THREADS)]
    for thread in threads:
        thread.start()
    served.plain_rates[label], result = served.shard_rate(step)
    done.set()
    for thread in threads:
        thread.join()
    return result


def streaming(served):
    with fl.Pipeline(256) as pipe:
        paths = f"{served.url}/shards/{{0..{SHARDS - 1}}}.tar"
        args = {"stream": True, "samples_per_shard": served.count, "random_shuffle": True}
        pipe.set_outputs(fn.readers.webdataset(paths=paths, ext="jpg", **args))
    return pipe


def shards(served):
    pipe = streaming(served)
    pipe.run()
    _, result = served.shard_rate(lambda: len(pipe.run()[0]))
    pipe.close()
    return result


def first_batch(served):
    start = time.perf_counter()
    pipe = streaming(served)
    pipe.run()
    seconds = time.perf_counter() - start
    pipe.close()
    return f"{seconds:7.2f} s to the first batch of {SHARDS} shards"


def webdataset(served):
    if not all(map(importlib.util.find_spec, ["webdataset", "torch"])):
        return "skipped: there is no webdataset library"
    import torch
    import webdataset as library

    # By default it starts curl for each shard, which a host may lack.
    library.gopen_schemes["http"] = lambda url, *_, **__: urllib.request.urlopen(url)
    urls = [f"{served.url}/shards/{i}.tar" for i in range(SHARDS)]
    samples = library.WebDataset(urls, shardshuffle=100).shuffle(1000).to_tuple("jpg")
    workers = len(os.sched_getaffinity(0))
    batches = iter(torch.utils.data.DataLoader(samples.batched(256), None, num_workers=workers))
    next(batches)
    return served.shard_rate(lambda: len(next(batches)[0]))[1]


WORKLOADS = {
    "files": files,
    "files-batch-1": lambda served: files(served, 1),
    "plain-download": plain,
    "plain-discarding": lambda served: plain(served, "the discarding one", MEGABYTE),
    "shards": shards,
    "first-batch": first_batch,
    "webdataset": webdataset,
}


def main(folder, *names):
    os.environ["no_proxy"] = "127.0.0.1"
    served = Served(folder)
    with slow_server({"photos": served.photos, "shards": [served.shard]}, DELAY) as served.url:
        for name in names or WORKLOADS:
            print(f"{name:32} {WORKLOADS[name](served)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
