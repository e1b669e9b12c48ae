"""A web server on loopback that delays each request, and is fast enough to set no other limit."""

import contextlib
import multiprocessing
import os
import re
import socket
import threading
import time

REQUEST = re.compile(rb"GET /(\w+)/(\d+)[^ ]* .*?(?:\r\nRange: bytes=(\d+)-(\d*)|$)", re.I | re.S)


def answer(request, kinds):
    """The file `KIND/NUMBER.any` is one of that kind's contents, which repeat without end."""
    if not (match := REQUEST.match(request)) or match[1].decode() not in kinds:
        return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", b""
    contents = kinds[match[1].decode()]
    body, head = memoryview(contents[int(match[2]) % len(contents)]), "HTTP/1.1 200 OK"
    if match[3] is not None:
        size, start = len(body), int(match[3])
        body = body[start : int(match[4] or size) + 1]
        head = "HTTP/1.1 206 Partial Content\r\n"
        head += f"Content-Range: bytes {start}-{start + len(body) - 1}/{size}"
    return f'{head}\r\nETag: "1"\r\nContent-Length: {len(body)}\r\n\r\n'.encode(), body


def converse(connection, kinds, delay):
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with connection, contextlib.suppress(OSError):
        request = b""
        while piece := connection.recv(4096):
            if (request := request + piece).endswith(b"\r\n\r\n"):
                time.sleep(delay)
                for part in answer(request, kinds):
                    connection.sendall(part)
                request = b""


def serve(listener, kinds, delay):
    while True:
        arguments = listener.accept()[0], kinds, delay
        threading.Thread(target=converse, args=arguments, daemon=True).start()


@contextlib.contextmanager
def slow_server(kinds, delay):
    """Gives its URL. It forks, so enter it before there are threads."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        fork = multiprocessing.get_context("fork")
        processes = [
            fork.Process(target=serve, args=(listener, kinds, delay), daemon=True)
            for _ in range(min(8, len(os.sched_getaffinity(0))))
        ]
        for process in processes:
            process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            for process in processes:
                process.kill()
