"""Checks that no signal, full disk or rival run loses or mixes a user's files.

usage: with-services whole_files.py TROUPE [unittest's options]
"""

import json
import shutil
import signal
import subprocess
import sys

from run_fixture import answer_as_a_model, main
from sandbox_fixture import SERVICES, SandboxFixture, items, on, private

# The sanitizers need descriptors of their own, so only socket() is told that there are none.
WITH_NO_SOCKET_TO_SPARE = """
import ctypes, errno, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
call = seccomp.seccomp_syscall_resolve_name(b"socket")
assert seccomp.seccomp_rule_add(rules, 0x50000 | errno.EMFILE, call, 0) == 0
assert seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


class Hangups(SandboxFixture):
    @on("local", "docker-remote")
    def a_hangup_ends_the_run_as_sigterm_does(self):
        steps = "echo work > a", f"if mkdir once; then {self.sleep}; fi; cat a"
        process = self.start(*self.flow(*steps, sandbox={"collect": ["a"]}))
        self.eventually(self.sleepers)
        # A terminal that closes sends the signal more than once.
        while process.poll() is None:
            process.send_signal(signal.SIGHUP)
        self.finish(process, 129)
        self.assertEqual((self.folder / "artifacts/a").read_text(), "work\n")
        self.assert_nothing_is_left()
        out, err = self.both_streams("resume", "last")
        self.assertEqual(out, "work\n")
        self.assertNotIn("goes back", err)

    def test_under_nohup_a_hangup_is_ignored(self):
        self.wrapper = ["nohup"]
        process = self.start(*self.flow(f"{self.sleep}; echo woke"))
        self.eventually(self.sleepers)
        process.send_signal(signal.SIGHUP)
        self.wake_the_sleeper()
        self.assertEqual(self.finish(process), "woke")


class WholeFiles(SandboxFixture):
    def small_disk(self, name):
        self.need(SERVICES.exists(), "mount namespace")
        folder = self.folder / name
        folder.mkdir(parents=True)
        subprocess.run(["mount", "-ttmpfs", "-osize=1m", "none", folder], check=True)
        self.addCleanup(subprocess.run, ["umount", "-l", folder], check=True)
        return folder

    def names_in(self, folder):
        return sorted(str(each.relative_to(folder)) for each in folder.rglob("*"))

    @on("local", "docker-remote")
    def a_collected_file_is_never_seen_in_part(self):
        write = "head -c 20000000 /dev/zero | tr '\\0' {{input}} > o"
        words = self.flow(write, sandbox={"collect": ["o"]})
        runs = [self.start(*words, letter) for letter in "AB"]
        file = self.folder / "artifacts/o"
        while any(each.poll() is None for each in runs):
            self.assertTrue(not file.exists() or file.stat().st_size == 20_000_000)
        for each in runs:
            self.finish(each)
        self.assertEqual(len(set(file.read_bytes())), 1)
        self.assertEqual(self.names_in(file.parent), ["o"])

    def test_a_collect_onto_a_full_disk_keeps_the_earlier_file(self):
        artifacts = self.small_disk("artifacts")
        (artifacts / "o").write_text("earlier")
        said = self.failure("seq 400000 > o", sandbox={"collect": ["o"]})
        self.assertRegex(said, "artifacts: o: No space left")
        self.assertEqual((artifacts / "o").read_text(), "earlier")
        self.assertEqual(self.names_in(artifacts), ["o"])

    def test_a_merge_onto_a_full_disk_changes_nothing_and_can_be_resumed(self):
        project = self.small_disk("project")
        for name, text in [("a", "a"), ("doc", "mine\n" * 100_000), ("gone", "")]:
            (project / name).write_text(text)
        edit = private("echo b > a; rm gone; mkdir new; seq 100000 > doc")
        said = self.troupe(*self.workflow([edit]), "-C", project, status=1)
        self.assertIn("doc: No space left", said)
        self.assertEqual(self.names_in(project), ["a", "doc", "gone"])
        self.assertEqual((project / "a").read_text(), "a")
        self.assertEqual((project / "doc").read_text(), "mine\n" * 100_000)
        subprocess.run(["mount", "-oremount,size=9m", project], check=True)
        self.troupe("resume", "last")
        self.assertEqual(self.names_in(project), ["a", "doc", "new"])

    def test_a_merge_reaches_a_folder_that_is_another_mount(self):
        inner = self.small_disk("project/inner")
        edit = private("mkdir inner/new; echo x > inner/new/f; ln -s new inner/link")
        self.troupe(*self.workflow([edit]), "-C", inner.parent)
        self.assertEqual((inner / "link/f").read_text(), "x\n")

    def test_results_on_a_full_disk_end_with_a_whole_record(self):
        disk = self.small_disk("out")
        self.failure(
            items([1, 2, 3], "seq 60000", results="out/r.jsonl", max_workers=1)
        )
        lines = (disk / "r.jsonl").read_text().splitlines()
        self.assertIn(len([json.loads(line) for line in lines]), (0, 1, 2))

    @on("local", "docker-remote")
    def a_resume_withdraws_what_the_run_has_since_deleted(self):
        artifacts = self.folder / "artifacts"
        (artifacts / "out").mkdir(parents=True)
        (artifacts / "out/mine").touch()
        self.failure(
            "mkdir -p out/d; touch out/kept out/gone out/edited out/d/f",
            "! mkdir once",
            "rm -r out/gone out/edited out/d",
            sandbox={"collect": ["out"]},
        )
        (artifacts / "out/edited").write_text("by the user")
        self.troupe("resume", "last")
        self.assertEqual(self.names_in(artifacts / "out"), ["edited", "kept", "mine"])


class Deletions(SandboxFixture):
    def delete_under(self, pattern, *later):
        process = self.start(*self.flow(f"{self.sleep}; true", *later))
        self.eventually(self.sleepers)
        shutil.rmtree(next(self.folder.glob(pattern)))
        self.wake_the_sleeper()
        return self.finish(process, 1)

    @on("local", "local-bare", "docker-remote")
    def a_run_whose_state_folder_is_deleted_fails(self):
        self.assertIn("deleted during the run", self.delete_under("state"))

    @on("local", "sandlock", "docker", "docker-remote")
    def a_run_whose_workspace_is_deleted_in_its_last_step_fails(self):
        self.assertIn("was deleted", self.delete_under("state/runs/*/workspace"))

    @on("local", "local-bare")
    def no_command_runs_in_a_workspace_that_was_deleted(self):
        def answer(request):
            shutil.rmtree(next(self.state.glob("runs/*/workspace")))
            return answer_as_a_model(request)

        self.serve_a_model(answer)
        steps = "touch f", {"action": "go"}, f"touch {self.folder}/ran"
        self.assertIn("workspace was deleted", self.failure(*steps, llm="any"))
        self.assertFalse((self.folder / "ran").exists())


class Descriptors(SandboxFixture):
    def test_running_out_is_not_blamed_on_the_server(self):
        self.serve_a_model()
        self.wrapper = [sys.executable, "-c", WITH_NO_SOCKET_TO_SPARE]
        said = self.failure({"action": "go", "max_retries": 0}, llm="any")
        self.assertRegex(said, r"run out of file descriptors, of which it may have \d+")
        self.assertNotIn("cannot reach", said)


if __name__ == "__main__":
    main()
