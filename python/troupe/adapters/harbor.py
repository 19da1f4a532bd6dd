"""A Harbor environment on troupe: `--env troupe.adapters.harbor:TroupeEnvironment`.

It runs on Docker, unless `--ek run_on=NAME` names another provider.
"""

import math
from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import (
    EnvironmentCapabilities,
    EnvironmentResourceCapabilities,
)
from harbor.environments.definition import should_use_prebuilt_docker_image
from harbor.models.task.config import NetworkMode

import troupe

from . import images


class TroupeEnvironment(BaseEnvironment):
    def __init__(
        self,
        *given: Any,
        run_on: str = "docker",
        settings: dict[str, Any] | None = None,
        **more: Any,
    ) -> None:
        """`settings` are further keys of a workflow's `sandbox` mapping."""
        self._run_on, self._settings = run_on, settings or {}
        self._started: troupe.AsyncSandbox | None = None
        self._image = images.Image("")
        super().__init__(*given, **more)

    @staticmethod
    def type() -> str:
        return "troupe"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        """A provider that cannot enforce one of these refuses to start."""
        return EnvironmentCapabilities(
            disable_internet=True,
            network_allowlist=True,
            network_allowlist_hostnames=True,
            network_allowlist_wildcard_hostnames=True,
            network_allowlist_ipv4_addresses=True,
        )

    @classmethod
    def resource_capabilities(cls) -> EnvironmentResourceCapabilities:
        return EnvironmentResourceCapabilities(
            cpu_limit=True, memory_limit=True, fractional_cpus=True
        )

    def _validate_definition(self) -> None:
        if (self.environment_dir / "docker-compose.yaml").exists():
            raise ValueError("troupe runs one container, and no docker-compose.yaml")
        if self._host_mounts:
            raise ValueError("troupe mounts no folder of the host")
        if not (self.task_env_config.docker_image or self._dockerfile.exists()):
            raise FileNotFoundError(
                f"the task has no docker_image, and no {self._dockerfile}"
            )

    @property
    def _dockerfile(self) -> Path:
        return self.environment_dir / "Dockerfile"

    @property
    def sandbox(self) -> troupe.AsyncSandbox:
        if not self._started:
            raise RuntimeError("the environment has not been started")
        return self._started

    async def start(self, force_build: bool) -> None:
        name = self.task_env_config.docker_image
        if name and should_use_prebuilt_docker_image(
            self.environment_dir, docker_image=name, force_build=force_build
        ):
            self._image = await images.describe(self._run_on, name)
        else:
            self._image = await images.build(
                self._run_on, self._dockerfile, self.environment_dir, anew=force_build
            )
        policy = self.network_policy
        is_public = policy.network_mode == NetworkMode.PUBLIC
        settings: dict[str, Any] = {
            **self._image.settings,
            "cpu": self._effective_cpus,
            "memory_mb": self._effective_memory_mb,
            "network": None if is_public else policy.allowed_hosts or False,
        }
        self._started = troupe.AsyncSandbox(self._run_on, **settings | self._settings)
        await self.sandbox.make_folder(self._cwd)
        await self.ensure_dirs(self._mount_targets(writable_only=True))
        await self._upload_environment_dir_after_start()

    @property
    def _cwd(self) -> str:
        return self.task_env_config.workdir or self._image.workdir

    async def stop(self, delete: bool) -> None:
        if self._started:
            await self._started.stop()

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        user = self._resolve_user(user)
        done = await self.sandbox.exec(
            ["bash", "-c", command],
            cwd=cwd or self._cwd,
            env=self._image.env | self._startup_env() | (self._merge_env(env) or {}),
            user=self._image.user if user is None else user,
            timeout=timeout_sec or math.inf,
        )
        if done.timed_out:
            raise RuntimeError(f"Command timed out after {timeout_sec} seconds")
        out, err = (
            each.decode(errors="replace") for each in (done.stdout, done.stderr)
        )
        return ExecResult(stdout=out, stderr=err, return_code=done.exit_status)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        await self.sandbox.copy_in(source_path, target_path)

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        await self.sandbox.copy_in(source_dir, target_dir)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        await self.sandbox.copy_out(source_path, target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        await self.sandbox.copy_out(source_dir, target_dir)
