"""What a branch costs, in processor time and memory."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from common import (
    BUILD,
    HERE,
    MEBIBYTE,
    ROUNDS,
    TROUPE,
    Comparison,
    Helper,
    Usage,
    helper,
    interleaved,
    measured,
    paired,
    peer,
    run_flow,
)

LONG_INPUT = "word " * 10_000


def agents() -> list[Comparison]:
    count = 1000
    names = [f"a{at}" for at in range(count)]
    flow = {
        "llm": "gpt-4o-mini",
        "agents": {name: {"instructions": "Answer."} for name in names},
        "steps": [{"parallel": [{"agent": name} for name in names]}],
    }
    answers = "\n---\n".join(["ok"] * count) + "\n"
    processor, memory = [], []
    with helper([sys.executable, str(HERE / "slow_model.py"), "0.2"]) as model:
        os.environ["OPENAI_BASE_URL"] = model.greeting
        for _ in range(ROUNDS):
            ours = run_flow(flow, answers, "go", f"--max-model-calls={count}")
            theirs = measured(peer("praison.py", "agents", str(count)))
            processor.append((float(theirs.output), ours.processor_seconds))
            memory.append((theirs.peak_bytes / MEBIBYTE, ours.peak_bytes / MEBIBYTE))
    what = "1,000 agents with one 200 ms call each: PraisonAI's"
    return [
        Comparison(f"{what} CPU, to troupe's", "s", processor, least=50),
        Comparison(f"{what} memory, to troupe's", "MiB", memory, least=5),
    ]


def lambdas() -> list[Comparison]:
    program = [str(BUILD / "bench/embedded"), "branches", "10000"]
    theirs, ours = interleaved(
        lambda: float(measured(peer("langgraph_branches.py", "10000")).output),
        lambda: measured(program).processor_seconds,
    )
    what = "10,000 empty branches: LangGraph's CPU, to troupe's"
    return [Comparison(what, "s", paired(theirs, ours), least=20)]


def wide_run(count: int, *options: str, **loop_keys: object) -> Usage:
    """Agents on a scripted model, each with the whole input in its prompt."""
    Path("items").write_text("".join(f"{at}\n" for at in range(count)))
    Path("script.yaml").write_text("a: [ok]")
    step = {
        "agent": "a",
        "action": "{{item}}: {{input}}",
        "loop": {"from_file": "items", "parallel": True, **loop_keys},
    }
    flow = {"llm": "script:script.yaml", "agents": {"a": {}}, "steps": [step]}
    return run_flow(flow, "ok\n" * count, LONG_INPUT, *options)


def watched_run(count: int) -> Usage:
    """The workflow that `wide_run` wrote, with its live view on a terminal."""
    reader, terminal = os.openpty()
    drawn = bytearray()

    def keep_reading() -> None:
        with suppress(OSError):
            while more := os.read(reader, 65536):
                drawn.extend(more)

    reading = threading.Thread(target=keep_reading)
    reading.start()
    command = ["env", "TERM=xterm", TROUPE, "flow.yaml", LONG_INPUT]
    used = measured(command, "ok\n" * count, errors=terminal)
    os.close(terminal)
    reading.join()
    os.close(reader)
    if f"{count:,}/{count:,}".encode() not in drawn:
        sys.exit("the live view did not count every branch")
    return used


def live_view() -> list[Comparison]:
    count = 100_000
    rounds = [(wide_run(count), watched_run(count)) for _ in range(ROUNDS)]
    processor = [(on.processor_seconds, off.processor_seconds) for off, on in rounds]
    memory = [
        (on.peak_bytes / MEBIBYTE, off.peak_bytes / MEBIBYTE) for off, on in rounds
    ]
    what = "100,000 branches in the live view, to --quiet:"
    return [
        Comparison(f"{what} CPU", "s", processor, most=1.25),
        Comparison(f"{what} memory", "MiB", memory, most=1.25),
    ]


def width() -> list[Comparison]:
    few, many = 10_000, 100_000
    processor, memory = [], []
    for _ in range(ROUNDS):
        narrow, wide = wide_run(few), wide_run(many)
        each = (wide.processor_seconds / many, narrow.processor_seconds / few)
        processor.append((each[0] * 1e6, each[1] * 1e6))
        memory.append(((wide.peak_bytes - narrow.peak_bytes) / (many - few), 4096.0))
    what = "100,000 branches against 10,000:"
    return [
        Comparison(f"{what} CPU for each", "us", processor, most=1.5),
        Comparison(f"{what} memory for each added, to 4 KiB", "B", memory, most=1),
    ]


def with_results(count: int) -> float:
    used = wide_run(count, results="results.jsonl")
    with Path("results.jsonl").open() as records:
        if sum(1 for _ in records) != count:
            sys.exit("the results file lacks a record for each item")
    Path("results.jsonl").unlink()
    return used.processor_seconds


def with_trace(count: int, collector: Helper) -> float:
    used = wide_run(count, "--trace")
    spans = collector.ask("count")
    if spans < count:
        sys.exit(f"only {spans:.0f} spans were sent for {count} branches")
    return used.processor_seconds


def observed() -> list[Comparison]:
    count = 100_000
    with helper([sys.executable, str(HERE / "span_sink.py")]) as collector:
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector.greeting
        plain, results, trace = interleaved(
            lambda: wide_run(count).processor_seconds,
            lambda: with_results(count),
            lambda: with_trace(count, collector),
            rounds=3 * ROUNDS,  # A single round varies by more than is allowed.
        )
        del os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"]
    what = "100,000 branches: CPU with"
    return [
        Comparison(f"{what} {added}, to without", "s", paired(side, plain), most=1.15)
        for added, side in (("results", results), ("--trace", trace))
    ]
