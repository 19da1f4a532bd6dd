"""Seeding 20,000 files against `cp -a`. troupe makes two copies: one to diff with."""

from functools import partial
from pathlib import Path

from common import Comparison, interleaved, measured, paired
from start_up import to_first_result


def make_project(root: Path) -> None:
    for number in range(20_000):
        file = root / f"part{number % 20}" / f"unit{number % 400}" / f"{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"int value = {number};\n" * 100)
    (root / ".gitignore").write_text("*.o\n/build/\n")


def copy_twice() -> float:
    copies = ["copy1", "copy2"]
    took = sum(measured(["cp", "-a", "project", copy]).seconds for copy in copies)
    measured(["rm", "-r", *copies])
    return 1000 * took


def seeding() -> list[Comparison]:
    make_project(Path("project"))
    ours, theirs = interleaved(
        partial(to_first_result, "local", {"seed_from": "project"}), copy_twice
    )
    what = "Seeding 20,000 files, against cp -a for each of its two copies"
    return [Comparison(what, "ms", paired(ours, theirs), most=1.5)]
