"""aiohttp_agents.py URL AGENTS: agents that stream, on aiohttp, orjson and uvloop.

It prints each agent's answer, and writes its processor time to the file `seconds`.
"""

import asyncio
import sys
import time
from pathlib import Path
from typing import Any

import aiohttp
import orjson
import uvloop


async def agent(session: aiohttp.ClientSession) -> str:
    messages: list[dict[str, Any]] = [{"role": "user", "content": "go"}]
    while True:
        words, calls, rest = [], [], b""
        body = orjson.dumps({"model": "m", "stream": True, "messages": messages})
        async with session.post(f"{sys.argv[1]}/chat/completions", data=body) as reply:
            async for data in reply.content.iter_any():
                *events, rest = (rest + data).split(b"\n\n")
                for event in events:
                    if event != b"data: [DONE]":
                        for choice in orjson.loads(event[6:])["choices"]:
                            words.append(choice["delta"].get("content") or "")
                            calls += choice["delta"].get("tool_calls", ())
        text = "".join(words)
        if not calls:
            return text
        call, *more = calls
        function = call["function"]
        function["arguments"] += "".join(each["function"]["arguments"] for each in more)
        read = Path(orjson.loads(function["arguments"])["path"]).read_text()
        messages.append({"role": "assistant", "content": text, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": read})


async def main() -> None:
    began = time.process_time()
    unlimited = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=unlimited) as session:
        agents = (agent(session) for _ in range(int(sys.argv[2])))
        print(*await asyncio.gather(*agents), sep="\n")
    Path("seconds").write_text(str(time.process_time() - began))


if __name__ == "__main__":
    uvloop.run(main())
