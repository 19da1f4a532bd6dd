"""Inspect's own checks. The peer is its own Docker sandbox."""

import pytest
from inspect_ai.util._sandbox.registry import registry_find_sandboxenv
from inspect_ai.util._sandbox.self_check import *  # noqa: F403
from targets import IMAGE, IS_PEER, TARGET

pytestmark = pytest.mark.anyio
COMPOSE = f"""services:
  default: {{image: "{IMAGE}", command: sleep infinity, init: true, network_mode: none, stop_grace_period: 1s, x-local: true}}
"""


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
async def sandbox_env(tmp_path_factory):
    provider = registry_find_sandboxenv("docker" if IS_PEER else f"troupe-{TARGET}")
    compose = tmp_path_factory.mktemp("task") / "compose.yaml"
    compose.write_text(COMPOSE)
    config = None if TARGET == "sandlock" else str(compose)
    await provider.task_init("checks", config)
    made = await provider.sample_init("checks", config, {})
    yield made["default"]
    await provider.sample_cleanup("checks", config, made, False)
