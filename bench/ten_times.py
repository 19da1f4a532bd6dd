"""Inputs whose cost could grow faster than their job, at ten times their usual size."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from common import (
    FEW_ROUNDS,
    MEBIBYTE,
    TROUPE,
    Comparison,
    Usage,
    measured,
    run_flow,
)
from servers import stream_server


def scripted(script: object, expected: str, **flow: object) -> Usage:
    Path("script.yaml").write_text(json.dumps(script))
    return run_flow({"llm": "script:script.yaml", **flow}, expected)


def object_keys(count: int) -> Usage:
    text = json.dumps({f"key{at}": at for at in range(count)})
    steps = [{"action": f"{{{{d.key{count - 1}}}}}"}]
    echo = {"assistant": ["{{prompt}}"]}
    return scripted(echo, f"{count - 1}\n", variables={"d": text}, steps=steps)


def readers_of_a_text(count: int) -> Usage:
    rows = [{"id": at, "name": f"row {at}"} for at in range(count)]
    text = json.dumps({"rows": rows, "title": "ok"})
    loop = {"over": list(range(count)), "parallel": True}
    steps = [{"action": "{{d.title}}", "loop": loop}]
    echo = {"assistant": ["{{prompt}}"]}
    return scripted(echo, "ok\n" * count, variables={"d": text}, steps=steps)


def named_steps(count: int) -> Usage:
    steps = [{"name": f"s{at}", "action": "go"} for at in range(count)]
    return scripted({"assistant": ["ok"]}, "ok\n", steps=steps)


def sequential_items(count: int) -> Usage:
    steps = [{"action": "{{item}}", "loop": {"over": list(range(count))}}]
    return scripted({"assistant": ["ok"]}, "ok\n" * count, steps=steps)


def items_in_a_full_context(server: str, count: int) -> Usage:
    """The server takes 20 KB, which about forty items fill."""
    llm = {"model": "m", "base_url": f"{server}/0/1/0/20000/v1"}
    step = {"action": "{{item}}" + " word" * 80, "loop": {"over": list(range(count))}}
    return run_flow({"llm": llm, "steps": [step]}, " word\n" * count)


def two_fan_outs(count: int) -> Usage:
    loop = {"over": list(range(count)), "parallel": True}
    steps = [{"agent": name, "action": "{{item}}", "loop": loop} for name in "ab"]
    script = {"a": ["word " * 400], "b": ["ok"]}
    return scripted(script, "ok\n" * count, agents={"a": {}, "b": {}}, steps=steps)


def calls_in_flight(count: int) -> Usage:
    """The CPU is that of `count` calls, with as many kept in flight."""
    options = ["--run-on=local", "--mix=read", f"--in-flight={count}"]
    used = measured([TROUPE, "bench", "--json", "--quiet", *options])
    used.processor_seconds *= count / json.loads(used.output)["trials"][0]["calls"]
    return used


def merged_files(count: int) -> Usage:
    """One branch changes the first line of every file, and another the last."""
    shutil.rmtree("merged", ignore_errors=True)
    Path("merged").mkdir()
    for at in range(count):
        Path(f"merged/{at}").write_text("old\n" + f"{at}\n" * 10 + "old\n")
    branches = [{"run": f"sed -i '{line}s/old/new/' *"} for line in "1$"]
    steps = [
        {"parallel": branches, "workspace": "private"},
        {"run": "cat * | grep -c new"},
    ]
    flow = {"run_on": "local", "sandbox": {"seed_from": "merged"}, "steps": steps}
    return run_flow(flow, f"{2 * count}\n")


def tenfold(what: str, run: Callable[[int], Usage], usual: int) -> list[Comparison]:
    rounds = [(run(10 * usual), run(usual)) for _ in range(FEW_ROUNDS)]
    processor = [
        (big.processor_seconds, small.processor_seconds) for big, small in rounds
    ]
    memory = [
        (big.peak_bytes / MEBIBYTE, small.peak_bytes / MEBIBYTE)
        for big, small in rounds
    ]
    title = f"{what}, {10 * usual:,} against {usual:,}:"
    return [
        Comparison(f"{title} CPU", "s", processor, most=15),
        Comparison(f"{title} memory", "MiB", memory, most=15),
    ]


def ten_times() -> Iterator[Comparison]:
    yield from tenfold("Keys of one JSON object", object_keys, 10_000)
    yield from tenfold("Items that read one JSON text", readers_of_a_text, 300)
    yield from tenfold("Named steps in a row", named_steps, 3000)
    yield from tenfold("Items of a sequential loop", sequential_items, 1000)
    with stream_server() as server:
        full = partial(items_in_a_full_context, server)
        yield from tenfold("The same, once the context is full", full, 300)
    yield from tenfold("Branches of a fan-out after a fan-out", two_fan_outs, 100)
    yield from tenfold("Calls in flight from one step", calls_in_flight, 1000)
    yield from tenfold("Files merged line by line", merged_files, 100)
