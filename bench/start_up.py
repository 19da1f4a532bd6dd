"""What a run costs before and after its work, and while it has none."""

import json
import os
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from common import (
    BUILD,
    IMAGE,
    ROUNDS,
    Comparison,
    helper,
    interleaved,
    measured,
    paired,
    peer,
    run_flow,
)

SYSTEM = ["bin", "etc", "lib", "lib32", "lib64", "libx32", "nix", "opt", "sbin", "usr"]


def one_command(provider: str, sandbox: object, *options: str) -> float:
    """Milliseconds from start to exit."""
    flow = {"run_on": provider, "sandbox": sandbox, "steps": [{"run": "echo hi"}]}
    return 1000 * run_flow(flow, "hi\n", *options).seconds


def to_first_result(provider: str, sandbox: object) -> float:
    """Milliseconds from the start of a step that finds no sandbox to its end."""
    one_command(provider, sandbox, "--events", "events")
    events = map(json.loads, Path("events").read_text().splitlines())
    ended = next(event for event in events if event["type"] == "step_finished")
    return 1000 * float(ended["seconds"])


def local_run() -> list[Comparison]:
    theirs, ours = interleaved(
        lambda: 1000 * measured(peer("praison.py", "step"), "hi\n").seconds,
        partial(one_command, "local", {}),
        rounds=3 * ROUNDS,
    )
    what = "Start to exit of one step on local: PraisonAI's time, to troupe's"
    return [Comparison(what, "ms", paired(theirs, ours), least=20)]


def docker_run() -> list[Comparison]:
    ours, bare = interleaved(
        partial(one_command, "docker", {"image": IMAGE}),
        lambda: 1000 * measured(["docker", "run", "--rm", IMAGE, "true"]).seconds,
        rounds=3 * ROUNDS,
    )
    what = "A whole one-command run in Docker, against docker run --rm"
    return [Comparison(what, "ms", paired(ours, bare), most=1.5)]


def bubblewrap() -> float:
    """The same namespaces and mounts as sandlock's, up to the command's output."""
    command = ["bwrap", "--unshare-pid", "--unshare-ipc", "--die-with-parent"]
    for name in [*SYSTEM, "sys", "run"]:
        command += ["--ro-bind-try", f"/{name}", f"/{name}"]
    command += ["--dev-bind", "/dev", "/dev", "--tmpfs", "/dev/shm", "--proc", "/proc"]
    command += ["--bind", os.getcwd(), "/workspace", "--bind", os.getcwd(), "/tmp"]
    began = time.perf_counter()
    with subprocess.Popen(
        [*command, "/bin/sh", "-c", "echo hi"], stdout=subprocess.PIPE
    ) as child:
        if child.stdout is None or child.stdout.readline() != b"hi\n":
            sys.exit("bubblewrap gave a wrong result")
        return 1000 * (time.perf_counter() - began)


def first_result() -> list[Comparison]:
    ours, theirs = interleaved(
        partial(to_first_result, "sandlock", {}), bubblewrap, rounds=8 * ROUNDS
    )
    what = "Time to a first result on sandlock, against bubblewrap"
    return [Comparison(what, "ms", paired(ours, theirs), most=1.5)]


def each_provider() -> list[Comparison]:
    ssh_config = os.environ["TROUPE_TEST_SERVICES"] + "/ssh_config"
    settings: dict[str, dict[str, str]] = {
        "inplace": {"project": "."},
        "local": {},
        "sandlock": {},
        "docker": {"image": IMAGE},
        "podman": {"image": IMAGE},
        "ssh": {"host": "box", "ssh_config": ssh_config},
    }
    for provider, sandbox in settings.items():
        took = statistics.median(
            to_first_result(provider, sandbox) for _ in range(ROUNDS)
        )
        print(f"{provider:9} {took:7.1f} ms to a first result")
    return []


def processor_ms_of_tree(process: int) -> float:
    used = 0.0
    for thread in Path(f"/proc/{process}/task").iterdir():
        used += int((thread / "schedstat").read_text().split()[0]) / 1e6
        children = map(int, (thread / "children").read_text().split())
        used += sum(map(processor_ms_of_tree, children))
    return used


def idle() -> list[Comparison]:
    seconds = 12  # Long enough to hold two heartbeats.
    with helper([str(BUILD / "bench/embedded"), "idle"]) as runtime:
        time.sleep(2)  # The pool's threads end after one.
        before = processor_ms_of_tree(runtime.process.pid)
        time.sleep(seconds)
        used = processor_ms_of_tree(runtime.process.pid) - before
    what = "An idle runtime with its watchdog and guest: CPU, to 0.1% of a core"
    return [Comparison(what, "ms", [(used, float(seconds))], most=1)]
