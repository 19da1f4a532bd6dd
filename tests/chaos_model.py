"""The model server of the chaos trial. It keeps the time of every answer."""

import json
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def reply_to(messages):
    """`use NAME` has the model write a file of that name, and say what it holds."""
    last = messages[-1]
    prompts = [each["content"] for each in messages if each["role"] == "user"]
    first_line = prompts[-1].split("\n")[0]
    if last["role"] == "tool" and "interrupted" not in last["content"]:
        return {"content": f"{len(prompts)}:{last['content'].strip()}"}
    if not first_line.startswith("use "):
        return {"content": f"{len(prompts)}:{first_line}"}
    name = first_line.split()[1]
    command = f"sleep 0.01; echo {name} > made/{name}; cat made/{name}"
    function = {
        "name": "execute_command",
        "arguments": json.dumps({"command": command}),
    }
    return {
        "tool_calls": [{"index": 0, "id": f"c{len(messages)}", "function": function}]
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        messages = json.loads(body)["messages"]
        times = {"start": self.headers["Authorization"].split()[1], "answered": None}
        self.server.calls.setdefault(json.dumps(messages), []).append(times)
        time.sleep(random.uniform(0.005, 0.04))
        chunk = {"choices": [{"delta": reply_to(messages), "finish_reason": "stop"}]}
        payload = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        head = f"HTTP/1.1 200 OK\r\nContent-Length: {len(payload)}\r\n\r\n"
        self.wfile.write((head + payload).encode())
        times["answered"] = time.monotonic()

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls = {}
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """A client that is killed leaves in the middle of anything."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def repeats(self):
        """Gives the messages and the times of each call that was later made again.

        Each start of troupe has its number for a key, which orders the calls.
        """
        for messages, asked in self.calls.items():
            for earlier in sorted(asked, key=lambda each: each["start"])[:-1]:
                yield json.loads(messages), earlier

    def saw_its_tool_run(self, messages, start):
        """Whether that start of troupe came back with a result for this call's reply."""
        return any(
            later[:-2] == messages
            and later[-1]["role"] == "tool"
            and any(each["start"] == start for each in asked)
            for later, asked in (
                (json.loads(text), asked) for text, asked in self.calls.items()
            )
        )
