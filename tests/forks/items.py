"""Checks a sandbox for each item, values in settings, and `merge`.

usage: with-services items.py TROUPE [unittest's options]
"""

import json
import shutil
import subprocess
from pathlib import Path

from sandbox_fixture import STAMP, SandboxFixture, items, on, private
from run_fixture import main

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
HOSTILE = "$(touch planted) `touch planted`; ' \" ${HOME} {{input}} /workspace"


class ItemSandboxes(SandboxFixture):
    @on("local", "sandlock-user", "docker", "docker-remote", "ssh")
    def items_with_equal_settings_share_one_preparation(self):
        tasks = [{"kind": kind, "id": number} for number, kind in enumerate("aabac")]
        own = {
            "setup": [f"echo {{{{item.kind}}}} $({STAMP}) > made"],
            "collect": ["out-{{item.id}}"],
        }
        body = "cat made; ls out-* 2>&-; echo {{item.id}} > out-{{item.id}}"
        seen = self.output(items(tasks, body, sandbox=own, max_workers=3)).splitlines()
        self.assertEqual([line[0] for line in seen], list("aabac"))
        self.assertEqual(len(set(seen)), 3)
        for number in range(5):
            self.assertEqual(
                (self.folder / f"artifacts/{number}/out-{number}").read_text(),
                f"{number}\n",
            )
            patch = self.troupe("diff", "last", "--item", str(number))
            self.assertIn(f"+++ b/out-{number}\n@@ -0,0 +1 @@\n+{number}\n", patch)
            self.assertNotIn("made", patch)
        self.assert_nothing_is_left()

    def test_items_build_on_the_workflows_settings_and_nothing_is_merged(self):
        shared = {"env": {"A": "{{input}}", "B": "shared"}, "files": {"f": "shared"}}
        own = {"env": {"B": "{{item}}"}, "files": {"g": "own"}}
        each = items([1, 2], "echo $A $B $(cat f) $(cat g); rm f", sandbox=own)
        beside = {
            "parallel": [{"run": "echo $B"}],
            "sandbox": {"env": {"B": "beside"}},
            "name": "b",
        }
        last = "echo {{l_output}} {{b_output}} $B *"
        out = self.output(
            each | {"name": "l"}, beside, last, sandbox=shared, input="in"
        )
        self.assertEqual(out, "in 1 shared own\nin 2 shared own beside shared f")
        self.assertIn("1-l-1, 2-b-1", self.troupe("diff", "last", "--item=1", status=2))
        self.assertIn("deleted file", self.troupe("diff", "last", "--item=1-l-1"))
        self.assertIn("-shared", self.troupe("diff", "last", "--item=0"))
        self.assertIn(
            "no patch of an item '7'", self.troupe("diff", "last", "--item=7", status=2)
        )

    @on("local-bare", "docker")
    def a_value_stays_data(self):
        own = {
            "env": {"V": "{{item}}"},
            "files": {"f": "{{item}}"},
            "setup": ["printf %s {{item}} > g"],
        }
        body = 'printf \'%s\\n\' "$(cat f)" "$(cat g)"; ls; echo "${V% *}"'
        over = {"loop": {"from_jsonl": "tasks.jsonl", "sandbox": own, "run": body}}
        (self.folder / "tasks.jsonl").write_text(json.dumps(HOSTILE))
        lines = self.output(over).splitlines()
        self.assertEqual(
            lines, [HOSTILE, HOSTILE, "f", "g", HOSTILE.rpartition(" ")[0]]
        )

    def test_no_value_leads_the_seed_out_of_the_launch_directory(self):
        (self.folder / "repos/good").mkdir(parents=True)
        (self.folder / "repos/good/f").write_text("seeded")
        (self.folder / "repos/link").symlink_to("/etc")
        names = ["repos/good", "/etc", "../..", "repos/link", "repos/absent", ""]
        own = {"seed_from": "{{item}}"}
        self.output(
            items(
                names, "cat f", sandbox=own, on_failure="continue", results="out.jsonl"
            )
        )
        records = [
            json.loads(line)
            for line in (self.folder / "out.jsonl").read_text().splitlines()
        ]
        records.sort(key=lambda record: record["index"])
        self.assertEqual(records[0]["output"], "seeded")
        for record in records[1:4]:
            self.assertIn("out of the launch directory", record["error"])
        self.assertIn("No such file", records[4]["error"])
        self.assertIn("cannot stand in seed_from", records[5]["error"])

    def test_a_value_cannot_write_outside_the_workspace_or_become_an_option(self):
        for own, value, said in [
            ({"files": {"{{item}}": ""}}, "../../x", "stays inside"),
            (
                {"packages": {"pip": ["{{item}}"]}},
                "--index-url=x",
                "cannot stand in packages",
            ),
        ]:
            self.assertIn(said, self.failure(items([value], "true", sandbox=own)))

    def test_the_top_level_is_filled_in_and_an_unknown_name_is_told_of(self):
        (self.folder / "one").mkdir()
        (self.folder / "one/f").write_text("seeded")
        settings = {
            "seed_from": "{{repo}}",
            "files": {"t": "{{input}} {{unknown}}"},
            "setup": ["echo {{v}} > s", "echo '{{theirs}}' > u"],
        }
        words = self.flow(
            "! mkdir once",
            "echo $(cat f) $(cat t) $(cat s u)",
            sandbox=settings,
            variables={"v": "a;b"},
        )
        self.assertIn(
            "{{unknown}} is not defined",
            self.troupe(*words, "in", "--var=repo=one", status=1),
        )
        self.assertEqual(
            self.troupe("resume", "last"), "seeded in {{unknown}} a;b {{theirs}}\n"
        )

    @on("local", "docker")
    def a_resumed_run_goes_on_with_only_the_unfinished_items(self):
        steps = [
            {"run": "echo once >> log"},
            {"run": "[ {{item}} = a ] || ! mkdir once"},
            {"run": "echo $(cat made log)"},
        ]
        own = {"setup": ["echo made > made"], "collect": ["log"]}
        self.failure(
            items(["a", "b", "c"], {"steps": steps}, sandbox=own, on_failure="finish")
        )
        self.assertEqual(self.troupe("resume", "last"), "made once\n" * 3)
        self.assertEqual((self.folder / "artifacts/2/log").read_text(), "once\n")
        self.assertIn("+once\n", self.troupe("diff", "last", "--item=2"))
        self.assert_nothing_is_left()

    def test_a_finished_items_files_are_deleted_while_the_loop_goes_on(self):
        body = f"[ {{{{item}}}} != c ] || {self.sleep}; true"
        each = items(
            ["a", "b", "c"], body, sandbox={"files": {"f": "{{item}}"}}, parallel=False
        )
        process = self.start(*self.flow(each))
        self.eventually(self.sleepers)
        self.eventually(
            lambda: subprocess.getoutput(f"cat {self.state}/runs/*-fork-*/*/*/f")
            == "cc"
        )
        self.wake_the_sleeper()
        self.finish(process)

    def test_a_failed_setup_fails_only_its_own_items(self):
        own = {"setup": ["test {{item}} = good"]}
        each = items(
            ["bad", "good", "bad", "good"],
            "echo ran",
            sandbox=own,
            on_failure="continue",
        )
        self.assertEqual(self.output(each), "ran\nran")

    @on("docker")
    def an_item_can_fork_and_its_agent_is_told_its_own_folder(self):
        image = self.image_with({"app/f": "1\n"})
        own = {"image": "{{item.image}}", "workdir": "{{item.folder}}"}
        steps = [
            private("echo 2 >> f"),
            {"agent": "writer", "action": "go"},
            {"run": "pwd; cat f"},
        ]
        each = items(
            [{"image": image, "folder": "/app"}], {"steps": steps}, sandbox=own
        )
        self.assertEqual(self.output(each), "/app\n1\n2")
        self.assertIn(" 1\n+2\n", self.troupe("diff", "last", "--item=0"))
        self.assertIn("/app", self.troupe("report", "last", "-o", "-"))

    def test_items_of_a_workflow_with_no_sandbox_still_ask_for_approval(self):
        each = items([1], {"agent": "writer", "action": "go"}, sandbox={})
        words = self.workflow([each], run_on=None)
        self.assertIn("approv", self.troupe(*words, status=1))
        self.assertIn("42 bees", self.troupe(*words, "--yes"))

    def test_keys_that_do_not_fit_together_are_refused(self):
        for keys, said in [
            ({"sandbox": {}, "workspace": "private"}, "are not merged"),
            ({"sandbox": {}, "merge": "best"}, "are not merged"),
            ({"sandbox": {"image": "x"}}, "cannot honour 'image'"),
            ({"sandbox": {"setpu": []}}, "setup"),
            ({"merge": "best"}, "workspace: private"),
            ({"workspace": "private", "score": "1"}, "merge: best"),
        ]:
            self.assertIn(said, self.failure(items([1], "true", **keys), status=2))

    @on("docker")
    def the_example_evaluates_each_task_in_its_own_image(self):
        tasks = {
            "greet": (
                {"testbed/check": 'test "$(cat answer)" = 42'},
                "Write 42 to the file answer.",
            ),
            "hard": ({"testbed/check": "false"}, "Do the impossible."),
        }
        lines = [
            json.dumps({"id": name, "image": self.image_with(files), "task": text})
            for name, (files, text) in tasks.items()
        ]
        (self.folder / "tasks.jsonl").write_text("\n".join(lines))
        self.troupe(EXAMPLES / "evaluate.yaml")
        records = map(
            json.loads, (self.folder / "scores.jsonl").read_text().splitlines()
        )
        scores = {record["item"]["id"]: record["output"] for record in records}
        self.assertEqual(scores, {"greet": "1", "hard": "0"})
        self.assertIn("+42", self.troupe("diff", "last", "--item=0"))


class Merges(SandboxFixture):
    ATTEMPT = "echo {{item}} > answer; touch from-{{loop_index}}; echo {{item}}"

    def best(self, scores, body=ATTEMPT, **keys):
        step = items(scores, body, workspace="private", merge="best", **keys)
        return self.flow(step, "echo {{previous_output}} $(ls)")

    def test_the_first_of_the_highest_wins_and_the_losers_patches_are_kept(self):
        self.assertEqual(
            self.troupe(*self.best([-3, 9, "1e1", 10.0])), "1e1 answer from-2\n"
        )
        self.assertIn("+9\n", self.troupe("diff", "last", "--item=1"))
        self.assert_nothing_is_left()

    def test_a_branch_that_fails_or_has_no_number_cannot_win(self):
        words = self.best([99, "many", "nan", 1], self.ATTEMPT + "; [ {{item}} != 99 ]")
        out, err = self.both_streams(*words)
        self.assertEqual(out, "1 answer from-3\n")
        self.assertIn("'many', which is not a number", err)
        self.assertIn("one has 'many'", self.troupe(*self.best(["many"]), status=1))
        self.troupe(*self.best([1], "false"), status=1)
        self.troupe(
            *self.best([0, 1], "echo 1; exit {{item}}", on_failure="finish"), status=1
        )

    def test_the_score_may_be_any_value_of_the_branch(self):
        steps = [
            {"run": "echo $((9 - {{item}}))", "name": "tests"},
            {"run": "touch {{item}}; echo fix-{{item}}"},
        ]
        words = self.best([3, 1, 2], {"steps": steps}, score="{{tests_output}}")
        self.assertEqual(self.troupe(*words), "fix-1 1\n")

    def test_a_variable_that_several_branches_set_is_the_winners(self):
        branches = [
            {"run": f"echo {score}", "output_variable": "v"} for score in (1, 5, 2)
        ]
        last = "echo {{v}} {{parallel_outputs}}"
        self.assertEqual(
            self.output(private(*branches, merge="best"), last), '5 ["1","5","2"]'
        )

    def test_a_resumed_run_keeps_the_same_winner_and_merges_once(self):
        step = items(
            [1, 7, 3],
            "echo {{item}} >> log; echo {{item}}",
            workspace="private",
            merge="best",
        )
        self.failure(
            step | {"name": "s"}, "! mkdir once", "echo {{s_output}} $(cat log)"
        )
        self.assertEqual(self.troupe("resume", "last"), "7 7\n")
        self.assertIn("+3\n", self.troupe("diff", "last", "--item=2"))

    def test_with_none_even_a_conflict_changes_nothing(self):
        out = self.output(
            private("echo 1 > f", "echo 2 > f", merge="none"), "ls; echo end"
        )
        self.assertEqual(out, "end")
        self.assertIn("+2\n", self.troupe("diff", "last", "--item=2"))
        self.assert_nothing_is_left()

    def test_the_example_keeps_the_best_of_eight_fixes(self):
        shutil.copytree(EXAMPLES / "sums", self.folder, dirs_exist_ok=True)
        self.environment["TROUPE_HOME"] = str(self.folder / ".state")
        self.assertEqual(self.troupe(EXAMPLES / "best-of-eight.yaml"), "2\n")
        patch = self.troupe("diff", "last")
        subprocess.run(
            ["git", "apply"], input=patch.encode(), cwd=self.folder, check=True
        )
        subprocess.run(
            ["make", "test"], cwd=self.folder, check=True, capture_output=True
        )


if __name__ == "__main__":
    main()
