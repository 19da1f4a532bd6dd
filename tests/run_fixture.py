"""Runs troupe in a folder of its own, for the tests of what reads a run's events."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TIMEOUT_SECONDS = 120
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
    "boss": [
        {"call": "delegate", "args": {"agent": "echo", "task": "Fetch honey."}},
        {"say": "My aide said {{result}}"},
    ],
    "viewer": [{"call": "view_image", "args": {"path": "dot.gif"}}, {"say": "Seen."}],
    "default": ["Heard {{prompt}}"],
}
AGENTS = {
    "writer": {"instructions": "You keep bees."},
    "parrot": {"instructions": MARKUP},
    "echo": {"role": "Echo"},
    "paced": {"max_rpm": 1},
}
# At this price a token costs a tenth of a cent.
PRICED = {"model": "any", "price": {"input": 1000, "output": 1000}}


def answer_as_a_model(request):
    """Charges a token for each `$` in the prompt, and refuses one that says `bad`."""
    prompt = json.loads(request.body)["messages"][-1]["content"]
    if "bad" in prompt:
        return 400, json.dumps({"error": {"message": f"will not do {prompt}"}}).encode()
    chunk = {
        "model": "any-2026",
        "choices": [{"delta": {"content": f"did {prompt}"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": prompt.count("$"), "completion_tokens": 5},
    }
    return 200, f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()


class RunFixture(unittest.TestCase):
    program = ""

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

    def serve(self, answer, content_type):
        """Starts a server on loopback. `answer` gives each POST's status and body."""

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.body = self.rfile.read(int(self.headers["Content-Length"]))
                if not (reply := answer(self)):
                    return
                self.send_response(reply[0])
                self.send_header("Content-Type", content_type)
                self.send_header("Content-Length", str(len(reply[1])))
                self.send_header("Retry-After", "0")
                self.end_headers()
                self.wfile.write(reply[1])

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

        server = self.enterContext(Server(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def serve_a_model(self, answer=answer_as_a_model):
        address = self.serve(answer, "text/event-stream")
        self.environment["OPENAI_BASE_URL"] = f"{address}/v1"

    def command(self, words):
        return [self.program, *words]

    def start(self, *words):
        process = subprocess.Popen(
            self.command(words),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        self.addCleanup(lambda: (process.kill(), process.__exit__(None, None, None)))
        return process

    def both_streams(self, *words, status=0):
        process = self.start(*words)
        out, err = process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertEqual(process.returncode, status, err)
        return out, err

    def troupe(self, *words, status=0):
        out, err = self.both_streams(*words, status=status)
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
        """`path` is a regular expression."""
        wanted = re.compile(f'"path":"{path}","type":"{kind}"')
        deadline = time.monotonic() + TIMEOUT_SECONDS
        journals = "runs/*/journal.jsonl"
        while not any(
            wanted.search(it.read_text()) for it in self.state.glob(journals)
        ):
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


def main():
    RunFixture.program = str(Path(sys.argv.pop(1)).resolve())
    unittest.main(verbosity=2)
