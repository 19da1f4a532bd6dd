"""What troupe spends on an input that is too large, or a client that does not read."""

import re
import sys
import threading
import time
from pathlib import Path

from common import MEBIBYTE, TROUPE, Comparison, Usage, measured
from mcp_session import mcp_session, tool_call


def refusal_of_a_long_table() -> Usage:
    with Path("long.csv").open("w") as table:
        table.write("id,name,city\n1,one past,the limit\n")
        for _ in range(1000):
            table.write("12345,some name,some city\n" * 10_000)
    Path("script.yaml").write_text("assistant: [ok]")
    step = '{action: "{{item.name}}", loop: {from_csv: long.csv}}'
    Path("flow.yaml").write_text(f"llm: script:script.yaml\nsteps: [{step}]")
    with Path("errors").open("w") as errors:
        command = [TROUPE, "run", "flow.yaml", "--quiet"]
        used = measured(command, "", errors.fileno(), status=1)
    if "over 10000000 rows" not in Path("errors").read_text():
        sys.exit(
            f"the table was not refused for its length: {Path('errors').read_text()}"
        )
    Path("long.csv").unlink()
    return used


def wait_until_idle(process: int) -> None:
    def ticks() -> list[str]:
        return Path(f"/proc/{process}/stat").read_text().split()[13:15]

    before = None
    while before != (now := ticks()):
        before = now
        time.sleep(0.5)


def memory_with_unread(count: int) -> float:
    """Peak MiB, with so many reads of 30 KB asked for before any answer is taken."""
    Path("unread").mkdir(exist_ok=True)
    Path("unread/file").write_text(("x" * 99 + "\n") * 300)
    calls = b"".join(tool_call(at + 1, "read_file", path="file") for at in range(count))
    with mcp_session("unread") as session:
        asking = threading.Thread(target=session.send, args=[calls])
        asking.start()
        wait_until_idle(session.pid)
        if any(len(session.answers.readline()) < 30_000 for _ in range(count)):
            sys.exit("troupe mcp lost an answer")
        asking.join()
        status = Path(f"/proc/{session.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def past_limits() -> list[Comparison]:
    refusal = refusal_of_a_long_table()
    peak = refusal.peak_bytes / MEBIBYTE
    many, few = memory_with_unread(50_000), memory_with_unread(5000)
    table = "Refusing a CSV file one row past its limit:"
    unread = "Unread answers of troupe mcp, 50,000"
    return [
        Comparison(
            f"{table} CPU, to 3 s", "s", [(refusal.processor_seconds, 3)], most=1
        ),
        Comparison(f"{table} memory, to 2 GiB", "MiB", [(peak, 2048)], most=1),
        Comparison(f"{unread} against 5,000: memory", "MiB", [(many, few)], most=15),
        Comparison(f"{unread}: memory, to 2 GiB", "MiB", [(many, 2048)], most=1),
    ]
