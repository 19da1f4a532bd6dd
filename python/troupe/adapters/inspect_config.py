"""Turns the config of an Inspect task into troupe's settings."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import yaml
from inspect_ai.util import ComposeConfig, SandboxEnvironmentConfigType, is_dockerfile
from pydantic import BaseModel, ConfigDict

from . import images

Config: TypeAlias = SandboxEnvironmentConfigType | None

IDLE_COMMANDS = "tail -f /dev/null", "sleep infinity"
HONOURED = (
    "image build working_dir user environment network_mode networks cpus mem_limit"
)
NEEDLESS = "init tty stdin_open stop_grace_period command"
VARIABLE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)(?:(:?)-([^}]*))?\}|(\{))")


class Settings(BaseModel):
    """The keys of a workflow's `sandbox` mapping."""

    model_config = ConfigDict(extra="allow", frozen=True)

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


@dataclass
class Plan:
    """What each sample of a task starts from."""

    settings: dict[str, Any] = field(default_factory=dict)
    cwd: str = ""
    env: dict[str, str] = field(default_factory=dict)


def filled_in(given: Any, variables: Mapping[str, str]) -> Any:
    """Fills in `$NAME`, `${NAME}` and `${NAME:-DEFAULT}`, as Compose does."""

    def value_of(found: re.Match[str]) -> str:
        dollar, bare, braced, even_if_empty, default, unread = found.groups()
        if unread:
            raise ValueError(f"troupe cannot fill in the variables of {given!r}")
        text = variables.get(bare or braced or "")
        return dollar or (
            default or "" if text is None or (even_if_empty and not text) else text
        )

    if isinstance(given, dict):
        return {key: filled_in(each, variables) for key, each in given.items()}
    if isinstance(given, list):
        return [filled_in(each, variables) for each in given]
    return VARIABLE.sub(value_of, given) if isinstance(given, str) else given


def as_compose(
    config: Config, metadata: Mapping[str, object]
) -> tuple[dict[str, Any], Path] | None:
    """Gives the config as a Compose file's content, with the folder of its paths."""
    if isinstance(config, ComposeConfig):
        return config.model_dump(exclude_none=True, by_alias=True), Path()
    if config is None or isinstance(config, Settings):
        return None
    if not isinstance(config, str):
        raise TypeError(f"troupe takes no config of the type {type(config).__name__}")
    path = Path(config)
    if is_dockerfile(config):
        service = {"build": {"dockerfile": path.name}, "network_mode": "none"}
        return {"services": {"default": service}}, path.parent
    own = {
        f"SAMPLE_METADATA_{key.replace(' ', '_').upper()}": str(each)
        for key, each in metadata.items()
    }
    return filled_in(
        yaml.safe_load(path.read_bytes()), {**os.environ, **own}
    ), path.parent


def check(compose: dict[str, Any], service: dict[str, Any]) -> None:
    """A key that troupe cannot honour is refused, since it may be what isolates the task."""
    refused = compose.keys() - {"services", "networks", "version", "name"}
    refused |= service.keys() - {*HONOURED.split(), *NEEDLESS.split()}
    if isinstance(build := service.get("build"), dict):
        refused |= build.keys() - {"context", "dockerfile", "args"}
    command = service.get("command", IDLE_COMMANDS[0])
    if (
        command if isinstance(command, str) else " ".join(command)
    ) not in IDLE_COMMANDS:
        refused.add("command")
    if service.get("network_mode", "none") not in ("none", "bridge"):
        refused.add("network_mode")
    if any(
        (each or {}).keys() - {"internal"}
        for each in compose.get("networks", {}).values()
    ):
        refused.add("networks")
    if names := ", ".join(sorted(key for key in refused if not key.startswith("x-"))):
        raise ValueError(f"troupe cannot honour these in a Compose file: {names}")


async def plan_of_compose(run_on: str, compose: dict[str, Any], folder: Path) -> Plan:
    if len(compose.get("services", ())) != 1:
        raise ValueError("troupe runs a Compose file of one service only")
    [service] = compose["services"].values()
    check(compose, service)
    if build := service.get("build"):
        build = {"context": build} if isinstance(build, str) else build
        context = folder / build.get("context", ".")
        dockerfile = context / build.get("dockerfile", "Dockerfile")
        image = await images.build(
            run_on, dockerfile, context, as_variables(build.get("args"))
        )
    else:
        image = await images.describe(run_on, service["image"])
    image = replace(image, workdir=service.get("working_dir", image.workdir))
    networks = [
        compose.get("networks", {}).get(it) or {}
        for it in service.get("networks", ["default"])
    ]
    is_cut_off = service.get("network_mode") == "none" or all(
        it.get("internal") for it in networks
    )
    settings = image.settings | {
        "network": False if is_cut_off else None,
        "user": service.get("user", image.user),
        "cpu": service.get("cpus"),
        "memory_mb": in_mebibytes(service.get("mem_limit")),
    }
    return Plan(
        settings, image.workdir, image.env | as_variables(service.get("environment"))
    )


def as_variables(given: list[str] | dict[str, Any] | None) -> dict[str, str]:
    """As in Compose, a name with no value takes the host's."""
    if isinstance(given, list):
        given = {
            name: text if equals else None
            for name, equals, text in (it.partition("=") for it in given)
        }
    filled = {
        name: os.environ.get(name) if text is None else text
        for name, text in (given or {}).items()
    }
    return {
        name: str(text).lower() if isinstance(text, bool) else str(text)
        for name, text in filled.items()
        if text is not None
    }


def in_mebibytes(size: str | int | None) -> int | None:
    if size is None:
        return None
    text = str(size).lower().removesuffix("b")
    power = "kmg".find(text[-1]) + 1
    return math.ceil(float(text[:-1] if power else text) * 1024.0 ** (power - 2))


def plan_without_an_image(run_on: str, config: Config) -> Plan:
    if isinstance(config, Settings):
        return Plan(config.model_dump())
    # Inspect's own containers have no network unless they ask.
    return Plan({"network": False} if images.engine_of(run_on) else {})
