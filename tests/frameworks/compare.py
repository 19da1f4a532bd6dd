"""Runs each framework's own suite on troupe and on a peer, and compares the results.

usage: with-services compare.py [SUITE...]

On Docker, troupe must pass all that the peer does. Any other miss needs a cause here,
and a cause that no longer applies fails the run.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from targets import IMAGE

HERE = Path(__file__).resolve().parent
QUIET = {
    "HARBOR_TELEMETRY": "0",
    "LANGSMITH_TRACING": "false",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "DO_NOT_TRACK": "1",
}
BOTH = "docker", "sandlock"
# For each suite: the checks, where they miss, and why.
CAUSES = {
    "inspect": [
        ("not_allowed|without_permissions", ["docker"], "root may use any file"),
        ("_as_user", ["sandlock"], "a user cannot be added to a read-only system"),
    ],
    "deepagents": [
        (
            "^test_glob($|_basic_pattern|_with_dir|_hidden_files|_with_char|_with_question)",
            BOTH,
            "the check disagrees with deepagents' own glob",
        ),
        ("write_existing_file", BOTH, "deepagents' own write replaces a file"),
    ],
    "pydantic_ai": [
        ("permission_denied", BOTH, "the suite skips it for root"),
        ("native_realpath", BOTH, "the adapter leaves realpath to pydantic-ai"),
    ],
    "jobs": [],
}


def prepare(home):
    plugins = home / ".docker/cli-plugins"
    plugins.mkdir(parents=True)
    (plugins / "docker-compose").symlink_to(
        next(Path(sys.prefix).rglob("docker-compose")).resolve()
    )
    socket = Path(os.environ["TROUPE_TEST_SERVICES"], "docker.sock")
    environment = QUIET | {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "DOCKER_HOST": f"unix://{socket}",
    }
    path = "--change=ENV PATH=/usr/sbin:/usr/bin"
    root = HERE.parents[1] / "build/debian.tar"
    subprocess.run(
        ["docker", "import", path, root, IMAGE],
        env=environment,
        check=True,
        capture_output=True,
    )
    return environment


def outcomes(suite, target, home, environment):
    """Gives empty text for each check that passed, and else what it said."""
    report = home / f"{suite}-{target}.xml"
    mode = "auto" if suite == "deepagents" else "strict"
    options = (
        f"--junitxml={report}",
        f"--asyncio-mode={mode}",
        "-p",
        "no:cacheprovider",
        f"--rootdir={home}",
    )
    ran = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", *options, HERE / f"{suite}_suite.py"],
        env=environment | {"SUITE_TARGET": target},
        cwd=home,
        capture_output=True,
        text=True,
    )
    if ran.returncode > 1:
        sys.exit(ran.stdout + ran.stderr)
    return {
        case.get("name"): "".join(f"{it.tag}: {it.get('message')}" for it in case)
        for case in ElementTree.parse(report).iter("testcase")
    }


def faults_of(suite, results):
    peer = results.pop("peer", {})
    if 2 * [*peer.values()].count("") < len(peer):
        yield f"the peer misses most checks, so it is no measure: {max(peer.values())}"
    for target, checks in results.items():
        for name, said in checks.items():
            causes = [
                why
                for pattern, where, why in CAUSES[suite]
                if target in where and re.search(pattern, name)
            ]
            if said and target == "docker" and peer.get(name) == "":
                yield f"{name} passes on the peer, and not on {target}: {said}"
            elif said and not causes:
                yield f"{name} misses on {target}, with no cause listed: {said}"
            elif said:
                print(f"  {target} misses {name}: {causes[0]}")
            elif causes:
                yield f"{name} passes on {target}, and still has a cause listed"


def main():
    faults = []
    with tempfile.TemporaryDirectory() as folder:
        environment = prepare(Path(folder))
        for suite in sys.argv[1:] or CAUSES:
            targets = ["docker"] if suite == "jobs" else [*BOTH, "peer"]
            results = {
                it: outcomes(suite, it, Path(folder), environment) for it in targets
            }
            for target, checks in results.items():
                print(
                    f"{suite} on {target}: {[*checks.values()].count('')} of {len(checks)}",
                    flush=True,
                )
            faults += [f"{suite}: {each[:1000]}" for each in faults_of(suite, results)]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
