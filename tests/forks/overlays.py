"""Checks that a branch on an overlay behaves as a copied one, and that width is safe.

usage: with-services overlays.py TROUPE [unittest's options]
"""

import json
import random
import subprocess
from pathlib import Path

from sandbox_fixture import SERVICES, SandboxFixture, items, on, private
from run_fixture import main

IS_AN_OVERLAY = (
    "grep -q ' /workspace overlay ' /proc/mounts && echo overlay || echo copy"
)
DESCRIBE = (
    "(find . -exec stat -c '%N %a %F' {} +; find . -type f -exec grep '' {} +) | sort"
)


def random_edits(dice, top):
    """A script of edits beneath one folder. Those that cannot be made are passed over."""

    def path():
        return "/".join([top, *dice.choices("abc", k=dice.choice([1, 1, 2, 2, 3]))])

    edits = [
        lambda: f"rm -rf {path()}",
        lambda: f"mv {path()} {path()}",
        lambda: f"mv -T {path()} {path()}x",
        lambda: "rm -rf {0}; mv {1} {0}".format(path(), path()),
        lambda: "mv {0} {0}y; mv {0}y {0}".format(path()),
        lambda: "rm -rf {0}; mkdir {0}".format(path()),
        lambda: "rm -rf {0}; echo {1} > {0}".format(path(), dice.random()),
        lambda: "rm -rf {0}; ln -s nowhere/{1} {0}".format(path(), dice.random()),
        lambda: f"mkdir -p {path()}",
        lambda: f"echo {dice.random()} >> {path()}",
        lambda: f": >> {path()}",
        lambda: f"chmod {dice.choice([700, 750, 755])} {path()}",
        lambda: f"ln {path()} {path()}h",
    ]
    return "; ".join(dice.choice(edits)() for _ in range(dice.randrange(1, 9)))


def tree_in(top):
    folders = [f"{top}/{a}/{b}" for a in "ab" for b in "ab"]
    files = [f"{top}/c", f"{top}/a/c", *(f"{d}/{f}" for d in folders for f in "ab")]
    return f"mkdir -p {' '.join(folders)}; for f in {' '.join(files)}; do echo $f > $f; done"


class Overlays(SandboxFixture):
    def edit(self, fork, branches):
        """Describes the workspace after the edits, made with no fork if `fork` is None."""
        tops = " ".join(f"t{number}" for number in range(sum(map(len, branches))))
        scripts = [f"({'; '.join(each)}) 2>/dev/null; true" for each in branches]
        steps = [private(*scripts)] if fork else scripts
        made = f"for top in {tops}; do {tree_in('$top')}; done"
        return self.output(made, *steps, DESCRIBE, sandbox={"fork": fork or "copy"})

    @on("local", "docker-remote")
    def swapping_folders_of_like_files_is_a_change(self):
        made = "mkdir a b; echo a > a/f; echo b > b/f; touch -r a/f b/f; sleep 0.1; touch z"
        swap = private("mv a t; mv b a; mv t b")
        self.assertEqual(
            self.output(made, swap, "cat a/f", sandbox={"fork": "copy"}), "b"
        )

    @on("local", "sandlock-user", "docker", "docker-user", "podman")
    def random_edits_merge_the_same_from_an_overlay_as_from_a_copy(self):
        dice = random.Random(f"1 {self.provider} {self.wrapper}")
        scripts = [random_edits(dice, f"t{number}") for number in range(120)]
        branches = [scripts[::3], scripts[1::3], scripts[2::3]]
        expected = self.edit(None, branches).splitlines()
        for fork in ("overlay", "copy"):
            self.assertEqual(self.edit(fork, branches).splitlines(), expected, fork)
        self.assert_nothing_is_left()

    def method(self, fork):
        return self.output(private(IS_AN_OVERLAY), sandbox={"fork": fork})

    @on("local", "sandlock", "docker", "docker-user", "podman")
    def auto_takes_an_overlay_that_can_rename_folders(self):
        self.need(SERVICES.exists(), "root")
        self.assertEqual(
            [self.method("auto"), self.method("copy")], ["overlay", "copy"]
        )
        inode = "stat -c %i"
        rename = f"a=$({inode} d); mv d e; [ $a = $({inode} e) ]"
        self.output("mkdir d; touch d/f", private(rename), "test -e e/f -a ! -e d")

    @on("sandlock-user")
    def an_ordinary_user_gets_an_overlay_only_by_asking(self):
        self.assertEqual(
            [self.method("auto"), self.method("overlay")], ["copy", "overlay"]
        )
        for files, is_suggested in [(5, False), (2100, True)]:
            words = self.flow(f"seq {files} | xargs touch", private("true"))
            warned = self.both_streams(*words)[1]
            self.assertEqual("fork: overlay" in warned, is_suggested, warned)

    @on("local-bare", "docker-remote")
    def a_refused_overlay_gives_a_copy_and_a_warning(self):
        words = self.flow(private("echo a > f"), "cat f", sandbox={"fork": "overlay"})
        out, err = self.both_streams(*words)
        self.assertEqual(out, "a\n")
        self.assertIn("each branch gets a copy", err)

    @on("local", "docker")
    def a_state_folder_that_cannot_hold_an_overlay_gives_a_copy(self):
        self.environment["TROUPE_HOME"] = str(self.folder / "a,upperdir=b:c")
        self.assertEqual(self.method("auto"), "copy")
        # An overlay cannot be the upper folder of another.
        self.need(SERVICES.exists(), "root")
        if self.provider == "local":
            for name in ("lower", "upper", "work", "merged"):
                (self.folder / name).mkdir()
            self.mount(
                "-t",
                "overlay",
                "-o",
                "lowerdir=lower,upperdir=upper,workdir=work",
                "none",
            )
            self.environment["TROUPE_HOME"] = str(self.folder / "merged")
            self.assertEqual(self.output(private("touch f"), "ls"), "f")
            self.assertIn("forks by copy", self.both_streams("doctor")[0])

    def mount(self, *words):
        (self.folder / "merged").mkdir(exist_ok=True)
        subprocess.run(["mount", *words, "merged"], cwd=self.folder, check=True)
        self.addCleanup(subprocess.run, ["umount", "-l", self.folder / "merged"])

    def test_a_copy_is_made_of_reflinks_where_the_file_system_has_them(self):
        self.need(SERVICES.exists(), "root")
        disk = self.folder / "disk"
        with disk.open("wb") as file:
            file.truncate(320 * 2**20)
        try:
            subprocess.run(["/usr/sbin/mkfs.xfs", "-q", disk], check=True)
            self.mount("-o", "loop", disk)
        except (OSError, subprocess.CalledProcessError):
            self.skipTest("there is no XFS on a loop device")
        self.environment["TROUPE_HOME"] = str(self.folder / "merged")
        # The disk could not hold even one real copy.
        big = "head -c 150000000 /dev/zero > big"
        steps = big, private(*["echo x > small"] * 4), "cat small"
        self.assertEqual(self.output(*steps, sandbox={"fork": "copy"}), "x")
        facts = json.loads(self.troupe("where", "flow.yaml", "--json"))
        self.assertEqual(facts["forks"][0]["method"], "reflink")

    @on("sandlock", "sandlock-user")
    def where_says_how_a_branch_starts(self):
        for fork in ("auto", "overlay", "copy"):
            method = self.method(fork)
            facts = json.loads(self.troupe("where", "flow.yaml", "--json"))
            self.assertEqual(
                facts["forks"][0]["method"].replace("reflink", "copy"), method
            )
        self.assertIn("starts as a copy", self.troupe("where", "flow.yaml"))

    @on("sandlock", "docker-user")
    def forks_nest(self):
        inner = private(
            "echo 1 > {{item}}/one; rm -r old", "cp {{item}}/own {{item}}/two"
        )
        body = {"steps": [{"run": "mkdir {{item}}; echo 2 > {{item}}/own"}, inner]}
        outer = items(["a", "b"], body, workspace="private")
        out = self.output("mkdir old; touch old/f", outer, "echo * $(cat */one */two)")
        self.assertEqual(out, "a b 1 1 2 2")
        self.assert_nothing_is_left()

    @on("local", "docker-user")
    def a_branch_that_was_cut_off_goes_on_with_its_changes(self):
        edits = "mv d e; rm g; rm -r h/i; echo new > e/f"
        wait = f"[ -e slept ] || {{ touch slept; {self.sleep}; }}"
        branch = items(
            [1],
            {"steps": [{"run": edits}, {"run": wait}, {"run": "ls -d * h/*"}]},
            workspace="private",
        )
        made = "mkdir -p d h/i; echo old | tee d/f d/k g h/i/j h/l"
        process = self.start(
            *self.flow(
                made,
                branch,
                {"run": "echo {{previous_output}} | xargs; cat e/*; echo * h/*"},
            )
        )
        self.eventually(self.sleepers)
        process.kill()
        self.eventually(lambda: not self.leftovers())
        out = self.troupe("resume", "last", "--quiet")
        self.assertEqual(out, "e h h/l slept\nnew\nold\ne h slept h/l\n")
        self.assert_nothing_is_left()

    @on("sandlock")
    def many_sandboxes_need_no_more_threads_and_raise_the_limit_on_files(self):
        count = 150
        self.wrapper = ["prlimit", "--nofile=512:4096"]
        body = f"ulimit -n > {{{{item}}}}; {self.sleep}; true"
        wide = items(list(range(count)), body, workspace="private", max_workers=count)
        process = self.start(*self.flow(wide, "cat * | uniq -c | xargs"))
        self.eventually(
            lambda: process.poll() is not None or len(self.sleepers()) == count
        )
        threads = Path(f"/proc/{process.pid}/task")
        self.eventually(lambda: len(list(threads.iterdir())) < 16)
        subprocess.run(["kill", *(each.name for each in self.sleepers())], check=True)
        self.assertEqual(self.finish(process), f"{count} 512")

    @on("docker")
    def containers_start_a_few_at_a_time(self):
        engine = self.folder / "bin/docker"
        engine.parent.mkdir()
        engine.write_text(
            '#!/bin/sh\n[ $1 = run ] || exit 0\necho >> "$0.log"; exec cat >/dev/null\n'
        )
        engine.chmod(0o755)
        self.environment["PATH"] = f"{engine.parent}:{self.environment['PATH']}"
        tasks = items(
            list(range(200)),
            "true",
            max_workers=200,
            sandbox={"env": {"N": "{{item}}"}},
        )
        process = self.start(*self.flow(tasks), "--timeout=2")
        self.finish(process, status=1)
        self.assertIn(len(engine.with_suffix(".log").read_text()), range(1, 100))


if __name__ == "__main__":
    main()
