"""A pydantic-ai workspace on troupe: `agent.run(..., workspace=TroupeWorkspace("docker"))`."""

import contextlib
import io
import math
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from pydantic_ai.workspaces import (
    CommandResult,
    FileEntry,
    WorkspaceCommand,
    WorkspaceOutputLimitError,
    WorkspaceRef,
    WorkspaceTimeoutError,
    WorkspaceUnavailableError,
)

import troupe

MAX_OUTPUT = 16 * 1024 * 1024

# A backend may not destroy its environment, so each stays here until `destroy`.
_by_ref: dict[str, troupe.AsyncSandbox] = {}


def entry_of(info: troupe.FileInfo, path: str) -> FileEntry:
    size = info.size if info.kind == "file" else None
    return FileEntry(name=info.name, path=path, is_dir=info.kind == "folder", size=size)


class TroupeWorkspace:
    """Takes a provider's name and its settings, or the `ref` of another of this process's.

    The sandbox starts at the first operation, and ends with `destroy`, an `async with`,
    its `ttl` or the process.
    """

    def __init__(
        self,
        run_on: str = "docker",
        *,
        ref: WorkspaceRef | None = None,
        **settings: Any,
    ) -> None:
        if ref and ref.provider != "troupe":
            raise ValueError(f"the ref is {ref.provider}'s, not troupe's")
        self._run_on, self._settings, self._ref = run_on, settings, ref
        self._working_dir = ""

    @property
    def ref(self) -> WorkspaceRef | None:
        return self._ref

    async def destroy(self) -> None:
        if self._ref and (sandbox := _by_ref.pop(self._ref.id, None)):
            await sandbox.stop()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.destroy()

    @contextlib.contextmanager
    def _sandbox(self) -> Iterator[troupe.AsyncSandbox]:
        if not self._ref:
            made = troupe.AsyncSandbox(self._run_on, **self._settings)
            _by_ref[made.id] = made
            self._ref = WorkspaceRef(provider="troupe", id=made.id)
        if self._ref.id not in _by_ref:
            raise WorkspaceUnavailableError(
                f"{self._ref.id} has ended, or is another process's"
            )
        try:
            yield _by_ref[self._ref.id]
        except troupe.SandboxLost as lost:
            raise WorkspaceUnavailableError(str(lost)) from lost
        except ValueError as wrong:
            # pydantic-ai expects an `OSError` for a path that is no file. This is both.
            raise io.UnsupportedOperation(str(wrong)) from wrong

    async def working_dir(self) -> str:
        with self._sandbox() as sandbox:
            if not self._working_dir:
                self._working_dir = os.fsdecode(
                    (await sandbox.exec("pwd -P")).stdout[:-1]
                )
        return self._working_dir

    async def run(
        self,
        command: WorkspaceCommand,
        *,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        return await self.run_in_directory(
            command, cwd="", shell=shell, env=env, timeout=timeout
        )

    async def run_in_directory(
        self,
        command: WorkspaceCommand,
        *,
        cwd: str,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        if isinstance(command, str) != shell:
            raise TypeError("a string needs shell=True, and a list shell=False")
        with self._sandbox() as sandbox:
            done = await sandbox.exec(
                command,
                cwd=cwd,
                env=env,
                timeout=math.inf if timeout is None else timeout,
                max_output=MAX_OUTPUT,
            )
        out, err = (
            each.decode(errors="replace") for each in (done.stdout, done.stderr)
        )
        if done.timed_out:
            raise WorkspaceTimeoutError(
                f"the command timed out after {timeout} s", stdout=out, stderr=err
            )
        if done.stdout_left_out or done.stderr_left_out:
            start = (
                MAX_OUTPUT // 8
            )  # So many characters lie before the cut, whatever they are.
            raise WorkspaceOutputLimitError(
                "the command printed too much",
                limit=MAX_OUTPUT,
                stdout=out[:start],
                stderr=err[:start],
            )
        return CommandResult(exit_code=done.exit_status, stdout=out, stderr=err)

    async def read_bytes(self, path: str) -> bytes:
        with self._sandbox() as sandbox:
            return await sandbox.read_file(path)

    async def write_bytes(self, path: str, data: bytes) -> None:
        with self._sandbox() as sandbox:
            await sandbox.write_file(path, data)

    async def stat(self, path: str) -> FileEntry:
        with self._sandbox() as sandbox:
            info = await sandbox.stat(path)
        # A link that leads nowhere has the mode that all links have.
        if info.is_link and info.kind == "other" and info.permissions == 0o777:
            raise FileNotFoundError(path)
        return entry_of(info, path)

    async def list_dir(self, path: str) -> Sequence[FileEntry]:
        with self._sandbox() as sandbox:
            return [
                entry_of(it, posixpath.join(path, it.name))
                for it in await sandbox.list(path)
            ]

    async def make_dir(self, path: str) -> None:
        with self._sandbox() as sandbox:
            await sandbox.make_folder(path)

    async def remove(self, path: str) -> None:
        with self._sandbox() as sandbox:
            await sandbox.remove(path)

    async def exists(self, path: str) -> bool:
        try:
            await self.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True
