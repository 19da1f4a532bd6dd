"""Checks the commands, options, exit statuses, JSON, events and MCP tools of 0.1.0.

A later release may add to each of them. Nothing that is expected here may change.

usage: TROUPE=PROGRAM commands.py [unittest's options]
"""

import json
import signal
import subprocess
import sys
import unittest

from harness import TROUPE, UserTest, json_lines, says

TOKENS = dict.fromkeys(
    ["input_tokens", "output_tokens", "total_tokens", "cached_tokens"], int
)
USAGE = {**TOKENS, "model_calls": int}
RESULT = {
    "run": (str, None),
    "status": ("succeeded", "failed", "cancelled"),
    "output": (str, None),
    "error": (str, None),
    "usage": {**USAGE, "agents": dict},
}
EVENT = {"v": 1, "time": float, "type": str, "path": str}
EVENTS = {
    "run_started": {"run": str, "name": str, "resumed": bool},
    "run_finished": RESULT,
    "step_started": {"kind": str},
    "step_finished": {
        "status": ("succeeded", "failed", "cancelled", "skipped"),
        "seconds": float,
        "output": (str, list, dict, None),
        "error": (str, None),
        "recalled": bool,
    },
    "model_answered": {
        "model": str,
        "agent": str,
        "turn": int,
        "text": str,
        "tool_calls": int,
        "usage": TOKENS,
    },
    "context_shortened": {"tool_results": int, "exchanges": int, "bytes": int},
    "tool_started": {"call": str, "tool": str, "arguments": dict},
    "tool_finished": {"call": str, "result": str, "failed": bool},
    "retrying": {"error": str, "seconds": float},
    "sandbox_changed": {"sandbox": str, "state": str, "detail": str},
    "warning": {"message": str},
}

# Each tool's required arguments, its optional ones, and whether it only reads.
MCP_TOOLS = {
    "execute_command": ({"command": "string"}, {"timeout": "number"}, False),
    "read_file": ({"path": "string"}, {"offset": "integer", "limit": "integer"}, True),
    "write_file": ({"path": "string", "content": "string"}, {}, False),
    "str_replace": (
        {"path": "string", "old_str": "string", "new_str": "string"},
        {},
        False,
    ),
    "list_files": ({}, {"path": "string"}, True),
    "list_host_files": ({}, {"path": "string"}, True),
    "copy_from_host": ({"path": "string"}, {}, False),
    "copy_to_host": ({"path": "string"}, {}, False),
}

COMMANDS = """init run validate where runs resume report diff ps stop gc bench mcp serve
certs doctor schema completion manual""".split()

SCRIPT = {
    "writer": [
        {"call": "write_file", "args": {"path": "note", "content": "{{prompt}}\n"}},
        {"call": "read_file", "args": {"path": "note"}},
        {"say": "Read {{result}}"},
    ],
    "default": ["yes"],
}
WRITING = {
    "run_on": "local",
    "llm": "script:model.script",
    "agents": {"writer": {}},
    "steps": [{"agent": "writer", "action": "{{input}}"}],
}


class CommandTest(UserTest):
    def setUp(self):
        super().setUp()
        self.write("model.script", SCRIPT)
        self.write("writing.yaml", WRITING)

    def flow(self, *steps, **keys):
        return self.write("flow.yaml", {"run_on": "local", "steps": steps, **keys})

    def start(self, *words):
        process = self.enterContext(
            subprocess.Popen(
                [TROUPE, *words],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        self.addCleanup(process.kill)
        return process

    def start_endless_run(self):
        """Returns once the run's sandbox is ready."""
        flow = self.flow({"name": "first", "run": "true"}, {"run": "sleep 600"})
        process = self.start(
            "run", flow, "--json", "--quiet", "--events", "/dev/stderr"
        )
        for line in process.stderr:
            if '"step_finished"' in line:
                return process
        self.fail("the run ended")

    def checked(self, events):
        """Checks each event's fields, and gives the events by type."""
        by_type = {}
        for event in events:
            self.assert_has(event, EVENT | EVENTS.get(event["type"], {}), str(event))
            by_type.setdefault(event["type"], []).append(event)
        return by_type


class SettingUp(CommandTest):
    def test_the_version_and_the_help_of_every_command(self):
        self.assertRegex(self.troupe("--version").stdout, r"^troupe \d+\.\d+\.\d+")
        self.assertEqual(self.troupe("-h").stdout, self.troupe("--help").stdout)
        for command in COMMANDS:
            self.assertIn(f"troupe {command}", self.troupe(command, "--help").stdout)

    def test_init_writes_a_starter_that_runs(self):
        self.troupe("init")
        self.assertTrue((self.folder / "troupe.script").exists())
        self.assert_has(self.json("troupe.yaml"), {"status": "succeeded"})

    def test_the_manual_and_the_completion_scripts(self):
        self.assertIn(".TH TROUPE 1", self.troupe("manual").stdout)
        for shell in "bash", "zsh", "fish":
            self.assertIn("troupe", self.troupe("completion", shell).stdout)
        # The scripts that users have installed call this.
        self.assertIn("resume", self.troupe("--complete", "res").stdout.split())

    def test_doctor_exits_with_1_only_if_the_defaults_do_not_work(self):
        # With only a shell on its PATH, doctor finds no engine or cluster to ask.
        (self.home / "sh").symlink_to("/bin/sh")
        self.env |= {
            "PATH": str(self.home),
            "OLLAMA_HOST": self.serve(*[(200, {"data": []})] * 8),
        }
        self.assertIn("local", self.troupe("doctor").stdout)
        self.write("../.config/troupe/config.yaml", "[")
        self.troupe("doctor", status=1)

    def test_the_keys_of_config_yaml_and_the_places_of_files(self):
        del self.env["TROUPE_HOME"]
        defaults = {
            "llm": "script:model.script",
            "run_on": "local",
            "sandbox": {"env": {"WORD": "default"}},
            "max_model_calls": 16,
            "tools": {"word": "printf $WORD"},
            "mcp": {"unused": {"command": "false"}},
        }
        self.write("../.config/troupe/config.yaml", defaults)
        flow = {"agents": {"a": {}}, "steps": ["a", {"tool": "word"}]}
        done = self.troupe(self.write("flow.yaml", flow), "in", "--quiet")
        self.assertEqual((done.stdout, done.stderr), ("default\n", ""))
        self.assertTrue((self.home / ".local/state/troupe/last").exists())

        (self.home / ".config").rename(self.home / "c")
        self.env["XDG_CONFIG_HOME"] = str(self.home / "c")
        self.env["XDG_STATE_HOME"] = str(self.home / "s")
        run = self.json("flow.yaml", "in")["run"]
        self.assertEqual((self.home / "s/troupe/last").read_text(), run + "\n")


class Running(CommandTest):
    def test_standard_output_is_the_output_and_one_newline(self):
        flow = self.flow({"run": "echo {{input}} {{a}} {{b}}"})
        variables = ["--var", "a=1", "--var", "b=2"]
        self.assertEqual(self.troupe("run", flow, "x", *variables).stdout, "x 1 2\n")
        done = self.troupe(flow, "-", *variables, "--quiet", stdin="y\n")
        self.assertEqual((done.stdout, done.stderr), ("y 1 2\n", ""))

    def test_a_failure_exits_with_1(self):
        flow = self.flow({"run": "echo x; false"})
        self.assertEqual(self.troupe(flow, status=1).stdout, "")
        wanted = {"run": str, "status": "failed", "output": None, "error": str}
        self.assert_has(self.json(flow, status=1), RESULT | wanted)

    def test_a_bad_file_or_usage_exits_with_2(self):
        flow = self.flow({"agent": "nobody"})
        wanted = {"run": None, "status": "failed", "output": None, "error": str}
        self.assert_has(self.json("run", flow, status=2), RESULT | wanted)
        said = self.troupe("validate", "flow.yaml", status=2).stderr
        self.assertRegex(said, r"(?m)^flow\.yaml:1:\d+: error: ")
        for words in [
            ["run"],
            ["run", "writing.yaml", "--no-such-option"],
            ["where", flow],
            ["stop"],
            *([command, "nothing"] for command in ["resume", "diff", "report", "stop"]),
        ]:
            self.troupe(*words, status=2)

    def test_a_signal_exits_with_130_or_143(self):
        for sent, status in (signal.SIGINT, 130), (signal.SIGTERM, 143):
            process = self.start_endless_run()
            process.send_signal(sent)
            result = json.loads(process.communicate()[0])
            self.assertEqual(process.returncode, status)
            self.assert_has(result, RESULT | {"status": "cancelled"})

    def test_the_options_that_place_a_run(self):
        flow = self.flow({"run": "echo 1 > a; echo 2 > b"}, run_on="docker")
        self.troupe(flow, "--run-on", "local", "--collect", "a", "--collect", "b")
        self.assertEqual((self.folder / "artifacts/a").read_text(), "1\n")
        self.assertEqual((self.folder / "artifacts/b").read_text(), "2\n")
        self.troupe(flow, "--run-on", "inplace", "-C", self.home)
        self.assertEqual((self.home / "a").read_text(), "1\n")
        self.assertIn(
            "chosen:1", self.troupe("where", flow, "--image", "chosen:1").stdout
        )

    def test_run_validate_and_where_take_the_same_options(self):
        flow = self.flow({"action": "Go"}, memory=True, llm="nobody/unknown")
        options = ["--model", "script:model.script", "--collect", "a"]
        for command in "run", "validate", "where":
            self.troupe(command, flow, *options, status=2)
            given = [command, flow, *options, "--skip-unsupported"]
            self.troupe(*given, "--run-on", "inplace", "-C", ".")
            # Only `run` starts the container, and there is no engine.
            status = None if command == "run" else 0
            done = self.troupe(
                *given, "--run-on", "docker", "--image", "a", status=status
            )
            self.assertNotIn("--image", done.stderr)

    def test_validate_takes_several_files(self):
        self.flow({"run": "true"})
        said = self.troupe("validate", "flow.yaml", "writing.yaml").stdout
        self.assertEqual(said, "flow.yaml: ok\nwriting.yaml: ok\n")

    def test_where_as_json(self):
        agents = {"a": {}, "b": {"compute": "none"}}
        steps = "a", {"agent": "b", "output_file": "out"}
        found = self.json("where", self.flow(*steps, agents=agents, llm="gpt-4o"))
        agent = {"agent": str, "model": "gpt-4o", "thinks_on": "host"}
        wanted = {"thinks_on": "host", "tools_run_on": "local", "agents": [agent]}
        self.assert_has(found, wanted | {"on_host": [str]})
        places = {each["agent"]: each["tools_run_on"] for each in found["agents"]}
        self.assertEqual(places, {"a": "local", "b": "none"})

    def test_a_recording_replays_without_its_model(self):
        first = self.troupe("writing.yaml", "hi", "--record", "tape").stdout
        header = json_lines((self.folder / "tape").read_text())[0]
        self.assert_has(header, {"format": "troupe-recording", "v": int})
        self.write("model.script", {"default": ["Something else"]})
        again = self.troupe("writing.yaml", "hi", "--replay", "tape").stdout
        self.assertEqual((first, again), ("Read hi\n\n", first))

    def test_run_and_resume_take_limits_and_approvals(self):
        llm = {"model": "openai/m", "base_url": self.serve(*[says("a")] * 2)}
        flow = self.flow({"action": "1"}, {"action": "2"}, {"approve": "Go?"}, llm=llm)
        limits = ["--max-model-calls", "2", "--timeout", "600", "--max-tokens-total"]
        first = self.json(flow, *limits, "9", status=1)
        self.assert_has(first["usage"], {"model_calls": 1})
        second = self.json("resume", first["run"], *limits, "100000", status=1)
        self.assert_has(second, {"run": first["run"], "usage": {"model_calls": 2}})
        last = self.json(
            "resume", "last", "--yes", "--quiet", "--events", "events.jsonl"
        )
        used = dict(zip(USAGE, [14, 4, 18, 6, 2]))
        self.assert_has(last, RESULT | {"status": "succeeded", "error": None})
        self.assert_has(last["usage"], used | {"agents": {"assistant": used}})
        events = self.checked(self.events())
        self.assert_has(events["run_started"], [{"resumed": True}])
        self.assert_has(events["step_finished"][0], {"recalled": True})

        self.troupe(self.flow({"approve": "Go?"}), "--yes")
        self.troupe(self.flow({"run": "sleep 600"}), "--timeout", "0.05", status=1)


class Events(CommandTest):
    def test_every_type_of_event_has_its_fields(self):
        too_long = 400, {"error": {"code": "context_length_exceeded", "message": "x"}}
        address = self.serve(says("long " * 500), too_long, says("short"))
        flow = self.flow(
            "writer",
            {
                "run": "false",
                "max_retries": 1,
                "retry_delay": 0,
                "skip_on_failure": True,
            },
            {"agent": "talker", "action": "One {{unknown}}"},
            {"agent": "talker", "action": "Two", "context": []},
            llm=WRITING["llm"],
            agents={
                "writer": {},
                "talker": {"llm": {"model": "m", "base_url": address}},
            },
        )
        result = self.json(flow, "hi", "--events", "events.jsonl")
        events = self.checked(self.events())
        self.assertEqual(set(EVENTS) - set(events), set())
        self.assert_has(events["run_finished"], [result])
        self.assert_has(events["run_started"], [{"run": result["run"], "path": ""}])
        self.assert_has(
            events["tool_started"][1],
            {"path": "1:writer", "tool": "read_file", "arguments": {"path": "note"}},
        )
        self.assert_has(
            events["tool_finished"][1],
            {"call": events["tool_started"][1]["call"], "result": "hi\n"},
        )
        self.assert_has(events["step_finished"][1], {"status": "skipped", "error": str})
        states = {each["state"] for each in events["sandbox_changed"]}
        self.assertLessEqual({"provisioning", "ready", "closed"}, states)

    def test_every_kind_of_step_has_its_name_and_its_path(self):
        run = {"run": "echo a"}
        self.write("inner.yaml", {"steps": [run]})
        flow = self.flow(
            {"name": "named", **run},
            {"route": {"a": [run]}},
            {"parallel": [run, {"tool": "list_files"}]},
            {"loop": {"over": ["x"], "steps": [run]}},
            {"repeat": {"max_iterations": 1, "steps": [run]}},
            {"if": {"condition": "1 > 0", "then": [run]}},
            {"if": {"condition": "1 < 0", "else": [run]}},
            {"include": "inner.yaml"},
            {"approve": {"auto_approve": True}},
            {"action": "Go"},
            {
                "parallel": [{"run": "test -e a || ! touch a"}],
                "max_retries": 1,
                "retry_delay": 0,
            },
            llm=WRITING["llm"],
        )
        self.troupe(flow, "--events", "events.jsonl")
        started = self.checked(self.events())["step_started"]
        self.assert_has(
            {each["path"]: each["kind"] for each in started},
            {
                "1:named": "run",
                "2:route": "route",
                "2:route/a/1:run": "run",
                "3:parallel": "parallel",
                "3:parallel/1:run": "run",
                "3:parallel/2:list_files": "tool",
                "4:loop": "loop",
                "4:loop/[0]/1:run": "run",
                "5:repeat": "repeat",
                "5:repeat/round-1/1:run": "run",
                "6:if": "if",
                "6:if/then/1:run": "run",
                "7:if/else/1:run": "run",
                "8:include": "include",
                "8:include/1:run": "run",
                "9:approve": "approve",
                "10:action": "agent",
                "11:parallel/attempt-2/1:run": "run",
            },
        )


class PastRuns(CommandTest):
    def test_a_run_is_listed_compared_reported_and_pruned(self):
        self.assertEqual(self.json("runs"), [])
        run = self.json("writing.yaml", "hi")["run"]
        listed = {"run": run, "name": "writing.yaml", "started": int}
        self.assert_has(self.json("runs"), [listed | {"status": "succeeded"}])
        self.assertIn(run, self.troupe("runs").stdout)
        self.assertEqual(
            (self.state / "runs" / run / "workspace/note").read_text(), "hi\n"
        )
        self.assertIn(
            "+++ b/note\n@@ -0,0 +1 @@\n+hi\n", self.troupe("diff", run).stdout
        )

        self.troupe("report", "last")
        self.assertEqual(len(list(self.folder.glob("*.html"))), 1)
        self.troupe("report", run, "-o", "page")
        self.assertIn("<html", (self.folder / "page").read_text())
        self.assertIn("<html", self.troupe("report", run, "--output", "-").stdout)

        self.troupe("gc")
        self.assertIn(run, self.troupe("gc", "--dry-run", "--older-than", "0").stdout)
        (self.state / "runs" / run / "journal.jsonl").write_text("damaged\n")
        self.assert_has(self.json("runs"), [{"status": "unreadable"}])
        self.troupe("gc", "--older-than", "0")
        self.assertEqual(self.json("runs"), [])


class Sandboxes(CommandTest):
    def test_a_live_sandbox_is_listed_and_stopped(self):
        self.assertEqual(self.json("ps"), [])
        for words in ["{id}"], ["--all"], ["--force", "{run}"]:
            process = self.start_endless_run()
            [listed] = self.json("ps")
            wanted = {"id": str, "state": "live", "run": str, "provider": "local"}
            self.assert_has(listed, wanted | {"created": int, "pid": process.pid})
            runs = {each["run"]: each["status"] for each in self.json("runs")}
            self.assertEqual(runs[listed["run"]], "running")
            self.troupe("stop", *(word.format(**listed) for word in words))
            said = process.stderr.read().splitlines()
            process.wait()
            self.assertEqual(process.returncode, 1)
            self.assertEqual(self.json("ps"), [])
        events = self.checked(json.loads(line) for line in said if line[:1] == "{")
        self.assertIn("lost", [each["state"] for each in events["sandbox_changed"]])

    def test_a_sandbox_that_may_still_exist_exits_with_3(self):
        self.write("../state/leases/troupe-x.json", "damaged")
        self.assert_has(self.json("ps"), [{"id": "troupe-x", "state": "unreadable"}])
        self.troupe("gc", status=3)
        self.troupe("stop", "--all", status=3)

    def test_bench(self):
        trial = {
            "mix": str,
            "bytes": 512,
            "in_flight": 2,
            "rate": None,
            "calls": int,
            **dict.fromkeys(["seconds", "calls_per_second"], float),
            **dict.fromkeys(["p50_us", "p99_us", "p999_us"], float),
        }
        brief = ["--seconds", "0.01", "--in-flight", "2", "--quiet"]
        found = self.json(
            *["bench", "writing.yaml", *brief, "--size", "512", "--svg", "plot"],
            *["--mix", "read=8,write=1", "--mix", "write"],
        )
        self.assert_has(
            found, {"provider": "local", "journal": True, "trials": [trial]}
        )
        self.assertEqual(len(found["trials"]), 2)
        self.assertIn("<svg", (self.folder / "plot").read_text())
        found = self.json(
            *["bench", "--run-on", "inplace", "-C", ".", *brief, "--mix", "command"],
            *["--rate", "200", "--beside", "1:sleep 600", "--no-journal"],
        )
        trial |= {"mix": "command", "bytes": None, "rate": float}
        self.assert_has(found, {"journal": False, "trials": [trial]})

    def test_an_image_is_refused_where_there_is_no_container(self):
        for words in ["run"], ["bench"], ["mcp"], ["serve", "--certificates", "."]:
            done = self.troupe(*words, "writing.yaml", "--image", "a", status=2)
            self.assertIn("--image needs", done.stderr)


class Sharing(CommandTest):
    def ask(self, server, method, **parameters):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())

    def call(self, server, name, failed=False, **arguments):
        result = self.ask(server, "tools/call", name=name, arguments=arguments)[
            "result"
        ]
        content = [{"type": "text", "text": str}]
        self.assert_has(result, {"content": content, "isError": failed}, str(result))
        return result["content"][0]["text"]

    def test_mcp_offers_every_tool_with_its_arguments(self):
        self.write("project/given", "host")
        server = self.start(
            *["mcp", self.flow(sandbox={"project": "project"}), "--quiet"],
            *["--collect", "a", "--events", "events.jsonl"],
        )
        for revision in "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25":
            self.assert_has(
                self.ask(server, "initialize", protocolVersion=revision)["result"],
                {
                    "protocolVersion": revision,
                    "capabilities": {"tools": dict},
                    "serverInfo": {"name": "troupe", "version": str},
                },
            )
        discovered = self.ask(server, "server/discover")["result"]
        self.assertIn("2026-07-28", discovered["supportedVersions"])

        listed = self.ask(server, "tools/list")["result"]["tools"]
        tools = {each["name"]: each for each in listed}
        for name, (required, optional, only_reads) in MCP_TOOLS.items():
            types = {key: {"type": kind} for key, kind in (required | optional).items()}
            wanted = {
                "description": str,
                "inputSchema": {"type": "object", "properties": types},
                "annotations": {"readOnlyHint": only_reads},
            }
            self.assert_has(tools, {name: wanted})
            now_required = tools[name]["inputSchema"].get("required", [])
            self.assertLessEqual(set(now_required), set(required), name)

        self.call(server, "write_file", path="a", content="1\n2\n3\n")
        self.call(server, "str_replace", path="a", old_str="2", new_str="two")
        self.assertRegex(
            self.call(server, "read_file", path="a", offset=1, limit=1), "^two\n"
        )
        self.assertEqual(self.call(server, "list_files"), "a")
        self.assertEqual(self.call(server, "list_host_files"), "given")
        self.call(server, "copy_from_host", path="given")
        self.call(server, "copy_to_host", path="given")
        said = self.call(
            server, "execute_command", True, command="cat given; exit 3", timeout=600
        )
        self.assertRegex(said, r"(?s)^Error \(exit 3\).*host")
        self.assert_has(
            self.ask(server, "tools/call", name="x"), {"error": {"code": -32602}}
        )
        server.communicate()
        self.assertEqual(server.returncode, 0)
        collected = sorted(each.name for each in self.folder.glob("artifacts/*"))
        self.assertEqual(collected, ["a", "given"])
        self.assertIn("tool_finished", self.checked(self.events()))

    def test_mcp_needs_yes_to_work_in_place(self):
        words = ["mcp", "--run-on", "inplace", "-C", "."]
        self.troupe(*words, status=2)
        self.troupe(*words, "--yes")

    def test_a_flow_runs_in_a_served_sandbox(self):
        made = self.troupe("certs", "keys", status=None)
        if "built without" in made.stderr:
            self.skipTest("troupe was built without CAF's I/O and OpenSSL modules")
        self.assertEqual(made.returncode, 0, made.stderr)
        self.assertLessEqual(
            {"ca.pem", "server.pem", "server.key", "client.pem", "client.key"},
            {each.name for each in self.folder.glob("keys/*")},
        )
        server = self.start(
            *["serve", "writing.yaml", "--run-on", "inplace", "-C", self.home, "--yes"],
            *["--listen", "127.0.0.1:0", "--certificates", "keys", "--quiet"],
            *["--collect", "served", "--events", "events.jsonl"],
        )
        address = server.stdout.readline()
        self.assertRegex(address, r"^127\.0\.0\.1:\d+\n$")
        sandbox = {"address": address.strip(), "certificates": "keys"}
        flow = self.flow(
            {"run": "echo hi | tee served"}, run_on="remote", sandbox=sandbox
        )
        self.assertEqual(self.troupe(flow).stdout, "hi\n")
        server.terminate()
        server.communicate()
        self.assertEqual(server.returncode, 143)
        self.assertEqual((self.folder / "artifacts/served").read_text(), "hi\n")
        self.assertIn("run_finished", self.checked(self.events()))


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    # To ctest, 77 means that a case was skipped.
    sys.exit(1 if not outcome.wasSuccessful() else 77 if outcome.skipped else 0)
