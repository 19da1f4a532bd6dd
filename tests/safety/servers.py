"""The servers that a sandbox is to reach, or not. Each is in this network namespace."""

import contextlib
import socket
import ssl
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """Serves a folder, and echoes what is posted."""

    request_queue_size = 1024

    def __init__(self, address, folder, certificate=None):
        class Handler(SimpleHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def __init__(self, *given):
                super().__init__(*given, directory=folder)

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_request(self, *_):
                self.server.requests.append((self.requestline, dict(self.headers)))

            def log_message(self, *_):
                pass

        super().__init__((address, 0), Handler)
        self.connections, self.requests = 0, []
        self.port = self.server_address[1]
        self.address = f"{address}:{self.port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def server_bind(self):
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def get_request(self):
        self.connections += 1
        return super().get_request()

    def handle_error(self, *_):
        """A client may leave in the middle of anything."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def make_certificate(file, name):
    """Writes a certificate that signs itself, with its key."""
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-subj", f"/CN={name}"]
        + ["-pkeyopt", "ec_paramgen_curve:prime256v1", "-keyout", file, "-out", file]
        + ["-addext", f"subjectAltName=DNS:{name}"],
        check=True,
        capture_output=True,
    )


class UpstreamProxy(contextlib.AbstractContextManager):
    """Takes every request to one site, and keeps the heads that it was sent."""

    def __init__(self, site):
        self.site, self.heads = site, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        head = client.recv(65536)
        self.heads.append(head.decode())
        with client, socket.create_connection(self.site.server_address) as server:
            if head.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                server.sendall(b"GET /hello HTTP/1.0\r\n\r\n")
            threading.Thread(
                target=self.copy, args=[client, server], daemon=True
            ).start()
            self.copy(server, client)

    def copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def __exit__(self, *_):
        self.listener.close()
