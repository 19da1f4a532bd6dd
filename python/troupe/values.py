"""What calls and runs take and give."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Path: TypeAlias = str | bytes | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview | str
"""Text is sent as UTF-8."""
Command: TypeAlias = str | Sequence[Path]
"""A script for the sandbox's shell, or a program and its arguments."""
User: TypeAlias = str | int | None

FOR_EVER = 1e7
"""The most seconds that a setting may have, which stand in for `math.inf`."""


@dataclass(slots=True)
class Execution:
    """How a command ended, and the exact bytes that it printed."""

    exit_status: int
    """After a signal, 128 plus its number."""
    stdout: bytes
    stderr: bytes
    ending: Literal["exited", "signalled", "timed_out", "out_of_memory"]
    stdout_left_out: int
    """The bytes that `max_output` cut from the middle."""
    stderr_left_out: int

    @property
    def timed_out(self) -> bool:
        return self.ending == "timed_out"


@dataclass(slots=True)
class Output:
    """What a process has printed since the last read."""

    stdout: bytes
    stderr: bytes
    ended: Execution | None
    """Set with the last output."""


@dataclass(slots=True)
class FileInfo:
    """Describes what a path leads to. A link that leads nowhere is "other"."""

    name: str
    kind: Literal["file", "folder", "other"]
    is_link: bool
    size: int
    permissions: int
    modified: float
    """In seconds, as `time.time` counts them."""


@dataclass(slots=True)
class Event:
    """Something that happened in a run, as a line of `--events` has it."""

    type: str
    path: str
    fields: Mapping[str, Any]
    missed: int
    """How many events were dropped before this one, since the callback was behind."""


@dataclass(slots=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    model_calls: int
    cost: float | None
    """In US dollars, if every price is known."""


@dataclass(slots=True)
class RunResult:
    """How a run ended. It is true if the run succeeded."""

    id: str
    status: Literal["succeeded", "failed", "cancelled"]
    output: str
    error: str
    usage: Usage
    usage_by_agent: Mapping[str, Usage]
    unreleased: Sequence[str]
    """Each sandbox that may still exist, and how to reclaim it."""
    workspaces: Sequence[str]
    items: Mapping[Literal["succeeded", "failed", "skipped"], int]
    replies_reused: int

    def __bool__(self) -> bool:
        return self.status == "succeeded"
