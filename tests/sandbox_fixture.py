"""Runs troupe on the providers that tests/with-services starts."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

from run_fixture import TIMEOUT_SECONDS, RunFixture

SERVICES = Path(os.environ.get("TROUPE_TEST_SERVICES", "/nonexistent"))
IMAGE = "troupe-test:1"
ORDINARY_USER = 4242
STAMP = "head -c 8 /dev/urandom | od -An -tx1 | tr -d ' '"
FILE_OF = {"docker": "docker.sock", "podman": "containers.conf", "ssh": "ssh_config"}


def on(*providers):
    """Makes a test of the decorated method for each provider. After a dash, `user` is
    unprivileged, `bare` is without namespaces, and `remote` is over TCP."""

    def mark(method):
        method.providers = providers
        return method

    return mark


def run(command):
    return {"run": command}


def private(*branches, **keys):
    steps = [run(each) if isinstance(each, str) else each for each in branches]
    return {"workspace": "private", "parallel": steps, **keys}


def items(over, body, **keys):
    body = run(body) if isinstance(body, str) else body
    return {"loop": {"over": over, "parallel": True, **body, **keys}}


class SandboxFixture(RunFixture):
    def __init_subclass__(cls):
        for name, method in list(vars(cls).items()):
            for provider in getattr(method, "providers", ()):
                setattr(
                    cls,
                    f"test_{name}_on_{provider.replace('-', '_')}",
                    lambda self, method=method, provider=provider: (
                        self.use(provider),
                        method(self),
                    )
                    and None,
                )

    def setUp(self):
        super().setUp()
        self.wrapper = []
        self.nap = str(random.SystemRandom().randrange(10**8, 10**9))
        self.use("local")

    def need(self, is_there, what):
        if not is_there:
            self.assertNotEqual(os.environ.get("CI"), "true", f"there is no {what}")
            self.skipTest(f"there is no {what}")

    def use(self, provider):
        self.provider, _, variation = provider.partition("-")
        self.settings = {}
        if self.provider in FILE_OF:
            self.need((SERVICES / FILE_OF[self.provider]).exists(), self.provider)
        if self.provider in ("docker", "podman"):
            self.settings = {"image": IMAGE}
        if self.provider == "kubernetes":
            self.settings = {"image": IMAGE}
            self.environment["KUBECONFIG"] = os.environ["TROUPE_TEST_CLUSTER"]
        if self.provider == "ssh":
            self.settings = {"host": "box", "ssh_config": str(SERVICES / "ssh_config")}
        self.environment |= {
            "DOCKER_HOST": f"unix://{SERVICES}/docker.sock",
            "CONTAINERS_CONF": str(SERVICES / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(SERVICES / "storage.conf"),
        }
        if variation == "remote":
            self.environment["DOCKER_HOST"] = "tcp://127.0.0.1:2375"
        if variation == "bare":
            self.environment["TROUPE_NAMESPACES"] = "off"
        if variation == "user":
            self.become_an_ordinary_user()

    def become_an_ordinary_user(self):
        self.need(SERVICES.exists(), "root, to change the user with")
        os.chown(self.folder, ORDINARY_USER, ORDINARY_USER)
        socket = SERVICES / "docker.sock"
        group = socket.stat().st_gid if socket.exists() else ORDINARY_USER
        ids = [f"--reuid={ORDINARY_USER}", f"--regid={ORDINARY_USER}"]
        self.wrapper = ["setpriv", *ids, f"--groups={group}"]
        # The build folder may be closed to that user.
        self.program = shutil.copy(RunFixture.program, self.folder / ".program")

    def command(self, words):
        return [*self.wrapper, self.program, *words]

    def flow(self, *steps, sandbox=None, **more):
        steps = [run(each) if isinstance(each, str) else each for each in steps]
        settings = self.settings | (sandbox or {})
        return self.workflow(steps, run_on=self.provider, sandbox=settings, **more)

    def output(self, *steps, **more):
        return self.troupe(*self.flow(*steps, **more)).removesuffix("\n")

    def failure(self, *steps, status=1, **more):
        return self.troupe(*self.flow(*steps, **more), status=status)

    def engine(self, *words, **options):
        return subprocess.run(
            [self.provider.replace("kubernetes", "kubectl"), *words],
            env=self.environment,
            capture_output=True,
            check=True,
            **options,
        ).stdout.decode()

    def image_with(self, files, *changes):
        """Makes an image of BusyBox and these files, which goes when the test ends."""
        root = self.folder / f".image-{random.random()}"
        shutil.copytree(SERVICES / "root", root, symlinks=True)
        (root / "tmp").chmod(0o1777)
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        packed = subprocess.check_output(["tar", "-c", "-C", root, "."])
        name = f"localhost/task:{random.randrange(10**9)}"
        options = [f"--change={each}" for each in changes]
        self.engine("import", *options, "-", name, input=packed)
        self.addCleanup(self.engine, "rmi", name)
        return name

    def leftovers(self):
        """The leases, and whatever troupe has made in the engine."""
        found = [each.name for each in self.state.glob("leases/*")]
        # Podman fails to list its images while one is being removed.
        if not found and self.provider in ("docker", "podman"):
            found += self.engine("ps", "-aq").split()
            found += self.engine("volume", "ls", "-q").split()
            names = self.engine("images", "-a", "--format={{.Repository}}").split()
            found += [each for each in names if "snapshot" in each or "<none>" in each]
        if self.provider == "kubernetes":
            found += self.engine("get", "pods", "--output=name").split()
        return found

    def assert_nothing_is_left(self):
        self.assertEqual(self.leftovers(), [])
        self.assertEqual(list(self.state.glob("runs/*-fork-*")), [])

    def eventually(self, holds):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (found := holds()):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        return found

    def sleepers(self):
        """The processes that run `self.sleep`."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if (
                    entry / "cmdline"
                ).read_bytes() == b"sleep\0%s\0" % self.nap.encode():
                    found.append(entry)
            except OSError:
                continue
        return found

    @property
    def sleep(self):
        return f"sleep {self.nap}"

    def kill_the_sleeping_sandbox(self):
        """Kills the guest of the sandbox that is running `self.sleep`."""
        process = self.eventually(self.sleepers)[0]
        while (process / "comm").read_text() != "troupe-guest\n":
            parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
            process = Path("/proc", parent)
        os.kill(int(process.name), 9)
        self.eventually(lambda: not self.sleepers())

    def wake_the_sleeper(self):
        sleeper = self.eventually(self.sleepers)[0]
        os.kill(int(sleeper.name), 9)
        self.eventually(lambda: sleeper not in self.sleepers())

    def await_save(self, calls):
        """Waits until the host's copy of a remote workspace has so many calls' changes."""
        self.eventually(
            lambda: any(
                each.read_text().split()[2] == str(calls)
                for each in self.state.glob("runs/*/saved")
            )
        )

    def kill_once_saved(self, process, calls):
        self.eventually(self.sleepers)
        self.await_save(calls)
        process.kill()
        process.wait()
        self.eventually(lambda: not self.sleepers())

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertEqual(process.returncode, status, err)
        return err if status else out.removesuffix("\n")

    def events(self, name="events"):
        return [
            json.loads(each) for each in (self.folder / name).read_text().splitlines()
        ]
