"""The ways that Javelin is shipped. No image is built: the Dockerfile's own commands run on this machine."""

import contextlib
import hashlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pyarrow.flight
import pytest
import yaml

pytestmark = pytest.mark.full

PROJECT = Path(__file__).resolve().parent.parent


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_project(to, left_out):
    shutil.copytree(PROJECT, to, ignore=lambda folder, _: left_out if Path(folder) == PROJECT else [])


def check_demo(binary, elsewhere):
    assert "IvfSearch" in output(binary, "demo", cwd=elsewhere, env={})


def test_the_demo_runs_from_an_unpacked_archive(tmp_path):
    system, machine = output("go", "env", "GOOS", "GOARCH").split()
    output("make", "dist", f"PLATFORMS={system}/{machine}", "VERSION=v0.0.1", f"DIST={tmp_path}", cwd=PROJECT)
    name = f"javelin-v0.0.1-{system}-{machine}"
    archive = tmp_path / f"{name}.tar.gz"
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert (tmp_path / "SHA256SUMS").read_text().split() == [digest, archive.name]
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    assert "==== github.com/apache/arrow-go" in (tmp_path / name / "THIRD-PARTY-LICENSES").read_text()
    assert output(tmp_path / name / "javelin", "version").startswith("javelin v0.0.1 ")
    check_demo(tmp_path / name / "javelin", tmp_path)


def test_the_demo_runs_after_go_install_in_a_clone(tmp_path):
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    copy_project(origin, [".git", ".venv", ".cache", "bin", "dist"])
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "-m", "All files"], ["clone", origin.as_uri(), clone]):
        output(*git, *step, cwd=origin)
    output("go", "install", "-trimpath", "./cmd/javelin", cwd=clone, env=os.environ | {"GOBIN": str(tmp_path / "bin")})
    shutil.rmtree(clone)
    shutil.rmtree(origin)
    check_demo(tmp_path / "bin" / "javelin", tmp_path)


class Image:
    """The last stage of the Dockerfile as a folder. Absolute paths are moved into it, and addresses to loopback."""

    def __init__(self, folder):
        self.files, source = folder / "files", folder / "src"
        ignored = (PROJECT / ".dockerignore").read_text().split()
        copy_project(source, [path.name for pattern in ignored for path in PROJECT.glob(pattern)])
        self.says, arguments, copies = {}, {}, []
        for line in (PROJECT / "Dockerfile").read_text().replace("\\\n", "").splitlines():
            word, _, rest = line.partition(" ")
            self.says[word] = rest
            if word == "ARG":
                arguments.update([rest.split("=")])
            elif word == "RUN":
                output("sh", "-c", re.sub(r"--mount=\S+", "", rest), cwd=source, env=os.environ | arguments)
            elif word == "COPY" and (copy := re.search(r" /src/(\S+) /(\S*)$", rest)):
                copies.append(copy)
        self.user = int(self.says["USER"].split(":")[0])
        for copy in copies:
            shutil.copytree(source / copy[1], self.files / copy[2], dirs_exist_ok=True)
            for path in (source / copy[1]).iterdir() if "--chown" in copy.string else []:
                self.hand_over(self.files / copy[2] / path.name)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.addresses = {":32010": "127.0.0.1:0", ":9090": f"127.0.0.1:{free.getsockname()[1]}"}
        self.entrypoint = json.loads(self.says["ENTRYPOINT"])

    def hand_over(self, path):
        if os.getuid() == 0:
            os.chown(path, self.user, self.user)

    def move(self, word):
        return self.addresses.get(word) or re.sub(r"(^|=)/", rf"\1{self.files}/", word)

    def process(self, command, env=None):
        """Returns the arguments with which subprocess runs a command as the container would."""
        variables = dict(pair.split("=") for pair in shlex.split(self.says["ENV"])) | {"TMPDIR": "/tmp"} | (env or {})
        return {
            "args": [self.move(word) for word in command],
            "env": {name: self.move(value) for name, value in variables.items()},
            "user": self.user if os.getuid() == 0 else None,
            "cwd": self.files,
            "text": True,
        }

    def run(self, *args, env=None, input=None):
        return subprocess.check_output(**self.process([*self.entrypoint, *args], env), input=input)

    def is_healthy(self):
        return subprocess.run(**self.process(json.loads(self.says["HEALTHCHECK"].split("CMD")[1]))).returncode == 0

    @contextlib.contextmanager
    def serving(self, args, env=None):
        with subprocess.Popen(**self.process([*self.entrypoint, *args], env), stdout=subprocess.PIPE) as server:
            try:
                uri = server.stdout.readline().split()[-1]
                assert self.is_healthy()
                yield uri
            finally:
                server.terminate()
        assert server.returncode == 0 and not self.is_healthy()


@pytest.fixture(scope="module")
def image():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)  # pytest's own folders are closed to other users
        yield Image(Path(folder))


def write_and_read(uri, table, login=None, **options):
    with pyarrow.flight.connect(uri, **options) as client:
        call = pyarrow.flight.FlightCallOptions(headers=[client.authenticate_basic_token(*login)] if login else [])
        list(client.do_action(("sql", f"CREATE TABLE {table} AS SELECT 7 AS n".encode()), call))
        assert client.do_get(pyarrow.flight.Ticket(f"FROM {table}"), call).read_all().to_pylist() == [{"n": 7}]


def test_the_dockerfiles_commands_serve_as_another_user(image):
    assert image.user != 0
    assert "CGO_ENABLED=0" in output("go", "version", "-m", image.files / "javelin")
    assert "IvfSearch" in image.run("demo")
    with image.serving(json.loads(image.says["CMD"])) as uri:
        write_and_read(uri, "plain")
    assert (image.files / "data" / "plain.lance").stat().st_uid != 0


def test_the_compose_files_command_serves(image):
    service = yaml.safe_load((PROJECT / "deploy" / "compose.yaml").read_text())["services"]["javelin"]
    assert {port.split(":")[-1] for port in service["ports"]} == set(image.says["EXPOSE"].split())
    image.run("user", "add", "admin", "--write", "*", env=service["environment"], input="a long password\n")
    with image.serving(service["command"], service["environment"]) as uri:
        write_and_read(uri, "composed", ("admin", "a long password"))


def test_the_kubernetes_manifests_command_serves(image):
    deployment, *_ = yaml.safe_load_all((PROJECT / "deploy" / "kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert pod["securityContext"]["runAsUser"] == image.user
    assert {str(port["containerPort"]) for port in container["ports"]} == set(image.says["EXPOSE"].split())
    for mount in container["volumeMounts"]:
        folder = Path(image.move(mount["mountPath"]))
        folder.mkdir(exist_ok=True)
        image.hand_over(folder)
    image.run("user", "--auth-file=/secrets/users.json", "add", "admin", "--write", "*", input="a long password\n")
    (image.files / "secrets" / "secret").write_text(os.urandom(32).hex())
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=javelin -addext subjectAltName=IP:127.0.0.1"
    output(*request.split(), "-keyout", "tls.key", "-out", "tls.crt", cwd=image.files / "tls")
    image.hand_over(image.files / "tls" / "tls.key")
    args = ["/data" if word.startswith("s3://") else word for word in container["args"]]
    with image.serving(args) as uri:
        certificate = (image.files / "tls" / "tls.crt").read_bytes()
        write_and_read(uri, "replicated", ("admin", "a long password"), tls_root_certs=certificate)
