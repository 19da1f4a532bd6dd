"""Runs workflows from Python, and the snippets of docs/python.md.

usage: with-services runs.py TROUPE [unittest's options]
"""

import asyncio
import json
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import troupe
from library_fixture import LibraryFixture
from run_fixture import SCRIPT, answer_as_a_model, main

SOURCE = Path(__file__).resolve().parents[2]


def add(
    a: Annotated[int, "The first"],
    b: list[float] | None = None,
    how: Literal["up"] = "up",
):
    """Adds numbers."""
    return {"sum": a + sum(b or [])}


class Runs(LibraryFixture):
    def run_flow(self, *steps, run=troupe.run, agents=None, **options):
        self.flow(*steps, agents=agents or {})
        return run(self.folder / "flow.yaml", runtime=self.open_runtime(), **options)

    def test_a_run_takes_input_variables_and_functions_and_tells_of_its_events(self):
        events = []
        result = self.run_flow(
            {
                "tool": "add",
                "args": {"a": "{{n}}", "b": [1, 2]},
                "output_variable": "added",
            },
            "echo {{input}} {{added.sum}}",
            input="é",
            variables={"n": 4},
            tools=[add],
            on_event=events.append,
        )
        self.assertEqual((bool(result), result.output), (True, "é 7"), result)
        self.assertEqual(
            (events[0].type, events[-1].type), ("run_started", "run_finished")
        )

    def test_a_model_is_told_of_a_function_and_of_what_it_raises(self):
        asked = []
        self.serve_a_model(
            lambda request: asked.append(request.body) or answer_as_a_model(request)
        )
        agents = {"adder": {"tools": ["add"]}}
        step = {"agent": "adder", "action": "$$"}
        result = self.run_flow(step, agents=agents, tools=[add], model="any")
        self.assertEqual(result.usage_by_agent["adder"].output_tokens, 5)
        offered = {
            it["function"]["name"]: it["function"]
            for it in json.loads(asked[0])["tools"]
        }
        self.assertEqual(offered["add"]["description"], "Adds numbers.")
        schema = offered["add"]["parameters"]
        self.assertEqual(
            schema["properties"]["a"], {"type": "integer", "description": "The first"}
        )
        self.assertEqual(schema["required"], ["a"])
        self.addCleanup(SCRIPT.pop, "adder")
        SCRIPT["adder"] = [{"call": "add", "args": {"a": 0}}, {"say": "{{result}}"}]
        result = self.run_flow(step, agents=agents, tools={"add": lambda a: 1 / a})
        self.assertIn("ZeroDivisionError: division by zero", result.output)

    def test_only_a_run_that_cannot_start_raises(self):
        failed = self.run_flow("exit 9")
        self.assertEqual((failed.status, "exit 9" in failed.error), ("failed", True))
        self.assertRaisesRegex(ValueError, "flow.yaml:1", self.run_flow, {"rnu": "x"})
        self.assertRaisesRegex(
            TypeError, "no option tool$", self.run_flow, "true", tool=[]
        )
        self.assertRaisesRegex(
            TypeError, "JSON", self.run_flow, "true", tools=[self.odd]
        )

    def odd(self, path: Path):
        pass

    def test_a_callback_that_raises_cancels_the_run(self):
        self.assertRaises(
            ZeroDivisionError, self.run_flow, self.sleep, on_event=lambda _: 1 / 0
        )
        self.assertEqual(self.traces(), [])

    def test_approvals_go_to_a_function(self):
        for verdict in True, False:
            result = self.run_flow(
                {"approve": "Go?"},
                approve=lambda _, text, verdict=verdict: verdict and "Go?" in text,
            )
            self.assertEqual(bool(result), verdict)

    def test_a_run_on_a_sandbox_of_one_s_own_has_a_journal_and_resumes(self):
        self.open_runtime(state_directory=self.state)
        box, warnings = self.sandbox(), []
        steps = "echo once >> log", "cat log needed"

        def resume(on):
            def note(event):
                warnings.extend(
                    [event.fields["message"]] if event.type == "warning" else []
                )

            return self.run_flow(*steps, run_on=on, resume=failed.id, on_event=note)

        failed = self.run_flow(*steps, run_on=box, journal=True)
        journal = (self.state / "runs" / failed.id / "journal.jsonl").read_text()
        self.assertEqual(journal.count('"type":"call_sent"'), 2)
        box.write_file("needed", "given")
        self.assertFalse(resume(self.sandbox()))
        self.assertIn("another sandbox", warnings.pop())
        self.assertEqual((resume(box).output, warnings), ("once\ngiven", []))

    def test_a_journal_that_fails_leaves_the_sandbox_working(self):
        self.state.mkdir()
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=1m", "none", self.state], check=True
        )
        self.addCleanup(subprocess.run, ["umount", "--lazy", self.state], check=True)
        self.open_runtime(state_directory=self.state)
        box = self.sandbox()
        result = self.run_flow(
            "cat /dev/zero > full; seq 10000", "true", "true", run_on=box, journal=True
        )
        self.assertIn("journal", result.error)
        self.assertEqual(self.said(box, "echo alive"), "alive")

    def test_closing_a_runtime_cancels_its_runs_and_waits_for_their_tools(self):
        ended = []

        def slow():
            reached.set()
            time.sleep(2.5)
            ended.append(True)

        reached = threading.Event()
        with ThreadPoolExecutor() as pool:
            run = pool.submit(self.run_flow, {"tool": "slow"}, tools=[slow])
            self.assertTrue(reached.wait(60))
            self.runtime.close()
            self.assertEqual((ended, run.result().status), ([True], "cancelled"))

    def test_ctrl_c_cancels_a_run(self):
        self.flow(self.sleep)
        process = self.start_python("troupe.run('flow.yaml')")
        self.eventually(self.sleepers)
        process.send_signal(signal.SIGINT)
        self.assertIn("KeyboardInterrupt", self.finish(process, -signal.SIGINT))
        self.assertEqual(self.traces(), [])

    def test_async_tools_run_on_the_caller_s_loop_and_its_cancel_ends_the_run(self):
        async def work():
            loop, reached = asyncio.get_running_loop(), asyncio.Event()

            async def hold():
                self.assertIs(asyncio.get_running_loop(), loop)
                reached.set()
                await asyncio.Event().wait()

            run = self.run_flow(
                "true", {"tool": "hold"}, run=troupe.run_async, tools=[hold]
            )
            task = asyncio.create_task(run)
            await asyncio.wait_for(reached.wait(), 60)
            task.cancel()
            await asyncio.wait([task])
            self.assertEqual((task.cancelled(), self.traces()), (True, []))

        asyncio.run(work())


class Page(LibraryFixture):
    def test_each_snippet_prints_what_its_comments_say(self):
        self.use("docker")
        self.engine("tag", self.settings["image"], "python:3.12-slim")
        self.addCleanup(self.engine, "rmi", "python:3.12-slim")
        pages = "".join(
            (SOURCE / it).read_text() for it in ("docs/python.md", "README.md")
        )
        for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", pages, re.DOTALL):
            (self.folder / name).write_text(text)
        snippets = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
        self.assertGreater(len(snippets), 3)
        for snippet in snippets:
            expected = re.findall(r"print\(.*\)  # (.*)", snippet)
            self.assertEqual(
                self.finish(self.start_python(snippet)).splitlines(), expected
            )


if __name__ == "__main__":
    main()
