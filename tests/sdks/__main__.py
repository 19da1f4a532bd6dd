"""python3 -m tests.sdks TROUPE [VENDOR...], which tests/vendors runs with no network.

For each vendor, its SDK works the fake, and then troupe does. Whatever troupe sends
that the SDK did not (a route, header, parameter or field) is a failure, unless the
vendor's module explains it in `DIFFERENCES`, from words of the finding to the reason.
So is an explanation that is no longer needed. A module may also have `NEEDED`, the
actions that its SDK must reach, and `FLOW`, what troupe runs.
"""

import ast
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

HERE = Path(__file__).parent
NEEDED = ["create", "exec", "list", "delete"]
FLOW = """
run_on: VENDOR
sandbox: {ttl: 60}
steps:
  - run: yes | head -c 200000
  - {tool: write_file, args: {path: file, content: "{{previous_output}}"}}
  - run: wc -c < file
"""
TRANSPORT = {"accept", "accept-encoding", "content-length", "expect", "host", "te"}
TRANSPORT |= {"transfer-encoding", "user-agent"}
# The keys of these are the caller's own.
MAPS = {"metadata", "labels", "env", "envs", "envVars"}


@contextlib.contextmanager
def serving(vendor):
    """Gives an environment of nothing but the fake's variables, and its control port."""
    python = os.environ.get("TROUPE_TEST_PYTHON") or sys.executable
    command = [python, "-B", "-m", "tests.fakes", vendor]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(command, **pipes) as fake,
        tempfile.TemporaryDirectory() as home,
    ):
        greeting = json.loads(fake.stdout.readline())

        def control(path):
            with urllib.request.urlopen(greeting["control"] + path) as reply:
                return json.load(reply)

        yield greeting["env"] | {"HOME": home, "PATH": "/usr/bin:/bin"}, control


def settings_of(vendor):
    """Read without importing, since only the SDK's own process may load it."""
    return {
        node.targets[0].id: ast.literal_eval(node.value)
        for node in ast.parse((HERE / f"{vendor}.py").read_text()).body
        if isinstance(node, ast.Assign)
        and getattr(node.targets[0], "id", "") in ("DIFFERENCES", "NEEDED", "FLOW")
    }


def fields(value, path):
    if isinstance(value, list):
        for each in value:
            yield from fields(each, path)
    elif isinstance(value, dict) and path.split(".")[-1] not in MAPS:
        for name, each in value.items():
            yield from fields(each, f"{path}.{name}")
    elif value is not None:
        yield f"{path} as {type(value).__name__}"


def traits(request):
    """What a request shows of the protocol, without its ids and values."""
    headers = request.get("headers", {})
    yield from (f"header {name}" for name in headers.keys() - TRANSPORT)
    yield from (f"query {name}" for name in request.get("query", {}))
    for name in ("content-type", "authorization"):
        if kind := re.match(
            r"\S+(?= )" if name[0] == "a" else "[^;]+", headers.get(name, "")
        ):
            yield f"{name} {kind[0]}"
    with contextlib.suppress(ValueError):
        yield from fields(json.loads(request.get("body", "")), "body")


def protocol(requests):
    seen = {}
    for each in requests:
        route = f"{each['action']} {each['method']} {each.get('route', each['path'])}"
        seen.setdefault(route, set()).update(traits(each))
    return seen


def departures(ours, theirs):
    for route, shown in protocol(ours).items():
        known = protocol(theirs).get(route)
        if known is None:
            yield f"{route}: the SDK does not call it"
        else:
            yield from (f"{route}: {trait}" for trait in sorted(shown - known))


def check(troupe, vendor):
    """Yields each thing that is wrong."""
    settings = settings_of(vendor)
    with serving(vendor) as (variables, control):
        script = f"from tests.sdks.{vendor} import exercise; exercise()"
        command = [sys.executable, "-B", "-c", script]
        if subprocess.run(command, env=variables, timeout=300).returncode:
            yield "the SDK failed"
            return
        theirs = control("/requests")
        reached = {each["action"] for each in theirs}
        for action in set(settings.get("NEEDED", NEEDED)) - reached:
            yield f"the SDK never reached {action}"
        if control("/sandboxes"):
            yield "the SDK left a sandbox"

    with serving(vendor) as (variables, control):
        flow = Path(variables["HOME"], "flow.yaml")
        flow.write_text(settings.get("FLOW", FLOW).replace("VENDOR", vendor))
        for words in (["run", flow], ["gc"]):
            done = subprocess.run(
                [troupe, *words],
                env=variables,
                cwd=flow.parent,
                capture_output=True,
                text=True,
            )
            if done.returncode:
                yield f"troupe {words[0]} failed: {done.stderr}"
                return
        ours = control("/requests")

    findings, explained = (
        list(departures(ours, theirs)),
        settings.get("DIFFERENCES", {}),
    )
    for finding in findings:
        if not any(words in finding for words in explained):
            yield f"unlike the SDK: {finding}"
    for words in explained:
        if not any(words in finding for finding in findings):
            yield f"no longer differs: {words}"


def main(troupe, *vendors):
    failed = False
    for vendor in vendors or sorted(each.stem for each in HERE.glob("[a-z]*.py")):
        problems = list(check(troupe, vendor))
        print(
            f"{vendor}: {'FAILED' if problems else 'ok'}",
            *problems,
            sep="\n  ",
            flush=True,
        )
        failed |= bool(problems)
    return failed


sys.exit(main(*sys.argv[1:]))
