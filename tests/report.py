"""Makes real runs with scripted models, and reads their reports in a real browser.

usage: report.py TROUPE [unittest's arguments]
"""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import time
import unittest
import zlib
from pathlib import Path

from chromium import TIMEOUT_SECONDS, Chromium

TROUPE = ""
STORED = Path(__file__).parent / "stored/v1"
KEY = "sk-test-4f9a1c77d2e84b0b9a35"
MARKUP = (
    "</script></title><script>window.planted = 1</script><!--<script>"
    "<img src=planted.png onerror='window.planted = 1'>"
)
SCRIPT = {
    "writer": [
        {"call": "execute_command", "args": {"command": "echo $((6 * 7)) bees"}},
        {"say": "I counted {{result}}"},
    ],
    "parrot": [
        {"call": "write_file", "args": {"path": "said", "content": "{{prompt}}"}},
        {"call": "read_file", "args": {"path": "said"}},
        {"say": "{{result}}"},
    ],
    "default": ["Heard {{prompt}}"],
}
AGENTS = {
    "writer": {"instructions": "You keep bees."},
    "parrot": {"instructions": MARKUP},
    "echo": {"role": "Echo"},
    "paced": {"max_rpm": 1},
}


def row(path):
    return f'.row[aria-label^="{path},"]'


class RunFixture(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.state = self.folder / "state"
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name == "PATH" or name.endswith("SAN_OPTIONS")
        } | {
            "HOME": str(self.folder),
            "TROUPE_HOME": str(self.state),
            "OPENAI_BASE_URL": "http://127.0.0.1:1/v1",
        }

    def start(self, *words):
        process = subprocess.Popen(
            [TROUPE, *words],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        self.addCleanup(lambda: (process.kill(), process.__exit__(None, None, None)))
        return process

    def troupe(self, *words, status=0):
        process = self.start(*words)
        out, err = process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertEqual(process.returncode, status, err)
        return err if status else out

    def workflow(self, steps, **more):
        flow = {"run_on": "local", "llm": "script:script.yaml", "agents": AGENTS}
        (self.folder / "script.yaml").write_text(json.dumps(SCRIPT))
        (self.folder / "flow.yaml").write_text(
            json.dumps(flow | {"steps": steps} | more)
        )
        return "run", "flow.yaml", "--quiet"

    def run_steps(self, steps, status=0, **more):
        self.troupe(*self.workflow(steps, **more), status=status)

    def journal(self):
        return next(self.state.glob("runs/*/journal.jsonl"))

    def await_line(self, process, path, kind):
        wanted = f'"path":"{path}","type":"{kind}"'
        deadline = time.monotonic() + TIMEOUT_SECONDS
        journals = "runs/*/journal.jsonl"
        while not any(wanted in it.read_text() for it in self.state.glob(journals)):
            self.assertIsNone(process.poll())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def rewrite_journal(self, change):
        """Lets `change` edit the journal's lines, and then mends their checksums."""
        lines = [json.loads(text) for text in self.journal().read_bytes().splitlines()]
        change(lines)
        checksum, sealed = 0, b""
        for line in lines:
            del line["crc"]
            body = json.dumps(line, ensure_ascii=False).encode()[:-1]
            checksum = zlib.crc32(checksum.to_bytes(4, "little") + body)
            sealed += body + b',"crc":"%08x"}\n' % checksum
        self.journal().write_bytes(sealed)


class Command(RunFixture):
    def setUp(self):
        super().setUp()
        shutil.copytree(STORED, self.state)
        self.id = self.journal().parent.name

    def test_it_writes_a_private_file_named_after_the_run(self):
        page = self.folder / f"troupe-report-{self.id}.html"
        page.write_text("older")
        page.chmod(0o644)
        self.assertEqual(self.troupe("report", "last"), f"{page.name}\n")
        self.assertEqual(stat.S_IMODE(page.stat().st_mode), 0o600)
        self.assertTrue(page.read_text().startswith("<!doctype html>"))
        self.assertEqual(set(self.folder.iterdir()), {page, self.state})

    def test_a_new_file_may_be_named_in_any_way(self):
        for name in ["bare.html", "new/folder/page.html", self.folder / "whole.html"]:
            self.assertEqual(self.troupe("report", "last", "-o", name), f"{name}\n")
            self.assertTrue((self.folder / name).read_text().endswith("</html>\n"))

    def test_a_dash_is_standard_output(self):
        page = self.troupe("report", self.id, "-o", "-")
        self.assertTrue(page.endswith("</html>\n"))
        self.assertEqual(list(self.folder.iterdir()), [self.state])

    def test_an_unknown_run_is_bad_input(self):
        self.assertIn("no run named 'nil'", self.troupe("report", "nil", status=2))

    def test_a_damaged_journal_is_bad_input(self):
        self.journal().write_text(self.journal().read_text().replace("1:run", "1:ran"))
        self.assertIn("line 5 is damaged", self.troupe("report", "last", status=2))

    def test_a_file_that_cannot_be_written_is_a_failure(self):
        os.mkfifo(self.folder / "pipe")
        for name in ["state/last/page.html", "state", "pipe"]:
            said = self.troupe("report", "last", "-o", name, status=1)
            self.assertIn(f"cannot write {name}", said)

    def test_the_journal_is_not_overwritten_under_any_name(self):
        before = self.journal().read_bytes()
        (self.folder / "link").symlink_to(self.journal())
        for name in [self.journal(), "link"]:
            said = self.troupe("report", "last", "-o", name, status=2)
            self.assertIn("is the run's journal", said)
        self.assertEqual(self.journal().read_bytes(), before)

    def test_keys_stay_withheld(self):
        self.environment["OPENAI_API_KEY"] = KEY
        self.run_steps([{"run": f"echo {KEY} {KEY[::-1]}"}])
        self.environment["LATER_API_KEY"] = KEY[::-1]
        page = self.troupe("report", "last", "-o", "-")
        self.assertIn("withheld:OPENAI_API_KEY ${LATER_API_KEY}", page)
        self.assertNotIn(KEY, page)
        self.assertNotIn(KEY[::-1], page)


# With CI=true a missing browser fails these cases, in `setUp`.
@unittest.skipUnless(
    shutil.which("chromium") or os.environ.get("CI") == "true",
    "chromium is not installed",
)
class Page(RunFixture):
    @classmethod
    def setUpClass(cls):
        if not shutil.which("chromium"):
            return
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.browser = Chromium(Path(cls.enterClassContext(folder)))
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.assertTrue(shutil.which("chromium"), "CI=true, and chromium is missing")
        super().setUp()

    def open_report(self, **window):
        self.page = self.folder / "page.html"
        self.troupe("report", "last", "-o", self.page)
        self.browser.open(self.page, **window)
        return self.browser

    def tearDown(self):
        self.assertEqual(self.browser.console_messages(), [])
        self.assertEqual(self.browser.requests(), [self.page.as_uri()])

    def conversation(self, path):
        self.browser.click(row(path))
        return self.browser.text("#conversation")

    def assert_in_order(self, text, *parts):
        self.assertRegex(text, "(?s)" + ".*".join(map(re.escape, parts)))

    def test_a_click_on_a_step_shows_its_conversation(self):
        self.run_steps(
            [
                {"run": "echo hive | tr a-z A-Z"},
                {"agent": "writer", "action": "Count them."},
                {"tool": "write_file", "args": {"path": "tally", "content": "many"}},
            ]
        )
        page = self.open_report()
        self.assertEqual(page.text("#troubles"), "")
        self.assert_in_order(self.conversation("1:run"), "tr a-z A-Z", "Output", "HIVE")
        self.assert_in_order(self.conversation("3:write_file"), "tally", "many")
        self.assert_in_order(
            self.conversation("2:writer"),
            *["Persona", "You keep bees.", "Prompt", "Count them."],
            *["execute_command", "echo $((6 * 7)) bees", "42 bees"],
            *["Reply", "I counted 42 bees"],
        )
        self.assertEqual(page.each("#usage tbody tr > *")[:3], ["writer", "", "2"])

    def test_root_causes_come_first_and_lead_to_their_steps(self):
        branches = {"over": list(range(40)), "parallel": True, "on_failure": "finish"}
        self.run_steps(
            [
                {"run": "exit 9", "skip_on_failure": True},
                {"agent": "echo", "action": "{{undefined}}"},
                {"run": "[ {{item}} != 33 ] || ! echo sour >&2", "loop": branches},
            ],
            status=1,
        )
        page = self.open_report()
        self.assertEqual(
            page.each("main .card", "it.id")[:4],
            ["failures", "warnings", "overcome", "timeline"],
        )
        self.assertEqual(page.each("#failures a"), ["3:loop/[33]:run"])
        self.assertEqual(page.each("#failures pre"), ["exit 1: sour"])
        self.assertEqual(page.each("#overcome a"), ["1:run"])
        self.assertEqual(page.each(row("3:loop/[33]:run")), [])
        page.click(row("1:run"))
        page.click("#failures a")
        self.assertIn("[33]", page.text("[aria-selected=true]"))
        self.assertIn("sour", page.text("#conversation"))

    def test_waiting_is_told_apart_from_working(self):
        self.run_steps([{"agent": "parrot", "action": "Hello"}, {"run": "true"}])
        # So many seconds pass before each line of these types.
        pauses = {"model_asked": 1, "model_answered": 2, "call_sent": 4}
        pauses |= {"tool_finished": 7, "ready": 5, "result": 3}

        def set_the_clock(lines):
            now = 1e9
            for line in lines[2:]:
                keys = [line.get(name) for name in ["type", "state"]]
                keys += [line["note"]] if line["type"] == "noted" else []
                now = line["time"] = now + sum(pauses.get(key, 0) for key in keys)

        self.rewrite_journal(set_the_clock)
        page = self.open_report()
        self.assertEqual(
            page.each('.row[aria-level="2"]', "it.ariaLabel"),
            [
                "scripted, waited 1 s, worked 2 s",
                "write_file, waited 9 s, worked 7 s",
                "scripted, waited 1 s, worked 2 s",
                "read_file, worked 7 s",
                "scripted, waited 1 s, worked 2 s",
            ],
        )
        self.assertIn("waited 4 s, worked 3 s", self.conversation("2:run"))
        self.assertEqual(page.each("#totals b"), ["6 s", "17 s", "16 s", "5 s"])
        # The run step waits from 32 s to 36 s of 39, and then works.
        [pixels] = page.each(
            row("2:run") + " canvas",
            "[...it.getContext('2d').getImageData(0, 14, it.width, 1).data]",
        )
        waiting, working = (
            pixels[int(len(pixels) / 4 * second / 39) * 4 :] for second in [34, 37.5]
        )
        self.assertGreater(waiting[0], waiting[1])
        self.assertLess(working[0], working[1])

    def test_a_back_off_is_waiting_and_its_attempts_are_one_step(self):
        flaky = "[ -e tried ] && echo fine || { touch tried; exit 3; }"
        self.run_steps([{"run": flaky, "max_retries": 1, "retry_delay": 0.05}])
        page = self.open_report()
        self.assert_in_order(
            self.conversation("1:run"), "failed", "waited 50 ms", "exit 3", "fine"
        )
        self.assertEqual(page.each("#troubles .card", "it.id"), ["overcome"])

    def test_markup_and_escapes_stay_text(self):
        self.run_steps(
            [
                {"agent": "parrot", "action": MARKUP},
                {"run": r"printf '\033[31mred \377 \342\200\256'"},
                {"name": "<b>", "run": "cat said >&2; exit 1"},
            ],
            status=1,
        )
        self.rewrite_journal(
            lambda lines: [it.update(name=MARKUP) for it in lines if "name" in it]
        )
        page = self.open_report()
        self.assertIn(MARKUP, page.evaluate("document.title"))
        self.assertEqual(page.each("h1"), [MARKUP])
        self.assertIn(MARKUP, page.text("#failures"))
        self.assertIn("\\x1b[31mred \ufffd \\u202e", self.conversation("2:run"))
        self.conversation("1:parrot")
        # It is in the persona, the prompt, an argument, a result and the reply.
        self.assertEqual(sum(MARKUP in it for it in page.each("#conversation pre")), 5)
        self.assertIsNone(page.evaluate("window.planted"))
        self.assertEqual(page.each("img, script", "it.tagName"), ["SCRIPT"] * 2)

    def test_the_policy_refuses_what_the_page_did_not_come_with(self):
        shutil.copytree(STORED, self.state)
        page = self.open_report()
        with self.assertRaisesRegex(RuntimeError, "TrustedHTML"):
            page.evaluate("document.body.innerHTML = '<b>'")
        with self.assertRaisesRegex(RuntimeError, "Content Security Policy"):
            page.evaluate("fetch('data:,text')")
        page.open(self.page)

    def test_a_long_text_loses_its_middle_and_says_how_much(self):
        self.run_steps([{"run": "printf start%0100000dend 0"}])
        page = self.open_report()
        self.assert_in_order(
            page.text("#output"),
            "start0",
            f"{100_008 - 32_768:,} bytes left out",
            "0end",
        )

    def test_a_run_is_shown_while_running_then_killed_then_resumed(self):
        stuck = {"run": "[ -e {{go}} ] || sleep 600"}
        process = self.start(
            *self.workflow(
                [{"agent": "writer", "action": "Count."}, {"parallel": [stuck, stuck]}],
                sandbox={"concurrency": 1},
                variables={"go": str(self.folder / "go")},
            )
        )
        for branch in [1, 2]:
            self.await_line(process, f"2:parallel/{branch}:run", "briefed")
        self.await_line(process, "2:parallel/1:run", "call_sent")
        doing = ["Running its command", "Waiting to run its command"]
        page = self.open_report()
        self.assertIn("running", page.text("#status"))
        self.assertCountEqual(page.each("#in-flight pre"), doing)

        process.kill()
        process.wait()
        with self.journal().open("a") as journal:
            journal.write('{"v":1,"time":17')
        self.open_report()
        self.assertIn("interrupted", page.text("#status"))
        self.assertCountEqual(page.each("#in-flight pre"), doing)
        self.assertEqual(page.console_messages(), [])

        def let_five_hours_pass(lines):
            resumed = [line.get("resumed") for line in lines].index(True)
            for line in lines[resumed:]:
                line["time"] += 5 * 3600

        (self.folder / "go").touch()
        self.troupe("resume", "last")
        self.rewrite_journal(let_five_hours_pass)
        self.open_report()
        self.assertIn("succeeded", page.text("#status"))
        self.assertIn("after a pause of 5 h", page.text("#when"))
        self.assertNotIn("h", page.text("#axis"))
        self.assertEqual(page.each("#in-flight"), [])
        self.assertEqual(len(page.each(row("1:writer"))), 1)
        self.assert_in_order(self.conversation("1:writer"), "I counted", "recalled")

    def test_a_request_that_never_left_the_queue_only_waited(self):
        paced = {"agent": "paced", "action": "Go."}
        process = self.start(*self.workflow([paced, paced]))
        self.await_line(process, "2:paced", "briefed")
        process.kill()
        process.wait()
        page = self.open_report()
        self.assertIn("Waiting for its turn at the model", page.text("#in-flight"))
        self.assertNotIn("worked", self.conversation("2:paced"))

    def test_a_journal_of_the_first_release_is_shown(self):
        shutil.copytree(STORED, self.state)
        page = self.open_report()
        self.assertEqual(page.each("#in-flight a"), ["3:slow"])
        self.assert_in_order(
            self.conversation("2:loop/[1]:writer"),
            *["does not hold its prompt", "10 in, 5 out · worked", "echo b eb5c603d"],
        )
        self.assertEqual(page.each("#usage td")[1:], ["4", "40", "0", "20", "60"])

    def test_keys_move_fold_and_zoom_in_a_narrow_dark_window(self):
        shutil.copytree(STORED, self.state)
        page = self.open_report(width=360, scheme="dark")
        overflow = "it.scrollWidth - it.clientWidth"
        self.assertEqual(page.each("html", overflow), [0])
        page.click(row("1:run"))
        page.press("ArrowDown", "ArrowLeft")
        self.assertEqual(page.each(row("2:loop/[0]:writer")), [])
        page.press("ArrowRight", "ArrowRight")
        self.assertEqual(page.each("#conversation .path"), ["2:loop/[0]:writer"])
        whole = page.text("#axis")
        page.press("+", "+")
        self.assertNotEqual(page.text("#axis"), whole)
        page.press("0", "Enter")
        self.assertEqual(page.text("#axis"), whole)
        self.assertEqual(page.each(":focus", "it.id"), ["conversation"])

    def test_ten_thousand_branches_make_a_screenful_of_rows(self):
        items = {"over": list(range(10_000)), "parallel": True}
        self.run_steps([{"agent": "echo", "action": "<{{item}}>", "loop": items}])
        page = self.open_report()
        self.assertEqual(page.each(".row", "it.ariaExpanded"), ["false"])
        page.click(row("1:loop"))
        page.press("ArrowRight", "End")
        self.assertIn("Heard <9999>", page.text("#conversation"))
        self.assertIn("[9999]", page.text("[aria-selected=true]"))
        self.assertLess(len(page.each(".row")), 50)
        self.assertLess(len(page.each("*", "0")), 1000)
        page.press("/")
        page.type("heard <1234>")
        self.assertEqual(page.each(".row .place"), ["1", "[1234]"])


if __name__ == "__main__":
    TROUPE = str(Path(sys.argv.pop(1)).resolve())
    unittest.main(verbosity=2)
