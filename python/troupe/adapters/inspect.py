"""Inspect's sandboxes on troupe: `sandbox="troupe"` is Docker, and `"troupe-NAME"` any provider.

The config is a Dockerfile, a Compose file of one service, or a `Settings`.
"""

import asyncio
import contextlib
import math
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal, overload

from inspect_ai.util import (
    ComposeConfig,
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from pydantic import BaseModel

import troupe

from .inspect_config import (
    Config,
    Plan,
    Settings,
    as_compose,
    plan_of_compose,
    plan_without_an_image,
)

__all__ = ["Settings", "TroupeSandbox"]


@contextlib.contextmanager
def inspect_s_errors() -> Iterator[None]:
    try:
        yield
    except troupe.SandboxLost as lost:
        raise SandboxUnavailableError(str(lost)) from lost
    except (troupe.Unsupported, troupe.UnknownUser) as refused:
        raise SandboxUserUnsupportedError(str(refused)) from refused
    except ValueError as wrong:
        # With these words, Inspect shows the error to the model and goes on.
        if "NUL byte" in str(wrong):
            raise ValueError(f"embedded null byte: {wrong}") from wrong
        raise
    except troupe.FileTooLarge as large:
        raise OutputLimitExceededError(
            SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None
        ) from large


class TroupeSandbox(SandboxEnvironment):
    run_on: ClassVar[str] = "docker"
    _plans: ClassVar[dict[str, asyncio.Task[Plan]]] = {}

    def __init__(self, sandbox: troupe.AsyncSandbox, plan: Plan) -> None:
        super().__init__()
        self.sandbox, self._plan = sandbox, plan

    @classmethod
    def config_files(cls) -> list[str]:
        return [
            "compose.yaml",
            "compose.yml",
            "docker-compose.yaml",
            "docker-compose.yml",
            "Dockerfile",
        ]

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return ComposeConfig(**config) if "services" in config else Settings(**config)

    @classmethod
    def default_concurrency(cls) -> int | None:
        return 16 * (os.cpu_count() or 1)

    def default_polling_interval(self) -> float:
        return 0.2

    @classmethod
    async def _plan_for(cls, config: Config, metadata: dict[str, str]) -> Plan:
        """Samples that agree share one build."""
        if not (compose := as_compose(config, metadata)):
            return plan_without_an_image(cls.run_on, config)
        if (key := repr((cls.run_on, compose))) not in cls._plans:
            cls._plans[key] = asyncio.create_task(plan_of_compose(cls.run_on, *compose))
        try:
            return await asyncio.shield(cls._plans[key])
        except Exception:
            cls._plans.pop(key, None)
            raise

    @classmethod
    async def task_init(cls, task_name: str, config: Config) -> None:
        if not (
            isinstance(config, str) and b"SAMPLE_METADATA_" in Path(config).read_bytes()
        ):
            await cls._plan_for(config, {})

    @classmethod
    async def task_cleanup(cls, task_name: str, config: Config, cleanup: bool) -> None:
        cls._plans.clear()

    @classmethod
    async def sample_init(
        cls, task_name: str, config: Config, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        plan = await cls._plan_for(config, metadata)
        async with contextlib.AsyncExitStack() as on_failure:
            sandbox = await on_failure.enter_async_context(
                troupe.AsyncSandbox(cls.run_on, **plan.settings)
            )
            try:
                await sandbox.make_folder(plan.cwd or ".")
            except PermissionError:
                await sandbox.exec(["mkdir", "-p", plan.cwd], user="0")
            on_failure.pop_all()
        return {"default": cls(sandbox, plan)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: Config,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        await asyncio.gather(
            *(
                each.as_type(TroupeSandbox).sandbox.stop()
                for each in environments.values()
            )
        )

    def _path(self, path: str) -> str:
        return posixpath.join(self._plan.cwd, path)

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        with inspect_s_errors():
            done = await self.sandbox.exec(
                cmd,
                input=input,
                cwd=self._path(cwd or ""),
                env=self._plan.env | (env or {}),
                user=user,
                timeout=timeout or math.inf,
                max_output=SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE,
            )
        out, err = (
            each.decode(errors="replace") for each in (done.stdout, done.stderr)
        )
        if done.timed_out:
            raise SandboxTimeoutError(
                f"Command timed out after {timeout} seconds",
                out + err,
                reason="command",
            )
        if done.stdout_left_out or done.stderr_left_out:
            raise OutputLimitExceededError(
                SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, out + err
            )
        if done.exit_status == 126 and f"{cmd[0]}: Permission denied" in err:
            raise PermissionError(err)
        return ExecResult(done.exit_status == 0, done.exit_status, out, err)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        with inspect_s_errors():
            await self.sandbox.write_file(self._path(file), contents, user=user)

    @overload
    async def read_file(
        self, file: str, text: Literal[True] = True, *, user: str | None = None
    ) -> str: ...
    @overload
    async def read_file(
        self, file: str, text: Literal[False], *, user: str | None = None
    ) -> bytes: ...
    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        with inspect_s_errors():
            content = await self.sandbox.read_file(
                self._path(file),
                max_bytes=SandboxEnvironmentLimits.MAX_READ_FILE_SIZE,
                user=user,
            )
        return content.decode() if text else content


for provider in troupe.provider_names():
    name = f"troupe-{provider}"
    sandboxenv(name=name)(
        type(name, (TroupeSandbox,), {"run_on": provider, "__module__": __name__})
    )
sandboxenv(name="troupe")(TroupeSandbox)
