"""The asyncio twin of `sandbox`. Cancelling a task cancels its call."""

import asyncio
import itertools
import weakref
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Self, TypeVar

from . import _core
from .sandbox import SandboxHandle
from .values import Bytes, Command, Execution, FileInfo, Output, Path, User

Answer = TypeVar("Answer")


class Answers:
    """Brings answers to one event loop through one descriptor, so no call has a thread."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.queue = _core.AnswerQueue()
        self.waiting: dict[int, asyncio.Future[Any]] = {}
        loop.add_reader(self.queue.fileno(), self.deliver)

    def deliver(self) -> None:
        for number, answer in self.queue.take():
            if (future := self.waiting.pop(number, None)) and not future.done():
                future.set_result(answer)


_answers: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, Answers] = (
    weakref.WeakKeyDictionary()
)
_numbers = itertools.count()


async def call_async(sandbox: _core.Sandbox, call: "_core.Call[Answer]") -> Answer:
    loop = asyncio.get_running_loop()
    answers = _answers.get(loop) or _answers.setdefault(loop, Answers(loop))
    number = next(_numbers)
    cancel = sandbox.submit(call, answers.queue, number)
    future = answers.waiting[number] = loop.create_future()
    try:
        answer: Answer | Exception = await future
    except BaseException:
        answers.waiting.pop(number, None)
        cancel()
        raise
    if isinstance(answer, Exception):
        raise answer
    return answer


class AsyncProcess:
    """As `Process`."""

    def __init__(self, owner: SandboxHandle, process: _core.Process) -> None:
        self._owner, self._sandbox, self._process = owner, owner._core, process
        self._reading: asyncio.Future[Output] | None = None

    def __del__(self) -> None:
        """A read that was left waiting must not keep the process alive."""
        if self._reading and not (loop := self._reading.get_loop()).is_closed():
            loop.call_soon_threadsafe(self._reading.cancel)

    async def write(self, data: Bytes) -> None:
        await call_async(self._sandbox, _core.write(self._process, data, False))

    async def close_input(self) -> None:
        await call_async(self._sandbox, _core.write(self._process, b"", True))

    async def read(self) -> Output:
        """If this is cancelled, the next read gets what it would have."""
        reading = self._reading = self._reading or asyncio.ensure_future(
            call_async(self._sandbox, _core.read(self._process))
        )
        await asyncio.wait([reading])
        self._reading = None
        return reading.result()

    async def signal(self, number: int) -> None:
        await call_async(self._sandbox, _core.signal(self._process, number))

    async def resize(self, rows: int, columns: int) -> None:
        await call_async(self._sandbox, _core.resize(self._process, rows, columns))

    async def __aiter__(self) -> AsyncIterator[Output]:
        while not (output := await self.read()).ended:
            yield output
        yield output


class AsyncSandbox(SandboxHandle):
    """As `Sandbox`, which describes each method."""

    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except BaseException:
            await self.stop()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def start(self) -> None:
        await call_async(self._core, _core.start())

    async def stop(self) -> None:
        await call_async(self._core, _core.stop())
        self._warn()

    async def exec(
        self,
        command: Command,
        *,
        input: Bytes | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        user: User = None,
        timeout: float | None = None,
        max_output: int | None = None,
    ) -> Execution:
        return await call_async(
            self._core, _core.exec(command, input, cwd, env, user, timeout, max_output)
        )

    async def spawn(
        self,
        command: Command,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        user: User = None,
        timeout: float | None = None,
        terminal: tuple[int, int] | None = None,
    ) -> AsyncProcess:
        call = _core.spawn(command, cwd, env, user, timeout, terminal)
        return AsyncProcess(self, await call_async(self._core, call))

    async def read_file(
        self, path: Path, *, max_bytes: int | None = None, user: User = None
    ) -> bytes:
        return await call_async(self._core, _core.read_file(path, max_bytes, user))

    async def write_file(
        self, path: Path, content: Bytes, *, user: User = None
    ) -> None:
        await call_async(self._core, _core.write_file(path, content, user))

    async def stat(self, path: Path) -> FileInfo:
        return await call_async(self._core, _core.stat(path))

    async def list(self, path: Path = ".") -> Sequence[FileInfo]:
        return await call_async(self._core, _core.list(path))

    async def make_folder(self, path: Path) -> None:
        await call_async(self._core, _core.make_folder(path))

    async def remove(self, path: Path) -> None:
        await call_async(self._core, _core.remove(path))

    async def copy_in(self, source: Path, target: Path) -> None:
        await call_async(self._core, _core.copy_in(source, target))

    async def copy_out(
        self, source: Path, target: Path, *, max_bytes: int | None = None
    ) -> None:
        await call_async(self._core, _core.copy_out(source, target, max_bytes))

    async def fork(self) -> Self:
        return (await self.forks(1))[0]

    async def forks(self, count: int) -> Sequence[Self]:
        return [
            self._holding(each)
            for each in await call_async(self._core, _core.fork(count))
        ]
