"""Whole jobs of each framework, on Docker, with the one word changed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from deepagents import create_deep_agent
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.util import SandboxEnvironmentSpec, sandbox
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai import Agent, RunContext
from pydantic_ai.models.test import TestModel as CallsEachTool
from targets import IMAGE, SETTINGS
from troupe.adapters.deepagents import TroupeSandbox
from troupe.adapters.inspect import Settings
from troupe.adapters.pydantic_ai import TroupeWorkspace

DOCKERFILE = f"""FROM {IMAGE}
ARG BAKED=baked
RUN useradd bee && mkdir FOLDER && echo $BAKED > FOLDER/given && chown -R bee FOLDER
WORKDIR FOLDER
"""
VERIFIER = """#!/bin/bash
[ "$(cat answer)" = "baked, and set" ] && echo 1 > /logs/verifier/reward.txt || echo 0 > /logs/verifier/reward.txt
"""
RIGHT = 'echo "$(cat given), and $WORD" > answer'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    "folder, network, solution, reward",
    [
        ("/app", "public", RIGHT, 1),
        ("/app", "public", "echo wrong > answer", 0),
        ("/workspace", "no-network", f'[ "$(ls /sys/class/net)" = lo ] && {RIGHT}', 1),
    ],
)
def test_harbor_s_oracle_scores_a_solution(tmp_path, folder, network, solution, reward):
    write(
        tmp_path / "task",
        {
            "task.toml": f'[environment]\nnetwork_mode = "{network}"\nenv = {{WORD = "set"}}\n',
            "instruction.md": "Write the answer.",
            "environment/Dockerfile": DOCKERFILE.replace("FOLDER", folder),
            "solution/solve.sh": f"#!/bin/bash\n{solution}\n",
            "tests/test.sh": VERIFIER,
        },
    )
    harbor = [
        Path(sys.executable).with_name("harbor"),
        "run",
        "--path=task",
        "--agent=oracle",
    ]
    subprocess.run(
        [*harbor, "--env=troupe.adapters.harbor:TroupeEnvironment"],
        cwd=tmp_path,
        check=True,
    )
    [trial] = [
        json.loads(it.read_text()) for it in tmp_path.glob("jobs/*/*/result.json")
    ]
    assert trial["exception_info"] is None
    assert trial["verifier_result"]["rewards"] == {"reward": reward}


@solver
def look():
    async def solve(state, generate):
        done = await sandbox().exec(
            ["sh", "-c", "echo $(cat * | sort) $(whoami) $WORD $(ls /sys/class/net)"]
        )
        state.output = ModelOutput.from_content("none", done.stdout)
        return state

    return solve


def evaluate(folder, place):
    sample = Sample(
        "Look.",
        target="x",
        files={"copied": "copied\n"},
        setup="echo ran > ran",
        metadata={"word": "set"},
    )
    task = Task(dataset=[sample], solver=look(), scorer=includes(), sandbox=place)
    [log] = eval(task, model="mockllm/model", log_dir=str(folder), display="none")
    assert log.status == "success", log.error
    return log.samples[0].output.completion.strip()


def test_inspect_takes_a_dockerfile_a_compose_file_or_settings(tmp_path):
    service = {
        "build": {"context": ".", "args": {"BAKED": "argued"}},
        "user": "bee",
        "mem_limit": "1gb",
    }
    service |= {"environment": ["WORD=${SAMPLE_METADATA_WORD:-none}"]}
    cut_off = {"version": "3", "networks": {"default": {"internal": True}}}
    write(
        tmp_path,
        {
            "Dockerfile": DOCKERFILE.replace("FOLDER", "/workspace"),
            "compose.yaml": json.dumps({"services": {"default": service}} | cut_off),
            "odd-compose.yaml": json.dumps(
                {"services": {"default": service | {"read_only": True}}}
            ),
        },
    )
    assert (
        evaluate(tmp_path, ("troupe", f"{tmp_path}/Dockerfile"))
        == "baked copied ran root lo"
    )
    assert (
        evaluate(tmp_path, ("troupe", f"{tmp_path}/compose.yaml"))
        == "argued copied ran bee set lo"
    )
    settings = Settings(env={"WORD": "set"})
    assert evaluate(
        tmp_path, SandboxEnvironmentSpec("troupe-sandlock", settings)
    ).startswith("copied ran root set")
    with pytest.raises(
        Exception, match="cannot honour these in a Compose file: read_only"
    ):
        evaluate(tmp_path, ("troupe", f"{tmp_path}/odd-compose.yaml"))


def test_a_deep_agent_runs_a_command():
    class Scripted(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    call = {"name": "execute", "args": {"command": "ls /.dockerenv"}, "id": "1"}
    model = Scripted(
        messages=iter([AIMessage("", tool_calls=[call]), AIMessage("done")])
    )
    with TroupeSandbox("docker", **SETTINGS) as backend:
        ended = create_deep_agent(model, backend=backend).invoke({"messages": "Go."})
    assert ended["messages"][-2].text.startswith("/.dockerenv\n")


def test_a_pydantic_agent_runs_a_command():
    async def look(context: RunContext) -> str:
        return (await context.workspace.run(["ls", "/.dockerenv"])).stdout

    agent = Agent(CallsEachTool(), tools=[look])
    assert (
        "/.dockerenv"
        in agent.run_sync("Go.", workspace=TroupeWorkspace("docker", **SETTINGS)).output
    )
