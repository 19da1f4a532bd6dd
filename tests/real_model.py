"""Runs troupe against llama.cpp's server and a real model, in each wire format.

usage: python3 tests/real_model.py PATH/TO/troupe

It proves the protocol, not the model's wit: the tool call is forced. What it downloads
stays in build/real-model.
"""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONVERTER_NEEDS = ["gguf", "huggingface_hub", "numpy", "safetensors"]
KEY = "real-model-key"
HERE = Path(__file__).resolve().parent
DOWNLOADS = HERE.parent / "build" / "real-model"
FORMATS = {
    "chat": "openai/smol",
    "responses": "openai/smol",
    "messages": "anthropic/smol",
}


def server_program():
    if found := shutil.which("llama-server"):
        return found
    prefix = DOWNLOADS / "llama"
    program = prefix / "bin" / "llama-server"
    if not program.exists():
        if not shutil.which("micromamba"):
            sys.exit("put llama-server on PATH, or micromamba to install it with")
        create = ["micromamba", "create", "-y", "-q", "-p", prefix]
        subprocess.run([*create, "-c", "conda-forge", "llama.cpp=*=cpu*"], check=True)
    return program


def model_file():
    converted = DOWNLOADS / "model.gguf"
    if not converted.exists():
        python = DOWNLOADS / "venv" / "bin" / "python"
        partial = converted.with_suffix(".partial")
        for command in (
            [sys.executable, "-m", "venv", DOWNLOADS / "venv"],
            [python, "-m", "pip", "install", "--quiet", *CONVERTER_NEEDS],
            [python, HERE / "gguf_from_llama.py", MODEL, partial],
        ):
            subprocess.run(command, check=True)
        partial.rename(converted)
    return converted


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_ready(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    with contextlib.closing(connection), contextlib.suppress(OSError):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@contextlib.contextmanager
def serving():
    port = free_port()
    log = DOWNLOADS / "server.log"
    command = [server_program(), "--model", model_file(), "--api-key", KEY]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    command += ["--ctx-size", "2048", "--parallel", "1", "--threads", "1"]
    command += ["--jinja", "--chat-template-file", HERE / "real_model.jinja"]
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not is_ready(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"llama-server did not start: see {log}")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def run(troupe, llm, agent, steps):
    """Returns what `--json` prints, and the events."""
    flow = {"run_on": "local", "agents": {"a": {"llm": llm, **agent}}, "steps": steps}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "flow.yaml").write_text(json.dumps(flow))
        ended = subprocess.run(
            [troupe, "run", "flow.yaml", "--json", "--yes", "--events", "events"],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": folder},
            capture_output=True,
            text=True,
            timeout=600,
        )
        events = Path(folder, "events")
        lines = events.read_text().splitlines() if events.exists() else []
    return json.loads(ended.stdout), [json.loads(line) for line in lines]


def a_tool_call_lands_in_the_sandbox(troupe, llm):
    agent = {"tool_choice": "required", "workspace_tools": ["write_file"]}
    steps = [{"agent": "a", "action": 'Save "dog" in dog.txt'}, {"run": "cat dog.txt"}]
    result, events = run(troupe, llm, agent, steps)
    turns = [event for event in events if event["type"] == "model_answered"]
    answered_the_result = len(turns) >= 2 and turns[0]["tool_calls"] > 0
    counted = result["usage"]["input_tokens"] > 0 < result["usage"]["output_tokens"]
    return result["output"] == "dog" and answered_the_result and counted, result


def a_step_calls_a_tool_and_answers_in_json(troupe, llm):
    # The model is too small to write JSON unless the server holds it to the
    # schema, which llama.cpp does only on chat completions.
    animal = {"type": "string", "enum": ["dog", "cat"]}
    schema = {"type": "object", "properties": {"saved": animal}, "required": ["saved"]}
    schema["additionalProperties"] = False
    agent = {"tool_choice": "required", "workspace_tools": ["write_file"]}
    save = {"agent": "a", "action": 'Save "dog" in dog.txt', "output_json": schema}
    steps = [{**save, "output_variable": "v"}, {"run": "echo {{v.saved}}; cat dog.txt"}]
    result, _ = run(troupe, llm, agent, steps)
    return (result["output"] or "").split() in (["dog", "dog"], ["cat", "dog"]), result


def a_wrong_key_fails_in_the_server_s_words(troupe, llm):
    llm = {**llm, "api_key": "not-the-key"}
    result, _ = run(troupe, llm, {}, [{"agent": "a", "action": "Hello"}])
    return "HTTP 401: Invalid API Key" in (result["error"] or ""), result


def main(troupe):
    DOWNLOADS.mkdir(parents=True, exist_ok=True)
    checks = [a_tool_call_lands_in_the_sandbox, a_wrong_key_fails_in_the_server_s_words]
    failures = 0
    with serving() as address:
        for api, model in FORMATS.items():
            llm = {"model": model, "api": api, "base_url": address, "api_key": KEY}
            llm |= {"temperature": 0, "max_tokens": 80}
            with_json = (
                [a_step_calls_a_tool_and_answers_in_json] if api == "chat" else []
            )
            for check in checks + with_json:
                passed, result = check(Path(troupe).resolve(), llm)
                print("ok  " if passed else "FAIL", api, check.__name__, flush=True)
                if not passed:
                    print(json.dumps(result, indent=2))
                    failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
