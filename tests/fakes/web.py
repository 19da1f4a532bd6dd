"""HTTP/1.1 on loopback: a function from a `Request` to a `Reply`."""

import json
import socket
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    target: str  # The target is as it was sent, with its query.
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))


@dataclass
class Reply:
    """`body` is bytes, a dict or list to send as JSON, or a generator to stream."""

    status: int = 200
    body: bytes | dict | list | Iterable[bytes] = b""
    headers: dict = field(default_factory=dict)
    fault: str | None = None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            size = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(size)
            if len(body) < size:
                raise ConnectionAbortedError
            return body
        chunks = []
        while line := self.rfile.readline():
            chunks.append(self.rfile.read(int(line, 16) + 2)[:-2])
            if not chunks[-1]:
                return b"".join(chunks)
        raise ConnectionAbortedError

    def hang_up(self):
        self.connection.shutdown(socket.SHUT_RDWR)
        raise ConnectionAbortedError

    def respond(self):
        request = Request(self.command, self.path, self.headers, self.read_body())
        reply = self.server.answer(request)
        body, headers = reply.body, dict(reply.headers)
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json")
        if reply.fault == "hold_reply":
            self.rfile.read()
        if reply.fault in ("lose_reply", "hold_reply"):
            self.hang_up()
        whole = isinstance(body, bytes)
        self.send_response(reply.status)
        if not whole:
            headers["Transfer-Encoding"] = "chunked"
        elif reply.status != 204:
            headers["Content-Length"] = len(body)
        for name, text in headers.items():
            self.send_header(name, str(text))
        self.end_headers()
        for chunk in filter(None, [body] if whole else body):
            framed = chunk if whole else b"%x\r\n%s\r\n" % (len(chunk), chunk)
            if reply.fault == "cut_stream":
                self.wfile.write(framed[: len(framed) // 2])
                self.hang_up()
            self.wfile.write(framed)
        if not whole:
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond


class Server(ThreadingHTTPServer):
    request_queue_size = 512


def listen(answer):
    """Serves on a free port, from other threads, and gives the address."""
    server = Server(("127.0.0.1", 0), Handler)
    server.answer = answer
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
