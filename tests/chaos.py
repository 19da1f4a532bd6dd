"""Breaks a nested workflow at a random moment, resumes it, and checks that nothing
leaked, nothing was lost and no finished model call was made again.

usage: with-services chaos.py TROUPE [--trials N] [--seed N] [--only TRIAL]
                                     [--repeat-window SECONDS]

The seed fixes each trial's provider, faults and moments, though not the machine's timing.

A call is finished once its reply is in the journal, or its tool has run. With
--repeat-window, it is also finished so long after it was answered. That is a
measurement, and needs a release build on a quiet machine.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chaos_model import Model

SERVICES = Path(os.environ.get("TROUPE_TEST_SERVICES", "/nonexistent"))
DOCKER_HOST = f"unix://{SERVICES}/docker.sock"
EXIT_SKIPPED = 77
# A full disk is the state folder's. It strikes only where commands have another disk,
# since their own failures would change the output.
FAULTS = {
    **dict.fromkeys(
        ("local", "local-bare", "sandlock", "sandlock-bare"),
        ("troupe", "guest", "hangup"),
    ),
    "docker": ("troupe", "container", "hangup", "daemon"),
    "docker-remote": ("troupe", "container", "hangup", "disk"),
    **dict.fromkeys(("ssh", "ssh-remote"), ("troupe", "guest", "hangup", "disk")),
}
EVERY_CASE = [
    (provider, fault) for provider, faults in FAULTS.items() for fault in faults
]
# The quick cases come three times as often.
CASES = EVERY_CASE + 2 * EVERY_CASE[:12]
INNER = {"steps": [{"action": "use inner"}, {"run": "cat made/inner"}]}


def workflow(provider, folder, sleep_mark):
    settings = {
        "files": {"made/seed": "seed\n"},
        "setup": ["echo set up > made/setup"],
        "start": [f"setsid sleep {sleep_mark} >&- 2>&- &"],
    }
    if provider.startswith("docker"):
        settings["image"] = "troupe-test:1"
    if provider.startswith("ssh"):
        settings |= {"host": "box", "ssh_config": str(SERVICES / "ssh_config")}
    if provider == "ssh":
        settings["workdir"] = str(folder / "far")
    rounds = {
        "steps": [
            {"agent": "worker", "action": "use round"},
            {"run": "echo r > made/r"},
        ],
        "times": 2,
    }
    branches = [
        {
            "action": "use {{item}}",
            "loop": {"over": ["a", "b", "c", "d"], "parallel": True},
        },
        {"repeat": rounds},
        {"include": "inner.yaml"},
        {"agent": "other", "action": "use in-{{item}}", "loop": {"over": ["x", "y"]}},
    ]
    # A step that is interrupted runs again, so each of these is safe to repeat.
    private = {"over": ["p", "q"], "parallel": True, "workspace": "private"}
    merged = [
        {"run": "echo {{item}} > made/{{item}}; rm -f made/r"},
        {"run": "cat made/setup > made/{{item}}-saw"},
    ]
    best = {"merge": "best", "on_failure": "finish", "over": [1, 2]}
    own = {"over": [1, 2], "parallel": True, "sandbox": {"files": {"own": "own"}}}
    forks = [
        {"loop": private | {"steps": merged}},
        {"loop": private | best | {"run": "echo {{item}} | tee made/best"}},
        {"loop": own | {"run": "cat own > made/own; cat made/own"}, "name": "own"},
    ]
    return {
        "run_on": provider.split("-")[0],
        "sandbox": settings,
        "agents": {"worker": {"role": "Worker"}, "other": {"role": "Other"}},
        "steps": [
            {"agent": "worker", "action": "use first"},
            {"run": "exit 1", "skip_on_failure": True},
            {"parallel": branches, "output_variable": "joined"},
            *forks,
            {"agent": "worker", "action": "use last", "context": []},
            {"run": "echo {{previous_output}} {{joined}} {{own_output}}; cat made/*"},
        ],
    }


def docker(*words):
    command = ["docker", "--host", DOCKER_HOST, *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def eventually(holds, seconds):
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


class Trial:
    def __init__(self, troupe, provider, folder, model):
        self.troupe, self.provider, self.folder = troupe, provider, folder
        self.sleep_mark = str(random.SystemRandom().randrange(10**8, 10**9))
        self.faults = {}
        self.starts = 0
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TROUPE_HOME": str(folder / "state"),
            "DOCKER_HOST": DOCKER_HOST,
            "OPENAI_BASE_URL": model.url,
            "TROUPE_NAMESPACES": "off" if provider.endswith("-bare") else "on",
            "TROUPE_REMOTE_ENGINE": "on" if provider.endswith("-remote") else "off",
        }
        (folder / "flow.yaml").write_text(
            json.dumps(workflow(provider, folder, self.sleep_mark))
        )
        (folder / "inner.yaml").write_text(json.dumps(INNER))

    def run_id(self):
        journals = self.folder.glob("state/runs/*/journal.jsonl")
        return next((each.parent.name for each in journals), None)

    def start(self):
        """Resumes the run, or starts it anew if it was killed before it had a journal."""
        run = self.run_id()
        self.starts += 1
        self.env["OPENAI_API_KEY"] = str(self.starts)
        return subprocess.Popen(
            [
                self.troupe,
                *(["resume", run] if run else ["run", "flow.yaml"]),
                "--quiet",
            ],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def journalled_replies(self):
        lines = (self.folder / f"state/runs/{self.run_id()}/journal.jsonl").read_text()
        return [
            (line["path"], line["turn"])
            for line in map(json.loads, lines.splitlines())
            if line.get("type") == "model_answered"
        ]

    def went_back(self):
        journal = self.folder / f"state/runs/{self.run_id()}/journal.jsonl"
        return '"undone":' in journal.read_text()

    def processes(self):
        """Gives the names of this trial's processes, by pid. Each of them has the trial's
        folder, run or sleep in its arguments or its environment."""
        marks = [
            each.encode()
            for each in (str(self.folder), self.sleep_mark, self.run_id())
            if each
        ]
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                seen = (entry / "cmdline").read_bytes() + (
                    entry / "environ"
                ).read_bytes()
                if any(mark in seen for mark in marks):
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
                    # A guest over ssh has no mark, but is the parent of the sleep.
                    parent = (entry / "stat").read_text().rpartition(")")[2].split()[1]
                    if Path("/proc", parent, "comm").read_text() == "troupe-guest\n":
                        found[int(parent)] = "troupe-guest"
        return found

    def containers(self):
        if not self.provider.startswith("docker") or not self.run_id():
            return []
        return docker("ps", "-aq", "--filter", f"name={self.run_id()}").stdout.split()

    def leaks(self):
        leases = [each.name for each in self.folder.glob("state/leases/*.json")]
        mounts = Path("/proc/mounts").read_text().splitlines()
        mounts = [each for each in mounts if str(self.folder) in each]
        mounts = [each for each in mounts if not each.startswith("small-disk ")]
        return [*self.processes().values(), *leases, *mounts] or self.in_the_engine()

    def in_the_engine(self):
        """One trial at a time uses Docker, so every snapshot and volume is this one's."""
        if not self.provider.startswith("docker"):
            return []
        images = docker("images", "-a", "--format={{.Repository}}").stdout.split()
        snapshots = [each for each in images if not each.startswith("troupe-test")]
        volumes = docker("volume", "ls", "-q").stdout.split()
        return [*self.containers(), *snapshots, *volumes]

    @contextlib.contextmanager
    def on_a_small_disk(self):
        state = self.folder / "state"
        state.mkdir()
        subprocess.run(
            ["mount", "-ttmpfs", "-osize=24m", "small-disk", state], check=True
        )
        try:
            yield
        finally:
            subprocess.run(["umount", "--lazy", state], check=True)

    def fill_the_disk(self):
        self.faults[str(self.starts)] = time.monotonic()
        with contextlib.suppress(OSError):
            (self.folder / "state/filler").write_bytes(bytes(24 << 20))
        return True

    def strike(self, fault, process):
        """Causes the fault, or gives False if there is nothing to strike just now."""
        if fault == "disk":
            return process.poll() is None and self.fill_the_disk()
        if fault in ("troupe", "hangup"):
            victims = [-process.pid]
        elif fault == "guest":
            victims = [
                pid for pid, name in self.processes().items() if name == "troupe-guest"
            ]
        elif fault == "daemon":
            victims = [int((SERVICES / "docker.pid").read_text())]
        else:
            victims = self.containers()
        if not victims or process.poll() is not None:
            return False
        moment = time.monotonic()
        if fault == "container":
            if docker("kill", *victims).returncode != 0:
                return False
        else:
            with contextlib.suppress(ProcessLookupError):
                gentle = {"daemon": signal.SIGTERM, "hangup": signal.SIGHUP}
                os.kill(random.choice(victims), gentle.get(fault, signal.SIGKILL))
        self.faults[str(self.starts)] = moment
        if fault == "daemon":
            eventually(lambda: not Path(f"/proc/{victims[0]}").exists(), 60)
            assert eventually(
                lambda: docker("ps").returncode == 0, 60
            ), "Docker did not return"
        return True

    def disturb(self, fault, delay):
        """Starts troupe, strikes it after `delay`, and says whether that ended the run."""
        process = self.start()
        time.sleep(delay)
        while process.poll() is None and not self.strike(fault, process):
            time.sleep(0.005)
        process.communicate(timeout=120)
        (self.folder / "state/filler").unlink(missing_ok=True)
        return process.returncode != 0

    def finish(self):
        process = self.start()
        out, err = process.communicate(timeout=120)
        assert process.returncode == 0, f"exit {process.returncode}: {err}"
        return out


@contextlib.contextmanager
def trial_on(troupe, provider, fault=None):
    with (
        tempfile.TemporaryDirectory(prefix="troupe-chaos-") as folder,
        Model() as model,
    ):
        trial = Trial(troupe, provider, Path(folder), model)
        with trial.on_a_small_disk() if fault == "disk" else contextlib.nullcontext():
            yield trial, model


def undisturbed(troupe, provider):
    with trial_on(troupe, provider) as (trial, model):
        began = time.monotonic()
        output, seconds = trial.finish(), time.monotonic() - began
        replies = trial.journalled_replies()
        assert len(replies) == len(model.calls), f"the journal has only {replies}"
        return output, seconds


def fault_of(number):
    return CASES[number % len(CASES)]


def ages_of_repeats(trial, model):
    """Checks that no finished call was made again. For each call that was, gives how
    long before the fault its answer had left."""
    replies = trial.journalled_replies()
    assert len(replies) == len(set(replies)), f"a turn was answered twice: {replies}"
    for messages, earlier in model.repeats():
        assert not model.saw_its_tool_run(
            messages, earlier["start"]
        ), f"a call was repeated after its tool had run: {messages}"
        fault = trial.faults.get(earlier["start"])
        assert fault, f"a call was repeated with no fault between: {messages}"
        yield max(0, fault - earlier["answered"]) if earlier["answered"] else 0


def attempt(troupe, number, dice, baseline, repeat_window):
    """Gives the ages of the repeated calls, or None if the run ended before its fault."""
    provider, fault = fault_of(number)
    expected, seconds = baseline[provider]
    with trial_on(troupe, provider, fault) as (trial, model):
        if not trial.disturb(fault, dice.uniform(0, seconds)):
            return None
        # Half of the resumes race with the teardown. The others show that it needs no help,
        # but for a restarted daemon, or a kill between the lease and its watchdog.
        if dice.random() < 0.5 and fault != "daemon":
            alone = eventually(
                lambda: not trial.processes() and not trial.containers(), 30
            )
            assert alone, f"leaked before the resume: {trial.leaks()}"
        if dice.random() < 0.25:
            trial.disturb("troupe", dice.uniform(0, seconds / 2))
        output = trial.finish()
        assert output == expected, f"{output!r} is not {expected!r}"
        assert eventually(lambda: not trial.leaks(), 30), f"leaked: {trial.leaks()}"
        assert not list(trial.folder.glob("state/runs/*-fork-*")), "a fork was left"
        # A run that goes back to a save, or cannot write its journal, asks again.
        if fault == "disk" or trial.went_back():
            return []
        ages = list(ages_of_repeats(trial, model))
        assert all(
            age <= repeat_window for age in ages
        ), f"a finished call was repeated: {ages}"
        return ages


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("troupe", type=os.path.abspath)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", type=int)
    parser.add_argument("--repeat-window", type=float, default=float("inf"))
    given = parser.parse_args()
    if not all((SERVICES / name).exists() for name in ("docker.sock", "ssh_config")):
        print("SKIPPED chaos: with-services has not provided Docker and sshd")
        sys.exit(1 if os.environ.get("CI") == "true" else EXIT_SKIPPED)
    baseline = {provider: undisturbed(given.troupe, provider) for provider in FAULTS}
    assert len({output for output, _ in baseline.values()}) == 1, baseline
    passed, failed, ages = collections.Counter(), [], []

    def work_through(numbers):
        for number in numbers:
            dice = random.Random(f"{given.seed} {number}")
            try:
                while (
                    found := attempt(
                        given.troupe, number, dice, baseline, given.repeat_window
                    )
                ) is None:
                    pass
            except (AssertionError, subprocess.TimeoutExpired) as problem:
                failed.append(number)
                print(
                    f"FAILED trial {number} {fault_of(number)}: {problem}", flush=True
                )
            else:
                passed[fault_of(number)] += 1
                ages.extend(found)

    # One lane has Docker to itself, since a restart would strike every trial on it.
    numbers = range(given.trials) if given.only is None else [given.only]
    lanes = [
        [each for each in numbers if fault_of(each)[0] in providers]
        for providers in (
            ["docker", "docker-remote"],
            ["ssh", "ssh-remote"],
            ["local", "local-bare", "sandlock", "sandlock-bare"],
        )
    ]
    with ThreadPoolExecutor(len(lanes)) as pool:
        list(pool.map(work_through, lanes))
    for (provider, fault), count in sorted(passed.items()):
        print(f"{provider:14} {fault:10} {count}")
    print(
        f"{passed.total()} passed, {len(failed)} failed; {len(ages)} model calls were repeated,"
    )
    print(
        f"the oldest of them answered {max(ages, default=0) * 1000:.0f} ms before its fault"
    )
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
