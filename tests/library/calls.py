"""The conformance suite of a sandbox's direct calls, through the Python package.

usage: with-services calls.py TROUPE [unittest's options]
"""

import os
import random
import signal
import threading

import troupe
from library_fixture import CLUSTER, HOSTED, LibraryFixture
from run_fixture import main
from sandbox_fixture import on

GUESTS = "local", "local-bare", "sandlock", "docker", "ssh", "remote", *CLUSTER
EVERY = *GUESTS, "inplace", "subprocess", "docker-remote", "podman", *HOSTED
MECHANISMS = "local-bare", "sandlock", "docker", "remote", "e2b", *CLUSTER
ALL_BYTES = bytes(range(256))


def noise(size):
    return random.Random(size).randbytes(size)


def everything_from(process):
    outputs = list(process)
    return (
        b"".join(it.stdout for it in outputs),
        b"".join(it.stderr for it in outputs),
        outputs[-1].ended,
    )


def read_until(process, wanted):
    seen = b""
    while wanted not in seen:
        output = process.read()
        seen += output.stdout
        assert wanted in seen or not output.ended, seen


class EveryProvider(LibraryFixture):
    @on(*EVERY)
    def bytes_pass_unchanged_through_files_commands_and_processes(self):
        with self.sandbox() as box:
            box.write_file("a/b", ALL_BYTES)
            done = box.exec(
                "cat b - $X; cat b >&2; exit 3",
                input=ALL_BYTES,
                cwd="a",
                env={"X": "b"},
            )
            self.assertEqual(
                done, troupe.Execution(3, ALL_BYTES * 3, ALL_BYTES, "exited", 0, 0)
            )
            self.assertEqual(box.read_file("/workspace/a/b"), ALL_BYTES)
            process = box.spawn(["cat"])
            process.write(ALL_BYTES)
            read_until(process, ALL_BYTES)
            process.close_input()
            self.assertEqual(everything_from(process)[2].exit_status, 0)


class Commands(LibraryFixture):
    @on(*MECHANISMS)
    def words_stay_words_and_each_ending_is_told_apart(self):
        box = self.sandbox()
        odd = ["$(x) `y` 'z'", "", "-n", "a\nb", "\udcff"]
        self.assertEqual(
            box.exec(["printf", "%s|", *odd]).stdout, os.fsencode("|".join([*odd, ""]))
        )
        self.assertEqual(box.exec(["no-such-program"]).exit_status, 127)
        box.write_file("bin/own", "echo with no first line")
        self.assertEqual(box.exec(["bin/own"]).exit_status, 126)
        self.said(box, "chmod +x bin/own")
        self.assertIn(
            "no first", self.said(box, ["own"], env={"PATH": "/workspace/bin"})
        )
        self.assertEqual(box.exec("exit 137").ending, "exited")
        self.assertEqual(box.exec("kill -TERM $$").exit_status, 143)
        late = box.exec(f"{self.sleep} & {self.sleep}", timeout=0.5)
        self.assertEqual((late.timed_out, late.exit_status), (True, 137))
        self.eventually(lambda: not self.sleepers())
        self.assertEqual(self.said(box, "pwd -P", cwd="/tmp/.."), "/")
        self.assertRaises(FileNotFoundError, box.exec, "true", cwd="nowhere")
        self.assertRaises(NotADirectoryError, box.exec, "true", cwd="bin/own")
        for wrong in {"timeout": 0}, {"env": {"A=B": ""}}, {"env": {"A": "\0"}}:
            self.assertRaises(ValueError, box.exec, "true", **wrong)
        self.assertRaises(ValueError, box.exec, [])

    @on("local", "e2b")
    def the_caller_bounds_the_output(self):
        box = self.sandbox()
        for unread in b"", noise(600_000):
            cut = box.exec("printf 0123456789", input=unread, max_output=4)
            self.assertEqual((cut.stdout, cut.stdout_left_out), (b"0189", 6))

    @on("docker")
    def far_more_than_the_sandbox_s_memory_passes_through(self):
        box = self.sandbox(memory_mb=32)
        data = noise(1 << 20) * 80
        self.assertTrue(
            box.exec(["cat"], input=data, max_output=len(data)).stdout == data
        )

    def test_a_command_policy_binds_only_models(self):
        box = self.sandbox(command_policy="workdir")
        self.assertEqual(self.said(box, ["ls", "-d", "/etc"]), "/etc")

    @on("docker", "podman")
    def a_call_can_have_a_user_of_its_own(self):
        accounts = {
            "etc/passwd": "root:x:0:0::/:\nbee:x:7:8::/hive:\n",
            "etc/group": "swarm:x:9:bee\n",
        }
        for usual in None, "12":
            with self.sandbox(image=self.image_with(accounts), user=usual) as box:
                who = "echo $(id -u) $(id -G) $HOME > /dev/stdout"
                self.assertEqual(self.said(box, who, user="bee"), "7 8 9 /hive")
                self.assertEqual(
                    self.said(box, "id -u; id -G").split(), [usual or "0", "0"]
                )
                box.write_file("/tmp/new/own", "x", user=7)
                self.assertEqual(
                    self.said(box, "stat -c %u /tmp/new /tmp/new/own"), "7\n7"
                )
                self.said(box, "umask 077; echo x > /secret", user="root")
                self.assertEqual(box.read_file("/secret", user=0), b"x\n")
                self.assertRaises(PermissionError, box.read_file, "/secret", user="bee")
                self.assertRaises(
                    PermissionError, box.write_file, "/secret", "", user="bee"
                )
                self.assertRaises(troupe.UnknownUser, box.exec, "true", user="wasp")

    @on("sandlock", "e2b")
    def a_sandbox_that_cannot_change_its_user_says_so(self):
        self.assertRaises(troupe.Unsupported, self.sandbox().exec, "true", user=4321)


class Files(LibraryFixture):
    @on(*MECHANISMS)
    def a_failure_has_its_kind(self):
        box = self.sandbox()
        box.write_file("d/f", "12345")
        self.said(box, "mkfifo pipe")
        for kind, call, *given in [
            (FileNotFoundError, box.read_file, "d/none"),
            (FileNotFoundError, box.stat, "none/none"),
            (FileNotFoundError, box.list, "none"),
            (FileNotFoundError, box.remove, "none"),
            (FileNotFoundError, box.copy_in, self.folder / "none", "x"),
            (FileNotFoundError, box.copy_out, "none", self.folder / "x"),
            (IsADirectoryError, box.read_file, "d"),
            (IsADirectoryError, box.write_file, "d", ""),
            (NotADirectoryError, box.list, "d/f"),
            (NotADirectoryError, box.write_file, "d/f/g", ""),
            (NotADirectoryError, box.make_folder, "d/f/g/h"),
            (FileExistsError, box.make_folder, "d/f"),
            (ValueError, box.read_file, "a\0b"),
            (ValueError, box.read_file, "pipe"),
            (ValueError, box.write_file, "pipe", "x"),
            (ValueError, box.read_file, "/dev/zero"),
            (ValueError, box.copy_out, "/dev/zero", self.folder / "x"),
            (ValueError, box.remove, ""),
            (ValueError, box.remove, "d/.."),
        ]:
            with self.subTest(given):
                self.assertRaises(kind, call, *given)
        self.assertRaises(troupe.FileTooLarge, box.read_file, "d/f", max_bytes=4)
        self.assertEqual(box.read_file("d/f", max_bytes=5), b"12345")
        for path in "d", "d/f":
            self.assertRaises(
                troupe.FileTooLarge,
                box.copy_out,
                path,
                self.folder / "to" / path,
                max_bytes=4,
            )

    @on(*MECHANISMS)
    def files_are_listed_written_through_links_and_removed(self):
        box = self.sandbox()
        box.write_file("d/\udcff x\n", "old")
        self.said(
            box,
            "cd d; mv * f; ln f twin; chmod 750 f; ln -s f link; ln -s new none; ln -s . here",
        )
        box.write_file("d/link", "12345")
        box.write_file("d/\udcff x\n", "")
        box.make_folder("d/.e/f")
        self.assertEqual(
            [(it.name, it.kind, it.is_link) for it in box.list("d")],
            [
                (".e", "folder", False),
                ("f", "file", False),
                ("here", "folder", True),
                ("link", "file", True),
                ("none", "other", True),
                ("twin", "file", False),
                ("\udcff x\n", "file", False),
            ],
        )
        twin = box.stat("d/twin")
        self.assertEqual((twin.name, twin.size, twin.permissions), ("twin", 5, 0o750))
        box.write_file("d/none", "made")
        box.write_file("/dev/null", "gone")
        box.remove("d/here/")
        self.assertEqual(box.read_file("d/new"), b"made")
        self.assertIn(b"Name:", box.read_file("/proc/self/status"))
        box.remove("d")
        self.assertEqual(box.list(), [])

    @on(*MECHANISMS)
    def large_files_and_folders_go_in_and_out_of_any_place(self):
        box = self.sandbox()
        data, outside = noise(1 << 20), self.said(box, "mktemp -d")
        box.write_file(f"{outside}/big", data + b"!")
        self.assertTrue(box.read_file(f"{outside}/big") == data + b"!")
        source, back = self.folder / "source", self.folder / "back/here"
        (source / "empty").mkdir(parents=True)
        (source / "run").write_bytes(data)
        (source / "run").chmod(0o751)
        (source / "link").symlink_to("/etc/passwd")
        box.copy_in(source, outside)
        box.copy_in(source / "run", f"{outside}/new/again")
        box.copy_out(outside, back)
        box.copy_out(f"{outside}/run", back / "third")
        self.assertEqual(
            sorted(os.listdir(back)), ["big", "empty", "link", "new", "run", "third"]
        )
        self.assertEqual(os.readlink(back / "link"), "/etc/passwd")
        for copy in back / "run", back / "new/again", back / "third":
            self.assertEqual(
                (copy.read_bytes() == data, copy.stat().st_mode & 0o777), (True, 0o751)
            )

    def test_a_reader_never_sees_part_of_a_large_write(self):
        box = self.sandbox()
        versions = [letter * 1_500_000 for letter in (b"a", b"b")]
        box.write_file("f", versions[0])
        writer = threading.Thread(
            target=lambda: [box.write_file("f", it) for it in versions * 20]
        )
        writer.start()
        self.addCleanup(writer.join)
        while writer.is_alive():
            self.assertTrue(box.exec("cat f").stdout in versions)
        self.assertEqual([it.name for it in box.list()], ["f"])

    def test_a_link_that_was_copied_out_leads_no_later_copy_astray(self):
        box, own = self.sandbox(), self.folder / "own"
        own.write_text("mine")
        self.said(box, f"mkdir d; ln -s {own} d/f; echo planted > f")
        box.copy_out("d", self.folder / "out")
        box.copy_out("f", self.folder / "out/f")
        self.assertEqual(
            (own.read_text(), (self.folder / "out/f").read_text()),
            ("mine", "planted\n"),
        )

    def test_a_program_that_is_running_can_be_replaced(self):
        box = self.sandbox()
        self.said(box, "cp /bin/sh own")
        running = box.spawn(["./own", "-c", "echo up; read line"])
        read_until(running, b"up")
        box.write_file("own", "echo new")
        self.assertEqual(self.said(box, "./own"), "new")

    @on("sandlock")
    def a_call_reaches_no_more_than_a_command(self):
        (self.folder / "secret").write_text("x")
        box = self.sandbox()
        self.assertRaises(OSError, box.read_file, self.folder / "secret")
        self.assertRaises(OSError, box.copy_out, self.folder, self.folder / "copy")
        self.assertRaises(PermissionError, box.write_file, "/etc/planted", "")
        self.assertRaises(PermissionError, box.copy_in, self.folder, "/etc")


class Processes(LibraryFixture):
    @on(*MECHANISMS)
    def a_process_takes_signals_and_dies_with_its_handle(self):
        box = self.sandbox(concurrency=1)
        process = box.spawn(
            "trap 'echo caught >&2; exit 7' INT; echo up; while sleep 0.05; [ 1 ]; do :; done"
        )
        read_until(process, b"up")
        self.assertEqual(self.said(box, "echo beside"), "beside")
        process.signal(signal.SIGINT)
        _, errors, ended = everything_from(process)
        self.assertEqual((b"caught" in errors, ended.exit_status), (True, 7))
        self.assertRaises(BrokenPipeError, process.write, "late")
        self.assertTrue(
            everything_from(box.spawn(self.sleep, timeout=0.3))[2].timed_out
        )
        process = box.spawn(f"echo up; {self.sleep}; :")
        read_until(process, b"up")
        self.eventually(self.sleepers)
        del process
        self.eventually(lambda: not self.sleepers())

    @on("sandlock", "docker")
    def neither_end_runs_ahead_of_the_other(self):
        box = self.sandbox()
        data = noise(8 << 20)
        process = box.spawn("tee passed")
        writer = threading.Thread(
            target=lambda: (process.write(data), process.close_input())
        )
        writer.start()
        self.eventually(lambda: box.exec("[ -s passed ]").exit_status == 0)
        for _ in range(50):
            self.assertLess(box.stat("passed").size, 1 << 20)
        self.assertTrue(writer.is_alive())
        self.assertTrue(everything_from(process)[0] == data)
        writer.join()

    @on("local", "sandlock", "docker", "ssh", *CLUSTER)
    def a_process_can_have_a_terminal(self):
        box = self.sandbox()
        process = box.spawn(
            "stty size; read line; stty size; cat; echo over", terminal=(10, 20)
        )
        read_until(process, b"10 20")
        process.resize(30, 40)
        process.write("\n")
        read_until(process, b"30 40")
        process.close_input()
        self.assertIn(b"over\r\n", everything_from(process)[0])

    @on("e2b")
    def a_sandbox_of_scripts_has_no_terminal(self):
        box = self.sandbox()
        self.assertRaises(troupe.Unsupported, box.spawn, "true", terminal=(1, 1))


if __name__ == "__main__":
    main()
