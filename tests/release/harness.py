"""Runs the command as a user would, in a scratch folder with a bare environment."""

import http.server
import json
import os
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

TROUPE = Path(os.environ["TROUPE"]).resolve()


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def says(text):
    return 200, {
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": 7,
            "completion_tokens": 2,
            "prompt_tokens_details": {"cached_tokens": 3},
        },
    }


class Replier(http.server.BaseHTTPRequestHandler):
    """Notes each request, and answers with the next of its server's `replies`."""

    def answer(self):
        asked = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(
            (self.command, self.path, json.loads(asked or "{}"))
        )
        status, content = self.server.replies.pop(0)
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


class UserTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name).resolve()
        self.state = self.home / "state"
        self.folder = self.home / "work"
        self.folder.mkdir()
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "TROUPE_HOME": str(self.state),
            "DOCKER_HOST": f"unix://{self.home}/no-engine",
        }

    def write(self, name, content):
        """Writes text, or any other value as JSON, which is also YAML."""
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return file

    def troupe(self, *words, status=0, stdin="", program=TROUPE):
        done = subprocess.run(
            [program, *words],
            cwd=self.folder,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
        )
        if status is not None:
            said = (done.stdout + done.stderr)[-3000:]
            self.assertEqual(done.returncode, status, f"{words}: {said}")
        return done

    def json(self, *words, **options):
        return json.loads(self.troupe(*words, "--json", **options).stdout)

    def serve(self, *replies):
        """Starts a server on loopback that fills `self.requests`, and gives its address."""
        server = http.server.HTTPServer(("127.0.0.1", 0), Replier)
        server.replies = list(replies)
        server.requests = self.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def events(self):
        return json_lines((self.folder / "events.jsonl").read_text())

    def assert_has(self, found, wanted, at="$"):
        """Checks that `found` has all that `wanted` has. It may have more fields.

        A type stands for any value of that type, with `float` for any number. A tuple
        lists choices. A list of one item stands for a list of one or more such items.
        """
        if isinstance(wanted, dict):
            self.assertIsInstance(found, dict, at)
            for key, each in wanted.items():
                self.assertIn(key, found, at)
                self.assert_has(found[key], each, f"{at}.{key}")
        elif isinstance(wanted, list):
            self.assertIsInstance(found, list, at)
            self.assertTrue(found, f"{at} is empty")
            for item in found:
                self.assert_has(item, wanted[0], f"{at}[]")
        else:
            choices = wanted if isinstance(wanted, tuple) else (wanted,)
            fits = any(
                type(found) is each
                or (each is float and type(found) is int)
                or (type(found) is type(each) and found == each)
                for each in choices
            )
            self.assertTrue(fits, f"{at} is {found!r}, not {wanted!r}")
