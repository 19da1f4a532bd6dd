"""For each line of input, prints the 1 KiB reads a second of SWE-ReX's server.

SWE-ReX's own client opens a connection for every call. This client keeps them, and
the server has uvloop and httptools, and logs nothing.
"""

import asyncio
import socket
import subprocess
import sys
import time
from pathlib import Path

import aiohttp

IN_FLIGHT = 64
PAYLOAD = "x" * 1024


async def reads_a_second(port: int, file: Path) -> float:
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:

        async def read() -> None:
            async with session.post("/read_file", json={"path": str(file)}) as reply:
                if (await reply.json())["content"] != PAYLOAD:
                    sys.exit("SWE-ReX gave a wrong result")

        async def caller() -> int:
            done = 0
            while time.perf_counter() - began < 1:
                await read()
                done += 1
            return done

        await read()
        began = time.perf_counter()
        calls = await asyncio.gather(*(caller() for _ in range(IN_FLIGHT)))
        return sum(calls) / (time.perf_counter() - began)


def main() -> None:
    file = Path("swerex-payload").resolve()
    file.write_text(PAYLOAD)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    serve = [sys.executable, "-m", "uvicorn", "swerex.server:app", "--log-level=error"]
    server = subprocess.Popen(
        [*serve, f"--fd={listener.fileno()}"], pass_fds=[listener.fileno()]
    )
    try:
        asyncio.run(reads_a_second(port, file))
        print("ready", flush=True)
        for _ in sys.stdin:
            print(asyncio.run(reads_a_second(port, file)), flush=True)
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    main()
