"""run.py [CASE...]: prints a table of ratios, and fails if a target is missed."""

import os
import resource
import statistics
import sys
import tempfile
from pathlib import Path

import fan_outs
import forks
import from_python
import growth
import limits
import network
import pods
import search
import seeding
import sharing
import start_up
import streaming
import ten_times
import tool_calls
from common import BUILD, IMAGE, ROUNDS, TROUPE, Case, Comparison, drop_runs, measured


def plot() -> list[Comparison]:
    sweep = ["--in-flight=1,2,4,8,16,32,64,128", f"--svg={BUILD}/bench/docker.svg"]
    command = [TROUPE, "bench", "--run-on=docker", f"--image={IMAGE}", "--quiet"]
    print(measured([*command, *sweep]).output)
    return []


def host_latency() -> list[Comparison]:
    """Each round gives the p50 and the p99 in microseconds, idle and then busy."""
    rounds = measured([str(BUILD / "bench/host_latency"), str(ROUNDS)]).output
    figures = [list(map(float, line.split())) for line in rounds.splitlines()]
    what = "A host's ping-pong beside 10,000 agents:"
    medians = [(busy, idle) for idle, _, busy, _ in figures]
    tails = [(busy, idle) for _, idle, _, busy in figures]
    allowed = [(busy, max(5 * idle, 2000)) for busy, idle in tails]
    return [
        Comparison(f"{what} p50, to idle", "us", medians),
        Comparison(f"{what} p99, to idle", "us", tails),
        Comparison(f"{what} p99, to 5 times idle or 2 ms", "us", allowed, most=1),
    ]


def inner_paths() -> list[Comparison]:
    program = str(BUILD / "bench/inner_paths")
    print(measured([program, "--benchmark_min_time=0.1"]).output)
    return []


CASES: list[Case] = [
    streaming.streaming,
    streaming.frameworks,
    streaming.trickle,
    streaming.formats,
    streaming.connections,
    streaming.many_agents,
    tool_calls.commands,
    tool_calls.reads,
    tool_calls.writes,
    tool_calls.crowding,
    network.download,
    search.grep,
    sharing.served,
    fan_outs.agents,
    fan_outs.lambdas,
    fan_outs.width,
    fan_outs.live_view,
    fan_outs.observed,
    start_up.local_run,
    start_up.docker_run,
    start_up.first_result,
    start_up.idle,
    seeding.seeding,
    forks.fork_size,
    forks.fork_peers,
    forks.fork_width,
    forks.attempts,
    growth.growth,
    ten_times.ten_times,
    limits.past_limits,
    start_up.each_provider,
    plot,
    host_latency,
    inner_paths,
]
# These need other services, and run only when they are named.
APART: list[Case] = [
    from_python.python_calls,
    from_python.inspect_evaluation,
    sharing.kubernetes,
    pods.pods,
]


def isolate(folder: Path) -> None:
    """Keeps out the user's keys, proxies and settings. Every address is loopback."""
    cluster = os.environ.get("TROUPE_TEST_CLUSTER", "")
    services = os.environ.get("TROUPE_TEST_SERVICES", cluster)
    if not services:
        sys.exit("the benchmark's services could not be started")
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(
        PATH=path,
        HOME=str(folder),
        TROUPE_TEST_SERVICES=services,
        KUBECONFIG=cluster,
        DOCKER_HOST=f"unix://{services}/docker.sock",
        CONTAINERS_CONF=f"{services}/containers.conf",
        CONTAINERS_STORAGE_CONF=f"{services}/storage.conf",
        OPENAI_API_KEY="unused",
        ANTHROPIC_API_KEY="unused",
        OPENAI_BASE_URL="http://127.0.0.1:9/v1",
        DO_NOT_TRACK="true",
        PRAISONAI_TELEMETRY_DISABLED="true",
        OPENAI_AGENTS_DISABLE_TRACING="true",
        LANGSMITH_TRACING="false",
    )
    os.chdir(folder)
    # The streaming server holds a connection for each of 10,000 agents.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))


def short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def row_of(found: Comparison) -> str:
    ratios = found.ratios()
    sides = (short(statistics.median(side)) for side in zip(*found.pairs, strict=True))
    target = f"at most {found.most}" if found.most else "none"
    target = f"at least {found.least:,}" if found.least else target
    return (
        f"| {found.what} | {' : '.join(sides)} {found.unit} "
        f"| {short(statistics.median(ratios))} "
        f"({short(min(ratios))} to {short(max(ratios))}) "
        f"| {target}{'' if found.is_met() else ': **missed**'} |"
    )


def main(names: list[str]) -> int:
    known = {case.__name__: case for case in CASES + APART}
    if not set(names) <= set(known):
        print(f"the cases are: {' '.join(known)}", file=sys.stderr)
        return 2
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        print("| Work | Medians | Ratio (range) | Target |\n|---|---|---|---|")
        for name in names or [case.__name__ for case in CASES]:
            for found in known[name]():
                print(row_of(found), flush=True)
                all_met = all_met and found.is_met()
            drop_runs()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
