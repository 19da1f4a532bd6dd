"""Makes real runs with scripted models, and reads their reports in a real browser.

usage: report.py TROUPE [unittest's arguments]
"""

import base64
import os
import re
import shutil
import stat
import tempfile
import unittest
from pathlib import Path

from chromium import Chromium
from run_fixture import KEY, MARKUP, PRICED, RunFixture, main

STORED = Path(__file__).parent / "stored/v1"
ONE_PIXEL_GIF = "R0lGODlhAQABAIAAAP8AAP///yH5BAAAAAAALAAAAAABAAEAAAICRAEAOw=="


def row(path):
    return f'.row[aria-label^="{path},"]'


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
        fetched = [it for it in self.browser.requests() if not it.startswith("data:")]
        self.assertEqual(fetched, [self.page.as_uri()])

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
        # Either branch may be the first to reach the sandbox.
        self.await_line(process, "2:parallel/[12]:run", "call_sent")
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
        self.assertEqual(
            page.each("#usage td")[1:], ["4", "40", "0", "20", "60", "unknown"]
        )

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
        self.assertEqual(page.text("#items-shown"), "1 to 25 of 10,000")
        page.click("#items [value=number]")
        page.click("#later-items")
        self.assertEqual(self.item_numbers(), list(range(9974, 9949, -1)))

    def item_numbers(self):
        return [int(it) for it in self.browser.each("#items tbody th")]

    def fill(self, field, text):
        self.browser.evaluate(f"document.querySelector('{field}').select()")
        self.browser.type(text)

    def test_items_are_sorted_and_filtered_by_status_time_and_cost(self):
        self.serve_a_model()
        body = [
            {"run": "true"},
            {"agent": "echo", "action": "{{item}}"},
        ]
        over = ["$" * 15, "bad " + MARKUP, "$" * 95, "$" * 5]
        loop = {"over": over, "on_failure": "continue", "parallel": True, "steps": body}
        self.run_steps([{"loop": loop}], llm=PRICED)

        def let_each_item_take_its_time(lines):
            """Everything starts at once, and the agents end seconds apart."""
            events = lines[2:]
            for line in events:
                item = re.search(r"\[(\d)\]/2:", line["path"])
                if item and line["type"] == "step_finished":
                    line["time"] = 1e9 + [3, 2, 1, 9][int(item[1])]
                else:
                    line["time"] = 1e9
            for line in events[[it["path"] for it in events].index("1:loop") + 1 :]:
                line["time"] += 10 if line["path"] in ["", "1:loop"] else 0
            lines[2:] = sorted(events, key=lambda line: line["time"])

        self.rewrite_journal(let_each_item_take_its_time)
        page = self.open_report()
        self.assertIn("$0.13", page.text("#figures"))
        self.assertEqual(self.item_numbers(), [0, 1, 2, 3])
        self.assertEqual(
            page.each("#items td:last-child"), ["$0.020", "$0.00", "$0.10", "$0.010"]
        )
        for column, order in [
            ("cost", [2, 0, 3, 1]),
            ("cost", [1, 3, 0, 2]),
            ("state", [1, 0, 2, 3]),
            ("took", [3, 0, 1, 2]),
        ]:
            page.click(f"#items th [value={column}]")
            self.assertEqual(self.item_numbers(), order)
        self.fill("#item-time", "1.5")
        self.assertEqual(self.item_numbers(), [3, 0, 1])
        self.fill("#item-cost", "0.015")
        self.assertEqual(self.item_numbers(), [0])
        self.fill("#item-cost", "0")
        page.click("#item-states [value=failed]")
        self.assertEqual(self.item_numbers(), [1])
        self.assertIn("will not do bad </script>", page.text("#items .outcome"))
        page.click("#items tbody a")
        self.assertEqual(page.each("#conversation .path"), ["1:loop/[1]/2:echo"])
        self.open_report(width=360)
        self.assertEqual(page.each("html", "it.scrollWidth - it.clientWidth"), [0])

    def test_a_waiting_run_shows_its_question_and_later_the_answer(self):
        steps = [{"approve": {"description": MARKUP}}]
        self.troupe(*self.workflow(steps), "--approvals", "later", status=4)
        page = self.open_report()
        self.assertIn("waiting", page.text("#status"))
        self.assertEqual(page.each("#troubles .card", "it.id"), ["questions"])
        self.assertEqual(page.each("#questions pre"), [MARKUP])
        self.troupe(*page.each("#questions code")[0].split()[1:])
        self.open_report()
        self.assertEqual(page.each("#questions"), [])
        self.assert_in_order(page.text("#conversation"), MARKUP, "was approved")

    def test_an_image_is_shown_only_if_its_bytes_are_an_image(self):
        (self.folder / "dot").mkdir()
        for name in ["dot.gif", "dot/dot.gif"]:
            (self.folder / name).write_bytes(base64.b64decode(ONE_PIXEL_GIF))
        look = {"agent": "viewer", "action": "Look.", "images": ["dot.gif"]}
        agents = {"viewer": {"tools": ["view_image"]}}
        self.run_steps([look], agents=agents, sandbox={"seed_from": "dot"})
        page = self.open_report()
        self.assertEqual(page.each("#conversation img", "it.naturalWidth"), [1, 1])
        self.assertEqual(self.page.read_text().count(ONE_PIXEL_GIF), 1)
        self.assertEqual(self.journal().read_text().count(ONE_PIXEL_GIF), 1)
        drawing = base64.b64encode(b"<svg xmlns='http://www.w3.org/2000/svg'/>")
        for forged in [drawing.decode(), ONE_PIXEL_GIF + '"]' + MARKUP]:
            self.rewrite_journal(
                lambda lines, content=forged: [
                    it.update(content=content)
                    for it in lines
                    if it.get("note", "").startswith("image-")
                ]
            )
            self.open_report()
            self.assertEqual(page.each("img"), [])
            self.assertIn("An image is left out.", page.text("#conversation"))

    def test_a_delegate_stands_under_its_caller_and_is_counted_once(self):
        agents = {"boss": {"delegates": ["echo"]}, "echo": {}}
        self.run_steps([{"agent": "boss", "action": "Go."}], agents=agents)
        page = self.open_report()
        self.assert_in_order(
            self.conversation("1:boss"), "delegate", "Fetch honey.", "My aide said"
        )
        self.assertNotIn("Tools working", page.text("#totals"))
        self.assertIn("Heard Fetch honey.", self.conversation("1:boss/call-1-1:echo"))


if __name__ == "__main__":
    main()
