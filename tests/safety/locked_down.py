"""Checks what troupe does for SELinux, and that a client can check its server's name.

usage: with-services locked_down.py TROUPE [unittest's options]
"""

import shutil

from run_fixture import main
from sandbox_fixture import SandboxFixture, on, private


class SeLinux(SandboxFixture):
    def pretend(self):
        """Only troupe sees the file, so the engine takes the labels and applies none."""
        script = "mount -t tmpfs none /sys/fs; mkdir /sys/fs/selinux; touch /sys/fs/selinux/enforce"
        self.wrapper = ["unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]
        engine = self.folder / "bin" / self.provider
        engine.parent.mkdir()
        engine.write_text(
            f'#!/bin/sh\nprintf "%s\\n" "$@" >> {self.folder}/words\n'
            f'exec unshare --mount sh -c \'umount /sys/fs; exec "$@"\' sh {shutil.which(self.provider)} "$@"\n'
        )
        engine.chmod(0o755)
        self.environment["PATH"] = f"{engine.parent}:{self.environment['PATH']}"

    @on("docker", "podman")
    def only_troupe_s_own_folders_are_relabelled(self):
        self.pretend()
        (self.folder / "mine").mkdir()
        (self.folder / "mine/f").write_text("seeded")
        settings = {"seed_from": "mine", "project": "mine"}
        self.assertEqual(
            self.output(private("cp f g"), "cat g", sandbox=settings), "seeded"
        )
        words = (self.folder / "words").read_text().splitlines()
        mounts = [each for each in words if each.startswith(("--mount", "--volume="))]
        self.assertEqual(len(mounts), 6)  # Workspace, guest and link, twice
        for mount in mounts:
            self.assertRegex(mount, f"={self.state}/runs/.*(:Z|relabel=private)")


class ServerNames(SandboxFixture):
    def attach(self, *hosts):
        self.troupe("certs", "keys", *(f"--host={each}" for each in hosts))
        server = self.start(
            "serve", "--run-on=local", "--certificates=keys", "--listen=127.0.0.1:0"
        )
        self.addCleanup(lambda: (server.terminate(), server.wait()))
        self.provider = "remote"
        self.settings = {
            "address": server.stdout.readline().strip(),
            "certificates": "keys",
        }

    def test_a_client_takes_only_a_name_that_the_certificate_has(self):
        self.attach("Build.test", "127.0.0.1")
        for name in "build.test", "127.0.0.1", "":
            self.assertEqual(
                self.output("echo in", sandbox={"server_name": name}), "in"
            )
        for name in "other.test", "127.0.0.2":
            said = self.failure("true", sandbox={"server_name": name})
            self.assertIn(f"its certificate is not for {name}", said)

    def test_a_certificate_with_no_names_passes_no_check(self):
        self.attach()
        self.assertIn(
            "not for a.test", self.failure("true", sandbox={"server_name": "a.test"})
        )

    def test_a_name_cannot_smuggle_another(self):
        said = self.troupe("certs", "keys", "--host=a.test,DNS:b.test", status=2)
        self.assertIn("--host takes a name or an address", said)


if __name__ == "__main__":
    main()
