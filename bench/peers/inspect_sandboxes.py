"""Prints one figure, for a sandbox of Inspect's or for troupe's Python package.

calls SANDBOX exec|read IN_FLIGHT   calls a second; SANDBOX may be `package`
evaluation SANDBOX SAMPLES          the seconds that a whole evaluation takes
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import troupe
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util._sandbox.registry import registry_find_sandboxenv

IMAGE = "troupe-debian:1"
TOOL_CALLS = 20
# This is the file that Inspect writes for itself, but for the image.
COMPOSE = f"""services:
  default: {{image: "{IMAGE}", command: tail -f /dev/null, init: true, network_mode: none, stop_grace_period: 1s, x-local: true}}
"""


async def rate(call: Callable[[], Awaitable[object]], in_flight: int) -> float:
    async def lane() -> int:
        made = 0
        while time.perf_counter() < began + 1:
            await call()
            made += 1
        return made

    began = time.perf_counter()
    made = await asyncio.gather(*(lane() for _ in range(in_flight)))
    return sum(made) / (time.perf_counter() - began)


def blocking_rate(call: Callable[[], object]) -> float:
    began, made = time.perf_counter(), 0
    while (now := time.perf_counter()) < began + 1:
        call()
        made += 1
    return made / (now - began)


async def calls(name: str, kind: str, in_flight: int) -> float:
    if name == "package":
        with troupe.Sandbox("docker", image=IMAGE) as own:
            own.write_file("f", "x" * 1024)
            box: Any = own if in_flight == 1 else troupe.AsyncSandbox.of(own)
            call = (
                (lambda: box.exec(["true"]))
                if kind == "exec"
                else lambda: box.read_file("f")
            )
            return (
                blocking_rate(call) if in_flight == 1 else await rate(call, in_flight)
            )
    provider = registry_find_sandboxenv(name)
    await provider.task_init("calls", "compose.yaml")
    made = await provider.sample_init("calls", "compose.yaml", {})
    box = made["default"]
    await box.write_file("f", "x" * 1024)
    call = (
        (lambda: box.exec(["true"])) if kind == "exec" else lambda: box.read_file("f")
    )
    figure = await rate(call, in_flight)
    await provider.sample_cleanup("calls", "compose.yaml", made, False)
    return figure


def reply(messages: list[Any], *_: object) -> ModelOutput:
    if sum(each.role == "tool" for each in messages) < TOOL_CALLS:
        command = {"command": "echo x >> count; wc -l < count"}
        output = ModelOutput.for_tool_call("mockllm", "bash", command)
    else:
        output = ModelOutput.from_content("mockllm", messages[-1].text)
    # Without a usage, the mock would fetch a tokenizer.
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


def evaluation(name: str, count: int) -> float:
    task = Task(
        dataset=[Sample("Count.", target=str(TOOL_CALLS)) for _ in range(count)],
        solver=[use_tools(bash()), generate()],
        scorer=includes(),
        sandbox=(name, "compose.yaml"),
    )
    began = time.perf_counter()
    [log] = eval(
        task, model=get_model("mockllm/model", custom_outputs=reply), display="none"
    )
    if not log.results or log.results.scores[0].metrics["accuracy"].value != 1:
        sys.exit(f"the evaluation went wrong: {log.error}")
    return time.perf_counter() - began


Path("compose.yaml").write_text(COMPOSE)
if sys.argv[1] == "calls":
    print(asyncio.run(calls(sys.argv[2], sys.argv[3], int(sys.argv[4]))))
else:
    print(evaluation(sys.argv[2], int(sys.argv[3])))
