"""What compare.py has chosen for a suite to run on."""

import contextlib
import os
import subprocess

IMAGE = "troupe-debian:1"
TARGET = os.environ.get("SUITE_TARGET", "")
IS_PEER = TARGET == "peer"
SETTINGS = {"image": IMAGE} if TARGET == "docker" else {}


@contextlib.contextmanager
def plain_container():
    """Gives a function that makes the words of a `docker exec`."""
    start = [
        "docker",
        "run",
        "--detach",
        "--init",
        "--workdir=/workspace",
        IMAGE,
        "sleep",
        "infinity",
    ]
    name = subprocess.check_output(start, text=True).strip()
    try:
        yield lambda *options: ["docker", "exec", "--interactive", *options, name]
    finally:
        subprocess.run(
            ["docker", "rm", "--force", name], check=True, capture_output=True
        )
