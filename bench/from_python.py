"""The Python package in Docker, against C++ and against Inspect's own sandbox."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from common import (
    BUILD,
    FEW_ROUNDS,
    HERE,
    Comparison,
    import_debian,
    interleaved,
    measured,
    paired,
)

FRAMEWORKS = HERE.parent / "build/frameworks"
SAMPLES = os.environ.get("SAMPLES", "200")
WORK = [
    (kind, in_flight, f"{what}, {how}")
    for kind, what in (("exec", "Commands"), ("read", "1 KiB reads"))
    for in_flight, how in (("1", "one at a time"), ("64", "64 in flight"))
]


def prepare() -> None:
    import_debian()
    plugin = Path(".docker/cli-plugins/docker-compose")
    if not plugin.exists():
        plugin.parent.mkdir(parents=True)
        plugin.symlink_to(next(FRAMEWORKS.rglob("docker-compose")).resolve())


def in_python(*words: str) -> float:
    script = [str(FRAMEWORKS / "bin/python"), str(HERE / "peers/inspect_sandboxes.py")]
    return float(measured([*script, *words]).output.splitlines()[-1])


def in_cpp(*words: str) -> float:
    return float(measured([str(BUILD / "bench/embedded"), *words]).output)


def python_calls() -> Iterator[Comparison]:
    prepare()
    for *work, what in WORK:
        ours, native, theirs = interleaved(
            partial(in_python, "calls", "package", *work),
            partial(in_cpp, *work),
            partial(in_python, "calls", "docker", *work),
            rounds=FEW_ROUNDS,
        )
        yield Comparison(
            f"{what}: Python, against C++", "/s", paired(ours, native), least=0.5
        )
        yield Comparison(
            f"{what}: Python, against Inspect's Docker sandbox",
            "/s",
            paired(ours, theirs),
            least=50,
        )


def inspect_evaluation() -> Iterator[Comparison]:
    prepare()
    theirs, ours = interleaved(
        *(partial(in_python, "evaluation", it, SAMPLES) for it in ("docker", "troupe")),
        rounds=1,
    )
    what = f"An Inspect evaluation of {SAMPLES} samples, 20 calls each: its Docker sandbox, against troupe"
    yield Comparison(what, "s", paired(theirs, ours), least=5)
