"""Checks that the state folders which release 0.1.0 wrote open whole.

Each fixture in tests/stored/v1 has a `state` folder, and a list of `modes`, since git
keeps neither modes nor empty folders. The fixtures are never made again.

usage: TROUPE=PROGRAM JOURNALED_PROGRAM=PROGRAM stored_runs.py [unittest's options]
"""

import json
import os
import shutil
import stat
import unittest
import zlib
from pathlib import Path

from harness import UserTest, json_lines, says

STORED = Path(__file__).resolve().parent.parent / "stored/v1"
JOURNALED_PROGRAM = Path(os.environ["JOURNALED_PROGRAM"]).resolve()


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


class StoredRuns(UserTest):
    def restore(self, fixture):
        """Puts a fixture in place, and gives each run's folder by the run's name."""
        shutil.copytree(STORED / fixture / "state", self.state, symlinks=True)
        for line in (STORED / fixture / "modes").read_text().splitlines():
            mode, name = line.split(" ", 1)
            if name.endswith("/"):
                (self.state / name).mkdir(exist_ok=True)
            (self.state / name).chmod(int(mode, 8))
        return {
            run["name"]: self.state / "runs" / run["run"] for run in self.json("runs")
        }

    def test_a_merge_conflict_stays_until_the_branches_agree_and_then_merges(self):
        run = self.restore("merge-conflict")["flow.yaml"]
        [fork] = self.state.glob("runs/*-fork-*")
        self.assert_has(self.json("runs"), [{"status": "failed"}])
        self.assertIn("both", self.json("resume", "last", status=1)["error"])
        self.assertEqual((run / "workspace/both").read_text(), "line\n")

        for version in fork.glob("*/changes/both"):
            version.write_text("agreed\n")
        self.assertEqual(
            self.troupe("resume", "last").stdout, '["left","right"] agreed\n'
        )
        merged = run / "workspace"
        self.assertEqual(
            sorted(os.listdir(merged)),
            ["binary", "both", "empty", "given", "lines", "link", "log", "tool"],
        )
        self.assertEqual((merged / "log").read_text(), "before\n")
        self.assertEqual(
            (merged / "lines").read_text().split(), ["first", *"2345678", "last"]
        )
        self.assertEqual((merged / "binary").read_bytes(), b"\0\xff")
        self.assertEqual(os.readlink(merged / "link"), "lines")
        self.assertEqual(
            [mode_of(merged / "tool"), mode_of(merged / "empty")], [0o750, 0o700]
        )
        self.assertFalse(fork.exists())

        # The patch is against `seed`, and leaves out the untouched file of `given`.
        patch = self.troupe("diff", "last").stdout
        self.assertIn("-line\n+agreed\n", patch)
        self.assertIn("--- a/old/gone\n+++ /dev/null\n", patch)
        self.assertNotIn("given", patch)

    def test_a_branch_that_was_cut_off_goes_on_in_its_own_workspace(self):
        self.restore("interrupted-branch")
        self.assert_has(self.json("runs"), [{"status": "interrupted"}])
        self.assert_has(self.json("ps"), [{"provider": "local", "state": "elsewhere"}])
        # The interrupted command runs again, and the one that had ended does not.
        resumed = self.troupe("resume", "last", "--timeout", "300")
        self.assertEqual(resumed.stdout, "base\nclosed\nopen\nopen\n")
        self.assertEqual(self.json("ps"), [])

    def test_no_kind_of_step_is_done_twice(self):
        run = self.restore("every-step")["flow.yaml"]
        log = run / "workspace/log"
        before = log.read_text()
        uuid = next(
            line["content"]
            for line in json_lines((run / "journal.jsonl").read_text())
            if line.get("path") == "1:id"
            and line.get("note") == "result"
            and "content" in line
        )
        # The run was launched in /tmp, where its `output_file` would land again.
        output_file = Path("/tmp/troupe-stored-output")
        self.addCleanup(output_file.unlink, missing_ok=True)
        self.env["A_TOKEN"] = "from-the-environment"
        self.assertIn("TROUPE_KEY_1", self.troupe("resume", "last", status=2).stderr)
        self.env["TROUPE_KEY_1"] = "written-in-the-file"

        result = self.json("resume", "last", "--events", "events.jsonl")
        self.assertEqual(
            result["output"],
            f"input given default {uuid} from-the-environment written-in-the-file "
            "wrote writer\n own file",
        )
        self.assertEqual(log.read_text(), before + "turn-4\nturn-5\nround\n")
        self.assertFalse(output_file.exists())
        asked = [e["agent"] for e in self.events() if e["type"] == "model_answered"]
        self.assertEqual(asked, ["slow", "slow", "loner", "loner"])
        self.assert_has(result["usage"], {"model_calls": 13})
        self.assertIn("wrote writer", self.troupe("report", "last", "-o", "-").stdout)

    def test_an_approval_and_the_uuid_of_a_variable_are_remembered(self):
        self.restore("approved")
        self.assertEqual(self.troupe("resume", "last").stdout, "1\n")

    def test_finished_runs_are_listed_compared_and_pruned(self):
        runs = self.restore("finished")
        self.assert_has(self.json("runs"), [{"status": "succeeded"}])
        self.assertEqual(self.troupe("resume", runs["flow.yaml"].name).stdout, "kept\n")
        self.assertIn("+kept\n", self.troupe("diff", runs["flow.yaml"].name).stdout)
        refusal = self.troupe("resume", runs["mcp"].name, status=2).stderr
        self.assertIn("only offered a sandbox", refusal)
        self.assertIn("+offered\n", self.troupe("diff", runs["mcp"].name).stdout)
        self.troupe("gc", "--older-than", "0")
        self.assertEqual(os.listdir(self.state / "runs"), [])

    def test_a_container_is_removed_from_the_engine_that_its_lease_names(self):
        self.restore("container-lease")
        engine = self.write(
            "bin/docker", '#!/bin/sh\necho $DOCKER_HOST "$@" >"$0.asked"\n'
        )
        engine.chmod(0o755)
        self.env["PATH"] = str(engine.parent)
        [lease] = self.json("ps")
        self.assert_has(lease, {"provider": "docker", "state": "elsewhere"})
        self.troupe("stop", lease["id"])
        self.assertEqual(
            engine.with_suffix(".asked").read_text(),
            f"unix:///tmp/no-engine rm --force --volumes {lease['id']}\n",
        )
        self.assertEqual(self.json("ps"), [])

    def test_a_hosted_sandbox_is_found_by_its_owner_and_removed_by_its_label(self):
        self.restore("hosted-lease")
        # This link leads nowhere, so the fixture holds its target as text.
        seed = (STORED / "hosted-lease/services-e2b").read_text()
        (self.state / "services/e2b").symlink_to(seed)
        [record] = self.state.glob("leases/*")
        label = json.loads(record.read_text())["label"]
        ours = {"sandboxID": "stored", "metadata": {"troupe_label": label}}
        # The lease names an address, so the test's server stands in as a proxy.
        self.env |= {
            "http_proxy": self.serve((200, []), (200, [ours]), *[(200, [])] * 4),
            "E2B_API_KEY": "unused",
            "E2B_API_URL": "http://127.0.0.1:1/now",
        }
        [lease] = self.json("ps")
        self.troupe("stop", lease["id"])
        owner = zlib.crc32(f"{seed}{os.uname().nodename}{self.state}".encode())
        listing, _, removal = self.requests[:3]
        self.assertIn(f"troupe-{owner:08x}", listing[1])
        self.assertEqual(removal[:2], ("DELETE", "http://127.0.0.1:1/sandboxes/stored"))
        self.assertFalse(record.exists())

    def test_each_vendor_gets_back_the_reasoning_that_it_sent(self):
        self.restore("model-replies")
        said = [{"type": "output_text", "text": "responses"}]
        # Reasoning goes back only to the address that sent it, hence the proxy.
        self.env["http_proxy"] = self.serve(
            says("chat"),
            (
                200,
                {
                    "type": "message",
                    "content": [{"type": "text", "text": "messages"}],
                    "stop_reason": "end_turn",
                },
            ),
            (
                200,
                {
                    "object": "response",
                    "status": "completed",
                    "output": [{"type": "message", "content": said}],
                },
            ),
            says("whole"),
        )
        # The last agent's stored reply was cut short, so it is asked again.
        output = self.troupe("resume", "last").stdout
        self.assertEqual(output, "chat\n---\nmessages\n---\nresponses\n---\nwhole\n")
        chat, messages, responses, _ = (body for _, _, body in self.requests)

        call = {"id": "c1", "extra_content": {"signature": "signed"}}
        asking, result = chat["messages"][-2:]
        self.assert_has(asking, {"reasoning_content": "thought", "tool_calls": [call]})
        self.assert_has(result, {"tool_call_id": "c1", "content": "ran\n"})

        asking, result = (each["content"] for each in messages["messages"][-2:])
        self.assert_has(asking[0], {"thinking": "thought", "signature": "signed"})
        self.assert_has(asking[1], {"id": "c1", "input": {"command": "echo ran"}})
        self.assert_has(result, [{"tool_use_id": "c1", "content": "ran\n"}])

        reasoning, asking, result = responses["input"][-3:]
        self.assert_has(reasoning, {"id": "r1", "encrypted_content": "sealed"})
        self.assert_has(asking, {"id": "f1", "call_id": "c1"})
        self.assert_has(result, {"call_id": "c1", "output": "ran\n"})

    def test_a_recording_replays_a_refusal_and_follows_its_folder(self):
        recorded = STORED / "recording-in-place"
        done = self.troupe(
            recorded / "flow.yaml", "--replay", recorded / "recording.jsonl", "--yes"
        )
        self.assertEqual(done.stdout, "written\n")
        self.assertIn("refused in the recording", done.stderr)
        self.assertEqual((self.folder / "note").read_text(), "moved\n")

    def test_the_library_resumes_a_flow_a_team_an_agent_and_a_file(self):
        runs = self.restore("library")
        early = "call:old tool:old:old"
        late = "call:old tool:old:new"
        for form, name, output, tokens in [
            (
                "flow",
                "stored",
                f"input:old 2 function:old route:old {early} / {late}",
                40,
            ),
            ("team", "crew", f"{early} / {late}", 40),
            ("agent", "late", late, 20),
            ("file", "file.yaml", f"{early} / {late}", 40),
        ]:
            with self.subTest(form):
                run = runs[name].name
                done = self.troupe(self.state, form, run, program=JOURNALED_PROGRAM)
                self.assertEqual(
                    json.loads(done.stdout),
                    {"run": run, "output": output, "error": "", "input_tokens": tokens},
                )
        self.assert_has(self.json("runs"), [{"status": "succeeded"}])

    def test_the_library_refuses_a_stored_run_of_another_workflow(self):
        run = self.restore("library")["stored"].name
        done = self.troupe(self.state, "team", run, program=JOURNALED_PROGRAM, status=1)
        self.assertIn("the workflow has changed", json.loads(done.stdout)["error"])


if __name__ == "__main__":
    unittest.main()
