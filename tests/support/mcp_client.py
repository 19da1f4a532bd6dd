"""mcp_client.py MODE COMMAND...: uses `troupe mcp` through the official SDK."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


async def use(client):
    async def call(tool, **arguments):
        result = await client.call_tool(tool, arguments)
        return result.is_error, result.content[0].text

    def run(command):
        return call("execute_command", command=command)

    def wait_until(test):
        return run(f"until {test}; do sleep 0.01; done")

    print(*(tool.name for tool in (await client.list_tools()).tools))
    await call("write_file", path="f", content="é")
    print(*await run("cat f"))
    print(*await run("exit 3"))
    print((await call("read_file"))[0])

    # Neither could end without the other.
    await asyncio.gather(
        wait_until("touch a; [ -e b ]"), wait_until("touch b; [ -e a ]")
    )

    doomed = asyncio.create_task(run("echo $$ > pid; exec sleep 999"))
    await wait_until("[ -s pid ]")
    doomed.cancel()
    print((await wait_until("! kill -0 $(cat pid)"))[0])


async def main(mode, command, *words):
    server = StdioServerParameters(
        command=command, args=list(words), env={**os.environ}
    )
    async with Client(server, mode=mode) as client:
        print(client.protocol_version)
        await use(client)


asyncio.run(main(*sys.argv[1:]))
