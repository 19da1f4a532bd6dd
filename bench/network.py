"""A download through `network`'s list of hosts, against one with the network on."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from common import (
    MEBIBYTE,
    Comparison,
    import_debian,
    interleaved,
    paired,
    run_flow,
    troupe_bench,
)
from servers import is_listening, make_certificate

SIZE = 512 * MEBIBYTE
# The bridge of tests/with-services, which a container can reach directly.
HOST = "192.0.2.1"
NGINX = """daemon off; master_process off; pid pid; events {}
http {
  access_log off; client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 8480; listen 8443 ssl; ssl_certificate own.pem; ssl_certificate_key key.pem; root .; }
}"""
DOWNLOADS = [
    ("sandlock", "curl over TLS", f"curl -ksS https://{HOST}:8443/file"),
    (
        "docker",
        "wget over TLS",
        f"wget --no-check-certificate -qO- https://{HOST}:8443/file",
    ),
    ("docker", "wget without TLS", f"wget -qO- http://{HOST}:8480/file"),
]


@contextmanager
def file_server() -> Iterator[None]:
    folder = Path("site").resolve()
    folder.mkdir()
    make_certificate(folder)
    (folder / "file").write_bytes(bytes(SIZE))
    (folder / "nginx.conf").write_text(NGINX)
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    command = [program, "-e", "stderr", "-p", str(folder), "-c", "nginx.conf"]
    with subprocess.Popen(command, cwd=folder) as nginx:
        try:
            while not is_listening(8480):
                assert nginx.poll() is None, "nginx has failed"
                time.sleep(0.01)
            yield
        finally:
            nginx.terminate()
    shutil.rmtree(folder)


def flow_with(provider: str, network: object, command: str) -> dict[str, object]:
    image = {"image": import_debian()} if provider == "docker" else {}
    steps = [{"run": "true"}, {"run": f"{command} > /dev/null"}]
    return {"run_on": provider, "sandbox": image | {"network": network}, "steps": steps}


def speed(provider: str, network: object, command: str) -> float:
    """In MiB a second. The first step takes the sandbox's start out of the figure."""
    run_flow(flow_with(provider, network, command), "\n", "--events=events")
    events = [json.loads(line) for line in Path("events").read_text().splitlines()]
    *_, last = (each for each in events if each["type"] == "step_finished")
    return float(SIZE / MEBIBYTE / last["seconds"])


def read_p99(provider: str, *beside: str) -> float:
    Path("flow.yaml").write_text(json.dumps(flow_with(provider, [HOST], "true")))
    options = "flow.yaml", "--mix=read", "--in-flight=1", *beside
    image = ["--image", import_debian()] if provider == "docker" else []
    return troupe_bench(provider, *options, *image)["p99_us"]


def download() -> Iterator[Comparison]:
    with file_server():
        for provider, client, command in DOWNLOADS:
            listed, direct = interleaved(
                partial(speed, provider, [HOST], command),
                partial(speed, provider, True, command),
            )
            what = f"A download on `{provider}` with {client}: through a list, against direct"
            yield Comparison(what, "MiB/s", paired(listed, direct), least=0.5)
            again = f"--beside=1:while {command} > /dev/null; do :; done"
            busy, quiet = interleaved(
                partial(read_p99, provider, again), partial(read_p99, provider)
            )
            what = f"p99 of a read on `{provider}`, beside that download, to quiet"
            yield Comparison(what, "us", paired(busy, quiet), most=10)
