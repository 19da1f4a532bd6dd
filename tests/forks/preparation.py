"""Checks what branches inherit, the cache, and the settings `workdir` and `user`.

usage: with-services preparation.py TROUPE [unittest's options]
"""

import json

from sandbox_fixture import (
    ORDINARY_USER,
    SERVICES,
    STAMP,
    SandboxFixture,
    items,
    on,
    private,
)
from run_fixture import KEY, main

PACKAGE_INDEX = {
    "PIP_INDEX_URL": "http://192.0.2.1:5001/",
    "PIP_TRUSTED_HOST": "192.0.2.1",
}


class Inheritance(SandboxFixture):
    def setups_run(self, *steps, **sandbox):
        """Counts the runs of `setup`, which must have a command."""
        words = self.flow(*steps, sandbox=sandbox)
        self.out = self.troupe(*words, "--events=events").removesuffix("\n")
        details = [each.get("detail", "") for each in self.events()]
        return details.count(f"setup: {sandbox['setup'][0]}")

    @on(
        "local",
        "local-bare",
        "sandlock",
        "sandlock-user",
        "docker",
        "docker-remote",
        "podman",
        "ssh",
    )
    def setup_runs_once(self):
        count = self.setups_run(
            private("cat made", "cat made"), setup=["echo 1 > made"]
        )
        self.assertEqual((count, self.out), (1, "1\n---\n1"))
        self.assert_nothing_is_left()

    @on("sandlock", "sandlock-bare")
    def a_branch_inherits_the_home_folder_and_cannot_change_it_for_others(self):
        branch = items(
            [1, 2], "echo {{item}} >> ~/log; echo $(cat ~/log)", workspace="private"
        )
        self.setups_run(
            branch, "echo {{previous_output}} $(cat ~/log)", setup=["echo 0 > ~/log"]
        )
        self.assertEqual(self.out, "0 1\n0 2 0")

    @on("local", "ssh")
    def a_branch_inherits_packages(self):
        self.need(SERVICES.exists(), "package index")
        settings = {"packages": {"pip": ["greeting"]}, "env": PACKAGE_INDEX}
        words = self.flow(private(*["python3 -m greeting"] * 2), sandbox=settings)
        self.assertEqual(
            self.troupe(*words, "--events=events"), "installed\n---\ninstalled\n"
        )
        self.assertEqual(json.dumps(self.events()).count("pip install"), 1)

    @on("docker", "docker-user", "podman")
    def a_branch_sees_what_steps_installed_outside_the_workspace(self):
        nested = {"steps": [{"run": "echo b >> /by-step"}, private("cat /by-*")]}
        fork = items([1], nested, workspace="private")
        self.setups_run("echo a > /by-step", fork, setup=["echo s > /by-setup"])
        self.assertEqual(self.out, "s\na\nb")
        self.assert_nothing_is_left()

    @on("sandlock", "docker")
    def a_setup_that_leaves_a_process_runs_in_each_branch(self):
        check = "kill -0 $(cat /tmp/own/pid)"
        setup = ["mkdir /tmp/own made; sleep 999 >&- 2>&- & echo $! > /tmp/own/pid"]
        self.assertEqual(self.setups_run(private(check, check), setup=setup), 3)

    @on("sandlock", "docker")
    def start_runs_in_each_sandbox_after_the_setup(self):
        check = "kill -0 $(cat /tmp/pid)"
        start = ["cat made; sleep 999 >&- 2>&- & echo $! > /tmp/pid"]
        count = self.setups_run(
            check, private(check, check), setup=["touch made"], start=start
        )
        self.assertEqual(count, 1)

    def test_a_service_that_stays_in_front_is_told_of(self):
        said = self.failure("true", sandbox={"start": ["sleep 99"], "timeout": 0.2})
        self.assertIn("start failed", said)
        self.assertIn("with &", said)

    @on("docker")
    def a_setup_runs_again_if_a_snapshot_would_lack_a_volume(self):
        self.settings["image"] = self.image_with({"data/f": ""}, "VOLUME /data")
        count = self.setups_run(private("cat /data/f"), setup=["echo 1 > /data/f"])
        self.assertEqual((count, self.out), (2, "1"))

    @on("docker", "podman")
    def a_snapshot_goes_when_troupe_is_killed(self):
        process = self.start(*self.flow(private(self.sleep, private(self.sleep))))
        self.eventually(lambda: len(self.sleepers()) == 2)
        self.assertEqual(self.troupe("ps").count("snapshot-"), 2)
        process.kill()
        self.eventually(lambda: not self.leftovers())


class Cache(SandboxFixture):
    def stamp(self, *steps, **more):
        settings = {"setup": [f"{STAMP} > stamp"], "cache": True} | more
        return self.output(*steps or ["cat stamp"], sandbox=settings)

    def prune(self):
        self.assertIn("pruned cache", self.troupe("gc", "--older-than=0"))
        self.assertEqual(list(self.state.glob("cache/*")), [])
        self.assert_nothing_is_left()

    def seed(self, **files):
        for name, text in files.items():
            (self.folder / "project").mkdir(exist_ok=True)
            (self.folder / "project" / name).write_text(text)
        return {"seed_from": "project"}

    @on("sandlock", "docker", "docker-remote", "podman", "ssh")
    def a_later_run_starts_from_what_the_setup_made(self):
        outside = "stamp" if self.provider == "ssh" else "/tmp/stamp"
        setup = [f"{STAMP} | tee stamp > {outside}; rm gone"]
        more = self.seed(gone="", kept="") | {"setup": setup}
        steps = (
            private(f"echo $(cat stamp {outside}) *"),
            "echo {{previous_output}}; rm stamp",
        )
        first = self.stamp(*steps, **more)
        self.assertRegex(first, r"^(\w{16}) \1 kept stamp$")
        self.assertEqual(self.stamp(*steps, **more), first)
        self.assertIn("kept cache", self.troupe("gc"))
        self.assertIn(
            "would prune cache", self.troupe("gc", "--older-than=0", "--dry-run")
        )
        self.prune()

    def test_whatever_could_change_the_setup_is_in_the_key(self):
        self.environment["MODE"] = "a"
        settings = self.seed(a="1") | {"env": {"M": "${MODE}"}, "files": {"f": "1"}}
        stamps = [self.stamp(**settings)]
        for change in [
            lambda: self.seed(a="2"),
            lambda: (self.folder / "project/a").chmod(0o755),
            lambda: self.environment.update(MODE="b"),
            lambda: settings.update(files={"f": "2"}),
            lambda: settings.update(setup=[f"{STAMP} > stamp", ":"]),
        ]:
            change()
            stamps.append(self.stamp(**settings))
        self.assertEqual(len(set(stamps)), len(stamps))
        self.assertEqual(self.stamp(**settings, timeout=9), stamps[-1])

    def test_with_a_list_of_files_the_rest_of_the_seed_stays_fresh(self):
        settings = {
            "cache_key": ["*.lock"],
            "setup": [f"{STAMP} > stamp; echo + >> edited"],
        }
        show = "echo $(cat stamp code edited)"

        def seen(**files):
            return self.stamp(show, **settings, **self.seed(**files)).split()

        first = seen(**{"a.lock": "1", "code": "old\n", "edited": "1\n"})
        self.assertEqual(seen(code="new\n"), [first[0], "new", "1", "+"])
        self.assertEqual(seen(edited="2\n")[1:], ["new", "2", "+"])
        self.assertNotEqual(seen(**{"a.lock": "2", "edited": "1\n"})[0], first[0])
        settings["cache_key"] = ["a.lokc"]
        said = self.failure("true", sandbox=settings | self.seed() | {"cache": True})
        self.assertIn("no seeded file matches 'a.lokc'", said)

    @on("docker")
    def another_image_under_the_same_name_or_a_deleted_snapshot_is_a_miss(self):
        self.settings["image"] = "moving:1"
        self.engine("tag", self.image_with({"a": ""}), "moving:1")
        first = self.stamp()
        self.engine("tag", self.image_with({"b": ""}), "moving:1")
        self.addCleanup(self.engine, "rmi", "moving:1")
        second = self.stamp()
        self.engine(
            "rmi", *self.engine("images", "-q", "localhost/troupe-snapshot").split()
        )
        self.assertEqual(len({first, second, self.stamp()}), 3)
        self.prune()

    @on("local", "docker")
    def two_runs_that_race_build_it_once(self):
        setup = [f"{self.sleep}; {STAMP} > stamp"]
        words = self.flow("cat stamp", sandbox={"setup": setup, "cache": True})
        both = [self.start(*words), self.start(*words)]
        self.eventually(lambda: len(list(self.state.glob("runs/*/workspace"))) == 2)
        self.wake_the_sleeper()
        self.assertEqual(self.finish(both[0]), self.finish(both[1]))
        self.prune()

    @on("sandlock", "docker")
    def it_never_holds_a_secret(self):
        self.environment["AN_API_KEY"] = KEY
        settings = {"env": {"K": "${AN_API_KEY}"}, "cache": True}
        for target in ("here", "/tmp/outside"):
            settings["setup"] = [f"(head -c 65530 /dev/zero; echo $K) > {target}"]
            warned = self.both_streams(*self.flow("true", sandbox=settings))[1]
            self.assertRegex(
                warned, f"not cached: its setup wrote a secret into .*{target}"
            )
            self.assertEqual(list(self.state.glob("cache/*")), [])
        self.stamp(env=settings["env"])
        for file in self.state.glob("cache/**/*"):
            self.assertNotIn(KEY.encode(), file.read_bytes() if file.is_file() else b"")
        if self.provider == "docker":
            image = self.engine("images", "-q", "localhost/troupe-snapshot").strip()
            self.assertNotIn(KEY, self.engine("inspect", image))
        self.prune()

    def test_a_setup_that_fails_or_leaves_a_process_is_not_cached(self):
        self.failure("true", sandbox={"setup": ["false"], "cache": True})
        words = self.flow("true", sandbox={"setup": ["sleep 99 &"], "cache": True})
        self.assertIn("left a process running", self.both_streams(*words)[1])
        self.assertEqual(list(self.state.glob("cache/*")), [])

    @on("docker")
    def a_resumed_run_keeps_its_files_and_does_not_set_up_again(self):
        steps = (
            "cp stamp first; echo mine > stamp",
            "! mkdir once",
            "cmp first /kept; cat stamp",
        )
        settings = {"setup": [f"{STAMP} | tee /kept > stamp"], "cache": True}
        self.failure(*steps, sandbox=settings)
        self.assertEqual(self.troupe("resume", "last"), "mine\n")
        self.prune()


class ImageFolders(SandboxFixture):
    @on("docker", "docker-user", "docker-remote", "podman")
    def the_workspace_can_be_a_folder_of_the_image(self):
        files = {
            "test bed/a.py": "x = 1\n",
            "test bed/gone": "1\n",
            "test bed/same": "1\n",
        }
        self.settings |= {"image": self.image_with(files), "workdir": "/test bed/"}
        edit = {"path": "/test bed/a.py", "old_str": "1", "new_str": "2"}
        steps = (
            "rm gone",
            private({"tool": "str_replace", "args": edit}, "ls > /workspace/seen"),
            "! mkdir once",
            "pwd; cat a.py seen",
        )
        self.failure(*steps, sandbox={"files": {"TASK": ""}, "collect": ["same"]})
        out = self.troupe("resume", "last")
        self.assertEqual(out, "/test bed\nx = 2\nTASK\na.py\nsame\nseen\n")
        self.assertEqual((self.folder / "artifacts/same").read_text(), "1\n")
        patch = self.troupe("diff", "last")
        self.assertIn("-x = 1\n+x = 2\n", patch)
        self.assertIn("--- a/gone\n+++ /dev/null", patch)
        self.assertNotIn("a/same", patch)
        self.assert_nothing_is_left()

    @on("docker", "podman")
    def files_at_workspace_are_never_hidden_in_silence(self):
        self.assertEqual(self.both_streams(*self.flow("true"))[1], "")
        self.settings["image"] = self.image_with({"workspace/baked": "in"})
        for _ in range(2):
            self.assertIn(
                "workdir: /workspace", self.both_streams(*self.flow("true"))[1]
            )
        words = self.flow("cat baked", sandbox={"workdir": "/workspace"})
        self.assertEqual(self.both_streams(*words), ("in\n", ""))

    @on("docker", "docker-user", "docker-remote", "podman")
    def commands_and_file_tools_act_as_the_user(self):
        files = {
            "etc/passwd": "root:x:0:0::/root:/bin/sh\nagent:x:1234:77::/home/agent:/bin/sh\n",
            "etc/group": "staff:x:77:\nextra:x:88:other,agent\n",
        }
        self.settings |= {"image": self.image_with(files), "user": "agent"}
        write = {"tool": "write_file", "args": {"path": "d/f", "content": "1"}}
        check = "echo 2 >> d/f; echo 3 >> seeded; ! touch /etc/x 2>&-"
        show = "echo $(id -u) $(id -G) $HOME $(stat -c %u d/f) $(cat d/f seeded) > /dev/stdout"
        out = self.output(
            write, private(check), show, sandbox={"files": {"seeded": ""}}
        )
        self.assertEqual(out, "1234 77 88 /home/agent 1234 12 3")
        owner = next(self.state.glob("runs/*/workspace/d/f")).stat().st_uid
        self.assertEqual(owner, ORDINARY_USER if self.wrapper else 0)
        self.assertEqual(
            self.output("id -u; id -G", sandbox={"user": "5:extra"}), "5\n88"
        )
        said = self.failure("true", sandbox={"user": "absent"})
        self.assertIn("no user named 'absent'", said)

    def test_wrong_settings_are_refused_before_anything_starts(self):
        self.provider = "docker"
        for settings, said in [
            ({"workdir": "relative"}, "absolute path"),
            ({"workdir": "/a/.."}, "below /"),
            ({"workdir": "/proc/x"}, "itself needs"),
            ({"user": "a:b:c"}, "USER:GROUP"),
            ({"cache_key": ["a"]}, "cache: true"),
            ({"fork": "zfs"}, "overlay"),
        ]:
            self.assertIn(said, self.failure("true", sandbox=settings, status=2))
        self.provider = "local"
        self.assertIn(
            "cannot honour 'user'",
            self.failure("true", sandbox={"user": "a"}, status=2),
        )

    @on("docker")
    def a_default_workdir_for_ssh_is_not_a_folder_of_an_image(self):
        config = self.folder / ".config/troupe/config.yaml"
        config.parent.mkdir(parents=True)
        config.write_text("sandbox: {host: box, workdir: /srv/job}")
        self.assertEqual(self.output("pwd"), "/workspace")
        config.write_text("sandbox: {workdir: /srv/job}")
        self.assertEqual(self.output("pwd"), "/srv/job")


if __name__ == "__main__":
    main()
