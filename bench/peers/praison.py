"""PraisonAI's side of the benchmarks.

tools PROVIDER IMAGE   for each line `command` or `read`, prints calls a second
agents COUNT           prints the processor time of a parallel flow's run
step                   runs one command on `local`, as a whole program
"""

import logging
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

IN_FLIGHT = 64


def calls_a_second(call: Callable[[], str], expected: str) -> float:
    began = time.perf_counter()
    results: list[str] = []

    def caller(_: int) -> None:
        while time.perf_counter() - began < 1:
            results.append(call())

    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        list(pool.map(caller, range(IN_FLIGHT)))
    seconds = time.perf_counter() - began
    # PraisonAI's Docker client sometimes loses a call to a race. Those still count.
    wrong = [result for result in results if result != expected]
    if len(wrong) > len(results) / 10:
        sys.exit(f"PraisonAI gave wrong results, such as: {wrong[0][:200]}")
    return len(results) / seconds


def tools(provider: str, image: str) -> None:
    from praisonaiagents.managed.protocols import ComputeConfig
    from praisonaiagents.managed.shared_compute import SharedCompute

    # Otherwise urllib3 warns of a full connection pool on nearly every call.
    logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)
    # PraisonAI's default is to cap a container at one core.
    config = ComputeConfig(image=image, cpu=os.cpu_count())
    if provider == "local":
        config.working_dir = os.getcwd()
    with SharedCompute(provider, config=config) as shared:
        execute, read, write, _ = shared.build_tools()
        payload = "x" * 1023
        write("payload", payload)
        work = {
            "command": (lambda: execute("echo 7"), "7"),
            "read": (lambda: read("payload"), payload),
        }
        print("ready", flush=True)
        for line in sys.stdin:
            print(calls_a_second(*work[line.strip()]), flush=True)


def agents(count: int) -> None:
    from praisonaiagents import Agent, AgentFlow
    from praisonaiagents.workflows import parallel

    cast = [
        Agent(name=f"a{at}", instructions="Answer.", llm="gpt-4o-mini", output="silent")
        for at in range(count)
    ]
    flow = AgentFlow(steps=[parallel(cast, max_workers=count)])
    began = time.process_time()
    result = flow.run("go", verbose=False)
    used = time.process_time() - began
    if result["variables"]["parallel_outputs"] != ["ok"] * count:
        sys.exit("PraisonAI lost answers")
    print(used)


def step() -> None:
    from praisonaiagents import AgentFlow
    from praisonaiagents.managed.protocols import ComputeConfig
    from praisonaiagents.managed.shared_compute import SharedCompute

    # No agent and no model client, which would take longer to import.
    config = ComputeConfig(working_dir=os.getcwd())
    with SharedCompute("local", config=config) as shared:
        execute = shared.build_tools()[0]
        flow = AgentFlow(steps=[lambda _: execute("echo hi")])
        print(flow.run("", verbose=False)["output"])


if __name__ == "__main__":
    if sys.argv[1] == "tools":
        tools(sys.argv[2], sys.argv[3])
    elif sys.argv[1] == "agents":
        agents(int(sys.argv[2]))
    else:
        step()
