"""A sandbox whose calls block, without the GIL. Ctrl-C cancels one."""

import json
import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from . import _core
from .runtime import Runtime, default_runtime
from .values import FOR_EVER, Bytes, Command, Execution, FileInfo, Output, Path, User


class Process:
    """A running command. It is killed when this object goes. Iterate for its output."""

    def __init__(self, owner: "SandboxHandle", process: _core.Process) -> None:
        self._owner, self._sandbox, self._process = owner, owner._core, process

    def write(self, data: Bytes) -> None:
        """Waits until the process's pipe has taken all of it."""
        self._sandbox.call(_core.write(self._process, data, False))

    def close_input(self) -> None:
        self._sandbox.call(_core.write(self._process, b"", True))

    def read(self) -> Output:
        """Waits for some output, or for the end."""
        return self._sandbox.call(_core.read(self._process))

    def signal(self, number: int) -> None:
        self._sandbox.call(_core.signal(self._process, number))

    def resize(self, rows: int, columns: int) -> None:
        self._sandbox.call(_core.resize(self._process, rows, columns))

    def __iter__(self) -> Iterator[Output]:
        while not (output := self.read()).ended:
            yield output
        yield output


class SandboxHandle:
    """What `Sandbox` and `AsyncSandbox` share."""

    def __init__(
        self, run_on: str, *, runtime: Runtime | None = None, **settings: Any
    ) -> None:
        """`settings` are the keys of a workflow's `sandbox` mapping."""
        self._runtime = runtime or default_runtime()
        keys = {
            key: FOR_EVER if given == math.inf else given
            for key, given in settings.items()
            if given is not None
        }
        self._core = _core.Sandbox(
            self._runtime._core,
            run_on,
            json.dumps(keys, default=os.fspath, allow_nan=False),
        )
        if not self._core.id:
            self._core.call(
                _core.start()
            )  # This raises what is wrong with the settings.

    @classmethod
    def of(cls, other: "SandboxHandle") -> Self:
        """Gives another handle of the same sandbox, such as an async one."""
        made = cls.__new__(cls)
        made._runtime, made._core = other._runtime, other._core
        return made

    def _holding(self, core: _core.Sandbox) -> Self:
        made = self.of(self)
        made._core = core
        return made

    def _warn(self) -> None:
        for message in self._core.warnings:
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    @property
    def id(self) -> str:
        """The name that `troupe ps` shows."""
        return self._core.id


class Sandbox(SandboxHandle):
    """A sandbox, which starts at its first call. Any thread may use it.

    A path is relative to the workspace, or absolute.
    """

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Starts the sandbox now, or a new, empty one if it has ended and is no fork."""
        self._core.call(_core.start())

    def stop(self) -> None:
        """Cancels open calls, collects, and returns once the sandbox is gone."""
        self._core.call(_core.stop())
        self._warn()

    def exec(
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
        """Runs a command until it ends. Neither an exit status nor a timeout raises.

        `timeout` is in seconds: the sandbox's by default, and none if `math.inf`.
        `max_output` is the most to keep of each stream, 16 MiB by default.
        """
        return self._core.call(
            _core.exec(command, input, cwd, env, user, timeout, max_output)
        )

    def spawn(
        self,
        command: Command,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        user: User = None,
        timeout: float | None = None,
        terminal: tuple[int, int] | None = None,
    ) -> Process:
        """Starts a command whose streams pass while it runs. `terminal` is rows and columns."""
        call = _core.spawn(command, cwd, env, user, timeout, terminal)
        return Process(self, self._core.call(call))

    def read_file(
        self, path: Path, *, max_bytes: int | None = None, user: User = None
    ) -> bytes:
        return self._core.call(_core.read_file(path, max_bytes, user))

    def write_file(self, path: Path, content: Bytes, *, user: User = None) -> None:
        """Writes a file, whole or not at all, and makes the folders above it."""
        self._core.call(_core.write_file(path, content, user))

    def stat(self, path: Path) -> FileInfo:
        return self._core.call(_core.stat(path))

    def list(self, path: Path = ".") -> Sequence[FileInfo]:
        return self._core.call(_core.list(path))

    def make_folder(self, path: Path) -> None:
        self._core.call(_core.make_folder(path))

    def remove(self, path: Path) -> None:
        """Deletes a file, a link, or a folder and all in it."""
        self._core.call(_core.remove(path))

    def copy_in(self, source: Path, target: Path) -> None:
        """Copies a file of the host to `target`, or what a folder holds into `target`."""
        self._core.call(_core.copy_in(source, target))

    def copy_out(
        self, source: Path, target: Path, *, max_bytes: int | None = None
    ) -> None:
        """Copies from the sandbox to the host, as `copy_in` does the other way."""
        self._core.call(_core.copy_out(source, target, max_bytes))

    def fork(self) -> Self:
        """Starts a new sandbox from this one's files as they are now."""
        return (self.forks(1))[0]

    def forks(self, count: int) -> Sequence[Self]:
        """Starts several from one snapshot."""
        return [self._holding(each) for each in self._core.call(_core.fork(count))]
