"""Runs workflow files."""

import asyncio
import contextlib
import inspect
import json
import math
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from typing import Any, TypedDict, Unpack

from . import _core
from .runtime import Runtime, default_runtime
from .sandbox import SandboxHandle
from .tools import spec_of
from .values import FOR_EVER, Event, RunResult, Usage


class RunOptions(TypedDict, total=False):
    """The keywords of `run`. Those with no note are as in `troupe::run_options`."""

    run_on: str | SandboxHandle
    """A provider's name, or a sandbox of yours."""
    model: str
    """Replaces the model of every agent."""
    tools: Iterable[Callable[..., object]] | Mapping[str, Callable[..., object]]
    """Functions that the file may name. They run on a pool of threads."""
    tool_timeout: float
    """The seconds after which a call of one of those fails. By default there is no limit."""
    on_event: Callable[[Event], object]
    """Gets the events in order, on one thread. If it raises, the run is cancelled."""
    approve: Callable[[str, str], bool]
    """Gets a step's path, and the untrusted text that needs approval."""
    runtime: Runtime
    variables: Mapping[str, Any]
    timeout: float
    max_tokens_total: int
    max_cost: float
    limit: int
    journal: bool
    resume: str
    reuse: str
    trace: bool


class Run:
    """One run, and the methods that the binding calls on it."""

    def __init__(
        self, options: RunOptions, loop: asyncio.AbstractEventLoop | None = None
    ) -> None:
        if unknown := sorted(options.keys() - RunOptions.__annotations__.keys()):
            raise TypeError(f"a run has no option {', '.join(unknown)}")
        tools = options.get("tools", ())
        self.tools = (
            tools if isinstance(tools, Mapping) else {it.__name__: it for it in tools}
        )
        place = options.get("run_on")
        self.lent = place if isinstance(place, SandboxHandle) else None
        self.runtime = options.get("runtime") or (
            self.lent._runtime if self.lent else default_runtime()
        )
        self.options, self.loop = options, loop
        self.stop = _core.StopSource()
        self.is_cancelled = False
        self.on_loop: set[Future[Any]] = set()
        self.raised: BaseException | None = None

    def cancel(self) -> None:
        self.is_cancelled = True
        self.stop.request_stop()
        for each in list(self.on_loop):
            each.cancel()

    def call(self, function: Callable[..., Any], /, *given: Any, **named: Any) -> Any:
        result = function(*given, **named)
        if not inspect.iscoroutine(result):
            return result
        if not self.loop:
            return asyncio.run(result)
        self.on_loop.add(future := asyncio.run_coroutine_threadsafe(result, self.loop))
        future.add_done_callback(self.on_loop.discard)
        if self.is_cancelled:
            future.cancel()
        return future.result()

    def tool(self, asked: str) -> str:
        name, arguments = json.loads(asked)
        with self.runtime._using(self.cancel):
            return json.dumps(
                self.call(self.tools[name], **arguments), default=str, allow_nan=False
            )

    def ask(self, function: Callable[..., Any], *given: Any) -> str:
        """A failure here is the program's own, so it is not left to a model to see."""
        try:
            return json.dumps(not self.raised and self.call(function, *given) is True)
        except BaseException as raised:
            self.raised = self.raised if self.is_cancelled else raised
            self.cancel()
            return "false"

    def event(self, happened: str) -> str:
        return self.ask(self.options["on_event"], Event(*json.loads(happened)))

    def approval(self, asked: str) -> str:
        return self.ask(self.options["approve"], *json.loads(asked))

    def to_its_end(self, path: str | os.PathLike[str], input: str | None) -> RunResult:
        options, lent = self.options, self.lent
        tool_timeout = min(options.get("tool_timeout", math.inf), FOR_EVER)
        plain = "model variables timeout max_tokens_total max_cost limit resume reuse"
        sent = {key: options.get(key) for key in plain.split()} | {
            "input": input,
            "run_on": None if lent else options.get("run_on"),
            "tools": [
                spec_of(*each) | {"timeout": tool_timeout}
                for each in self.tools.items()
            ],
            "journal": bool(options.get("journal")),
            "trace": bool(options.get("trace")),
            "has_on_event": bool(options.get("on_event")),
            "has_approve": bool(options.get("approve")),
        }
        if sent["timeout"] == math.inf:
            sent["timeout"] = None
        with self.runtime._using(self.cancel):
            text = self.runtime._core.run(
                os.fspath(path),
                json.dumps(sent, allow_nan=False),
                lent._core if lent else None,
                self,
                self.stop,
            )
        ended = json.loads(text)
        if self.raised:
            raise self.raised
        if not ended["id"]:
            raise ValueError(ended["error"])
        by_agent = {
            name: Usage(**used) for name, used in ended["usage_by_agent"].items()
        }
        return RunResult(
            **ended | {"usage": Usage(**ended["usage"]), "usage_by_agent": by_agent}
        )


def run(
    path: str | os.PathLike[str],
    input: str | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Runs a workflow, and returns once its sandboxes are gone. Ctrl-C cancels it.

    A run that fails is a result. One that cannot start raises `ValueError`.
    """
    return Run(options).to_its_end(path, input)


async def run_async(
    path: str | os.PathLike[str],
    input: str | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """As `run`, on a thread of its own. Tools and callbacks that are async run on this loop."""
    started = Run(options, asyncio.get_running_loop())
    ended: Future[RunResult] = Future()

    def work() -> None:
        try:
            ended.set_result(started.to_its_end(path, input))
        except BaseException as raised:
            ended.set_exception(raised)

    # The loop's own pool has few threads, and would cap the runs at once.
    threading.Thread(target=work, daemon=True).start()
    result = asyncio.wrap_future(ended)
    try:
        return await asyncio.shield(result)
    finally:
        started.cancel()
        while not result.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([result])
