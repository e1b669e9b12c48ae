"""An HTTP or HTTPS server on loopback, for objects in memory or as a proxy, with faults."""

import contextlib
import hashlib
import http.client
import re
import socket
import ssl
import struct
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from waiting import wait_until


@dataclass
class Request:
    target: str
    headers: dict  # By lowercase name.

    @property
    def name(self):
        return unquote(urlsplit(self.target).path)[1:]


@dataclass
class Answer:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut: int | None = None  # Only so much of the body is sent. -1 sends no headers either.
    ending: str = "close"  # After a cut: "close", "reset" or "silence".
    is_chunked: bool = False


def answer_for(content, request):
    if content is None:
        return Answer(404)
    headers = {"ETag": f'"{hashlib.md5(content).hexdigest()}"'}
    if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("range", ""))):
        return Answer(200, headers, content)
    start, end = int(wanted[1]), min(int(wanted[2] or len(content)) + 1, len(content))
    if start >= len(content):
        return Answer(416, {"Content-Range": f"bytes */{len(content)}"})
    headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(content)}"
    return Answer(206, headers, content[start:end])


def forwarded(upstream, request):
    """The Host header stays, as S3's signatures cover it."""
    with contextlib.closing(http.client.HTTPConnection(upstream, timeout=60)) as connection:
        connection.putrequest("GET", request.target, skip_host=True, skip_accept_encoding=True)
        for name, value in request.headers.items():
            connection.putheader(name, value)
        connection.endheaders()
        reply = connection.getresponse()
        own = ("content-length", "transfer-encoding", "connection", "date", "server")
        headers = {name: value for name, value in reply.getheaders() if name.lower() not in own}
        return Answer(reply.status, headers, reply.read())


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # The client may leave at any time.
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Request(self.path, headers))
        if answer.cut != -1:
            self.send_answer(answer)
        if answer.cut is None:
            return
        self.close_connection = True
        if answer.ending == "silence":
            self.server.stopped.wait(60)
        elif answer.ending == "reset":
            time.sleep(0.05)  # A reset would discard what the client has not read.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()

    def send_answer(self, answer):
        body = answer.body
        self.send_response(answer.status)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        if answer.is_chunked:
            self.send_header("Transfer-Encoding", "chunked")
            body = (b"%x\r\n%b\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: answer.cut])


class WebServer(ThreadingHTTPServer):
    """Serves `objects`, or what `upstream` answers. `tamper(request, answer)` may change an
    answer, or return another."""

    request_queue_size = 1024

    def __init__(self, objects=None, upstream=None, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.objects, self.upstream = dict(objects or {}), upstream
        self.requests, self.delay, self.tamper = [], 0, lambda request, answer: None
        self.open_requests = self.most_open_requests = 0
        self.stopped, self._lock = threading.Event(), threading.Lock()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_bind(self):
        """Without the lookup of the host's name that HTTPServer makes."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def urls(self):
        return [f"{self.url}/{name}" for name in self.objects]

    def requests_for(self, name):
        return [request for request in self.requests if request.name == name]

    def hold_until_open(self, count, is_held):
        """Keeps back some answers until `count` of them wait together, which sets the event."""
        held, have_met = [], threading.Event()

        def hold(request, _):
            if is_held(request):
                held.append(request)
                if len(held) >= count:
                    have_met.set()
                have_met.wait(15)  # Less than a client's timeout.
                held.pop()

        self.tamper = hold
        return have_met

    def wait_until_quiet(self):
        """For a client that pauses less than 0.2 s between tries, and gives up in the end."""

        def is_quiet():
            count, was_idle = len(self.requests), self.open_requests == 0
            time.sleep(0.2)
            return was_idle and len(self.requests) == count

        wait_until(is_quiet)

    def end_outage(self):
        """A request that was failing at that moment could fail one more call."""
        self.wait_until_quiet()
        self.tamper = lambda request, answer: None

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self.open_requests += 1
            self.most_open_requests = max(self.most_open_requests, self.open_requests)
        try:
            time.sleep(self.delay)
            if self.upstream:
                answer = forwarded(self.upstream, request)
            else:
                answer = answer_for(self.objects.get(request.name), request)
            return self.tamper(request, answer) or answer
        finally:
            with self._lock:
                self.open_requests -= 1


def make_certificate(folder):
    """The files of a self-signed certificate for 127.0.0.1, and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return certificate, key
