"""Commands a second in Docker: a wide loop of `run:` steps against `docker exec`.

troupe is timed from start to exit, so its figure includes loading the file, and
making and removing the container.
"""

import sys
import tempfile
import time
from pathlib import Path

from common import IMAGE, judge, output_of, run_flow, use_services

ROUNDS = 5
LOOP_ITEMS = 10_000
SERIAL_EXECS = 40


def troupe_rate(folder: Path) -> float:
    items = "".join(f"{number}\n" for number in range(LOOP_ITEMS))
    (folder / "items.txt").write_text(items)
    step = {
        "run": "echo {{item}}",
        "loop": {"from_file": "items.txt", "parallel": True},
    }
    flow = {"run_on": "docker", "sandbox": {"image": IMAGE}, "steps": [step]}
    began = time.perf_counter()
    if run_flow(flow, folder) != items:
        sys.exit("troupe gave a wrong result")
    return LOOP_ITEMS / (time.perf_counter() - began)


def exec_rate(container: str, folder: Path) -> float:
    began = time.perf_counter()
    for number in range(SERIAL_EXECS):
        command = ["docker", "exec", container, "sh", "-c", f"echo {number}"]
        if output_of(command, folder) != f"{number}\n":
            sys.exit("docker exec gave a wrong result")
    return SERIAL_EXECS / (time.perf_counter() - began)


def main(folder: Path) -> int:
    use_services(folder)
    start = ["docker", "run", "--detach", "--rm", IMAGE, "sleep", "3600"]
    container = output_of(start, folder).strip()
    ratios = []
    try:
        for _ in range(ROUNDS):
            ours, theirs = troupe_rate(folder), exec_rate(container, folder)
            ratios.append(ours / theirs)
            print(f"troupe {ours:6.0f}/s   docker exec {theirs:5.1f}/s")
    finally:
        output_of(["docker", "rm", "--force", container], folder)
    return judge("commands a second, against docker exec", ratios, least=50)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
