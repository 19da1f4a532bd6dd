"""Checks that includes point one way, and that no actor names a lock or a sleep.

tests/scheduler_guard checks what actors really call, in code outside their files too.

usage: includes.py SOURCE_ROOT
"""

import posixpath
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

Table = dict[str, list[str]]

MESSAGES = "messages"  # All of it but the protocols, which need CAF.
PROTOCOLS = "messages/protocols"
PUBLIC = "include/troupe"
PUBLIC_CAF = f"{PUBLIC}/caf.hpp"


def in_layers(folder: str, layers: list[list[str]], shared: list[str]) -> Table:
    """Lets each part include `shared`, and the parts of the layers before its own."""
    table: Table = {}
    for layer in layers:
        below = [*shared, *table]
        table |= {f"{folder}/{name}".rstrip("/"): below for name in layer}
    return table


# These layers go from the bottom up. The empty name is for the folder's own files.
PROVIDERS = in_layers(
    "providers",
    [
        ["io"],
        ["guest"],
        ["journal", "network"],
        ["state"],
        ["workspace"],
        ["sandboxes"],
        ["sandboxes/remote", "sandboxes/shell_adapter"],
        ["sandboxes/hosted"],
        ["models"],
        ["models/managed_agents"],
        ["mcp", "tools", "trace"],
        [""],
    ],
    [MESSAGES],
)
ACTORS = in_layers(
    "actors",
    [["base"], ["model_gate", "sandbox"], ["agent"], ["steps"], ["remote"], [""]],
    [MESSAGES, PROTOCOLS, "flows", *PROVIDERS, "CAF"],
)
BELOW_ACTORS = [MESSAGES, "flows", *PROVIDERS, "config"]
INTERNALS = [*BELOW_ACTORS, PROTOCOLS, *ACTORS, "runtime", "CAF"]
BOTH_PUBLIC = [PUBLIC, PUBLIC_CAF]

# What each part may include, besides itself and the packages that PACKAGES does not
# name. It may include only parts that come before it here. A part is a folder, or one
# file that differs from its folder.
MAY_INCLUDE = {
    MESSAGES: [],
    PROTOCOLS: [MESSAGES, "CAF"],
    "flows": [MESSAGES],
    **PROVIDERS,
    "providers/io": [MESSAGES, "curl", "libuv"],
    "config": [MESSAGES, "flows", *PROVIDERS, "yaml-cpp"],
    **ACTORS,
    "runtime": [*BELOW_ACTORS, PROTOCOLS, *ACTORS, "CAF"],
    PUBLIC: [],
    PUBLIC_CAF: [PUBLIC, "CAF"],
    "runtime/api": [*INTERNALS, *BOTH_PUBLIC],
    "cli": [*BELOW_ACTORS, "runtime", "actors/remote", "CLI11"],
    "cli/bench/bench_actor.cpp": [*INTERNALS, "cli"],
    "python": [PUBLIC],
    "examples": [*BOTH_PUBLIC, "CAF"],
    "bench": [*INTERNALS, *BOTH_PUBLIC, "curl"],
    "tests": [*INTERNALS, *BOTH_PUBLIC, "cli", "curl", "libuv"],
    "tests/release": [*BOTH_PUBLIC, "CAF"],
}

# Each subfolder of these needs a row of its own.
DIVIDED = {"providers", "providers/sandboxes", "providers/models", "actors", "runtime"}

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


def covers(name: str, path: str) -> bool:
    return f"{path}/".startswith(f"{name}/")


def part_of(path: str) -> str | None:
    part = max(
        (name for name in MAY_INCLUDE if covers(name, path)), key=len, default=None
    )
    return None if part in DIVIDED and posixpath.dirname(path) != part else part


def is_actor_code(path: str) -> bool:
    """The remote proxy is a program of its own, whose main thread may block."""
    if covers("actors/remote/proxy", path):
        return False
    return covers("actors", path) or path.endswith("_actor.cpp")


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
    if target == part or target in MAY_INCLUDE[part]:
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
            if is_actor_code(path) and (
                found := WAITING.search(COMMENT_OR_TEXT.sub("", line))
            ):
                yield f"{path}:{number}: an actor may not use {found[0]}"


def cycles_in(table: Table) -> Iterator[str]:
    """A table in which each part includes only those above it has no cycle."""
    parts = list(table)
    for at, part in enumerate(parts):
        for later in parts[at + 1 :]:
            if later in table[part]:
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
    ("runtime/api/x.cpp", '#include "cli/a.hpp"'),
    ("runtime/api/x_actor.cpp", "std::mutex guard;"),
    ("runtime/x.cpp", '#include "runtime/api/a.hpp"'),
    ("runtime/x.cpp", "#include <troupe/a.hpp>"),
    ("actors/x.cpp", '#include "runtime/a.hpp"'),
    ("actors/base/x.cpp", '#include "actors/steps/a.hpp"'),
    ("actors/sandbox/x.cpp", '#include "actors/model_gate/a.hpp"'),
    ("actors/new/x.cpp", ""),
    ("config/x.cpp", '#include "actors/base/a.hpp"'),
    ("providers/state/x.cpp", '#include "providers/workspace/a.hpp"'),
    ("providers/sandboxes/x.cpp", '#include "providers/sandboxes/hosted/a.hpp"'),
    ("messages/x.cpp", "#include <caf/all.hpp>"),
    ("cli/x.cpp", '#include "actors/steps/a.hpp"'),
    ("python/x.cpp", '#include "runtime/api/a.hpp"'),
    ("tests/release/x.cpp", '#include "runtime/a.hpp"'),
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
    if len(sys.argv) != 2 or not (Path(sys.argv[1]) / MESSAGES).is_dir():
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
