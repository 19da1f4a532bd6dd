"""Follows docs/tutorial.md on a terminal, and checks the output that it shows.

usage: tutorial.py TROUPE [unittest's options]

A block that opens with `file=NAME` is saved under that name. In a `console` block, a
line that starts with `$ ` is a command, and the lines below it are its output, in
which a line of `...` stands for any number of lines.
"""

import errno
import os
import pty
import re
import signal
import sys
import tempfile
import termios
import unittest
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/tutorial.md"
TROUPE = Path(sys.argv.pop(1)).resolve()

# A command that prints this waits for an answer, so the reader changes terminals.
QUESTION = b"[a]ll from now on: "

# The page shows this as the process id of the command that waits.
PID_SHOWN = "41377"

# The live view erases every frame but its last, which it prints as plain lines.
ERASED = re.compile(r"\x1b\[\?7l.*?\x1b\[\?7h|\r\x1b\[J", re.S)

# These parts differ between runs, so they are masked in the page and in the output.
VARYING = {
    r"\d{8}-\d{6}-[0-9a-f]{8}": "RUN",
    r"\d{4}-\d\d-\d\d \d\d:\d\d": "DATE",
    r"(\d+ min )?[\d.]+ s$": "TIME",
    r"[\d.]+[kM]?/(s|min)$": "RATE",
    r"\[\d+\]:": "[ITEM]:",
    r"\d+ used": "TOKENS used",
    r"[ \t]+": " ",
}


def masked(text):
    lines = [line.rstrip() for line in text.splitlines()]
    for pattern, mask in VARYING.items():
        lines = [re.sub(pattern, mask, line) for line in lines]
    return lines


def matches(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.escape(line) + r"\n"
        for line in masked(shown)
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in masked(printed)))


class Terminal:
    """One shell command, running on a pseudo-terminal of its own."""

    def __init__(self, command, home):
        self.pid, self.screen = pty.fork()
        if self.pid == 0:
            termios.tcsetwinsize(0, (40, 80))
            os.chdir(home / "demo")
            variables = {
                "HOME": str(home),
                "PATH": f"{TROUPE.parent}:/usr/bin:/bin",
                "LANG": "C.UTF-8",
                "TERM": "xterm",
                "NO_COLOR": "1",
                "DOCKER_HOST": f"unix://{home}/no-engine",
            }
            os.execve("/bin/bash", ["bash", "-c", command], variables)
        self.printed = b""
        self.status = None

    def is_asking(self):
        return self.status is None and self.printed.endswith(QUESTION)

    def read(self):
        """Returns what is on the screen once the command has exited or is asking."""
        while self.status is None and not self.is_asking():
            try:
                self.printed += os.read(self.screen, 65536)
            except OSError as error:
                if error.errno != errno.EIO:
                    raise
                self.wait()
        return ERASED.sub("", self.printed.decode())

    def wait(self):
        self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        os.close(self.screen)

    def kill(self):
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
            self.wait()


class Tutorial(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        (self.home / "demo").mkdir()
        self.status = 0
        self.asking = None

    def localised(self, text):
        """Puts this run's home folder and process id in place of the page's."""
        text = text.replace("/home/you", str(self.home))
        if PID_SHOWN in text:
            self.assertIsNotNone(self.asking, "no command is waiting to be killed")
            text = text.replace(PID_SHOWN, str(self.asking.pid))
        return text

    def run_command(self, command, shown):
        if "$?" not in command:
            self.assertEqual(self.status, 0, f"the command before '{command}' failed")
        command = self.localised(command).replace("$?", str(self.status))
        terminal = Terminal(command, self.home)
        self.addCleanup(terminal.kill)
        printed = terminal.read()
        if not matches(self.localised(shown), printed):
            self.fail(f"'{command}' printed:\n{printed}\nThe page shows:\n{shown}")
        # The page shows the error of a command that troupe refuses to start.
        is_refusal = " error: " in shown and terminal.status == 2
        self.status = 0 if terminal.is_asking() or is_refusal else terminal.status
        if terminal.is_asking():
            self.asking = terminal
        elif command.startswith("kill "):
            self.asking.wait()
            self.assertEqual(self.asking.status, -signal.SIGKILL)

    def test_every_command_prints_what_the_page_shows(self):
        page = PAGE.read_text()
        commands_run = 0
        for kind, body in re.findall(r"^```(.+?)\n(.*?)^```$", page, re.M | re.S):
            if " file=" in kind:
                (self.home / "demo" / kind.split("=")[1]).write_text(body)
            elif kind == "console":
                for entry in re.split(r"^\$ ", body, flags=re.M)[1:]:
                    self.run_command(*entry.split("\n", 1))
                    commands_run += 1
        self.assertEqual(self.status, 0, "the last command failed")
        self.assertEqual(commands_run, page.count("\n$ "))
        report = (self.home / "demo/run.html").read_text()
        self.assertIn("Order 500 has not arrived.", report)


if __name__ == "__main__":
    unittest.main()
