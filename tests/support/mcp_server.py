"""An MCP server built on the official SDK, of version 1 or 2.

usage: mcp_server.py stdio | http [PORT_FILE]

`http` listens on a free port of 127.0.0.1, and writes it on a line to PORT_FILE
or to stdout. It answers with events at /mcp, and with JSON at /json/mcp.
"""

import contextlib
import os
import socket
import sys
from pathlib import Path

import anyio
from mcp.types import ToolAnnotations

try:
    from mcp.server.mcpserver import Context, Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    OLD_SDK = False
except ImportError:
    from mcp.server.fastmcp import Context, Image
    from mcp.server.fastmcp import FastMCP as MCPServer
    from mcp.server.fastmcp.exceptions import ToolError

    OLD_SDK = True


def make_server(**settings):
    server = MCPServer("test", log_level="WARNING", **settings)

    @server.tool(annotations=ToolAnnotations(readOnlyHint=True))
    def add(a: int, b: int) -> int:
        """Adds two numbers."""
        return a + b

    @server.tool()
    def echo(text: str) -> str:
        """Gives the text back."""
        return text

    @server.tool()
    def variable(name: str) -> str:
        """Reads an environment variable."""
        return os.environ.get(name, "unset")

    @server.tool()
    def refuse() -> str:
        """Always fails."""
        raise ToolError("not today")

    @server.tool()
    def picture():
        """Draws."""
        return Image(data=b"pixels", format="png")

    @server.tool()
    async def ping_back(context: Context) -> str:
        """Pings the client before it answers."""
        await context.session.send_ping()
        return "pinged"

    @server.tool()
    async def wait(path: str) -> str:
        """Never answers. The file says `waiting`, and later `cancelled`."""
        try:
            Path(path).write_text("waiting")
            await anyio.sleep_forever()
        finally:
            Path(path).write_text("cancelled")

    return server


def http_app(json_response):
    if OLD_SDK:
        return make_server(json_response=json_response).streamable_http_app()
    return make_server().streamable_http_app(json_response=json_response)


def serve_http(port_file):
    import uvicorn
    from starlette.applications import Starlette
    from starlette.routing import Mount

    apps = {"/json": http_app(True), "": http_app(False)}

    @contextlib.asynccontextmanager
    async def lifespan(_):
        async with contextlib.AsyncExitStack() as running:
            for app in apps.values():
                await running.enter_async_context(app.router.lifespan_context(app))
            yield

    both = Starlette(routes=[Mount(*each) for each in apps.items()], lifespan=lifespan)
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    port = listener.getsockname()[1]
    if port_file:
        Path(port_file).write_text(f"{port}\n")
    else:
        print(port, flush=True)
    uvicorn.Server(uvicorn.Config(both, log_level="warning")).run([listener])


if __name__ == "__main__":
    if sys.argv[1] == "http":
        serve_http(sys.argv[2] if len(sys.argv) > 2 else None)
    else:
        make_server().run("stdio")
