"""Tool calls a second, 64 in flight, against the peers and the bare machine."""

import shutil
from functools import partial
from pathlib import Path

from common import (
    BUILD,
    IMAGE,
    Comparison,
    helper,
    interleaved,
    measured,
    paired,
    peer,
    troupe_bench,
)

FLOOR = BUILD / "bench/floor"


def rate(provider: str, mix: str, *workflow: str) -> float:
    options = ["--mix", mix, "--in-flight", "64", *workflow]
    return troupe_bench(provider, *options)["calls_per_second"]


def floor_in_docker(*arguments: str) -> float:
    """Measures the floor in a container with troupe's image and a mounted folder."""
    folder = Path("floor").resolve()
    folder.mkdir()
    mounts = [f"--volume={FLOOR}:/floor", f"--volume={folder}:/workspace"]
    start = ["docker", "run", "--rm", "--workdir=/workspace", *mounts, IMAGE]
    figure = float(measured([*start, "/floor", *arguments]).output)
    shutil.rmtree(folder)
    return figure


def commands() -> list[Comparison]:
    with helper(peer("praison.py", "tools", "docker", IMAGE)) as praison:
        ours, theirs, bare = interleaved(
            partial(rate, "docker", "command"),
            partial(praison.ask, "command"),
            partial(floor_in_docker, "spawn", "64"),
        )
    what = "Commands in Docker, against"
    return [
        Comparison(f"{what} PraisonAI", "/s", paired(ours, theirs), least=100),
        Comparison(f"{what} bare posix_spawn", "/s", paired(ours, bare), least=0.8),
    ]


def reads() -> list[Comparison]:
    with (
        helper(peer("praison.py", "tools", "docker", IMAGE)) as in_docker,
        helper(peer("praison.py", "tools", "local", IMAGE)) as on_local,
        helper(peer("swerex_reads.py")) as swerex,
    ):
        docker, their_docker, local, their_local, server = interleaved(
            partial(rate, "docker", "read"),
            partial(in_docker.ask, "read"),
            partial(rate, "local", "read"),
            partial(on_local.ask, "read"),
            partial(swerex.ask, "read"),
        )
    return [
        Comparison(f"1 KiB reads {what}", "/s", paired(ours, theirs), least=least)
        for what, ours, theirs, least in (
            ("in Docker, against PraisonAI", docker, their_docker, 1000),
            ("on local, against PraisonAI", local, their_local, 150),
            ("on local, against SWE-ReX's server", local, server, 10),
        )
    ]


def writes() -> list[Comparison]:
    ours, bare = interleaved(
        partial(rate, "docker", "write"), partial(floor_in_docker, "write")
    )
    what = "1 KiB atomic writes in Docker, against bare write and rename"
    return [Comparison(what, "/s", paired(ours, bare), least=0.5)]


def crowding() -> list[Comparison]:
    def p99(provider: str, *beside: str) -> float:
        options = ["--mix", "read", "--in-flight", "1", *beside]
        return troupe_bench(provider, *options)["p99_us"]

    crowd = ["--beside", "63:sleep 600", "--beside", "1:yes"]
    found = []
    for provider in ("local", "docker"):
        busy, quiet = interleaved(
            partial(p99, provider, *crowd), partial(p99, provider)
        )
        what = f"p99 of a read on {provider}, beside 63 sleeps and a flood, to quiet"
        found.append(Comparison(what, "us", paired(busy, quiet), most=10))
    return found
