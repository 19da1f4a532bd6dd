"""Checks `troupe exec`.

usage: with-services exec.py TROUPE [unittest's options]
"""

import os
import pty
import random
import signal
import socket
import subprocess
import termios

from run_fixture import TIMEOUT_SECONDS, main
from sandbox_fixture import SandboxFixture, items, on


class Fixture(SandboxFixture):
    def attach(self, *words, **streams):
        streams = (
            dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
        )
        process = subprocess.Popen(
            self.command(["exec", "last", *words]),
            cwd=self.folder,
            env=self.environment,
            **streams,
        )
        self.addCleanup(lambda: (process.kill(), process.communicate()))
        return process

    def exec(self, *words, input=b""):
        process = self.attach(*words)
        return *process.communicate(input, TIMEOUT_SECONDS), process.returncode

    def start_a_run(self, *steps, **more):
        run = self.start(*self.flow(*steps, **more))
        self.eventually(self.sleepers)
        return run


class LiveRuns(Fixture):
    @on("local", "sandlock-user", "docker", "ssh")
    def input_output_and_status_pass_and_the_run_sees_the_changes(self):
        run = self.start_a_run(
            f"echo here > note; {self.sleep}; cat reply", sandbox={"concurrency": 1}
        )
        data = random.Random(1).randbytes(3_000_000)
        script = 'cat; cat note >&2; echo "$@" > reply; exit 5'
        ended = self.exec(
            "--", "sh", "-c", script, "sh", "[a,b]", "--", "--item", input=data
        )
        self.assertTrue(ended == (data, b"here\n", 5), ended[1:])
        self.assertEqual(self.exec("--", "no-such-program")[2], 127)
        self.wake_the_sleeper()
        self.assertEqual(self.finish(run), "[a,b] -- --item")
        self.assertEqual(list(self.state.glob("runs/*/exec*")), [])

    def test_an_item_chooses_a_branch(self):
        body = f"echo {{{{item}}}} > name; {self.sleep}"
        self.start_a_run(items(["a", "b"], body, workspace="private"))
        self.eventually(lambda: len(self.sleepers()) == 2)
        self.assertEqual(self.exec("--item=1", "--", "cat", "name"), (b"b\n", b"", 0))
        self.assertEqual(self.exec("--", "ls"), (b"", b"", 0))
        _, said, status = self.exec("--item=2", "--", "true")
        self.assertRegex(said.decode(), "no branch '2'.*can name: .*-0, .*-1")
        self.assertEqual(status, 2)

    def test_a_terminal_is_passed_on_with_its_keys_and_its_size_and_is_restored(self):
        self.start_a_run(self.sleep)
        ours, its = pty.openpty()
        self.addCleanup(lambda: (os.close(ours), os.close(its)))
        termios.tcsetwinsize(its, (11, 77))
        before = termios.tcgetattr(its)

        def read_until(wanted, seen=b""):
            while wanted not in seen:
                seen += os.read(ours, 4096)

        script = "trap 'exit 9' INT; trap 'stty size' WINCH; stty size; while sleep 0.05; [ 1 ]; do :; done"
        process = self.attach("--", "sh", "-c", script, stdin=its, stdout=its)
        read_until(b"11 77")
        termios.tcsetwinsize(its, (12, 78))
        process.send_signal(signal.SIGWINCH)
        read_until(b"12 78")
        os.write(ours, b"\x03")
        self.assertEqual(process.wait(TIMEOUT_SECONDS), 9)
        self.assertEqual(termios.tcgetattr(its), before)

    def test_a_signal_reaches_the_command_and_either_end_s_death_ends_it(self):
        run = self.start_a_run(self.sleep)
        for stop, status in (
            (lambda it: it.terminate(), 143),
            (lambda it: it.kill(), -9),
            (lambda _: run.terminate(), 125),
        ):
            process = self.attach("--", "sh", "-c", f"echo up; exec {self.sleep}")
            process.stdout.readline()
            self.eventually(lambda: len(self.sleepers()) == 2)
            stop(process)
            self.assertEqual(process.wait(TIMEOUT_SECONDS), status)
            self.eventually(lambda: len(self.sleepers()) < 2)

    def test_only_the_owner_may(self):
        self.use("local-user")
        self.start_a_run(self.sleep)
        self.wrapper = []
        _, said, status = self.exec("--", "touch", "planted")
        self.assertEqual((b"only the run's owner" in said, status), (True, 2))
        [run] = self.state.glob("runs/*")
        self.assertEqual(run.stat().st_mode & 0o077, 0)

    def test_a_stranger_s_noise_does_not_shut_the_door(self):
        self.use("local")
        self.start_a_run(self.sleep)
        [facts] = [run.stat() for run in self.state.glob("runs/*")]
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as stranger:
            stranger.connect(f"\0troupe-exec-{facts.st_dev}-{facts.st_ino}")
            for noise in b"", b"2 7", b"\xff" * 9000:
                stranger.send(noise)
        self.assertEqual(self.exec("--", "echo", "open"), (b"open\n", b"", 0))


class EndedRuns(Fixture):
    @on("local", "docker", "docker-remote")
    def the_frozen_settings_open_a_copy_of_the_kept_workspace(self):
        settings = {"env": {"WHO": "{{who}}"}, "files": {"gone": "x"}, "collect": ["*"]}
        words = self.flow(
            "rm gone; echo '*' > .gitignore; echo made > f", sandbox=settings
        )
        self.troupe(*words, "--var=who=me")
        (self.folder / "flow.yaml").unlink()
        before = self.troupe("diff", "last"), sorted(self.folder.rglob("*"))
        for _ in range(2):
            script = "echo $WHO *; cat f; echo changed > f; touch g"
            self.assertEqual(
                self.exec("--", "sh", "-c", script), (b"me f\nmade\n", b"", 0)
            )
        self.assertEqual(
            (self.troupe("diff", "last"), sorted(self.folder.rglob("*"))), before
        )
        self.assert_nothing_is_left()

    def test_a_run_that_was_killed_or_changed_nothing_opens_too(self):
        run = self.start_a_run(f"echo made > f; {self.sleep}")
        run.kill()
        run.wait()
        self.assertEqual(self.exec(input=b"cat f"), (b"made\n", b"", 0))
        self.output("true", sandbox={"files": {"given": "x"}})
        self.assertEqual(self.exec("--", "ls"), (b"given\n", b"", 0))

    def test_what_cannot_be_opened_says_why(self):
        self.assertIn("no run yet", self.troupe("exec", "last", "--", "ls", status=2))
        self.output("true")
        self.assertIn("diff --item", self.troupe("exec", "last", "--item=0", status=2))
        self.provider = "inplace"
        self.output("true", sandbox={"project": "."})
        self.assertIn("in place", self.troupe("exec", "last", "--", "ls", status=2))


if __name__ == "__main__":
    main()
