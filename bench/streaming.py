"""Agents whose replies stream, turn after turn, against a bare client and the peers."""

import os
import statistics
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from common import (
    BUILD,
    FEW_ROUNDS,
    MEBIBYTE,
    ROUNDS,
    Comparison,
    Usage,
    drop_runs,
    interleaved,
    measured,
    paired,
    peer,
    run_flow,
)
from servers import behind_tls, stream_server

FILE_BYTES = 4096
ENDPOINTS = {
    "chat": "chat/completions",
    "messages": "messages",
    "responses": "responses",
}


@dataclass(frozen=True)
class Work:
    """Each agent reads a 4 KB file on each of its turns, and then answers."""

    server: str
    agents: int = 200
    turns: int = 20
    chunks: int = 200
    pace_ms: int = 0
    api: str = "chat"

    def prepare(self) -> str:
        """Writes the files to read, and returns the model's address."""
        Path("files").mkdir(exist_ok=True)
        for turn in range(1, self.turns + 1):
            lines = "".join(f"{turn:031} {at:031}\n" for at in range(FILE_BYTES // 64))
            Path(f"files/call_{turn}.txt").write_text(lines[:-12] + "END OF FILE\n")
        return f"{self.server}/{self.turns}/{self.chunks}/{self.pace_ms}/0/v1"

    def answers(self) -> str:
        return (" word" * self.chunks + "\n") * self.agents

    def by_troupe(self, *options: str) -> Usage:
        step = {
            "agent": "a",
            "action": "go",
            "loop": {"over": list(range(self.agents)), "parallel": True},
            "max_retries": 0,  # So a timeout fails the run.
        }
        flow = {
            "run_on": "local",
            "sandbox": {"seed_from": "files"},
            "llm": {"model": "m", "base_url": self.prepare(), "api": self.api},
            "agents": {"a": {"max_iter": self.turns + 5}},
            "steps": [step],
        }
        at_once = f"--max-model-calls={self.agents}"
        return run_flow(flow, self.answers(), at_once, *options)

    def in_files(self, command: list[str]) -> Usage:
        return measured(["env", "--chdir=files", *command], self.answers())

    def by_bare_client(self, pause_ms: int = 0) -> Usage:
        url = f"{self.prepare()}/{ENDPOINTS[self.api]}"
        trust = [os.environ["SSL_CERT_FILE"]] if url.startswith("https") else []
        program = str(BUILD / "bench/bare_client")
        return self.in_files([program, url, str(self.agents), str(pause_ms), *trust])

    def by_peer(self, script: str, *name: str) -> float:
        """The CPU seconds that the peer reports, which leave out its imports."""
        self.in_files(peer(script, *name, self.prepare(), str(self.agents)))
        return float(Path("files/seconds").read_text())

    def troupe_seconds(self) -> float:
        return self.by_troupe().processor_seconds

    def bare_seconds(self) -> float:
        return self.by_bare_client().processor_seconds


def streaming() -> list[Comparison]:
    with stream_server() as server:
        work = Work(server)
        ours, bare, script = interleaved(
            work.troupe_seconds,
            work.bare_seconds,
            partial(work.by_peer, "aiohttp_agents.py"),
            rounds=ROUNDS,
        )
    what = "200 agents, 21 replies of 200 chunks:"
    return [
        Comparison(
            f"{what} CPU, to the bare client's", "s", paired(ours, bare), most=2
        ),
        Comparison(
            f"{what} the aiohttp script's CPU, to troupe's",
            "s",
            paired(script, ours),
            least=4,
        ),
    ]


def frameworks() -> list[Comparison]:
    """The frameworks take minutes over 200 agents, so each runs 10 of them, once."""
    found = []
    with stream_server() as server:
        work = Work(server)
        for name, least in (
            ("openai-agents", 100),
            ("praisonai", None),
            ("pydantic-ai", None),
        ):
            theirs = 20 * replace(work, agents=10).by_peer("frameworks.py", name)
            pairs = [(theirs, work.troupe_seconds()) for _ in range(FEW_ROUNDS)]
            what = f"200 agents, 21 replies of 200 chunks: CPU of {name}, to troupe's"
            found.append(Comparison(what, "s", pairs, least=least))
    return found


def trickle() -> list[Comparison]:
    processor, clock = [], []
    with stream_server() as server:
        work = Work(server, turns=5, chunks=100, pace_ms=10)
        prompt = work.by_bare_client()
        for _ in range(FEW_ROUNDS):
            ours, batching = work.by_troupe(), work.by_bare_client(pause_ms=50)
            processor.append((ours.processor_seconds, batching.processor_seconds))
            clock.append((ours.seconds, prompt.seconds))
    what = "200 agents, 6 replies of 100 chunks 10 ms apart:"
    return [
        Comparison(
            f"{what} CPU, to the batching bare client's", "s", processor, most=2
        ),
        Comparison(
            f"{what} time, to reading each chunk at once", "s", clock, most=1.05
        ),
    ]


def formats() -> list[Comparison]:
    found = []
    with stream_server() as server, behind_tls(server) as secure:
        for how, work in (
            ("over TLS and HTTP/2", Work(secure)),
            ("in the messages format", Work(server, api="messages")),
            ("in the responses format", Work(server, api="responses")),
        ):
            ours, bare = interleaved(
                work.troupe_seconds, work.bare_seconds, rounds=FEW_ROUNDS
            )
            what = f"200 agents that stream {how}: CPU, to the bare client's"
            found.append(Comparison(what, "s", paired(ours, bare), most=2))
    return found


def connections() -> list[Comparison]:
    counts, processor = [], []
    with stream_server() as server, behind_tls(server) as secure:
        # Each reply takes a second, so that all the requests are open at once.
        work = Work(secure, agents=1000, turns=0, chunks=1, pace_ms=1000)
        log = Path("tls/connections")
        for _ in range(FEW_ROUNDS):
            log.write_text("")
            ours = work.troupe_seconds()
            counts.append((float(len(set(log.read_text().split()))), 12.0))
            processor.append((ours, work.bare_seconds()))
    what = "1,000 requests at once, 100 streams a connection:"
    return [
        Comparison(f"{what} connections, to 12", "", counts, most=1),
        Comparison(f"{what} CPU, to the bare client's", "s", processor),
    ]


def many_agents() -> list[Comparison]:
    """The large run makes 210,000 requests, so it is made once."""
    with stream_server() as server:
        few = Work(server, chunks=20)
        many = replace(few, agents=10_000)
        before = [few.troupe_seconds() for _ in range(FEW_ROUNDS)]
        large = many.by_troupe()
        drop_runs()
        small = statistics.median(before + [few.troupe_seconds() for _ in before])
    replies = few.turns + 1
    each = (large.processor_seconds / many.agents, small / few.agents)
    conversation = few.turns * FILE_BYTES + replies * len(" word") * few.chunks
    allowed = many.agents * (2 * conversation + 64 * 1024)
    what = "10,000 agents of 20 turns:"
    return [
        Comparison(
            f"{what} CPU for each turn, to that of 200",
            "us",
            [(each[0] * 1e6 / replies, each[1] * 1e6 / replies)],
            most=1.5,
        ),
        Comparison(
            f"{what} memory, to twice their conversations and 64 KiB each",
            "MiB",
            [(large.peak_bytes / MEBIBYTE, allowed / MEBIBYTE)],
            most=1,
        ),
    ]
