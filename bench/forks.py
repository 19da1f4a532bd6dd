"""Private branches: what one more costs, how wide they go, and a whole job of attempts."""

import json
import os
import resource
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from common import (
    FEW_ROUNDS,
    HERE,
    IMAGE,
    MEBIBYTE,
    TROUPE,
    Comparison,
    drop_runs,
    interleaved,
    measured,
    paired,
)

# Debian's bubblewrap has no overlays, and nitrobox needs Python 3.12.
FORK_PEERS = HERE.parent / "build/fork-peers/bin"
RELEASE = os.environ.get(
    "BENCH_RELEASE", str(HERE.parent / "build/released/build/troupe")
)
EDIT = "echo {{item}} > part0/new-{{item}}"


def project_of(files: int) -> str:
    root = Path(f"project-{files}")
    for number in range(0 if root.exists() else files):
        file = root / f"part{number % 20}" / f"unit{number % 400}" / f"{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"int value = {number};\n" * 100)
    return str(root.resolve())


def flow_of(
    provider: str, count: int, body: str, **sandbox: object
) -> dict[str, object]:
    if provider == "docker":
        sandbox["image"] = IMAGE
    loop = {"over": list(range(count)), "workspace": "private", "run": body}
    return {"run_on": provider, "sandbox": sandbox, "steps": [{"loop": loop}]}


def further_branch(provider: str, files: int, count: int) -> float:
    """The milliseconds for each branch after the first, one at a time, from the end of the
    first to the end of the merge. The snapshot is taken and deleted once for all."""
    flow = flow_of(provider, count + 1, EDIT, seed_from=project_of(files))
    Path("flow.yaml").write_text(json.dumps(flow))
    measured([TROUPE, "flow.yaml", "--quiet"])
    journal = next(Path(".local/state/troupe/runs").glob("*/journal.jsonl"))
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    first = next(each for each in lines if each.get("state") == "closed")
    merged = next(each for each in lines if each.get("content") is True)
    assert len(list(journal.parent.glob("workspace/part0/new-*"))) == count + 1
    drop_runs()
    return float(1000 * (merged["time"] - first["time"]) / count)


def fork_size() -> list[Comparison]:
    found = []
    for provider, count in [("local", 100), ("sandlock", 100), ("docker", 8)]:
        sides = (
            partial(further_branch, provider, files, count) for files in (20_000, 200)
        )
        large, small = interleaved(*sides, rounds=FEW_ROUNDS)
        what = f"A further branch on `{provider}`: 20,000 files, against 200"
        found.append(Comparison(what, "ms", paired(large, small), most=1.5))
    return found


def bubblewrap_branch(count: int) -> float:
    """Makes an overlay and runs the edit in it. Nothing is merged or deleted."""
    began = time.perf_counter()
    for number in range(count):
        layer = [f"layers/{number}/upper", f"layers/{number}/work"]
        for folder in layer:
            os.makedirs(folder)
        system = [
            word
            for name in ("/usr", "/bin", "/lib", "/lib64")
            if os.path.exists(name)
            for word in ("--ro-bind", name, name)
        ]
        overlay = [
            "--overlay-src",
            project_of(20_000),
            "--overlay",
            *layer,
            "/workspace",
        ]
        command = [
            "--chdir",
            "/workspace",
            "sh",
            "-c",
            EDIT.replace("{{item}}", str(number)),
        ]
        measured(
            [
                str(FORK_PEERS / "bwrap"),
                "--unshare-all",
                "--proc",
                "/proc",
                "--dev",
                "/dev",
                *system,
                *overlay,
                *command,
            ]
        )
    took = time.perf_counter() - began
    shutil.rmtree("layers")
    return 1000 * took / count


def nitrobox_branch(count: int) -> float:
    root = Path("nitrobox-root")
    if not root.exists():
        shutil.copytree(
            Path(os.environ["TROUPE_TEST_SERVICES"], "root"), root, symlinks=True
        )
        shutil.copytree(project_of(20_000), root / "workspace")
    script = str(HERE / "peers/nitrobox_branches.py")
    return float(
        measured(
            [str(FORK_PEERS / "python"), script, str(root.resolve()), str(count)]
        ).output
    )


def fork_peers() -> list[Comparison]:
    ours, bubblewrap, nitrobox = interleaved(
        partial(further_branch, "sandlock", 20_000, 100),
        partial(bubblewrap_branch, 30),
        partial(nitrobox_branch, 30),
        rounds=FEW_ROUNDS,
    )
    what = "A branch on `sandlock`, from fork to merged, against"
    return [
        Comparison(
            f"{what} bubblewrap with an overlay", "ms", paired(ours, bubblewrap), most=3
        ),
        Comparison(f"{what} nitrobox", "ms", paired(ours, nitrobox), most=1),
    ]


def memory_in_use() -> int:
    """The bytes of the whole machine that processes and the kernel cannot give back."""
    lines = (line.split() for line in Path("/proc/meminfo").read_text().splitlines())
    kibibytes = {words[0]: int(words[1]) for words in lines}
    held = (
        "AnonPages:",
        "Shmem:",
        "SUnreclaim:",
        "KernelStack:",
        "PageTables:",
        "Percpu:",
    )
    return 1024 * sum(kibibytes[name] for name in held)


def memory_of_branches(count: int) -> float:
    """Each branch says that it is alive, and then waits in a command."""
    loop = {"over": list(range(count)), "parallel": True, "max_workers": count}
    body = {"workspace": "private", "run": "touch alive; exec sleep 600"}
    Path("flow.yaml").write_text(
        json.dumps({"run_on": "sandlock", "steps": [{"loop": loop | body}]})
    )
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    before = memory_in_use()
    command = ["prlimit", f"--nofile=1024:{hard}", TROUPE, "flow.yaml", "--quiet"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while (
            len(list(Path(".local/state/troupe/runs").glob("*-fork-*/*/*/alive")))
            < count
        ):
            assert (
                process.poll() is None
            ), "the run ended before its branches were all alive"
            time.sleep(0.5)
        used = memory_in_use() - before
        process.terminate()
    drop_runs()
    time.sleep(2)  # The kernel frees namespaces in the background.
    return used / count / MEBIBYTE


def fork_width() -> list[Comparison]:
    pairs = [(memory_of_branches(1000), 2.0) for _ in range(FEW_ROUNDS)]
    what = "Memory for each of 1,000 live `sandlock` branches, the kernel's included, to 2 MiB"
    return [Comparison(what, "MiB", pairs, most=1)]


def attempts_with(program: str) -> float:
    loop = {"over": list(range(100)), "parallel": True, "workspace": "private"}
    flow = {
        "run_on": "docker",
        "sandbox": {
            "image": IMAGE,
            "seed_from": project_of(200),
            "setup": ["sleep 5; touch /ready"],
        },
        "steps": [
            {"loop": loop | {"run": f"test -e /ready && {EDIT}"}},
            {"run": "ls part0/new-* | wc -l"},
        ],
    }
    Path("flow.yaml").write_text(json.dumps(flow))
    return measured([program, "flow.yaml", "--quiet"], "100\n").seconds


def attempts() -> list[Comparison]:
    sides = (partial(attempts_with, program) for program in (RELEASE, TROUPE))
    theirs, ours = interleaved(*sides, rounds=FEW_ROUNDS)
    what = "100 attempts in Docker after a 5 s setup: troupe 0.1.0, against this"
    return [Comparison(what, "s", paired(theirs, ours), least=3)]
