"""What the benchmarks share. They run in a scratch folder, with the test services."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

IMAGE = "troupe-test:1"
HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BENCH_BUILD", HERE.parent / "build/release")).resolve()
PEERS = Path(os.environ.get("BENCH_PEERS", HERE.parent / "build/peers")).resolve()
TROUPE = str(BUILD / "troupe")
ROUNDS = int(os.environ.get("ROUNDS", "5"))
FEW_ROUNDS = min(ROUNDS, 3)
MEBIBYTE = 2**20


@dataclass
class Usage:
    """What one process used, with the children that it waited for."""

    output: str
    seconds: float
    processor_seconds: float
    peak_bytes: int


@dataclass
class Comparison:
    """Two figures for each round, and what their ratio should be."""

    what: str
    unit: str
    pairs: list[tuple[float, float]]
    least: float | None = None
    most: float | None = None

    def ratios(self) -> list[float]:
        return [first / second for first, second in self.pairs]

    def is_met(self) -> bool:
        median = statistics.median(self.ratios())
        return (self.least or 0) <= median <= (self.most or median)


Case = Callable[[], Iterable[Comparison]]


def interleaved(*sides: Callable[[], float], rounds: int = ROUNDS) -> list[list[float]]:
    """Returns each side's figures. The sides alternate, and take turns to go first."""
    figures: list[list[float]] = [[] for _ in sides]
    for number in range(rounds):
        for at in range(number, number + len(sides)):
            figures[at % len(sides)].append(sides[at % len(sides)]())
    return figures


def paired(first: list[float], second: list[float]) -> list[tuple[float, float]]:
    return list(zip(first, second, strict=True))


def measured(
    command: list[str],
    expected: str | None = None,
    errors: int | None = None,
    status: int = 0,
) -> Usage:
    # A child's peak memory starts from ours, so ours is reset to what we hold now.
    Path("/proc/self/clear_refs").write_text("5")
    began = time.perf_counter()
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=errors,
        text=True,
    ) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, ending, used = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(ending)
    seconds = time.perf_counter() - began
    if child.returncode != status or expected not in (None, output):
        sys.exit(f"a failure or a wrong result from {command}: {output[:200]}")
    return Usage(output, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)


def import_debian() -> str:
    """Gives the engine an image with more than BusyBox has, and returns its name."""
    name, root = "troupe-debian:1", str(HERE.parent / "build/debian.tar")
    if not measured(["docker", "images", "--quiet", name]).output:
        measured(
            ["docker", "import", "--change=ENV PATH=/usr/sbin:/usr/bin", root, name]
        )
    return name


def run_flow(flow: object, expected: str | None, *options: str) -> Usage:
    Path("flow.yaml").write_text(json.dumps(flow))
    return measured([TROUPE, "run", "flow.yaml", "--quiet", *options], expected)


def drop_runs() -> None:
    """Removes the journals of past runs, which for some cases fill a gigabyte."""
    shutil.rmtree(".local/state/troupe/runs", ignore_errors=True)


def troupe_bench(provider: str, *options: str) -> dict[str, float]:
    """The figures of one trial of `troupe bench`."""
    needs_one = provider in ("docker", "kubernetes") and "--image" not in options
    image = ["--image", IMAGE] if needs_one else []
    command = [TROUPE, "bench", "--run-on", provider, "--json", "--quiet"]
    (trial,) = json.loads(measured([*command, *image, *options]).output)["trials"]
    return dict(trial)


def peer(script: str, *arguments: str) -> list[str]:
    return [str(PEERS / "bin/python"), str(HERE / "peers" / script), *arguments]


class Helper:
    """A process that prints a line when it is ready, and ends with its input."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.greeting = self.read()

    def read(self) -> str:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        return line.strip() or sys.exit(f"{self.process.args!r} has failed")

    def ask(self, line: str) -> float:
        print(line, file=self.process.stdin, flush=True)
        return float(self.read())


@contextmanager
def helper(command: list[str]) -> Iterator[Helper]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        yield Helper(process)
