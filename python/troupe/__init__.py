"""Fast sandboxes for LLM agents, and workflows of agents that share one."""

from ._core import provider_names
from .async_sandbox import AsyncProcess, AsyncSandbox
from .errors import (
    Cancelled,
    Error,
    FileTooLarge,
    SandboxLost,
    UnknownUser,
    Unsupported,
)
from .runs import RunOptions, run, run_async
from .runtime import Runtime
from .sandbox import Process, Sandbox
from .values import Event, Execution, FileInfo, Output, RunResult, Usage

__all__ = [
    "AsyncProcess",
    "AsyncSandbox",
    "Cancelled",
    "Error",
    "Event",
    "Execution",
    "FileInfo",
    "FileTooLarge",
    "Output",
    "Process",
    "RunOptions",
    "RunResult",
    "Runtime",
    "Sandbox",
    "SandboxLost",
    "UnknownUser",
    "Unsupported",
    "Usage",
    "provider_names",
    "run",
    "run_async",
]
