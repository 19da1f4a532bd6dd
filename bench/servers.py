"""The model server of the streaming cases, and nginx to put TLS and HTTP/2 before it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import BUILD, helper, measured

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 8192; }}
http {{
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  log_format numbered $connection;
  access_log connections numbered;
  upstream model {{ server {behind}; keepalive 1024; }}
  server {{
    listen 127.0.0.1:{port} ssl http2 backlog=4096;
    ssl_certificate own.pem; ssl_certificate_key key.pem;
    ssl_protocols TLSv1.3;
    http2_max_concurrent_streams 100; keepalive_requests 1000000;
    client_body_buffer_size 256k;
    location / {{
      proxy_pass http://model; proxy_http_version 1.1; proxy_buffering off;
      proxy_set_header Connection "";
    }}
  }}
}}
"""


@contextmanager
def stream_server() -> Iterator[str]:
    with helper([str(BUILD / "bench/stream_server")]) as server:
        yield f"http://127.0.0.1:{server.greeting}"


def make_certificate(folder: Path) -> None:
    """Also makes bundle.pem, which adds the certificate to the system's bundle."""
    command = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=bench"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-keyout", f"{folder}/key.pem", "-out", f"{folder}/own.pem"]
    measured(command, errors=subprocess.DEVNULL)
    both = Path("/etc/ssl/certs/ca-certificates.crt"), folder / "own.pem"
    (folder / "bundle.pem").write_text("".join(each.read_text() for each in both))


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def behind_tls(server: str) -> Iterator[str]:
    """Sets SSL_CERT_FILE. The file tls/connections names each request's connection."""
    folder = Path("tls").resolve()
    folder.mkdir()
    make_certificate(folder)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    settings = NGINX.format(behind=server.removeprefix("http://"), port=port)
    (folder / "nginx.conf").write_text(settings)
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    command = [program, "-e", "stderr", "-p", str(folder), "-c", "nginx.conf"]
    os.environ["SSL_CERT_FILE"] = str(folder / "bundle.pem")
    with subprocess.Popen(command, cwd=folder) as nginx:
        try:
            while not is_listening(port):
                if nginx.poll() is not None:
                    sys.exit("nginx has failed")
                time.sleep(0.01)
            yield f"https://127.0.0.1:{port}"
        finally:
            nginx.terminate()
            del os.environ["SSL_CERT_FILE"]
    shutil.rmtree(folder)
