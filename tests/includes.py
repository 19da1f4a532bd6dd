"""Checks that includes point one way, and that no actor waits on a lock or a clock.

usage: includes.py SOURCE_ROOT
"""

import posixpath
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

VALUES = "messages/values"
PROTOCOLS = "messages/protocols"
PUBLIC = "include/troupe"
PUBLIC_CAF = f"{PUBLIC}/caf.hpp"

# What each part may include, besides itself and the packages that PACKAGES does not name.
# It may include only parts that are above it here.
# A part is a folder, or one file that differs from its folder. A name covers all beneath it.
MAY_INCLUDE = {
    VALUES: [],
    PROTOCOLS: [VALUES, "CAF"],
    "flows": [VALUES],
    "providers/io": [VALUES, "curl", "libuv"],
    "providers/guest": [VALUES, "providers/io"],
    "providers/store": [VALUES, "providers/io", "providers/guest"],
    "providers/courier": [VALUES, "providers/io", "providers/guest", "providers/store"],
    "providers/sandboxes": [
        VALUES,
        "providers/io",
        "providers/guest",
        "providers/store",
        "providers/courier",
    ],
    "providers/models": [VALUES, "providers/io"],
    "providers/mcp": [VALUES, "providers/io", "providers/sandboxes"],
    "providers/hosted": [
        VALUES,
        "providers/io",
        "providers/store",
        "providers/sandboxes",
        "providers/models",
    ],
    "providers/tools": [VALUES],
    "providers": [VALUES, "providers"],
    "config": [VALUES, "flows", "providers", "yaml-cpp"],
    "actors": ["messages", "flows", "providers", "CAF"],
    "courier": [
        "messages",
        "providers/io",
        "providers/guest",
        "providers/courier",
        "CAF",
    ],
    PUBLIC: [],
    PUBLIC_CAF: [PUBLIC, "CAF"],
    "library": ["messages", "flows", "providers", "config", "actors", "include", "CAF"],
    "cli": [VALUES, "flows", "providers", "config", "actors", "CLI11"],
    "examples": ["include", "CAF"],
    "bench": ["messages", "flows", "providers", "config", "actors", "include", "CAF"],
    "tests": [
        *["messages", "flows", "providers", "config", "actors", "cli", "include"],
        *["CAF", "curl", "libuv"],
    ],
}

# Each subfolder of these needs a row of its own.
DIVIDED = {"providers"}

# By the first word of a header's name.
PACKAGES = {
    "caf": "CAF",
    "CLI": "CLI11",
    "curl": "curl",
    "uv": "libuv",
    "uv.h": "libuv",
    "yaml-cpp": "yaml-cpp",
}

SUFFIXES = {".cpp", ".hpp", ".h"}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
COMMENT_OR_TEXT = re.compile(r'"(?:\\.|[^"\\])*"|//.*')
WAITING = re.compile(
    r"\w*(?:mutex|condition_variable|pthread_cond)\w*|\b(?:u|nano)?sleep(?:_for|_until)?\b"
)

Table = dict[str, list[str]]


def covers(name: str, path: str) -> bool:
    return f"{path}/".startswith(f"{name}/")


def part_of(path: str) -> str | None:
    part = max(
        (name for name in MAY_INCLUDE if covers(name, path)), key=len, default=None
    )
    return None if part in DIVIDED and posixpath.dirname(path) != part else part


def sources_in(root: Path) -> Iterator[Path]:
    for entry in sorted(root.iterdir()):
        is_built = entry.name == "build" or (entry / "CMakeCache.txt").exists()
        if entry.suffix in SUFFIXES:
            yield entry
        elif entry.is_dir() and not (
            is_built or entry.is_symlink() or entry.name[0] == "."
        ):
            yield from sources_in(entry)


def fault_in_include(root: Path, part: str, bracket: str, header: str) -> str | None:
    if {".", ".."} & set(header.split("/")):
        return f"{header} is relative"
    if header.endswith(".inc"):  # Generated text.
        return None
    first = header.split("/")[0]
    if first in PACKAGES:
        target = PACKAGES[first]
    elif first == "troupe":
        target = part_of(f"include/{header}")
    elif (root / header).is_file():
        target = part_of(header)
    else:
        return f"{header} is not a path from the root" if bracket == '"' else None
    if target == part or any(covers(name, target or "") for name in MAY_INCLUDE[part]):
        return None
    return f"{part} may not include {header}"


def faults_in_tree(root: Path) -> Iterator[str]:
    for file in sources_in(root):
        path = file.relative_to(root).as_posix()
        part = part_of(path)
        if part is None:
            yield f"{path}: its folder is not in the table of tests/includes.py"
            continue
        for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1):
            if (found := INCLUDE.match(line)) and (
                fault := fault_in_include(root, part, found[1], found[2])
            ):
                yield f"{path}:{number}: {fault}"
            if part == "actors" and (
                found := WAITING.search(COMMENT_OR_TEXT.sub("", line))
            ):
                yield f"{path}:{number}: an actor may not use {found[0]}"


def cycles_in(table: Table) -> Iterator[str]:
    """A table in which each part includes only those above it has no cycle."""
    parts = list(table)
    for at, part in enumerate(parts):
        for later in parts[at + 1 :]:
            if any(covers(name, later) for name in table[part]):
                yield f"the table lets {part} include {later}, which comes after it"


# One line each, planted alone in a tree that is otherwise right.
PLANTED = [
    ("flows/x.cpp", '#include "providers/io/a.hpp"'),
    ("providers/io/x.cpp", '#include "flows/a.hpp"'),
    ("providers/io/x.cpp", "#include <flows/a.hpp>"),
    ("providers/io/x.cpp", '#include "providers/guest/a.hpp"'),
    ("providers/io/x.cpp", '#include "providers/a.hpp"'),
    ("providers/io/x.cpp", '#include "../io/a.hpp"'),
    ("providers/io/x.cpp", '#include "a.hpp"'),
    ("providers/new/x.cpp", ""),
    ("new/x.cpp", ""),
    ("actors/x.cpp", '#include "config/a.hpp"'),
    ("actors/x.cpp", "#include <troupe/caf.hpp>"),
    ("actors/x.cpp", "#include <yaml-cpp/yaml.h>"),
    ("actors/x.cpp", "std::shared_mutex guard;"),
    ("actors/x.cpp", "std::condition_variable changed;"),
    ("actors/x.cpp", "std::this_thread::sleep_for(1s);"),
    ("config/x.cpp", "#include <CLI/CLI.hpp>"),
    ("cli/x.cpp", "#include <caf/all.hpp>"),
    ("cli/x.cpp", '#include "messages/protocols/a.hpp"'),
    ("cli/x.cpp", '#include "tests/a.hpp"'),
    ("library/x.cpp", '#include "cli/a.hpp"'),
    ("include/troupe/x.hpp", '#include "flows/a.hpp"'),
    ("include/troupe/x.hpp", "#include <uv.h>"),
    ("include/troupe/x.hpp", "#include <caf/all.hpp>"),
    ("include/troupe/x.hpp", "#include <troupe/caf.hpp>"),
]


def faults_in_this_check() -> Iterator[str]:
    if not any(cycles_in({"a": ["b"], "b": ["a"]})):
        yield "this check misses a cycle"
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)

        def write(path: str, text: str) -> None:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)

        for part in MAY_INCLUDE:
            write(part if Path(part).suffix else f"{part}/a.hpp", "#include <string>")
        write(
            "actors/b.cpp", '#include "flows/a.hpp" // No mutex.\n#include "text.inc"'
        )
        yield from (
            f"this check refuses what is right: {each}" for each in faults_in_tree(root)
        )
        for path, line in PLANTED:
            write(path, line)
            if not any(each.startswith(f"{path}:") for each in faults_in_tree(root)):
                yield f"this check misses {line or 'the folder'} in {path}"
            (root / path).unlink()


def main() -> int:
    if len(sys.argv) != 2 or not (Path(sys.argv[1]) / VALUES).is_dir():
        sys.exit(__doc__)
    faults = [
        *faults_in_this_check(),
        *cycles_in(MAY_INCLUDE),
        *faults_in_tree(Path(sys.argv[1])),
    ]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
