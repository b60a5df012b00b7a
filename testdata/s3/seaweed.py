"""Runs SeaweedFS as an S3 server on loopback. `make test-full` installs it."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow.fs

WEED = Path(__file__).resolve().parents[2] / ".cache" / "seaweedfs" / "bin" / "weed"
BUCKET = "lake"
ACCESS_KEY = "test-access-key"
SECRET_KEY = "test-secret-key"


def environment(port: int) -> dict[str, str]:
    """Points Javelin at a port of this machine, whatever AWS settings the user has."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_SESSION_TOKEN": "",
        "AWS_PROFILE": "",
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def storage_options(port: int) -> dict[str, str]:
    """The same for pylance."""
    return {
        "aws_endpoint": f"http://127.0.0.1:{port}",
        "aws_access_key_id": ACCESS_KEY,
        "aws_secret_access_key": SECRET_KEY,
        "aws_region": "us-east-1",
        "allow_http": "true",
    }


def filesystem(port: int) -> pyarrow.fs.S3FileSystem:
    return pyarrow.fs.S3FileSystem(
        access_key=ACCESS_KEY,
        secret_key=SECRET_KEY,
        region="us-east-1",
        endpoint_override=f"http://127.0.0.1:{port}",
        allow_bucket_creation=True,
    )


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _command(folder: Path, ports: list[int]) -> list[str]:
    keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
    user = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    flags = {
        **dict(zip(names, ports, strict=True)),
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.raftHashicorp": "true",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 32,
        "volume.minFreeSpace": "100MiB",
        "filer.localSocket": folder / "filer.sock",
        "s3": "true",
        "s3.ip.bind": "127.0.0.1",
        "s3.port.iceberg": 0,
        "s3.localSocket": folder / "s3.sock",
        "s3.config": folder / "users.json",
    }
    return [str(WEED), f"-logdir={folder}", "server", *(f"-{name}={value}" for name, value in flags.items())]


def _make_bucket(port: int) -> None:
    socket.create_connection(("127.0.0.1", port)).close()
    files = filesystem(port)
    files.create_dir(BUCKET)
    with files.open_output_stream(f"{BUCKET}/ready") as out:
        out.write(b"ready")


@contextlib.contextmanager
def running() -> Iterator[int]:
    """Yields the port of a new server that has one bucket."""
    assert WEED.exists(), f"{WEED} is missing; run make seaweedfs"
    ports = _free_ports(8)
    with (
        tempfile.TemporaryDirectory(prefix="weed") as folder,
        open(f"{folder}/output", "w") as log,
        subprocess.Popen(_command(Path(folder), ports), stdout=log, stderr=log, cwd=folder) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while True:
                with contextlib.suppress(OSError):
                    _make_bucket(ports[0])
                    break
                assert process.poll() is None and time.monotonic() < deadline, Path(log.name).read_text()[-4000:]
                time.sleep(0.2)
            yield ports[0]
        finally:
            process.kill()
            for port in ports:  # no flag moves these sockets
                for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                    left.unlink()
