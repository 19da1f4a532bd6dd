"""What the benchmarks share. They run under tests/with-services."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

IMAGE = "troupe-test:1"


def use_services(folder: Path) -> Path:
    """Points every client at the test services, and all state at `folder`."""
    if "TROUPE_TEST_SERVICES" not in os.environ:
        sys.exit("the benchmark's services could not be started")
    services = Path(os.environ["TROUPE_TEST_SERVICES"])
    os.environ["DOCKER_HOST"] = f"unix://{services}/docker.sock"
    os.environ["CONTAINERS_CONF"] = f"{services}/containers.conf"
    os.environ["CONTAINERS_STORAGE_CONF"] = f"{services}/storage.conf"
    os.environ["TROUPE_HOME"] = os.environ["XDG_CONFIG_HOME"] = str(folder)
    return services


def output_of(command: list[str], folder: Path) -> str:
    return subprocess.check_output(command, cwd=folder, text=True)


def run_flow(flow: object, folder: Path, *options: str) -> str:
    (folder / "flow.yaml").write_text(json.dumps(flow))
    troupe = os.path.abspath(sys.argv[1])
    return output_of([troupe, "run", "flow.yaml", "--quiet", *options], folder)


def seconds_to_first_result(provider: str, sandbox: object, folder: Path) -> float:
    """From the start of a one-command step, with no sandbox yet, to its end."""
    flow = {"run_on": provider, "sandbox": sandbox, "steps": [{"run": "echo hi"}]}
    if run_flow(flow, folder, "--events", "events") != "hi\n":
        sys.exit(f"{provider} gave a wrong result")
    events = map(json.loads, (folder / "events").read_text().splitlines())
    return next(float(e["seconds"]) for e in events if e["type"] == "step_finished")


def judge(what: str, ratios: list[float], least: float = 0, most: float = 1e9) -> int:
    """Prints the median ratio against its target, and gives the exit status."""
    median = statistics.median(ratios)
    met = least <= median <= most
    target = f"at least {least}" if least else f"at most {most}"
    print(f"{what}: {median:.2f} times ({min(ratios):.2f} to {max(ratios):.2f})")
    print(f"target of {target}: {'met' if met else 'MISSED'}\n")
    return 0 if met else 1
