"""Checks what a run tells of itself: `--events`, `--json` and the summary.

usage: event_stream.py TROUPE [unittest's arguments]
"""

import json
import subprocess

from run_fixture import KEY, PRICED, RunFixture, main

NEEDS_A_FILE = {"run": "cat {{go}}"}


def events_in(text):
    return [json.loads(line) for line in text.splitlines()]


def of_type(kind, events):
    return [each for each in events if each["type"] == kind]


class Events(RunFixture):
    def fail_until_go(self, *steps, options=(), **more):
        go = self.folder / "go"
        words = self.workflow([*steps, NEEDS_A_FILE], variables={"go": str(go)}, **more)
        self.troupe(*words, *options, status=1)
        go.write_text("gone")

    def test_a_dash_puts_events_and_nothing_else_on_standard_output(self):
        run = self.workflow([{"agent": "echo", "action": "Go."}])
        for words in [run, [*run, "--json"], ["resume", "last"]]:
            events = events_in(self.troupe(*words, "--events", "-"))
            self.assertEqual(of_type("run_finished", events), events[-1:])
            self.assertEqual(events[-1]["output"], "Heard Go.")
        self.assertFalse((self.folder / "-").exists())

    def test_a_dash_keeps_what_standard_output_already_holds(self):
        log = self.folder / "log"
        log.write_text("earlier\n")
        with log.open("a") as out:
            command = [self.program, *self.workflow([{"run": "true"}]), "--events", "-"]
            subprocess.run(
                command, cwd=self.folder, env=self.environment, stdout=out, check=True
            )
        self.assertRegex(log.read_text(), '^earlier\n{"v":1')

    def test_a_resume_adds_to_its_file_in_place_of_a_torn_line(self):
        log = self.folder / "events"
        log.write_text("of an older run\n")
        self.fail_until_go(options=["--events", log])
        with log.open("a") as torn:
            torn.write('{"v":1,"text":"' + "x" * 100_000)
        self.troupe("resume", "last", "--events", log)
        ends = of_type("run_finished", events_in(log.read_text()))
        self.assertEqual([each["status"] for each in ends], ["failed", "succeeded"])

    def test_a_resume_destroys_no_text_but_its_own(self):
        self.fail_until_go()
        (self.folder / "notes").write_text("my notes")
        self.troupe("resume", "last", "--events", "notes")
        self.assertRegex((self.folder / "notes").read_text(), '^my notes\n{"v":1')

    def test_cost_and_reuse_are_counted_across_a_resume(self):
        self.serve_a_model()
        old, new = ({"agent": "echo", "action": "$" * size} for size in [5, 15])
        words = self.workflow([old], llm=PRICED)
        events = events_in(self.troupe(*words, "--events", "-"))
        [paid] = of_type("model_answered", events)
        self.assertEqual((paid["usage"]["cost"], paid["reused"]), (0.01, False))
        self.assertGreater(paid["seconds"], 0)

        options = ["--reuse", "last", "--events", "events"]
        self.fail_until_go({"parallel": [old, new]}, options=options, llm=PRICED)
        events = events_in((self.folder / "events").read_text())
        self.assertCountEqual(
            [
                (it["usage"]["cost"], it["reused"])
                for it in of_type("model_answered", events)
            ],
            [(0, True), (0.02, False)],
        )
        # The second resume finds that the run has already succeeded.
        for _ in range(2):
            out, summary = self.both_streams("resume", "last", "--json")
            result = json.loads(out)
            self.assertEqual(result["usage"]["cost"], 0.02)
            self.assertEqual(result["usage"]["agents"]["echo"]["cost"], 0.02)
            self.assertEqual(result["reused"], 1)
            self.assertEqual(result["items"]["succeeded"], 2)
            self.assertIn("1 model call, $0.020\n", summary)
            self.assertIn("reused    1 reply of an earlier run\n", summary)

    def test_an_unknown_price_is_null_and_failed_items_are_counted(self):
        self.serve_a_model()
        loop = {"over": ["a", "bad", "b"], "on_failure": "continue", "parallel": True}
        self.workflow(
            [{"agent": "echo", "action": "{{item}}", "loop": loop}], llm="any"
        )
        out, summary = self.both_streams("flow.yaml", "--json")
        result = json.loads(out)
        self.assertIsNone(result["usage"]["cost"])
        self.assertEqual(result["items"], {"succeeded": 2, "failed": 1, "skipped": 0})
        self.assertIn("items     2 succeeded, 1 failed, 0 skipped\n", summary)
        self.assertNotIn("$", summary)

    def test_a_waiting_run_says_how_to_answer_and_withholds_keys(self):
        self.environment["OPENAI_API_KEY"] = KEY
        self.workflow([{"approve": {"description": f"Use {KEY}?\ntroupe resume x"}}])
        out, said = self.both_streams(
            "flow.yaml", "--approvals", "later", "--json", status=4
        )
        self.assertNotIn(KEY, out + said)
        result = json.loads(out)
        [question] = result["waiting"]
        self.assertEqual(question["path"], "1:approve")
        self.assertIn(f"asking    1:approve ({question['id']}): Use $", said)
        answer = ["resume", result["run"], "--approve", question["id"]]
        self.assertIn(f"| troupe resume x\n{'':10}troupe {' '.join(answer)}\n", said)
        self.assertEqual(
            json.loads(self.troupe("runs", "--json"))[0]["status"], "waiting"
        )
        self.assertIn("approved  1:approve", self.both_streams(*answer)[1])


if __name__ == "__main__":
    main()
