"""The `grep` tool over a large tree, and what it does to the calls beside it."""

import shutil
import statistics
import sys
import time
from functools import partial
from pathlib import Path

from common import Comparison, interleaved, measured, paired
from mcp_session import Session, mcp_session, tool_call

PATTERN = r"needle_\d+\("
MATCHES = 20
GREP = tool_call(1, "grep", pattern=PATTERN)
READ = tool_call(2, "read_file", path="0/0.c")


def make_tree(root: Path) -> None:
    """20,000 files of 2 KB, in 200 folders."""
    for at in range(20_000):
        lines = [
            f"int value_{line} = compute(table[{at}], {line});\n" for line in range(50)
        ]
        if at % (20_000 // MATCHES) == 1:
            lines[25] = f"needle_{at}(table);\n"
        (root / str(at % 200)).mkdir(parents=True, exist_ok=True)
        (root / f"{at % 200}/{at}.c").write_text("".join(lines))


def check(found: str) -> None:
    if found.count("needle_") != MATCHES:
        sys.exit(f"a search gave a wrong result: {found[:200]}")


def by_troupe(session: Session) -> float:
    began = time.perf_counter()
    session.send(GREP)
    check(session.receive()[1])
    return 1000 * (time.perf_counter() - began)


def by_ripgrep() -> float:
    used = measured(["rg", "--threads=1", "--line-number", PATTERN, "tree"])
    check(used.output)
    return 1000 * used.seconds


def p99_of_a_read(session: Session, searching: bool) -> float:
    """Microseconds, over a second of reads. Each search that ends starts another."""
    waits = []
    if searching:
        session.send(GREP)
    end = time.perf_counter() + 1
    while (began := time.perf_counter()) < end:
        session.send(READ)
        while (answer := session.receive())[0] == 1:
            check(answer[1])
            session.send(GREP)
        waits.append(time.perf_counter() - began)
    if searching:
        check(session.receive()[1])
    return 1e6 * statistics.quantiles(waits, n=100)[-1]


def grep() -> list[Comparison]:
    make_tree(Path("tree"))
    with mcp_session("tree") as session:
        by_troupe(session)  # The first call makes the sandbox.
        ours, theirs = interleaved(partial(by_troupe, session), by_ripgrep)
        busy, quiet = interleaved(
            partial(p99_of_a_read, session, True),
            partial(p99_of_a_read, session, False),
        )
    shutil.rmtree("tree")
    what = "grep over 20,000 files"
    return [
        Comparison(
            f"{what}, to ripgrep on one thread", "ms", paired(ours, theirs), most=2
        ),
        Comparison(
            f"p99 of a read beside {what}, to quiet", "us", paired(busy, quiet), most=10
        ),
    ]
