"""The small threaded HTTP server under the simulators and the fault proxy."""

import json
import select
import socket
import ssl
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from python_multipart import parse_form

from tests.stand.processes import Part


@dataclass(eq=False)
class Request:
    method: str
    target: str
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    connection: socket.socket = field(repr=False)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def json(self):
        """The body as JSON, or None if it is not."""
        if self.body[:1] in (b"{", b"["):
            with suppress(ValueError):
                return json.loads(self.body)
        return None

    @property
    def form(self):
        """The fields of a form body: text as str, files as bytes."""
        kind = self.headers.get("Content-Type", "")
        if "urlencoded" in kind:
            return dict(parse_qsl(self.body.decode(), keep_blank_values=True))
        fields = {}

        def on_field(part):
            fields[part.field_name.decode()] = (part.value or b"").decode()

        def on_file(part):
            part.file_object.seek(0)
            fields[part.field_name.decode()] = part.file_object.read()

        if "multipart" in kind:
            parse_form({"Content-Type": kind.encode()}, BytesIO(self.body), on_field, on_file)
        return fields

    def client_gone(self):
        poller = select.poll()
        if self.connection.fileno() < 0:
            return True
        poller.register(self.connection, select.POLLRDHUP)
        return bool(poller.poll(0))

    def hang_up(self):
        _cut(self.connection)


@dataclass
class Reply:
    status: int = 200
    body: bytes | Path = b""
    headers: list[tuple[str, str]] = field(default_factory=list)

    @classmethod
    def of(cls, status, body=b"", headers=None):
        """A reply from bytes, from text (sent as HTML), or from anything else (sent as JSON)."""
        kind = "application/octet-stream"
        if isinstance(body, str):
            kind, body = "text/html; charset=utf-8", body.encode()
        elif not isinstance(body, bytes | Path):
            kind, body = "application/json", json.dumps(body).encode()
        return cls(status, body, list(({"Content-Type": kind} | (headers or {})).items()))

    @property
    def json(self):
        return json.loads(self.body)


class Refusal(Exception):
    """Raised while answering, to send this reply instead."""

    def __init__(self, reply):
        self.reply = reply


class WebServer(Part):
    """Subclasses give `answer`, which returns a `Reply`, or None to hang up."""

    _tls: ssl.SSLContext | None = None

    def _open(self):
        self.port = self.free_port()
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"
        self._closed = threading.Event()
        self._listener = None
        self._connections = set()
        self._bugs = []
        self._cleanup.callback(self._close)
        self.up()

    def _close(self):
        self._closed.set()
        self.down()
        assert not self._bugs, f"{type(self).__name__} failed to answer:\n{self._bugs[0]}"

    def answer(self, request):
        raise NotImplementedError

    def up(self):
        if self._listener is None:
            self._listener = socket.create_server(("127.0.0.1", self.port), backlog=512)
            threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()

    def down(self):
        """Cut every connection and refuse new ones."""
        listener, self._listener = self._listener, None
        if listener:
            _cut(listener)
            listener.close()
        for connection in list(self._connections):
            _cut(connection)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                connection, _ = listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with suppress(OSError):
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            self._connections.add(connection)
            if self._listener:
                _Handler(connection, ("127.0.0.1", 0), self)
        self._connections.discard(connection)
        connection.close()

    def _reply_to(self, request):
        try:
            return self.answer(request)
        except Refusal as refusal:
            return refusal.reply
        except Exception:
            # Nobody would see an error in this thread, so closing the server raises it.
            self._bugs.append(traceback.format_exc())
            return None


def _cut(connection):
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def _exchange(self):
        body = self._read_body()
        request = Request(self.command, self.path, self.headers, body, self.connection)
        reply = None if body is None else self.server._reply_to(request)
        if reply is None:
            self.close_connection = True
        else:
            self._send(reply)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _exchange

    def _read_body(self):
        """The whole body, or None if the client died while sending it."""
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            size = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(size)
            return body if len(body) == size else None
        chunks = []
        while line := self.rfile.readline().strip():
            chunks.append(self.rfile.read(int(line, 16)))
            self.rfile.readline()
            if not chunks[-1]:
                return b"".join(chunks)
        return None

    def _send(self, reply):
        on_disk = isinstance(reply.body, Path)
        self.send_response_only(reply.status)
        for name, value in reply.headers:
            self.send_header(name, value)
        self.send_header(
            "Content-Length", reply.body.stat().st_size if on_disk else len(reply.body)
        )
        self.end_headers()
        if self.command == "HEAD":
            return
        if on_disk:
            with reply.body.open("rb") as file:
                self.connection.sendfile(file)
        else:
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass


class RateLimit:
    """At most `count` events in any `seconds`."""

    def __init__(self, count, seconds):
        self._count, self._seconds = count, seconds
        self._times = []

    def seconds_to_wait(self):
        """Zero, and the event is counted; or how long until it would be allowed."""
        now = time.monotonic()
        self._times = [moment for moment in self._times if moment > now - self._seconds]
        if len(self._times) >= self._count:
            return self._times[0] + self._seconds - now
        self._times.append(now)
        return 0
