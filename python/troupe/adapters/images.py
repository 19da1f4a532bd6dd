"""Builds and reads images with the user's own container engine."""

import asyncio
import json
import re
import shutil
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import Error


@dataclass(frozen=True)
class Image:
    """troupe starts commands as root in its workspace, so adapters pass these on."""

    name: str
    workdir: str = "/"
    user: str | None = None
    home: str | None = None
    has_a_workspace: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        """Without `workdir`, troupe's workspace would hide the image's files there."""
        return {
            "image": self.name,
            "workdir": "/workspace" if self.has_a_workspace else None,
        }

    @property
    def env(self) -> dict[str, str]:
        return {"HOME": self.home} if self.home else {}


def engine_of(run_on: str) -> str | None:
    if run_on == "container":
        return "docker" if shutil.which("docker") else "podman"
    return run_on if run_on in ("docker", "podman") else None


async def ask(*words: str) -> str:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *words, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
    )
    try:
        out, err = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise Error(
            f"{words[0]} {words[1]} failed: {err.decode(errors='replace')[-4000:]}"
        )
    return out.decode().strip()


async def describe(run_on: str, name: str) -> Image:
    """Pulls the image if need be. With no engine, only its name is known."""
    if not (engine := engine_of(run_on)):
        return Image(name)
    inspect = engine, "image", "inspect", "--format={{json .Config}}", "--", name
    try:
        config = json.loads(await ask(*inspect))
    except Error:
        await ask(engine, "pull", "--", name)
        config = json.loads(await ask(*inspect))
    variables = dict(each.partition("=")[::2] for each in config.get("Env") or ())
    shell = engine, "run", "--rm", "--network=none", "--user=0", "--entrypoint=/bin/sh"
    files = await ask(*shell, "--", name, "-c", "ls -A /workspace 2>/dev/null; true")
    # An empty /workspace draws this warning too, though nothing is covered.
    warnings.filterwarnings("ignore", f"the image '{re.escape(name)}' has a folder")
    workdir, user = config.get("WorkingDir") or "/", config.get("User") or None
    return Image(name, workdir, user, variables.get("HOME"), bool(files))


async def build(
    run_on: str,
    dockerfile: Path,
    context: Path,
    arguments: Mapping[str, str] = {},
    anew: bool = False,
) -> Image:
    if not (engine := engine_of(run_on)):
        raise ValueError(
            f"{run_on} cannot build {dockerfile}: push the image and name it, or use docker or podman"
        )
    options = [f"--build-arg={name}={text}" for name, text in arguments.items()]
    options += ["--no-cache"] if anew else []
    made = await ask(
        engine,
        "build",
        "--quiet",
        *options,
        f"--file={dockerfile}",
        str(context.resolve()),
    )
    return await describe(run_on, made.splitlines()[-1])
