"""From nothing to a command's result on each provider, and sandlock against bwrap."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import IMAGE, judge, seconds_to_first_result, use_services

ROUNDS = 5
PAIRED_ROUNDS = 41
SYSTEM = ["bin", "etc", "lib", "lib32", "lib64", "libx32", "nix", "opt", "sbin", "usr"]


def bubblewrap_seconds(folder: Path) -> float:
    """The same namespaces and mounts as sandlock's, up to the command's output."""
    command = ["bwrap", "--unshare-pid", "--unshare-ipc", "--die-with-parent"]
    for name in [*SYSTEM, "sys", "run"]:
        command += ["--ro-bind-try", f"/{name}", f"/{name}"]
    command += ["--dev-bind", "/dev", "/dev", "--tmpfs", "/dev/shm", "--proc", "/proc"]
    command += ["--bind", str(folder), "/workspace", "--bind", str(folder), "/tmp"]
    began = time.perf_counter()
    with subprocess.Popen(
        [*command, "/bin/sh", "-c", "echo hi"], stdout=subprocess.PIPE
    ) as child:
        if child.stdout is None or child.stdout.readline() != b"hi\n":
            sys.exit("bubblewrap gave a wrong result")
        return time.perf_counter() - began


def main(folder: Path) -> int:
    services = use_services(folder)
    settings: dict[str, dict[str, str]] = {
        "local": {},
        "subprocess": {},
        "inplace": {"project": "."},
        "sandlock": {},
        "docker": {"image": IMAGE},
        "podman": {"image": IMAGE},
        "ssh": {"host": "box", "ssh_config": f"{services}/ssh_config"},
    }
    for provider, sandbox in settings.items():
        took = [
            seconds_to_first_result(provider, sandbox, folder) for _ in range(ROUNDS)
        ]
        print(f"{provider:10} {1000 * statistics.median(took):7.1f} ms")
    ratios = [
        seconds_to_first_result("sandlock", {}, folder) / bubblewrap_seconds(folder)
        for _ in range(PAIRED_ROUNDS)
    ]
    return judge("sandlock's time, against bubblewrap", ratios, most=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
