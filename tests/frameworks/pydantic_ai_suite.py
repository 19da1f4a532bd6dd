"""pydantic-ai's own checks. The peer is plain `docker exec`."""

import subprocess

import anyio
import pytest
from pydantic_ai.workspaces import (
    CommandResult,
    WorkspaceRef,
    WorkspaceTimeoutError,
    conformance,
)
from targets import IS_PEER, SETTINGS, TARGET, plain_container
from troupe.adapters.pydantic_ai import TroupeWorkspace


class DockerExec:
    ref = WorkspaceRef(provider="docker", id="plain")

    def __init__(self, words):
        self.words = words

    async def working_dir(self):
        return "/workspace"

    async def run(self, command, *, shell=False, env=None, timeout=None):
        if isinstance(command, str) != shell:
            raise TypeError(command)
        start = self.words(
            *(f"--env={name}={text}" for name, text in (env or {}).items())
        )
        words = [command] if shell else ['exec "$@"', "sh", *command]
        with anyio.move_on_after(timeout):
            done = await anyio.run_process(
                [*start, "sh", "-c", *words], stdin=subprocess.DEVNULL, check=False
            )
            out, err = (
                it.decode(errors="replace") for it in (done.stdout, done.stderr)
            )
            return CommandResult(exit_code=done.returncode, stdout=out, stderr=err)
        raise WorkspaceTimeoutError("timed out")


class TestWorkspace(conformance.WorkspaceBackendSuite):
    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    @pytest.fixture
    async def backend(self):
        if IS_PEER:
            with plain_container() as words:
                yield DockerExec(words)
        else:
            async with TroupeWorkspace(TARGET, **SETTINGS) as made:
                yield made

    @pytest.fixture
    def fresh_backend(self):
        return None if IS_PEER else lambda: TroupeWorkspace(TARGET, **SETTINGS)

    @pytest.fixture
    def attach_backend(self):
        return None if IS_PEER else lambda ref: TroupeWorkspace(ref=ref)

    @pytest.fixture
    def destroy_environment(self):
        return None if IS_PEER else TroupeWorkspace.destroy
