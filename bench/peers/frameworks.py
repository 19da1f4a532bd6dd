"""frameworks.py NAME URL AGENTS: agents that stream, on a Python framework and uvloop.

It prints each agent's answer, and writes its processor time to the file `seconds`.
That leaves out imports and building the agents, and an untimed reply comes first.
"""

import asyncio
import logging
import os
import re
import sys
import time
from collections.abc import AsyncIterable, Awaitable, Callable
from pathlib import Path

import uvloop

Run = Callable[[], Awaitable[str]]
MOST_TURNS = 50
reads: list[str] = []


async def read_file(path: str) -> str:
    """Reads a file."""
    reads.append(path)
    return Path(path).read_text()


def openai_agents(url: str, count: int) -> list[Run]:
    import agents
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=url))
    agent = agents.Agent("a", model=model, tools=[agents.function_tool(read_file)])

    async def run() -> str:
        result = agents.Runner.run_streamed(agent, "go", max_turns=MOST_TURNS)
        async for _ in result.stream_events():
            pass
        return str(result.final_output)

    return [run] * count


def pydantic_ai(url: str, count: int) -> list[Run]:
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url))
    agent = Agent(model, tools=[read_file])

    async def ignore(_: object, events: AsyncIterable[object]) -> None:
        async for _ in events:
            pass

    async def run() -> str:
        # A handler of events makes every request of the run stream.
        return str((await agent.run("go", event_stream_handler=ignore)).output)

    return [run] * count


def praisonai(url: str, count: int) -> list[Run]:
    from praisonaiagents import Agent, ExecutionConfig

    logging.disable(logging.WARNING)  # It warns of a loop at each repeated read.
    os.environ["OPENAI_BASE_URL"] = url

    def new_run() -> Run:
        agent = Agent(
            instructions="Answer.",
            llm="m",
            tools=[read_file],
            output="silent",
            execution=ExecutionConfig(
                max_steps=MOST_TURNS, max_tool_calls_per_turn=MOST_TURNS
            ),
        )

        async def run() -> str:
            # PraisonAI strips an answer, which here begins with a space.
            return " " + str(await agent.achat("go", stream=True)).lstrip()

        return run

    return [new_run() for _ in range(count)]


async def main(name: str, url: str, count: str) -> None:
    build = {
        "openai-agents": openai_agents,
        "pydantic-ai": pydantic_ai,
        "praisonai": praisonai,
    }[name]
    # The first reply loads what a framework imports late. This one takes one turn.
    await build(re.sub(r"/\d+/", "/1/", url, count=1), 1)[0]()
    runs = build(url, int(count))
    reads.clear()
    began = time.process_time()
    print(*await asyncio.gather(*(run() for run in runs)), sep="\n")
    Path("seconds").write_text(str(time.process_time() - began))
    if len(reads) != int(count) * int(url.split("/")[3]):
        sys.exit(f"{name} made {len(reads)} reads, which is not one for each turn")


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
