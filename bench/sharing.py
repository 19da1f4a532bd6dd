"""Tool calls a second, 64 in flight, through `troupe serve` and in a pod."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from common import IMAGE, TROUPE, Comparison, interleaved, measured, paired
from tool_calls import rate

MIXES = {"command": "Commands", "read": "1 KiB reads"}


def served() -> list[Comparison]:
    subprocess.run([TROUPE, "certs", "keys"], check=True, capture_output=True)
    options = ["--run-on=local", "--certificates=keys", "--listen=127.0.0.1:0"]
    command = [TROUPE, "serve", "--quiet", *options]
    found = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            sandbox = {"address": server.stdout.readline(), "certificates": "keys"}
            Path("client.yaml").write_text(
                json.dumps({"run_on": "remote", "sandbox": sandbox})
            )
            for mix, name in MIXES.items():
                there, here = interleaved(
                    partial(rate, "remote", mix, "client.yaml"),
                    partial(rate, "local", mix),
                )
                what = f"{name} through troupe serve on loopback, to local"
                found.append(Comparison(what, "/s", paired(there, here)))
        finally:
            server.terminate()
    return found


def kubectl_execs() -> float:
    """Few calls run at once, since more would only share the same cores."""
    count = 32
    echo = partial(measured, ["kubectl", "exec", "bare", "--", "sh", "-c", "echo 7"])
    began = time.perf_counter()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(echo, ["7\n"] * count))
    return count / (time.perf_counter() - began)


def kubernetes() -> list[Comparison]:
    no_token = json.dumps({"spec": {"automountServiceAccountToken": False}})
    measured(["kubectl", "run", "bare", f"--image={IMAGE}", f"--overrides={no_token}"])
    measured(["kubectl", "wait", "--for=condition=Ready", "pod/bare"])
    commands, local_commands, reads, local_reads, execs = interleaved(
        *(partial(rate, at, mix) for mix in MIXES for at in ("kubernetes", "local")),
        kubectl_execs,
    )
    what = "Commands in a pod,"
    return [
        Comparison(f"{what} to kubectl exec", "/s", paired(commands, execs), least=50),
        Comparison(f"{what} to local", "/s", paired(commands, local_commands)),
        Comparison("1 KiB reads in a pod, to local", "/s", paired(reads, local_reads)),
    ]
