"""Seeding 20,000 files against `cp -a`. troupe makes two copies: one to diff with."""

import sys
import tempfile
import time
from pathlib import Path

from common import judge, output_of, seconds_to_first_result, use_services

ROUNDS = 5
FILES = 20_000
COPIES = 2


def make_project(root: Path) -> None:
    for number in range(FILES):
        file = root / f"part{number % 20}" / f"unit{number % 400}" / f"{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"int value = {number};\n" * 100)
    (root / ".gitignore").write_text("*.o\n/build/\n")


def copy_seconds(folder: Path) -> float:
    began = time.perf_counter()
    for copy in range(COPIES):
        output_of(["cp", "-a", "project", f"copy{copy}"], folder)
    took = time.perf_counter() - began
    output_of(["rm", "-r", *(f"copy{copy}" for copy in range(COPIES))], folder)
    return took


def main(folder: Path) -> int:
    use_services(folder)
    make_project(folder / "project")
    ratios = []
    for _ in range(ROUNDS):
        ours = seconds_to_first_result("local", {"seed_from": "project"}, folder)
        theirs = copy_seconds(folder)
        ratios.append(ours / theirs)
        print(f"troupe {ours:5.2f} s   cp -a, twice {theirs:5.2f} s")
    return judge("seeding time, against cp -a for each copy", ratios, most=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
