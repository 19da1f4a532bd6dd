"""An OTLP collector on loopback that only counts spans. It prints its address.

For each line of its input, it prints the number of spans since the last.
"""

import gzip
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

batches: list[bytes] = []


def parts(message: bytes, wanted: int) -> Iterator[bytes]:
    """Yields one field of a protobuf message whose fields all have a length."""
    at = 0
    while at < len(message):
        number, size, shift = message[at] >> 3, 0, 0
        while shift == 0 or message[at] & 0x80:
            at += 1
            size |= (message[at] & 0x7F) << shift
            shift += 7
        if number == wanted:
            yield message[at + 1 : at + 1 + size]
        at += 1 + size


def spans_in(batch: bytes) -> int:
    scopes = (scope for resource in parts(batch, 1) for scope in parts(resource, 2))
    return sum(1 for scope in scopes for _ in parts(scope, 2))


class Sink(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_packed = self.headers["Content-Encoding"] == "gzip"
        batches.append(gzip.decompress(body) if is_packed else body)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    for _ in sys.stdin:
        print(sum(map(spans_in, batches)), flush=True)
        batches.clear()
