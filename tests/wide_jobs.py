"""Runs wide jobs through the command, against a model on loopback.

usage: wide_jobs.py TROUPE
"""

import http.server
import json
import os
import signal
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
os.environ["TROUPE"] = sys.argv.pop(1)
sys.path.insert(0, str(SOURCE / "tests/release"))

from harness import TROUPE, UserTest, json_lines, says  # noqa: E402


class Labeller(http.server.BaseHTTPRequestHandler):
    """Labels every ticket but each hundredth, whose reply never fits."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = asked["messages"][1]["content"]
        self.server.prompts.append(prompt)
        topic = "other" if prompt.endswith("00") else "bug"
        label = json.dumps({"topic": topic, "urgent": False})
        text = label if prompt.startswith("Label") else f"{len(prompt)} characters"
        body = json.dumps(says(text)[1]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class WideJobs(UserTest):
    def start_labeller(self):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Labeller)
        server.prompts = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.env["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}"
        self.env["OPENAI_API_KEY"] = "none"
        return server.prompts

    def flow(self, *steps):
        return self.write("flow.yaml", {"run_on": "local", "steps": steps}).name

    def start(self, *words):
        process = subprocess.Popen(
            [TROUPE, *words], cwd=self.folder, env=self.env, stderr=subprocess.DEVNULL
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def records(self, name="out.jsonl"):
        file = self.folder / name
        return json_lines(file.read_text()) if file.exists() else []

    def eventually(self, holds):
        deadline = time.monotonic() + 30
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_the_example_runs_again_for_one_call_once_its_last_prompt_is_edited(self):
        prompts = self.start_labeller()
        rows = "".join(f"{n},ticket {n}\n" for n in range(1, 5001))
        self.write("tickets.csv", "id,text\n" + rows)
        example = (SOURCE / "examples/label.yaml").read_text()
        self.write("label.yaml", example)
        options = "--quiet", "--max-model-calls", "4"

        self.troupe("label.yaml", "--limit", "5", *options)
        self.assertEqual(len(self.records("labels.jsonl")), 5)

        result = self.json("label.yaml", "--reuse", "last", *options)
        self.assertEqual((result["items"]["failed"], result["reused"]), (50, 5))
        records = self.records("labels.jsonl")
        self.assertEqual(sorted(each["index"] for each in records), list(range(5000)))
        failed = [each["item"]["id"] for each in records if each["status"] == "failed"]
        self.assertEqual(sorted(map(int, failed)), list(range(100, 5001, 100)))

        prompts.clear()
        self.write("label.yaml", example.replace("three sentences", "a haiku"))
        self.troupe("label.yaml", "--reuse", "last", *options)
        self.assertEqual([prompt[:13] for prompt in prompts], ["Write a haiku"])

    def test_a_run_that_stopped_early_loses_no_reply_for_the_next(self):
        prompts = self.start_labeller()
        loop = {"over": ["a", "a", "b"], "parallel": True}
        flow = self.flow({"action": "{{item}}", "loop": loop})
        self.troupe(flow)
        self.troupe(flow, "--reuse", "last", "--limit", "1")
        loop["over"].append("a")
        flow = self.flow({"action": "{{item}}", "loop": loop})
        self.assertEqual(self.json(flow, "--reuse", "last")["reused"], 3)
        self.assertEqual(sorted(prompts), list("aaab"))

    def test_each_index_stands_once_after_a_kill_that_tore_a_line(self):
        wait = "[ {{item}} != 2 ] || ! mkdir once || sleep 600; echo {{item}}"
        loop = {"over": [0, 1, 2, 3], "parallel": True, "results": "out.jsonl"}
        process = self.start(self.flow({"run": wait, "loop": loop}), "--limit", "3")
        self.eventually(lambda: len(self.records()) == 2)
        self.eventually(lambda: list(self.state.glob("runs/*/workspace/once")))
        process.kill()
        process.wait()
        with (self.folder / "out.jsonl").open("a") as file:
            file.write('{"index": 2, "it')
        self.troupe("resume", "last")
        self.assertEqual(sorted(each["output"] for each in self.records()), list("012"))

    def test_results_hold_no_key_and_replace_no_file_of_the_run(self):
        self.env["SOME_API_KEY"] = key = "sk-0123456789abcdef"
        loop = {"over": "input", "results": "{{name}}"}
        flow = self.flow({"run": "echo {{item}}", "loop": loop})
        for name in ("out.jsonl", "out.csv"):
            self.troupe(flow, key, "--var", f"name={name}")
            self.assertIn("${SOME_API_KEY}", (self.folder / name).read_text())
            self.assertNotIn(key, (self.folder / name).read_text())
        refused = self.troupe(flow, "x", "--var", f"name={flow}", status=1)
        self.assertIn("another file of this run", refused.stderr)

    def test_a_yes_for_staging_is_no_yes_for_production(self):
        gates = [{"approve": f"Go to {place}?"} for place in ("staging", "production")]
        flow = self.flow({"run": "echo built > f"}, *gates, {"run": "cat f"})
        (staging,) = self.json(flow, "--approvals", "later", status=4)["waiting"]
        self.assertEqual(self.json("ps"), [])
        self.assertEqual(self.json("runs")[0]["status"], "waiting")
        again = "resume", "last", "--approve"
        self.troupe(*again, staging["id"], "--deny", staging["id"], status=2)
        (production,) = self.json(*again, staging["id"], status=4)["waiting"]
        self.assertEqual(production["subject"], "Go to production?")
        self.troupe(*again, staging["id"], status=2)
        self.assertEqual(self.json(*again, production["id"])["output"], "built")

    def test_finally_runs_when_a_signal_ends_the_run(self):
        tidy = {"run": "echo tidied", "output_file": "tidy"}
        step = {"run": "touch begun; sleep 600", "finally": [tidy]}
        process = self.start(self.flow(step))
        self.eventually(lambda: list(self.state.glob("runs/*/workspace/begun")))
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(), 143)
        self.assertEqual((self.folder / "tidy").read_text(), "tidied")

    def test_a_failed_branch_leaves_nothing_in_the_merge(self):
        branches = [{"run": "touch good"}, {"run": "touch half; false"}]
        step = {"parallel": branches, "workspace": "private", "on_failure": "continue"}
        self.assertEqual(self.json(self.flow(step, {"run": "ls"}))["output"], "good")

    def test_a_step_may_outlast_the_timeout_of_its_sandbox(self):
        step = {"run": "sleep 0.2; echo done", "timeout": 60}
        flow = {"run_on": "local", "sandbox": {"timeout": 0.01}, "steps": [step]}
        self.assertEqual(self.json(self.write("flow.yaml", flow))["output"], "done")

    def test_a_handler_sees_what_a_command_printed_before_its_timeout(self):
        handler = [{"run": "echo {{error.output}}"}]
        step = {"run": "echo half; sleep 600", "timeout": 3, "on_error": handler}
        self.assertEqual(self.json(self.flow({"run": "true"}, step))["output"], "half")

    def test_a_run_that_is_not_there_cannot_be_reused(self):
        refused = self.troupe(self.flow({"run": "true"}), "--reuse", "nope", status=2)
        self.assertIn("cannot reuse nope", refused.stderr)


if __name__ == "__main__":
    unittest.main()
