"""A proxy in front of an S3 server on loopback, which counts requests and makes them slow or fail."""

import contextlib
import enum
import http.client
import http.server
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any


class Fault(enum.Enum):
    THROTTLE = "answer 503 SlowDown without asking the server"
    CUT = "send half of the answer's body, and hang up"
    LOSE_ANSWER = "let the server act, and hang up"
    IGNORE_CONDITION = "answer 200 in place of 412, as a server would that ignores If-None-Match"
    NOT_IMPLEMENTED = "answer 501 without asking the server"


@dataclass
class Request:
    method: str
    path: str
    conditional: bool
    size: int = 0
    fault: Fault | None = None


class Proxy(http.server.ThreadingHTTPServer):
    """Set `delay` and `fault` at any time."""

    request_queue_size = 512

    def __init__(self, upstream_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_address[1]
        self.upstream_port = upstream_port
        self.delay = 0.0
        self.fault: Callable[[Request], Fault | None] = lambda _: None
        self._requests: list[Request] = []
        self._lock = threading.Condition()
        self._held: list[Request] | None = None

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def take(self) -> list[Request]:
        """Returns the requests since the last call."""
        with self._lock:
            taken, self._requests = self._requests, []
        return taken

    def admit(self, request: Request) -> None:
        with self._lock:
            self._requests.append(request)
            request.fault = self.fault(request)
            if (wave := self._held) is not None:
                wave.append(request)
                self._lock.wait_for(lambda: self._held is not wave)
        time.sleep(self.delay)

    @contextlib.contextmanager
    def in_waves(self, quiet: float = 0.4) -> Iterator[list[list[Request]]]:
        """Holds requests until no more come, then lets them all go. Each wave is one round trip in sequence."""
        waves: list[list[Request]] = []
        done = threading.Event()

        def release() -> None:
            seen = 0
            while not done.wait(quiet):
                with self._lock:
                    if self._held and len(self._held) == seen:
                        waves.append(self._held)
                        self._held = []
                        self._lock.notify_all()
                    seen = len(self._held or [])

        self._held = []
        releaser = threading.Thread(target=release)
        releaser.start()
        try:
            yield waves
        finally:
            done.set()
            releaser.join()
            with self._lock:
                self._held = None
                self._lock.notify_all()


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def setup(self) -> None:
        super().setup()
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)

    def finish(self) -> None:
        self.upstream.close()
        super().finish()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, "If-None-Match" in self.headers)
        self.server.admit(request)
        if request.fault is Fault.THROTTLE:
            return self.refuse(503, "SlowDown")
        if request.fault is Fault.NOT_IMPLEMENTED:
            return self.refuse(501, "NotImplemented")
        self.upstream.request(self.command, self.path, body or None, dict(self.headers))
        response = self.upstream.getresponse()
        content = response.read()
        request.size = len(content)
        if request.fault is Fault.IGNORE_CONDITION and response.status == 412:
            return self.answer(200, [("Content-Length", "0")], b"")
        headers = {name.title(): value for name, value in response.getheaders()}
        headers.pop("Transfer-Encoding", None)
        headers.setdefault("Content-Length", str(len(content)))
        if request.fault is Fault.CUT:
            content, self.close_connection = content[: len(content) // 2], True
        if request.fault is Fault.LOSE_ANSWER:
            self.close_connection = True
        else:
            self.answer(response.status, list(headers.items()), content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def refuse(self, status: int, code: str) -> None:
        content = b"" if self.command == "HEAD" else f"<Error><Code>{code}</Code></Error>".encode()
        self.answer(status, [("Content-Length", str(len(content)))], content)

    def answer(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@contextlib.contextmanager
def running(upstream_port: int) -> Iterator[Proxy]:
    with Proxy(upstream_port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
