"""Fifty branches at once, each in a pod, against fifty pods that `kubectl` makes."""

import json
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from common import IMAGE, MEBIBYTE, TROUPE, Comparison, measured

COUNT = 50


def held_by(process: str) -> tuple[int, float]:
    """The bytes of a process and its descendants, with shared pages counted once, and
    the processor seconds of them and of the children that they have waited for."""
    size, seconds = 0, 0.0
    root = Path("/proc", process)
    with suppress(OSError):
        size = 1024 * int(
            root.joinpath("smaps_rollup").read_text().split("Pss:")[1].split()[0]
        )
        fields = root.joinpath("stat").read_text().rpartition(")")[2].split()
        seconds = sum(map(int, fields[11:15])) / 100
        for thread in root.glob("task/*/children"):
            for more, later in map(held_by, thread.read_text().split()):
                size, seconds = size + more, seconds + later
    return size, seconds


def bare_pods() -> float:
    container = {"name": "c", "image": IMAGE}
    spec = {"automountServiceAccountToken": False, "containers": [container]}
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"p{n}"}, "spec": spec}
        for n in range(COUNT)
    ]
    Path("pods.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": pods})
    )
    began = time.perf_counter()
    measured(["kubectl", "create", "-f", "pods.json"])
    measured(
        [
            "kubectl",
            "wait",
            "--for=condition=Ready",
            "--timeout=300s",
            "-f",
            "pods.json",
        ]
    )
    took = time.perf_counter() - began
    measured(["kubectl", "delete", "--grace-period=1", "-f", "pods.json"])
    return took


def pods() -> list[Comparison]:
    loop = {"over": list(range(COUNT)), "parallel": True, "max_workers": COUNT}
    body = {"workspace": "private", "run": "sleep 600"}
    flow = {
        "run_on": "kubernetes",
        "sandbox": {"image": IMAGE},
        "steps": [{"loop": loop | body}],
    }
    Path("flow.yaml").write_text(json.dumps(flow))
    Path("events").touch()
    bare = bare_pods()
    began = time.perf_counter()
    command = [TROUPE, "flow.yaml", "--quiet", "--events=events"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while Path("events").read_text().count('"state":"ready"') <= COUNT:
            assert process.poll() is None, "the run ended before its pods were all up"
            time.sleep(0.2)
        took = time.perf_counter() - began
        size, seconds = held_by(str(process.pid))
        process.terminate()
    each = f"for each of {COUNT} pods, on the host"
    return [
        Comparison(
            f"Starting {COUNT} branches in pods, to bare pods", "s", [(took, bare)]
        ),
        Comparison(f"Memory {each}", "MiB", [(size / MEBIBYTE / (COUNT + 1), 1)]),
        Comparison(f"Processor time {each}", "s", [(seconds / (COUNT + 1), 1)]),
    ]
