"""Opens sandboxes through the Python package, on the providers of sandbox_fixture.py."""

import json
import os
import subprocess
import sys
from pathlib import Path

import troupe
from run_fixture import TIMEOUT_SECONDS
from sandbox_fixture import SandboxFixture

HOSTED = "e2b", "novita", "daytona", "flyio", "agentcore", "modal", "tenki"
CLUSTER = ("kubernetes",) if "TROUPE_TEST_CLUSTER" in os.environ else ()


class LibraryFixture(SandboxFixture):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self.environment["TMPDIR"] = str(self.temporary)
        self.runtime = None

    def use(self, provider):
        super().use(provider)
        if provider in HOSTED:
            self.start_a_fake()
        if provider == "inplace":
            (self.folder / "place").mkdir()
            self.settings = {"project": self.folder / "place"}
        if provider == "remote":
            self.troupe("certs", "keys")
            words = "--run-on=local", "--certificates=keys", "--listen=127.0.0.1:0"
            address = self.start("serve", *words).stdout.readline().strip()
            self.settings = {"address": address, "certificates": self.folder / "keys"}

    def start_a_fake(self):
        self.need(os.geteuid() == 0, "root, for a fake's namespaces")
        python = os.environ.get("TROUPE_TEST_PYTHON", sys.executable)
        self.environment["TROUPE_HOSTED_RATE"] = "10000"
        fake = subprocess.Popen(
            [python, "-B", "-m", "tests.fakes", self.provider],
            env=self.environment | {"PYTHONPATH": str(Path(__file__).parent.parent)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.environment |= json.loads(self.enterContext(fake).stdout.readline())["env"]

    def open_runtime(self, **options):
        self.runtime = self.runtime or self.enterContext(
            troupe.Runtime(environment=self.environment, **options)
        )
        return self.runtime

    def sandbox(self, kind=troupe.Sandbox, **settings):
        return kind(
            self.provider, runtime=self.open_runtime(), **self.settings | settings
        )

    def said(self, box, command, **options):
        done = box.exec(command, **options)
        self.assertEqual(done.exit_status, 0, done)
        return done.stdout.decode().strip()

    def start_python(self, code):
        """The program has `troupe`, and `settings` for a sandbox."""
        kept = "PYTHONPATH", "LD_PRELOAD"
        settings = self.settings | {"run_on": self.provider}
        process = subprocess.Popen(
            [
                sys.executable,
                "-B",
                "-u",
                "-c",
                f"import troupe; settings = {settings}\n{code}",
            ],
            env=self.environment
            | {it: os.environ[it] for it in kept if it in os.environ},
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(
            lambda: (process.kill(), process.communicate(timeout=TIMEOUT_SECONDS))
        )
        return process

    def traces(self):
        return [*self.temporary.iterdir(), *self.leftovers(), *self.sleepers()]
