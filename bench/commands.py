"""Commands a second in Docker: a wide loop of `run:` steps against `docker exec`.

Run it under tests/with-docker. troupe is timed from start to exit, so its figure
includes loading the file, and making and removing the container.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IMAGE = "troupe-test:1"
ROUNDS = 5
LOOP_ITEMS = 10_000
SERIAL_EXECS = 40
TARGET = 50

FLOW = f"""
run_on: docker
sandbox: {{image: "{IMAGE}"}}
steps:
  - run: echo {{{{item}}}}
    loop: {{from_file: items.txt, parallel: true}}
"""


def output_of(command: list[str], folder: Path) -> str:
    return subprocess.check_output(command, cwd=folder, text=True)


def troupe_rate(troupe: str, folder: Path) -> float:
    items = "".join(f"{number}\n" for number in range(LOOP_ITEMS))
    (folder / "items.txt").write_text(items)
    (folder / "flow.yaml").write_text(FLOW)
    began = time.perf_counter()
    printed = output_of([troupe, "run", "flow.yaml", "--quiet"], folder)
    took = time.perf_counter() - began
    if printed != items:
        sys.exit("troupe gave a wrong result")
    return LOOP_ITEMS / took


def exec_rate(container: str, folder: Path) -> float:
    began = time.perf_counter()
    for number in range(SERIAL_EXECS):
        command = ["docker", "exec", container, "sh", "-c", f"echo {number}"]
        if output_of(command, folder) != f"{number}\n":
            sys.exit("docker exec gave a wrong result")
    return SERIAL_EXECS / (time.perf_counter() - began)


def measure(troupe: str, folder: Path) -> list[float]:
    start = ["docker", "run", "--detach", "--rm", IMAGE, "sleep", "3600"]
    container = output_of(start, folder).strip()
    ratios = []
    try:
        print("round  troupe/s  docker exec/s  ratio")
        for number in range(1, ROUNDS + 1):
            ours, theirs = troupe_rate(troupe, folder), exec_rate(container, folder)
            ratios.append(ours / theirs)
            print(f"{number:5}  {ours:8.0f}  {theirs:13.1f}  {ratios[-1]:5.0f}")
    finally:
        output_of(["docker", "rm", "--force", container], folder)
    return ratios


def main() -> int:
    if "TROUPE_TEST_DOCKER" not in os.environ:
        sys.exit("no Docker engine could be started for the benchmark")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DOCKER_HOST"] = os.environ["TROUPE_TEST_DOCKER"]
        os.environ["TROUPE_HOME"] = os.environ["XDG_CONFIG_HOME"] = folder
        ratios = measure(os.path.abspath(sys.argv[1]), Path(folder))
    median = statistics.median(ratios)
    verdict = "met" if median >= TARGET else "MISSED"
    print(f"median {median:.0f} times ({min(ratios):.0f} to {max(ratios):.0f})")
    print(f"target of {TARGET} times: {verdict}")
    return 0 if median >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
