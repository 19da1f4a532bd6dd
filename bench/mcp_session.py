"""A client of `troupe mcp`, for cases that choose when each call is made or read."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import TROUPE


def tool_call(number: int, tool: str, **arguments: object) -> bytes:
    call = {"name": tool, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}
    return json.dumps(message).encode() + b"\n"


class Session:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin is not None and process.stdout is not None
        self.pid, self.requests, self.answers = (
            process.pid,
            process.stdin,
            process.stdout,
        )

    def send(self, line: bytes) -> None:
        self.requests.write(line)
        self.requests.flush()

    def receive(self) -> tuple[int, str]:
        """Returns the number and the text of the next call to succeed."""
        answer = json.loads(self.answers.readline())
        if "result" not in answer or answer["result"].get("isError"):
            sys.exit(f"troupe mcp gave {str(answer)[:200]}")
        return answer["id"], answer["result"]["content"][0]["text"]


@contextmanager
def mcp_session(folder: str) -> Iterator[Session]:
    """Serves a copy of the folder on `local`."""
    flow = {"run_on": "local", "sandbox": {"seed_from": folder}}
    Path("served.yaml").write_text(json.dumps(flow))
    command = [TROUPE, "mcp", "served.yaml", "--quiet"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        session = Session(child)
        terms = {"protocolVersion": "2025-06-18", "capabilities": {}}
        hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": terms}
        session.send(json.dumps(hello).encode() + b"\n")
        session.answers.readline()
        yield session
