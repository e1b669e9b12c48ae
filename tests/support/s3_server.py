"""A real S3 server on loopback, SeaweedFS, which all the processes of one test run share.

As a program it runs the command in its arguments for as long as another process lives.
"""

import contextlib
import fcntl
import hashlib
import hmac
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode

REGION = "us-east-1"
KEY_ID, SECRET = "TESTKEY", "test/secret+of+the+owner"
# These may read `private/shared` alone, and not list it. Anyone may read the bucket `public`.
GUEST_ID, GUEST_SECRET = "GUESTKEY", "secret-of-the-guest"

# How many volumes a bucket starts with. One is enough, and is quicker to make.
GROWTH = "WEED_MASTER_VOLUME_GROWTH_COPY_1"


def identity(name, actions, key=None, secret=None):
    credentials = [{"accessKey": key, "secretKey": secret}] if key else []
    return {"name": name, "credentials": credentials, "actions": actions}


IDENTITIES = [
    identity("owner", ["Admin", "Read", "List", "Write"], KEY_ID, SECRET),
    identity("guest", ["Read:private/shared/*"], GUEST_ID, GUEST_SECRET),
    identity("anonymous", ["Read:public", "List:public"]),
]


class S3Server:
    def __init__(self, port):
        self.host = f"127.0.0.1:{port}"
        self.url = f"http://{self.host}"

    def presigned(self, path, method="GET", seconds=3600):
        """The target of a request for `bucket/key`, with a signature of version 4 in its query."""
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = [stamp[:8], REGION, "s3", "aws4_request"]
        query = {
            "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
            "X-Amz-Credential": "/".join([KEY_ID, *scope]),
            "X-Amz-Date": stamp,
            "X-Amz-Expires": seconds,
            "X-Amz-SignedHeaders": "host",
        }
        path, query = "/" + quote(path), urlencode(query)
        request = f"{method}\n{path}\n{query}\nhost:{self.host}\n\nhost\nUNSIGNED-PAYLOAD"
        digest = hashlib.sha256(request.encode()).hexdigest()
        signature = f"AWS4{SECRET}".encode()
        for part in [*scope, f"AWS4-HMAC-SHA256\n{stamp}\n{'/'.join(scope)}\n{digest}"]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        return f"{path}?{query}&X-Amz-Signature={signature.hex()}"

    def put(self, path, content=b""):
        with contextlib.closing(http.client.HTTPConnection(self.host, timeout=60)) as connection:
            connection.request("PUT", self.presigned(path, "PUT"), content)
            reply = connection.getresponse()
            if reply.status not in (200, 409):  # The second says that a bucket exists.
                raise OSError(f"PUT {path}: {reply.status} {reply.read()}")

    def upload(self, folder, objects):
        """Puts them under `bucket/prefix`, and returns that as an s3:// path."""
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda name: self.put(f"{folder}/{name}", objects[name]), objects))
        return f"s3://{folder}"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def start(folder, owner):
    """Every listener is on 127.0.0.1, and nothing is reported to anyone."""
    (folder / "data").mkdir(exist_ok=True)
    (folder / "s3.json").write_text(json.dumps({"identities": IDENTITIES}))
    names = [f"{part}.port" for part in ("s3", "master", "volume", "filer")]
    ports = dict(zip([*names, *(f"{name}.grpc" for name in names)], free_ports(8), strict=True))
    flags = """-ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=127.0.0.1 -master.telemetry=false
        -master.peers=none -master.volumeSizeLimitMB=1000 -volume.max=4 -volume.minFreeSpace=0
        -dir=data -filer.localSocket=filer.sock -s3 -s3.config=s3.json
        -s3.localSocket=s3.sock -s3.port.iceberg=0"""
    command = ["weed", "server", *flags.split(), *(f"-{k}={v}" for k, v in ports.items())]
    with (folder / "log").open("w") as log:
        keeper = subprocess.Popen(
            [sys.executable, __file__, str(owner), *command],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(folder), GROWTH: "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    server, deadline = S3Server(ports["s3.port"]), time.monotonic() + 120
    while True:
        try:
            for bucket in ("private", "public"):
                server.put(bucket)
            for _ in range(2):  # It takes one object at once, and the next after about 15 s.
                server.put("private/ready", b"1")
            _keepers.append(keeper)
            return ports["s3.port"]
        except OSError as error:
            if keeper.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError((folder / "log").read_text()[-3000:]) from error
            time.sleep(0.1)


_keepers = []


def shared_server(folder, owner):
    """Starts the server of this folder unless it runs. It ends with the process `owner`."""
    folder.mkdir(exist_ok=True)
    with (folder / "port").open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        if not (port := file.read()):
            file.write(port := str(start(folder, owner)))
    return S3Server(int(port))


def start_early(folder, owner):
    """Has that done by a process that is no child of this one, as tests count their children."""
    code = "import os, pathlib, sys, s3_server\n"
    code += (
        "if os.fork() == 0: s3_server.shared_server(pathlib.Path(sys.argv[1]), int(sys.argv[2]))"
    )
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    command = [sys.executable, "-c", code, str(folder), str(owner)]
    subprocess.run(command, cwd=os.path.dirname(__file__), check=True, **quiet)


def keep(owner, command):
    with subprocess.Popen(command) as server:
        try:
            with contextlib.suppress(ProcessLookupError):
                while server.poll() is None:
                    os.kill(owner, 0)
                    time.sleep(0.2)
        finally:
            server.kill()


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
