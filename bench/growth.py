"""Processor time for each unit of work, at ten times the usual size against the usual."""

import json
from collections.abc import Callable
from pathlib import Path

from common import (
    BUILD,
    Comparison,
    interleaved,
    measured,
    paired,
    run_flow,
    troupe_bench,
)


def nested(depth: int) -> float:
    """Microseconds for each level, of 2,000 branches nested so deep."""
    step: dict[str, object] = {"action": "{{item}}"}
    for _ in range(depth):
        step = {"parallel": [step]}
    Path("script.yaml").write_text("assistant: [ok]")
    loop = {"loop": {"over": list(range(2000)), "parallel": True}, "steps": [step]}
    flow = {"llm": "script:script.yaml", "steps": [loop]}
    return run_flow(flow, "ok\n" * 2000).processor_seconds * 1e6 / 2000 / depth


def conversation(turns: int) -> float:
    """Microseconds for each turn, of 20 agents that write a new file on each."""
    script = [
        {"call": "write_file", "args": {"path": f"{{{{prompt}}}}/{at}", "content": "x"}}
        for at in range(turns)
    ]
    Path("script.yaml").write_text(json.dumps({"a": [*script, "ok"]}))
    loop = {"over": list(range(20)), "parallel": True}
    flow = {
        "run_on": "local",
        "llm": "script:script.yaml",
        "agents": {"a": {"max_iter": turns + 1}},
        "steps": [{"agent": "a", "action": "{{item}}", "loop": loop}],
    }
    return run_flow(flow, "ok\n" * 20).processor_seconds * 1e6 / 20 / turns


def file_size(mebibytes: int) -> float:
    """Microseconds, by the clock, for each mebibyte read or written."""
    options = ["--mix=read,write", "--in-flight=1", f"--size={mebibytes}M"]
    return 1e6 / troupe_bench("local", *options)["calls_per_second"] / mebibytes


def runs_at_once(runs: int) -> float:
    """Microseconds for each run of 100 branches."""
    program = [str(BUILD / "bench/embedded"), "runs", str(runs)]
    return measured(program).processor_seconds * 1e6 / runs


def compared(what: str, cost: Callable[[int], float], usual: int) -> Comparison:
    large, small = interleaved(lambda: cost(10 * usual), lambda: cost(usual))
    title = f"Cost for each {what}: {10 * usual:,} against {usual:,}"
    return Comparison(title, "us", paired(large, small), most=1.5)


def growth() -> list[Comparison]:
    return [
        compared("level of nesting", nested, 3),
        compared("turn of a conversation", conversation, 50),
        compared("MiB of a file", file_size, 1),
        compared("concurrent run", runs_at_once, 50),
    ]
