"""A deepagents backend on troupe: `create_deep_agent(backend=TroupeSandbox("docker"))`."""

import math
from typing import Any, Self

from deepagents.backends.protocol import (
    ExecuteResponse,
    FileDownloadResponse,
    FileOperationError,
    FileUploadResponse,
    WriteResult,
)
from deepagents.backends.sandbox import BaseSandbox

import troupe


def error_code(raised: OSError | ValueError) -> FileOperationError | str:
    if isinstance(raised, FileNotFoundError):
        return "file_not_found"
    if isinstance(raised, PermissionError):
        return "permission_denied"
    if isinstance(raised, IsADirectoryError):
        return "is_directory"
    return (
        "invalid_path"
        if isinstance(raised, ValueError | NotADirectoryError)
        else str(raised)
    )


def absolute(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError(path)
    return path


def response_of(done: troupe.Execution) -> ExecuteResponse:
    output = (done.stdout + done.stderr).decode(errors="replace")
    return ExecuteResponse(
        output=output + ("\nThe command timed out." if done.timed_out else ""),
        exit_code=124 if done.timed_out else done.exit_status,
        truncated=bool(done.stdout_left_out or done.stderr_left_out),
    )


class TroupeSandbox(BaseSandbox):
    """Takes a provider's name and its settings, or a sandbox that you already have.

    deepagents lists, reads, edits and searches with the sandbox's own `python3`.
    """

    def __init__(self, run_on: str | troupe.Sandbox, **settings: Any) -> None:
        self.sandbox = (
            troupe.Sandbox(run_on, **settings) if isinstance(run_on, str) else run_on
        )

    def __enter__(self) -> Self:
        self.sandbox.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self.sandbox.stop()

    @property
    def id(self) -> str:
        return self.sandbox.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        return response_of(
            self.sandbox.exec(command, timeout=math.inf if timeout == 0 else timeout)
        )

    async def aexecute(
        self, command: str, *, timeout: int | None = None
    ) -> ExecuteResponse:
        twin = troupe.AsyncSandbox.of(self.sandbox)
        return response_of(
            await twin.exec(command, timeout=math.inf if timeout == 0 else timeout)
        )

    # A write makes the folders above it, so no Python need be started to do that.
    def _write_preflight(self, file_path: str) -> WriteResult | None:
        return None

    async def _awrite_preflight(self, file_path: str) -> WriteResult | None:
        return None

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        responses = [FileUploadResponse(path=path) for path, _ in files]
        for response, (path, content) in zip(responses, files, strict=True):
            try:
                self.sandbox.write_file(absolute(path), content)
            except (OSError, ValueError) as raised:
                response.error = error_code(raised)
        return responses

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        responses = [FileDownloadResponse(path=path) for path in paths]
        for response in responses:
            try:
                response.content = self.sandbox.read_file(absolute(response.path))
            except (OSError, ValueError) as raised:
                response.error = error_code(raised)
        return responses
