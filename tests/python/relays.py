"""Loopback relays before the servers, so that a test can watch a job or act in the middle of it."""

import contextlib
import http.client
import http.server
import json
import socket
import socketserver
import threading
import time
from dataclasses import dataclass, field

KEPT_HEADERS = ["ETag", "Last-Modified", "Content-Range"]


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler, upstream, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.upstream, self.port = ("127.0.0.1", int(upstream)), self.server_address[1]
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass


class Cutter(Relay):
    """Once it has passed on `budget` bytes of answers, it drops every connection."""

    def __init__(self, upstream, budget):
        self.budget = budget
        super().__init__(Cut, upstream)


class Cut(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream:
            threading.Thread(target=self.pass_requests, args=[upstream], daemon=True).start()
            while self.server.budget > 0 and (data := upstream.recv(1 << 16)):
                self.request.sendall(data[: self.server.budget])
                self.server.budget -= len(data)

    def pass_requests(self, upstream):
        with contextlib.suppress(OSError):
            while data := self.request.recv(1 << 16):
                upstream.sendall(data)
            upstream.shutdown(socket.SHUT_WR)


class Switch(Relay):
    """A network that fails over. Each new link leads to the `upstream` of that moment."""

    def __init__(self, upstream, silent_after=None):
        """The first link that has passed on `silent_after` bytes goes silent."""
        self.links, self.silent_after, self.is_dark = [], silent_after, False
        super().__init__(Switched, upstream)

    def silence(self):
        """The open links pass nothing from now on, not even their end."""
        for link in list(self.links):
            link.is_silent = True

    def lead_to(self, port):
        """Drops the open links."""
        self.upstream = ("127.0.0.1", port)
        for link in list(self.links):
            with contextlib.suppress(OSError):
                link.request.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.lead_to(0)
        super().__exit__()


class Switched(socketserver.BaseRequestHandler):
    def handle(self):
        self.is_silent, self.passed, self.has_ended = self.server.is_dark, 0, threading.Event()
        with socket.create_connection(self.server.upstream) as upstream:
            self.server.links.append(self)
            for ends in [(self.request, upstream), (upstream, self.request)]:
                threading.Thread(target=self.pump, args=ends, daemon=True).start()
            self.has_ended.wait()

    def pump(self, source, target):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and not self.is_silent:
                target.sendall(data)
                self.passed += len(data)
                if self.server.silent_after and self.passed >= self.server.silent_after:
                    self.server.silent_after, self.is_silent = None, True
        if not self.is_silent:
            self.has_ended.set()


class Throttle(Relay):
    """One link of `rate` bytes a second, which all its connections share."""

    def __init__(self, upstream, rate):
        self.rate, self.passed, self.busy_until, self.lock = rate, 0, 0, threading.Lock()
        super().__init__(Throttled, upstream)

    def carry(self, size):
        with self.lock:
            now = time.monotonic()
            # A late wake-up is made up for, as a link's buffer would.
            self.busy_until = max(self.busy_until, now - 0.02) + size / self.rate
            self.passed += size
            pause = self.busy_until - now
        time.sleep(max(pause, 0))


class Throttled(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream:
            threading.Thread(target=self.pump, args=[self.request, upstream], daemon=True).start()
            self.pump(upstream, self.request)

    def pump(self, source, target):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 17):
                self.server.carry(len(data))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    # The upstream is asked for none.
    accepted_encodings: str | None = None
    # Those that describe an object, once it has been forwarded.
    answer_headers: dict = field(default_factory=dict)


class HttpRelay(Relay):
    """`intercept(request, forward)` gives each answer: a status, a body, and perhaps headers."""

    def __init__(self, upstream, intercept=lambda request, forward: forward(request), tls=None):
        self.intercept, self.requests = intercept, []
        super().__init__(Relayed, upstream, tls)

    def forward(self, request):
        with contextlib.closing(http.client.HTTPConnection(*self.upstream)) as upstream:
            upstream.request(request.method, request.path, request.body, request.headers)
            answer = upstream.getresponse()
            request.answer_headers = {
                name: answer.headers[name] for name in KEPT_HEADERS if name in answer.headers
            }
            if request.method == "HEAD":
                request.answer_headers["Content-Length"] = answer.headers["Content-Length"]
            return answer.status, answer.read()


class Relayed(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, self.path, headers | {"accept-encoding": "identity"}, body)
        request.accepted_encodings = headers.get("accept-encoding")
        self.server.requests.append(request)
        status, body, *more = self.server.intercept(request, self.server.forward)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Length": len(body)} | request.answer_headers | dict(*more)
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_HEAD = do_CONNECT = do_GET

    def log_message(self, *_):
        pass
